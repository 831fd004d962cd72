"""The commands about one kernel, GPUs and counters. Runs in the folder of the demo's traces."""

import json
import os
import re
from pathlib import Path

import pytest
from support import assert_one_screen, paste, real_data, run


def test_kernel_and_compare_show_what_changed_in_the_counters():
    change = r"as gemm_v1.\nCounters.*\n  SQ_LDS_UNALIGNED_STALL +0 +15,728,640 +new"
    assert re.search(change, run("kernel", "gemm", "gemm_v2", "--base", "gemm_v1"))
    assert re.search(change, run("compare", "gemm_v1", "gemm_v2", status=1))
    assert "share no counters" in run("kernel", "gemm", "gemm_v2", "--base", "thread_trace")
    assert "gemm_v2" in run("kernel", "absent", "gemm_v2", status=2)


def test_the_keys_of_a_kernel_are_documented():
    manual = next((Path(__file__).parents[2] / "docs").rglob("json.md")).read_text()
    for arguments in [["gemm_v2", "--base", "gemm_v1"], ["thread_trace"]]:
        keys = re.findall(r'"(\w+)":', run("kernel", "gemm", *arguments, "--json"))
        assert len(keys) > 15 and [key for key in keys if f"`{key}`" not in manual] == []


@pytest.mark.parametrize("command", ["summary", "kernel gemm"])
def test_the_command_for_missing_counters_can_be_pasted(tmp_path, command):
    screen = run(*command.split(), "gemm_v1")
    assert "Not collected: " in screen and "rocprofv3 -i passes.json" in screen
    paste(re.search("rocprof-sqlite plan .*", screen)[0], cwd=tmp_path)
    assert "TCC_HIT_sum" in (tmp_path / "passes.json").read_text()


def test_plan_prints_a_command_for_each_pass_and_says_if_there_are_several(tmp_path):
    memory = ["plan", "@memory", "--one-pass", "--device"]
    assert run(*memory, "MI210").count("rocprofv3 --pmc TCC_EA_RDREQ_sum") == 1
    assert run(*memory, "MI300X", status=1).count("rocprofv3 --pmc") == 2
    file = tmp_path / "in.json"
    result = json.loads(run("plan", "@memory", "--device", "MI300X", "-o", file, "--json"))
    assert [job["pmc"] for job in json.loads(file.read_text())["jobs"]] == result["passes"]
    assert "never overwritten" in run("plan", "SQ_WAVES", "-o", file, status=2)
    assert "SQ_WAVES" in run("plan", "SQ_WAVS", "--device", "MI300X", status=2)


def test_gpus_and_counters_list_the_machines(tmp_path):
    node = tmp_path / "nodes" / "0"
    node.parent.mkdir()
    machine = {"env": {**os.environ, "ROCPROF_SQLITE_TOPOLOGY": str(tmp_path)}}
    assert "--device" in run("gpus", status=2, **machine)
    (model,) = json.loads(run("gpus", "--device", "MI300X", "--json"))
    lines = (f"{name} {value}\n" for name, value in model["properties"].items())
    node.mkdir()
    (node / "properties").write_text("".join(lines))
    assert re.search("gfx942 +304 +8 +64", run("gpus", **machine))
    assert "SQ_LDS_UNALIGNED_STALL (SQ)\n  Cycles" in run("counters", "unaligned", **machine)
    assert len(json.loads(run("counters", "--json", **machine))) > 300
    assert "no counter matches" in run("counters", "absent*", status=2, **machine)


@pytest.mark.parametrize("device", ["MI100", "MI300X", "gfx950", "RX 7900 XTX", "gfx1201"])
def test_a_models_counters_are_listed(device):
    assert "SQ_WAVES (SQ)" in run("counters", "sq_waves", "--device", device)
    rows = json.loads(run("counters", "--device", device, "--json"))
    (waves,) = (row for row in rows if row["name"] == "SQ_WAVES")
    assert "SHADER_ENGINE=" in waves["dimensions"]


def test_each_real_workload_fits_one_screen_with_a_verdict_or_what_to_collect():
    folders = ["kernels/workloads", "formats/rocprof-compute", "formats/thread-traces"]
    paths = [it for folder in folders for it in (real_data() / folder).iterdir() if it.is_dir()]
    assert len(paths) == 12
    for path in paths:
        screen = run("kernel", "*", path)
        assert_one_screen(screen)
        assert screen.startswith("It is bound by") or "rocprofv3 -i" in screen, screen
