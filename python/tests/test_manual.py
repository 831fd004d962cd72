"""The commands in the manual, on the demo's traces, and what it shows of their output."""

import re
from pathlib import Path

import pytest
from support import paste

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These record on a GPU, or build and install.
STUBS = "rocprofv3 mpirun torchrun vllm make pip sqlite3 python datasette"
ELSEWHERE = "".join(f"{name}() {{ :; }}\n" for name in STUBS.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.stem}")
def test_its_commands_run_and_print_what_it_shows(tmp_path, page):
    for path in Path().iterdir():
        if path.is_dir():
            (tmp_path / path.name).symlink_to(path.resolve())
    # The README's commands start in the clone.
    (tmp_path / "target").mkdir()
    (tmp_path / "target/demo").symlink_to(tmp_path)
    for kind, block in re.findall(r"```(sh|console)\n(.*?)```", page.read_text(), re.DOTALL):
        if kind == "sh" and "rocprof-sqlite " in block:
            assert paste(ELSEWHERE + block, cwd=tmp_path)
        for command, shown in re.findall(
            r"^\$ (rocprof-sqlite .*)\n((?:[^$].*\n|\n)*)", block, re.M
        ):
            printed = paste(f"{command} || test $? = 1", cwd=tmp_path)
            assert all(part in printed for part in shown.split("...\n")), printed
