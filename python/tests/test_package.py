"""The installed wheel, in the tools that people use. Runs in the folder of the demo's traces."""

import asyncio
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pandas
import pytest
import rocprof_sqlite
import rocprof_sqlite.dask
from dask.distributed import Client, LocalCluster
from datasette.app import Datasette
from support import paste

RANK = "after/rank0_results.db"
FORMATS = Path("../formats")
CALLS = "SELECT sum(Calls) AS calls FROM kernels_summary"


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def stored_calls(path):
    stored = sqlite3.connect(f"file:{path}?mode=ro", uri=True)
    return stored.execute("SELECT sum(total_calls) FROM top_kernels").fetchone()[0]


def test_the_printed_path_loads_in_the_shell():
    path = run(sys.executable, "-m", "rocprof_sqlite")
    assert "site-packages" in path
    assert run("sqlite3", RANK, f".load '{path}'", CALLS) == str(stored_calls(RANK))


def test_pandas_reads_a_folder_of_ranks():
    frame = pandas.read_sql(CALLS, rocprof_sqlite.connect(Path("after")))
    assert frame.calls[0] == 4 * stored_calls(RANK)


def test_connect_names_a_missing_trace_and_makes_no_file():
    with pytest.raises(sqlite3.OperationalError, match="found nothing at 'absent.db'"):
        rocprof_sqlite.connect("absent.db")
    assert not Path("absent.db").exists()


def test_a_single_file_is_the_main_database_and_read_only():
    connection = rocprof_sqlite.connect(RANK)
    assert connection.execute("SELECT count(*) FROM main.busy").fetchone() == (2,)
    with pytest.raises(sqlite3.OperationalError, match="readonly"):
        connection.execute("CREATE TABLE mine(x)")
    with pytest.raises(sqlite3.OperationalError, match="no SQLite database"):
        rocprof_sqlite.connect("input.txt")


@pytest.mark.parametrize(
    ("pattern", "calls"),
    [
        ("Rocprofv3Csv/*/100_hip_api_trace.csv", 8),
        ("Rocprofv3Json/*/100_results.json", 8),
        ("Pytorch/*_100.*.json", 8),
        ("ComputeWide/rank0/*/pmc_perf.csv", 8),
        ("RocprofV1/results.csv", 16),
        ("Rpd2/trace.rpd", 16),
    ],
)
def test_connect_takes_a_file_of_any_format(pattern, calls):
    (path,) = FORMATS.glob(pattern)
    connection = rocprof_sqlite.connect(path)
    assert connection.execute(CALLS).fetchone() == (calls,)
    main = connection.execute("PRAGMA database_list").fetchone()[2]
    assert main == (str(path.resolve()) if path.suffix == ".rpd" else "")


def test_loading_is_switched_off_again():
    with pytest.raises(sqlite3.OperationalError, match="not authorized"):
        rocprof_sqlite.connect().execute("SELECT load_extension('x')")


def test_a_python_without_extension_loading_is_told_what_to_do():
    class WithoutLoading:
        pass

    with pytest.raises(sqlite3.NotSupportedError, match="--enable-loadable-sqlite-extensions"):
        rocprof_sqlite.load(WithoutLoading())


def test_connect_works_in_a_python_without_extension_loading():
    # The methods go from the class itself, as if Python had been built without them.
    script = """import gc, sqlite3
methods = gc.get_referents(sqlite3.Connection.__dict__)[0]
methods.pop("enable_load_extension", None), methods.pop("load_extension", None)
import rocprof_sqlite
connection = rocprof_sqlite.connect("after")
assert isinstance(connection, sqlite3.Connection) and not hasattr(connection, "load_extension")
print(connection.execute("SELECT count(*) FROM rocprof_processes").fetchone()[0])
print(sqlite3.connect(":memory:").execute("PRAGMA module_list").fetchall())"""
    count, modules = run(sys.executable, "-c", script).splitlines()
    assert count == "4" and "rocprof" not in modules


def test_connect_takes_an_archive_and_an_export(tmp_path):
    archive = shutil.make_archive(str(tmp_path / "run"), "zip", "after")
    connection = rocprof_sqlite.connect(archive)
    (calls,) = connection.execute(CALLS).fetchone()
    assert (calls,) == rocprof_sqlite.connect("after").execute(CALLS).fetchone()
    connection.execute("SELECT rocprof_export(?)", [str(tmp_path / "out.db")]).fetchall()
    stored = "SELECT sum(calls) FROM summary WHERE domain = 'kernels'"
    assert rocprof_sqlite.connect(tmp_path / "out.db").execute(stored).fetchone() == (calls,)


def test_a_report_is_of_paths_or_of_a_connections_window(tmp_path):
    report = rocprof_sqlite.report("after", base="before")
    assert "Slower than" in report.html and len(repr(report)) < 20
    report.save(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text() == report.html
    with pytest.raises(FileExistsError):
        report.save(tmp_path / "page.html")
    connection = rocprof_sqlite.connect("after")
    connection.execute("SELECT rocprof_window('step:3', NULL)").fetchall()
    assert "from step:3" in rocprof_sqlite.report(connection).html


def test_a_real_trace():
    if "ROCPROF_TEST_DATA" not in os.environ:
        pytest.skip("ROCPROF_TEST_DATA is not set")
    path = Path(os.environ["ROCPROF_TEST_DATA"], "traces/recorded/mi308x_transpose.db")
    assert rocprof_sqlite.connect(path).execute(CALLS).fetchone() == (1004,)


def test_sqlite_utils():
    rows = run(sys.executable, "-m", "sqlite_utils", "query", RANK, CALLS)
    assert json.loads(rows) == [{"calls": stored_calls(RANK)}]


def test_datasette_answers_but_reaches_no_other_file():
    async def ask(sql):
        client = Datasette(immutables=[RANK]).client
        page = await client.get("/rank0_results.json", params={"sql": sql}, follow_redirects=True)
        return page.text

    assert str(stored_calls(RANK)) in asyncio.run(ask(CALLS))
    for sql in ["SELECT * FROM rocprof_summary('before')", "SELECT rocprof_export('x.db')"]:
        assert "rocprof_restrict()" in asyncio.run(ask(sql))


def test_datasette_serves_the_trace_of_its_setting_beside_its_databases():
    async def ask(database, sql):
        metadata = {"plugins": {"rocprof_sqlite": {"trace": str(FORMATS / "Pytorch")}}}
        files = [RANK, str(FORMATS / "Rpd3/trace.rpd")]
        client = Datasette(immutables=files, memory=True, metadata=metadata).client
        options = {"sql": sql, "_shape": "array"}
        return (await client.get(f"/{database}.json", params=options, follow_redirects=True)).json()

    for database, calls in [("_memory", 16), ("trace", 16), ("rank0_results", stored_calls(RANK))]:
        assert asyncio.run(ask(database, CALLS)) == [{"calls": calls}]
    refusal = asyncio.run(ask("_memory", f"SELECT rocprof_open('{FORMATS}/Rocprofv3Csv')"))
    assert "rocprof_restrict()" in refusal["error"]


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("names", ["full", "short", "none"])
def test_dask_merges_into_the_same_summary(cluster, names):
    files = sorted(Path().glob("[ab]*/*.db"))
    merged = rocprof_sqlite.dask.summary(files + files[:1], names)
    whole = rocprof_sqlite.connect(*files).execute(
        f"SELECT {', '.join(merged[0])} FROM rocprof_summary WHERE names = ?", [names]
    )
    expected = [
        [pytest.approx(cell, rel=1e-12) if isinstance(cell, float) else cell for cell in row]
        for row in whole
    ]
    assert [list(row.values()) for row in merged] == expected


def test_dask_runs_a_query_on_each_file_on_the_workers(cluster):
    def tasks_done():
        return sum(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values())

    files, before = sorted(Path("after").glob("*.db")), tasks_done()
    rows = rocprof_sqlite.dask.query(files, "SELECT rank FROM rocprof_processes")
    assert rows == [{"path": str(path.resolve()), "rank": n} for n, path in enumerate(files)]
    assert tasks_done() - before == 4


@pytest.mark.parametrize("pattern", ["Rocprofv3Csv/*/*", "Pytorch/*", "ComputeLong/*/*/*"])
def test_dask_counts_files_that_open_together_once(cluster, pattern):
    rows = rocprof_sqlite.dask.summary(sorted(FORMATS.glob(pattern)), "none")
    kernels = [(row["calls"], row["total_ns"]) for row in rows if row["domain"] == "kernels"]
    assert kernels == [(16, 22408)]


def test_dask_counts_a_merged_file_and_its_sources_once(cluster, tmp_path):
    def events(rank, start, pid):
        place = {"ph": "X", "name": "k", "pid": pid, "ts": start, "dur": 1 + rank}
        return [{**place, "cat": "cpu_op"}, {**place, "cat": "kernel"}]

    files = {
        "0.json": events(0, 5, 70),
        "1.json": events(1, 5, 71),
        "later.json": events(0, 50, 70),
        "merged.json": events(0, 5, "[TP00] 70") + events(1, 5, "[TP01] 71"),
    }
    for name, held in files.items():
        (tmp_path / name).write_text(json.dumps({"traceEvents": held}))
    rows = rocprof_sqlite.dask.summary(sorted(tmp_path.iterdir()))
    kernels = [(row["calls"], row["total_ns"]) for row in rows if row["domain"] == "kernels"]
    assert kernels == [(3, 4000)]


def guide_examples(language):
    page = Path(__file__).parents[2].joinpath("docs/guides/python.md").read_text()
    return [block.split("```")[0] for block in page.split(f"```{language}\n")[1:]]


def test_the_python_examples_of_the_manual(cluster, capsys):
    notebook, *scripts = guide_examples("python")
    *statements, last = notebook.splitlines()
    cell = {}
    exec("\n".join(statements), cell)
    assert "Slower than" in eval(last, cell)._repr_html_()
    for script in scripts:
        exec(script, {})
        assert "busy_percent" in capsys.readouterr().out


def test_the_plugins_examples_of_the_manual(tmp_path):
    for name in ["after", "pytorch"]:
        (tmp_path / name).symlink_to(Path(name).resolve())
    # Each server answers one request on its last database, and ends.
    once = """datasette() {
      case $1 in --memory) name=_memory ;; *) name=rank0_results ;; esac
      command datasette "$@" --get "/$name.csv?sql=SELECT+trace_format+FROM+rocprof_processes"
    }
    """
    (script,) = guide_examples("sh")
    printed = paste(once + script, cwd=tmp_path)
    assert re.search("total_calls.*median_ns.*\nrocpd\n.*\npytorch\n", printed, re.DOTALL), printed
