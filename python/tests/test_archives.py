"""Runs that come as archives. Runs in the folder of the demo's traces."""

import contextlib
import io
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

import pytest
from support import COMMAND, rows, run

DEMO = Path.cwd()
TOTAL = "SELECT count(*) AS n, sum(duration_ns) AS ns FROM rocprof_kernels"

# .ci/run tries these in a newer Python too.
needs_filter = pytest.mark.skipif(
    not hasattr(tarfile, "data_filter"), reason="this Python cannot unpack a tar archive safely"
)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert not list(folder.iterdir())


def tars(*kinds):
    return [pytest.param(kind, marks=needs_filter) for kind in kinds]


def packed(folder, target, kind):
    return shutil.make_archive(str(target), kind, folder.parent, folder.name)


def tar_of(path, *members):
    with tarfile.open(path, "w:gz") as archive:
        for name, settings in members:
            member = tarfile.TarInfo(name)
            for key, value in settings.items():
                setattr(member, key, value)
            archive.addfile(member, io.BytesIO())
    return path


@pytest.mark.parametrize("kind", [*tars("tar", "gztar", "bztar", "xztar"), "zip"])
def test_an_archive_gives_what_its_folder_does(tmp_path, temporary, kind):
    archive = packed(DEMO / "pytorch", tmp_path / "run", kind)
    assert rows(TOTAL, archive) == rows(TOTAL, DEMO / "pytorch")
    screen = run("summary", archive)
    assert archive in screen and str(temporary) not in screen


def test_either_side_of_a_comparison_may_be_one(tmp_path, temporary):
    before, after = (packed(DEMO / it, tmp_path / it, "zip") for it in ("before", "after"))
    assert run("compare", before, after, status=1) == run("compare", "before", "after", status=1)
    run("report", after, "--base", before, "-o", tmp_path / "page.html")
    assert str(temporary) not in (tmp_path / "page.html").read_text()


@needs_filter
def test_no_member_lands_outside_its_folder(tmp_path, temporary):
    outside = tmp_path / "outside"
    link = {"type": tarfile.SYMTYPE, "linkname": str(tmp_path)}
    for number, (cause, members) in enumerate(
        [
            ("outside its folder", [("../../../outside", {})]),
            ("absolute path", [("link", link), ("link/outside", {})]),
            (
                "outside the destination",
                [("hard", {"type": tarfile.LNKTYPE, "linkname": "../../../x"})],
            ),
            ("special file", [("pipe", {"type": tarfile.FIFOTYPE})]),
            ("found none", [(str(outside), {})]),
        ]
    ):
        archive = tar_of(tmp_path / f"{number}.tar.gz", *members)
        message = run("summary", archive, status=2)
        assert str(archive) in message and cause in message and not outside.exists()
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.writestr("../../../outside", "x")
    assert "outside its folder" in run("summary", tmp_path / "run.zip", status=2)
    assert not outside.exists()


@needs_filter
def test_past_the_limit_nothing_is_unpacked(tmp_path, temporary):
    member = tarfile.TarInfo("huge.db")
    member.size = 1 << 40
    (tmp_path / "run.tar").write_bytes(member.tobuf() + bytes(4096))
    assert "more than 250 times its size" in run("summary", tmp_path / "run.tar", status=2)
    with zipfile.ZipFile(tmp_path / "run.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("huge.db", bytes(300 << 20))
    assert "more than 250 times its size" in run("summary", tmp_path / "run.zip", status=2)


@pytest.mark.parametrize("kind", [*tars("tar", "gztar"), "zip"])
def test_a_cut_archive_is_an_error(tmp_path, temporary, kind):
    archive = packed(DEMO / "before", tmp_path / "run", kind)
    lengths = [os.path.getsize(archive) * 2 // 3]
    if kind == "tar":
        with tarfile.open(archive) as whole:
            lengths = [whole.getmembers()[-1].offset + more for more in (700, 100, 0)]
    for length in lengths:
        os.truncate(archive, length)
        assert "cannot be unpacked" in run("summary", archive, status=2)


def test_a_python_without_safe_extraction_says_to_unpack(tmp_path, temporary):
    start = (
        "import tarfile; vars(tarfile).pop('data_filter', None)\n"
        "from rocprof_sqlite.command.main import main; main()"
    )
    archive = packed(DEMO / "before", tmp_path / "run", "tar")
    command = [sys.executable, "-c", start, "summary", archive]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "use tar -xf" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_the_folder_is_private_and_goes_when_the_command_is_stopped(tmp_path, temporary, number):
    archive = packed(DEMO / "before", tmp_path / "run", "zip")
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    # A shell's background job, as a CI run may be, inherits that SIGINT is ignored.
    heeding = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with subprocess.Popen([COMMAND, "query", endless, archive], **heeding) as process:
        while process.poll() is None and not list(temporary.glob("*/*/before/*")):
            time.sleep(0.05)
        assert [it.stat().st_mode & 0o777 for it in temporary.iterdir()] == [0o700]
        for _ in range(60):
            process.send_signal(number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(1)
        process.kill()
    assert process.returncode in (-number, 128 + number)
