"""The installed `rocprof-sqlite` command. Runs in the folder of the demo's traces."""

import csv
import gzip
import html
import io
import json
import os
import pty
import re
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, assert_one_screen, paste, real_data, rows, run

GEMM = "Cijk_Alik_Bljk_BBS_BH_MT128x128x64_MI16x16x1"
OTHER_GEMM = "Cijk_Alik_Bljk_BBS_BH_MT256x64x32_MI16x16x1"
FOREVER = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
UNTIDY = "a\x1b[2J\x9b\u202eb\rc"


def suggestions(screen):
    return re.split(r"  # .*\n", screen.split("Try next\n")[1])[1:]


def build(path, gemm=GEMM, gemm_ns=100_000, collective_ns=50_000, steps=12, rank=0):
    """A PyTorch trace whose steps have 120 us of compute by default."""
    step = [("embedding", 5_000), (gemm, gemm_ns), ("rms_norm", 15_000)]
    events, now = [], 1_000_000
    for name, ns in [*step, ("ncclDevKernel_Generic", collective_ns)] * steps:
        place = {"ph": "X", "cat": "kernel", "pid": 0, "tid": 7, "args": {"device": 0, "stream": 7}}
        events.append({**place, "name": name, "ts": now / 1000, "dur": ns / 1000})
        now += ns + 1000
    trace = {"schemaVersion": 1, "distributedInfo": {"rank": rank}, "traceEvents": events}
    path.write_text(json.dumps(trace))
    return path


def export(trace, path, *window):
    run("query", f"SELECT rocprof_export('{path}')", trace, *window)
    return path


@pytest.mark.parametrize(
    "command",
    [
        "",
        "summary",
        "query",
        "report",
        "timeline",
        "compare",
        "what-if",
        "kernel",
        "gpus",
        "counters",
        "plan",
    ],
)
def test_help_has_examples(command):
    assert f"Examples:\n    rocprof-sqlite {command}" in run(*command.split(), "--help")


def test_the_version_is_the_extensions():
    (row,) = rows("SELECT rocprof_version() AS version")
    assert run("--version") == f"rocprof-sqlite {row['version']}\n"


def test_it_needs_nothing_of_pythons_own_sqlite():
    script = (
        "import sqlite3; del sqlite3.connect\nfrom rocprof_sqlite.command.main import main; main()"
    )
    command = [sys.executable, "-c", script, "summary", "after/rank0_results.db"]
    assert b"Top kernels" in subprocess.run(command, capture_output=True, check=True).stdout


def test_summary_has_the_traces_figures(tmp_path):
    screen = " ".join(run("summary", build(tmp_path / "run.json")).split())
    assert screen.startswith("A step takes 17") and "Found by kernel embedding" in screen
    assert re.search(r"step 1 11 \S+ 173.9 us 174.0 us 69.0% 28.8% 0.0% 2.2%", screen)
    assert "gemm 58.8%, collective 29.4%" in screen
    assert " 1 100.0 us 100.0 us 58.8%" in screen


def test_the_summary_its_json_and_the_report_agree(tmp_path):
    overview = json.loads(run("summary", "after", "--json"))
    assert overview == json.loads(rows("SELECT rocprof_overview() AS it", "after", "-q")[0]["it"])
    run("report", "after", "--base", "before", "-o", tmp_path / "page.html")
    page = html.unescape((tmp_path / "page.html").read_text()).replace("µs", "us")
    kind = overview["step_kinds"][0]
    figures = [overview["headline"], f"{kind['mean_ns'] / 1e6:.2f} ms"]
    figures.append(overview["findings"][0]["detail"])
    for output in (run("summary", "after"), page):
        assert all(figure in " ".join(output.split()) for figure in figures)
    result = json.loads(run("compare", "before", "after", "--json", status=1))
    assert (
        list(result) == ["verdict", "comparison", "counter_changes"]
        and result["verdict"] == "slower"
    )
    row = rows("SELECT * FROM rocprof_compare('before', 'after')", "-q")[0]
    assert result["comparison"][0] == {
        **row,
        "time_changes": result["comparison"][0]["time_changes"],
    }
    for output in (run("compare", "before", "after", status=1), page):
        assert row["detail"] in " ".join(output.split())


@pytest.mark.parametrize(
    "arguments", ["after", "before --from step:3 --to step:-1", "counters", "pc_samples"]
)
def test_summary_fits_one_screen_and_its_queries_can_be_pasted(arguments):
    screen = run("summary", *arguments.split())
    assert_one_screen(screen)
    assert suggestions(screen)
    for command in suggestions(screen):
        assert command.replace("\\\n", "").split()[-len(arguments.split()) :] == arguments.split()
        assert len(paste(command).splitlines()) > 2


def test_what_if_prints_the_prediction(tmp_path):
    arguments = ["what-if", build(tmp_path / "run.json"), "--change", "category:gemm=0.5"]
    assert "an estimated 124.0 us in place of 174.0 us: up to 28.7% less" in run(*arguments)
    (row,) = json.loads(run(*arguments, "--change", "kernel:rms_norm", "--json"))
    assert row["gain_ns"] == pytest.approx(65_000)


def build_passes(folder, counters, kernel_ns):
    """Counter passes of a loop, whose kernels the profiler keeps a millisecond apart."""
    for number, counter in enumerate(counters, 1):
        lines = [f"Index,KernelName,gpu-id,BeginNs,EndNs,{counter}"]
        for index, name in enumerate(["embedding", GEMM, "rms_norm"] * 12, 1):
            lines.append(f"{index},{name},2,{index * 10**6},{index * 10**6 + kernel_ns},8")
        (folder / f"pass_{number}").mkdir(parents=True)
        (folder / f"pass_{number}" / "results.csv").write_text("\n".join(lines) + "\n")
    return folder


def test_counter_passes_count_once_and_are_judged_by_kernel_time(tmp_path):
    one = build_passes(tmp_path / "one", ["SQ_WAVES"], 80_000)
    two = build_passes(tmp_path / "two", ["SQ_WAVES", "GRBM_COUNT"], 80_000)
    slow = build_passes(tmp_path / "slow", ["SQ_WAVES"], 100_000)
    reason = "runs kernels one at a time, so there are no gaps, idle time or step times."
    screen = " ".join(run("summary", two).split())
    assert "totals of one run (1 process)" in screen and " 12 960.0 us 80.0 us" in screen
    assert reason in screen and "Kinds of step" not in screen and "busy over time" not in screen
    assert "(+0.0%)" in run("compare", one, two)
    verdict = " ".join(run("compare", two, slow, status=1).split())
    assert "Kernel time outside collectives went from 2.88 ms to 3.60 ms (+25.0%)" in verdict
    assert verdict.count(reason) == 1


def test_summary_of_many_ranks_shows_the_extremes(tmp_path):
    folder = tmp_path / "it's a $run"
    folder.mkdir()
    files = [
        build(folder / f"rank{rank}.json", gemm_ns=200_000 if rank == 17 else 100_000, rank=rank)
        for rank in range(40)
    ]
    screen = run("summary", *(file.relative_to(tmp_path) for file in files), cwd=tmp_path)
    assert_one_screen(screen)
    assert "Time of 40 GPUs" in screen and "most: rank 17 GPU 0" in screen
    assert len(paste(suggestions(screen)[0], cwd=tmp_path).splitlines()) > 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["summary", "absent"], "found nothing at 'absent'"),
        (["summary", "\x1b[2J\u202e"], "found nothing at"),
        (["summary", os.fsdecode(b"\xff")], "UTF-8"),
        (["summary"], "PATH"),
        (["sumary", "after"], "sumary"),
        (["summary", "after", "--from", "soon"], "'soon'"),
        (["summary", "after", "--anchor", "kernel:absent"], "absent"),
        (["query", "SELEC 1"], "syntax error"),
        (["query", " -- nothing"], "empty"),
        (["query", "SELECT ?"], "binding"),
        (["query", "SELECT 1", "--format", "xml"], "xml"),
        (["query", "CREATE TABLE mine(x)", "after/rank0_results.db"], "readonly"),
        (["report", "after", "-o", "after/rank0_results.db"], "never overwritten"),
        (["report", "after", "-o", "absent/page.html"], "absent/page.html"),
        (["timeline", "after", "-o", "after/rank0_results.db"], "never overwritten"),
        (["what-if", "after", "--change", "kernel:absent"], "matches nothing"),
        (["what-if", "after", "--change", "host=-1"], "from 0 to 1000"),
        (["what-if", "after", "--change", "host=nan"], "from 0 to 1000"),
        (["what-if", "counters", "--change", "kernel:*"], "nothing to replay"),
        (["compare", "before", "absent"], "'absent'"),
        (["compare", "before", "after", "--fail-above", "nan"], "0 or more"),
    ],
)
def test_a_bad_input_prints_one_line(arguments, message):
    line = run(*arguments, status=2)
    assert message in line and line[:-1].isprintable()


def test_control_characters_never_reach_the_terminal(tmp_path):
    trace = build(tmp_path / "a\x1b.json", gemm=UNTIDY)
    sql = "SELECT DISTINCT name FROM rocprof_kernels WHERE name GLOB 'a*'"
    screen = run("summary", trace)
    for output in [
        screen,
        paste(suggestions(screen)[0]),
        run("compare", build(tmp_path / "base.json"), trace),
        *(run("query", sql, trace, "--format", name) for name in ["table", "csv", "json"]),
    ]:
        assert output.replace("\n", "").isprintable()
    assert r"a\x1b[2J\x9b\u202eb\rc" in run("query", sql, trace)
    assert rows(sql, trace) == [{"name": UNTIDY}]


def test_a_formula_stays_text_in_csv():
    sql = """SELECT '=1+1' AS "@a", '+x', '-x', ' =x', -1, -2.5, 'a,"b', NULL"""
    header, row = csv.reader(io.StringIO(run("query", sql, "--format", "csv")))
    assert header[0] == "'@a"
    assert row == ["'=1+1", "'+x", "'-x", "' =x", "-1", "-2.5", 'a,"b', ""]


def test_a_semicolon_starts_no_cell_in_csv():
    sql = """SELECT 'a;=F(1)' AS "b;c", 'plain'  AS d"""
    assert run("query", sql, "--format", "csv") == '"b;c",d\n"a;=F(1)",plain\n'
    assert run("query", "SELECT NULL AS a", "--format", "csv") == 'a\n""\n'


def test_values_are_printed_exactly():
    sql = "SELECT 9007199254740993 AS a, '007' AS a, 0.1 + 0.2 AS b, x'ff' AS c, 9e999 AS d"
    assert rows(sql) == [{"a": 2**53 + 1, "a:1": "007", "b": 0.1 + 0.2, "c": "ff", "d": 9e999}]
    cells = ["9007199254740993", "007", "0.30000000000000004", "ff", "inf"]
    assert run("query", sql).split()[-5:] == cells


def test_a_query_with_no_rows_keeps_its_header():
    assert run("query", "SELECT 1 AS a WHERE 0", "--format", "csv") == "a\n"
    assert run("query", "SELECT 1 AS a WHERE 0").split()[0] == "a"
    assert rows("SELECT 1 WHERE 0") == []


def test_the_last_statement_of_a_script_is_printed():
    script = b"CREATE TEMP TABLE t AS SELECT ';' AS a; SELECT 1;\nSELECT * FROM t;; -- done"
    assert run("query", "-", "--format", "csv", input=script) == 'a\n";"\n'


@pytest.mark.parametrize("output_format", ["table", "csv", "json"])
def test_warnings_follow_a_query_on_standard_error(tmp_path, output_format):
    trace = build(tmp_path / "a\x1b.json", gemm_ns=-3000)
    count = "SELECT count(*) FROM rocprof_kernels"
    expected = run("query", count, trace, "--format", output_format, "--quiet")
    for arguments in [[count, trace], [f"{count}('{trace}')"]]:
        command = [COMMAND, "query", *arguments, "--format", output_format]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert done.stdout == expected
        assert done.stderr.startswith("rocprof-sqlite: warning (ends_before_start): ")
        assert "in 12 events" in done.stderr and done.stderr.replace("\n", "").isprintable()
    run("query", "SELECT 1", trace)


def test_the_window_and_the_anchor_apply(tmp_path):
    trace, sql = build(tmp_path / "run.json"), "SELECT name, start_ns FROM rocprof_kernels"
    step = rows(sql, trace, "--from", "step:2", "--to", "step:2", "--anchor", "kernel:rms_norm")
    assert len(step) == 4 and step[0]["name"] == "rms_norm"
    assert rows(sql, trace, "--from", step[0]["start_ns"])[0] == step[0]


def test_a_closed_pipe_ends_it_quietly():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([COMMAND, "query", f"{FOREVER} SELECT i FROM n"], **pipes) as process:
        assert process.stdout.readline().strip() == b"i"
        process.stdout.close()
        assert process.wait(60) == -signal.SIGPIPE
        assert process.stderr.read() == b""


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full", ">/dev/full 2>&1", ">&- 2>&-"])
@pytest.mark.parametrize(
    "arguments",
    ["compare a.json a.json", "compare a.json b.json", "summary a.json", "query 'SELECT 1'", "-h"],
)
def test_output_that_cannot_be_written_exits_2(tmp_path, arguments, redirection):
    build(tmp_path / "a.json"), build(tmp_path / "b.json", gemm_ns=200_000)
    script = f"{COMMAND} {arguments} {redirection}"
    done = subprocess.run(script, shell=True, cwd=tmp_path, capture_output=True)
    assert done.returncode == 2 and done.stderr.count(b"\n") == ("2>" not in redirection)


def test_compare_exits_2_if_its_reader_has_left(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    base = build(tmp_path / "a.json")
    for other in [base, build(tmp_path / "b.json", gemm_ns=200_000)]:
        for errors in [subprocess.DEVNULL, writer]:
            command = [COMMAND, "compare", base, other]
            assert subprocess.run(command, stdout=writer, stderr=errors).returncode == 2
    os.close(writer)


def test_closed_input_and_error_streams_change_no_verdict(tmp_path):
    build(tmp_path / "a.json"), build(tmp_path / "b.json", gemm_ns=200_000)
    for other, status in [("a.json", 0), ("b.json", 1), ("absent", 2)]:
        script = f"{COMMAND} compare a.json {other} <&- 2>&- >/dev/null"
        assert subprocess.run(script, shell=True, cwd=tmp_path).returncode == status


@pytest.mark.parametrize(
    "fault", ["sys.modules['apsw'] = None", "import apsw; del apsw.Connection"]
)
def test_a_broken_installation_exits_2(fault):
    script = f"import sys; {fault}\nfrom rocprof_sqlite.command.main import main; main()"
    command = [sys.executable, "-c", script, "compare", "before", "after"]
    done = subprocess.run(command, capture_output=True)
    assert done.returncode == 2 and b"apsw" in done.stderr


def test_a_report_that_is_killed_while_it_is_written_leaves_nothing(tmp_path):
    trace = build(tmp_path / "run.json")
    script = (
        "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
        "from rocprof_sqlite.command.main import main; main()"
    )
    command = [sys.executable, "-B", "-c", script, "report", trace, "-o", tmp_path / "page.html"]
    assert subprocess.run(command).returncode == -signal.SIGXFSZ
    assert os.listdir(tmp_path) == ["run.json"]


def test_a_terminal_shows_progress_and_ctrl_c_stops_a_query(tmp_path):
    ours, theirs = pty.openpty()
    # The export is written by the endless statement itself, so it shows that the query runs.
    started = tmp_path / "started.db"
    endless = f"{FOREVER} SELECT count(CASE WHEN i = 1 THEN rocprof_export('{started}') END) FROM n"
    process = subprocess.Popen(
        [COMMAND, "query", endless, build(tmp_path / "run.json")],
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not started.exists():
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        shown = os.read(ours, 10_000)
        assert b"running the query; Ctrl-C stops" in shown and b"Traceback" not in shown
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)


def test_report_shows_what_changed_since_its_base(tmp_path):
    base = build(tmp_path / "a.json")
    other = build(tmp_path / "b.json", gemm=OTHER_GEMM, gemm_ns=130_000)
    run("report", other, "-o", tmp_path / "alone.html")
    run("report", other, "--base", base, "-o", tmp_path / "both.html")
    assert "MT128x128x64" not in (tmp_path / "alone.html").read_text()
    assert "MT128x128x64" in (tmp_path / "both.html").read_text()


def test_timeline_holds_the_window(tmp_path):
    path = tmp_path / "step.json.gz"
    run("timeline", build(tmp_path / "run.json"), "--from", "step:2", "--to", "step:3", "-o", path)
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    gemms = [event for event in events if "MT128" in event.get("name", "")]
    assert [it["dur"] for it in gemms if it["cat"] != "critical_path"] == [100, 100]
    assert [it["dur"] for it in gemms if it["cat"] == "critical_path"] == [1, 100, 1, 100]


@pytest.mark.parametrize("exported", ["neither", "base", "both"])
def test_compare_fails_on_a_renamed_and_slower_gemm(tmp_path, exported):
    base = build(tmp_path / "a.json")
    other = build(tmp_path / "b.json", gemm=OTHER_GEMM, gemm_ns=130_000)
    base = base if exported == "neither" else export(base, tmp_path / "a.db")
    other = export(other, tmp_path / "b.db") if exported == "both" else other
    output = run("compare", base, other, status=1)
    words = " ".join(output.split())
    assert (
        "FAIL: A step went from 174.0 us to 204.0 us (+17.2%). Kernels run 30.0 us longer" in words
    )
    assert re.search("MT256x64x32.* new\n", output) and re.search("MT128x128x64.* gone\n", output)
    assert run("compare", base, other, "--fail-above", 25).startswith("PASS")
    assert "(-20.0%)" in run("compare", other, base, "--measure", "compute")


def test_compare_judges_collectives_unless_the_measure_is_compute(tmp_path):
    base = build(tmp_path / "a.json")
    other = build(tmp_path / "b.json", collective_ns=500_000, steps=30)
    assert "Collectives run 450.0 us longer" in run("compare", base, other, status=1)
    output = run("compare", base, other, "--measure", "compute")
    assert "(+0.0%)" in output and "+900.0%" in output
    assert "ncclDevKernel" in output and "rms_norm" not in output
    assert "step, compute, kernels" in run("compare", base, other, "--measure", "idle", status=2)


def test_compare_without_steps_judges_kernel_time_less_collectives(tmp_path):
    base = build(tmp_path / "a.json", steps=1)
    waiting = build(tmp_path / "b.json", steps=1, collective_ns=500_000)
    assert "Kernel time outside collectives" in run("compare", base, waiting)
    slower = build(tmp_path / "c.json", steps=1, gemm_ns=130_000)
    assert "(+25.0%)" in run("compare", base, slower, status=1)


def test_compare_notes_steps_that_are_not_alike(tmp_path):
    trace = build(tmp_path / "run.json")
    assert "--anchor" in run("compare", "before/rank0_results.db", trace)
    assert "--anchor" not in run("compare", trace, build(tmp_path / "again.json"))


def test_compare_takes_an_export_of_format_1(tmp_path):
    old = export(build(tmp_path / "a.json"), tmp_path / "old.db")
    connection = sqlite3.connect(old)
    connection.executescript(
        """PRAGMA user_version = 1; UPDATE export_info SET format_version = 1;
        DROP TABLE steps; DROP TABLE summary_by_category; DROP TABLE summary_by_label"""
    )
    connection.close()
    output = run("compare", old, build(tmp_path / "b.json", gemm_ns=130_000), status=1)
    assert "from 1.44 ms to 1.80 ms" in output and "format 1 has no steps" in " ".join(
        output.split()
    )


def test_compare_refuses_a_run_with_no_compute():
    done = subprocess.run(
        [COMMAND, "compare", "before", "after", "--to", "1ns"], capture_output=True
    )
    assert done.returncode == 2 and done.stdout.startswith(b"INCOMPARABLE")
    assert b"no kernel time" in done.stderr


def test_two_halves_of_a_real_run_pass_by_compute_although_their_collectives_differ(tmp_path):
    trace = real_data() / "traces/converted/gfx950_44k_kernels.db"
    first = export(trace, tmp_path / "a.db", "--from", "step:1", "--to", "step:24")
    second = export(trace, tmp_path / "b.db", "--from", "step:25", "--to", "step:-1")
    output = run("compare", first, second, "--measure", "compute")
    assert float(re.search(r"communication.* \+(.*)%", output)[1]) > 20


@pytest.mark.parametrize(
    "path",
    [
        "traces/converted/vllm_decode.db",
        "traces/converted/mi250x_passes",
        "traces/recorded/w7800_hip_only.db",
        "formats/kineto/ddp_4_ranks",
        "formats/rpd/two_processes.rpd",
        "kernels/workloads/mi210_mixbench",
        "kernels/pc_samples/rx9070xt_host_trap",
    ],
)
def test_summary_of_a_real_trace(path):
    screen = run("summary", path, cwd=real_data())
    assert_one_screen(screen)
    for command in suggestions(screen):
        assert len(paste(command, cwd=real_data()).splitlines()) > 2


@pytest.mark.parametrize("beside_database", [False, True])
def test_summary_prints_the_rest_after_a_bad_pc_sample(tmp_path, beside_database):
    text = Path("pc_samples/1_results.json").read_text()
    bad = re.sub(r'"exec_mask": ?\d+', '"exec_mask": "all"', text, count=1)
    assert bad != text
    (tmp_path / "1_results.json").write_text(bad)
    if beside_database:
        (tmp_path / "1_results.db").write_bytes(Path("after/rank0_results.db").read_bytes())
    screen = run("summary", tmp_path)
    assert "exec_mask" in screen
    assert (GEMM[:4] if beside_database else "stencil") in screen and "Try next" in screen
