"""Two copies of SQLite in one process: one holds a database, and the other opens traces."""

import json
import shutil
import subprocess
import sys
import textwrap

import pytest

# A process serves one copy, so each test has its own.
PRELUDE = """
import os, sqlite3, subprocess, sys, threading
import apsw, rocprof_sqlite

def standard(path):
    return sqlite3.connect(path, isolation_level=None, timeout=60)

def bundled(path):
    connection = apsw.Connection(path)
    connection.set_busy_timeout(60_000)
    return connection

own, other = (globals()[name] for name in sys.argv[1:3])
mode = sys.argv[3]
assert len({copy(":memory:").execute("SELECT sqlite_source_id()").fetchone()
    for copy in (own, other)}) == 2
reader = other(":memory:")
rocprof_sqlite.load(reader)

def hold(path):
    connection = own(path)
    connection.execute(f"PRAGMA journal_mode = {mode}").fetchall()
    connection.execute("CREATE TABLE IF NOT EXISTS notes(x)")
    return connection

def tries(function, path):
    try:
        return reader.execute(f"SELECT {function}(?)", [path]).fetchall()[0][0]
    except (sqlite3.Error, apsw.Error):
        return None

def second_writer(path):
    command = ["sqlite3", "-init", "/dev/null", path, "INSERT INTO notes VALUES ('second')"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 or "locked" in done.stderr, done.stderr
    return done.returncode == 0

def locks():
    lines = (line.split() for line in open("/proc/locks"))
    return sorted(line[3:] for line in lines if line[1] == "POSIX" and line[4] == str(os.getpid()))

def notes(path):
    command = ["sqlite3", "-init", "/dev/null", path, "SELECT x FROM notes"]
    return subprocess.check_output(command, text=True).split()
"""


@pytest.fixture(params=["standard bundled", "bundled standard"])
def copies(request):
    return request.param.split()


@pytest.fixture(params=["WAL", "DELETE"])
def run(request, copies, tmp_path):
    shutil.copy("after/rank0_results.db", tmp_path / "app_results.db")

    def run(script):
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script), *copies, request.param]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_rows_of_two_writers_survive_an_opened_folder(run):
    run("""
        writer = hold("notes.db")
        writer.execute("INSERT INTO notes VALUES ('first')")
        assert tries("rocprof_open", ".") == 1
        assert second_writer("notes.db")
        writer.execute("INSERT INTO notes VALUES ('third')")
        assert second_writer("notes.db")
        writer.close()
        assert notes("notes.db") == ["first", "second", "third", "second"]
    """)


def test_no_way_to_a_file_drops_its_locks(run):
    run("""
        import fcntl, glob
        writer = hold("notes.db")
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("INSERT INTO notes VALUES ('first')")
        plain = open("job.lock", "w")
        fcntl.lockf(plain, fcntl.LOCK_EX)
        os.mkdir("links")
        for number, name in enumerate(glob.glob("notes*") + ["job.lock"]):
            os.link(name, f"links/hard{number}.db")
            os.symlink(f"../{name}", f"links/soft{number}")
        before = locks()
        assert len(before) >= 3
        for path in [".", "*", "notes*", "links", *glob.glob("notes*"), *glob.glob("links/*")]:
            for function in ["rocprof_open", "rocprof_load_definitions"]:
                tries(function, path)
                assert locks() == before, (function, path)
        assert not second_writer("notes.db")
        writer.execute("COMMIT")
        assert notes("notes.db") == ["first"]
    """)


def test_a_trace_that_is_held_is_read_as_another_process_would(run):
    output = run("""
        writer = hold("app_results.db")
        (table,) = writer.execute("SELECT name FROM sqlite_master WHERE type = 'table' "
            "AND name GLOB 'rocpd_kernel_dispatch*'").fetchone()
        writer.execute(f"DELETE FROM {table} WHERE id > 10")
        writer.execute("BEGIN IMMEDIATE")
        writer.execute(f"DELETE FROM {table} WHERE id > 5")
        before = locks()
        count = "SELECT count(*) FROM rocprof_kernels('app_results.db')"
        counts = reader.execute(count).fetchall()
        assert locks() == before and not second_writer("app_results.db")
        writer.execute("COMMIT")
        print([count for (count,) in counts + reader.execute(count).fetchall()])
    """)
    assert json.loads(output) == [10, 5]


def test_a_thread_that_opens_and_locks_meanwhile_keeps_its_locks(run):
    run("""
        hold("notes.db").close()
        stop, rounds = threading.Event(), []
        def write():
            while not stop.is_set():
                writer = own("notes.db")
                writer.execute("PRAGMA synchronous = OFF")
                writer.execute("BEGIN IMMEDIATE")
                writer.execute("INSERT INTO notes VALUES (1)")
                rounds.append(any(lock[0] == "WRITE" for lock in locks()))
                writer.execute("COMMIT")
                writer.close()
        thread = threading.Thread(target=write)
        thread.start()
        try:
            while len(rounds) < 300 and thread.is_alive():
                assert tries("rocprof_open", ".") == 1
        finally:
            stop.set()
            thread.join()
        assert len(rounds) >= 300 and all(rounds)
    """)


@pytest.mark.parametrize("copies", [["bundled", "standard"]])
def test_connect_leaves_a_locked_file_to_the_extension(run):
    run("""
        writers = [hold(path) for path in ["notes.db", "app_results.db"]]
        for writer in writers:
            writer.execute("BEGIN IMMEDIATE")
        before = locks()
        connection = rocprof_sqlite.connect("app_results.db")
        assert connection.execute("SELECT count(*) FROM top_kernels").fetchone()[0] > 0
        connection.close()
        for name in [name for name in os.listdir() if name.startswith("notes")]:
            try:
                rocprof_sqlite.connect(name)
            except sqlite3.OperationalError as error:
                assert "expected a trace" in str(error)
        assert locks() == before

        for writer in writers:
            writer.close()
        first = rocprof_sqlite.connect("app_results.db")
        reading = first.execute("SELECT * FROM sqlite_master")
        assert locks()
        rocprof_sqlite.connect("app_results.db").execute("SELECT * FROM main.notes")
    """)
