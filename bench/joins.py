"""Joins, against copying their tables to indexed temporary tables, and at ten times the size."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from bench import traces
from bench.measure import LOAD, loaded, shell, timed, within

METRICS = 150


def _copy(table: str, columns: str, index: str = "", where: str = "1") -> str:
    """A temporary table that takes the table's name, so that the same query reads it."""
    name = f"rocprof_{table}"
    copy = f"CREATE TEMP TABLE {name} AS SELECT {columns} FROM main.{name} WHERE {where};"
    return copy + (f"CREATE INDEX temp.{table}_index ON {name} ({index});" if index else "")


@dataclass
class Join:
    what: str
    # A key of the inputs in `measure`.
    trace: str
    query: str
    copies: list[str]
    setup: str = ""
    # What gives the same rows from the copies, if the query itself cannot.
    on_copies: str = ""


BY_RANGE = """SELECT r.name, sum(k.duration_ns) FROM rocprof_kernels k
    JOIN rocprof_ranges r USING (process, range_id) GROUP BY r.name"""
KERNELS = _copy("kernels", "process, range_id, duration_ns")
RANGES = _copy("ranges", "process, range_id, name", "process, range_id")
KERNEL_TIMES = _copy("kernels", "process, start_ns, end_ns", "process, start_ns")
RANGE_TIMES = _copy("ranges", "process, name, start_ns, end_ns")
JOINS = [
    Join("ranges of many ranks", "ranks", BY_RANGE, [KERNELS, RANGES]),
    Join(
        "the same in a marker window",
        "ranks",
        BY_RANGE,
        [KERNELS, RANGES],
        setup="SELECT rocprof_window('marker:step#5', 'marker:step')",
    ),
    Join(
        f"one of {METRICS} metrics",
        "metrics",
        """SELECT count(*), sum(m.value * k.duration_ns) FROM rocprof_kernels k
        JOIN rocprof_metrics m USING (process, dispatch_id) WHERE metric = 'M1'""",
        [
            _copy("kernels", "process, dispatch_id, duration_ns"),
            _copy(
                "metrics",
                "process, dispatch_id, metric, value",
                "process, dispatch_id",
                "metric = 'M1'",
            ),
        ],
    ),
    Join(
        "events in gaps",
        "serving",
        """SELECT count(*) FROM rocprof_gaps g JOIN rocprof_events e
        ON e.process = g.process AND e.start_ns BETWEEN g.start_ns AND g.end_ns""",
        [
            _copy("gaps", "process, start_ns, end_ns"),
            _copy("events", "process, start_ns", "process, start_ns"),
        ],
    ),
    Join(
        "kernels in ranges by time",
        "serving",
        """SELECT r.name, count(*) FROM rocprof_ranges r JOIN rocprof_kernels k
        ON k.process = r.process AND k.start_ns BETWEEN r.start_ns AND r.end_ns GROUP BY r.name""",
        [RANGE_TIMES, KERNEL_TIMES],
    ),
    Join(
        "counters, ranges and kernels",
        "counted",
        """SELECT r.name, sum(v.value)
        FROM rocprof_counter_values v, rocprof_ranges r, rocprof_kernels k
        WHERE v.process = k.process AND v.dispatch_id = k.dispatch_id
            AND r.process = k.process AND r.range_id = k.range_id GROUP BY r.name""",
        [
            _copy("counter_values", "process, dispatch_id, value"),
            _copy("kernels", "process, dispatch_id, range_id", "process, dispatch_id"),
            RANGES,
        ],
    ),
    Join(
        "utilization of each range",
        "timed",
        """SELECT count(*), sum(u.busy_ns)
        FROM rocprof_ranges r, rocprof_utilization(NULL, r.start_ns, r.end_ns) u""",
        [RANGE_TIMES, KERNEL_TIMES],
        on_copies="""SELECT count(*), sum((SELECT rocprof_busy_ns(k.start_ns, k.end_ns)
            FROM rocprof_kernels k WHERE k.process = r.process
            AND k.start_ns BETWEEN r.start_ns AND r.end_ns)) FROM rocprof_ranges r""",
    ),
    Join(
        "a running rocprof_busy_ns",
        "serving",
        """SELECT max(busy) FROM (SELECT rocprof_busy_ns(start_ns, end_ns)
        OVER (PARTITION BY process ORDER BY start_ns) AS busy FROM rocprof_kernels)""",
        [KERNEL_TIMES],
    ),
    Join(
        "a key held as REAL",
        "serving",
        """SELECT count(*), sum(k.duration_ns) FROM chosen CROSS JOIN rocprof_kernels k
        ON k.dispatch_id = chosen.id""",
        [_copy("kernels", "dispatch_id, duration_ns", "dispatch_id")],
        setup="""CREATE TEMP TABLE chosen AS
        SELECT CAST(dispatch_id AS REAL) AS id FROM rocprof_kernels""",
    ),
]


def _text(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def _write_metrics(path: Path) -> Path:
    counters = (
        f"  - name: M{number}\n    description: A multiple of the waves.\n    definitions:\n"
        f"    - architectures: [gfx942]\n      expression: {number} * reduce(SQ_WAVES,sum)\n"
        for number in range(1, METRICS + 1)
    )
    path.write_text("rocprofiler-sdk:\n  counters:\n" + "".join(counters))
    return path


def _rows(setup: str, query: str) -> list[sqlite3.Row]:
    with closing(loaded()) as db:
        return db.executescript(setup).execute(query).fetchall()


def _measure(join: Join, opens: list[str]) -> None:
    large, small = (f"{opening}; {join.setup};" for opening in opens)
    copies, on_copies = "".join(join.copies), join.on_copies or join.query
    ours, theirs = _rows(small, join.query), _rows(small + copies, on_copies)
    if ours != theirs or not any(row[-1] for row in ours):
        raise RuntimeError(f"{join.what} gives {ours[:3]}, and on copies {theirs[:3]}")
    whole, copied, tenth = timed(
        shell(":memory:", LOAD, large, join.query),
        shell(":memory:", LOAD, large + copies, on_copies),
        shell(":memory:", LOAD, small, join.query),
    )
    within(f"{join.what}, indexed copies", [whole, copied], 3)
    within(f"{join.what}, ten times the size", [whole, tenth], 15)


def measure(seed: Path, folder: Path, ranks: int = 10, rounds: int = 24) -> None:
    """`ranks` and `rounds` are for the smaller size. A round of the counted seed is 500 kernels."""
    counted, sizes = folder / "join_seed.db", (10, 1)
    # The same without its counters, which leave a run no timeline.
    timed_seed = folder / "timed_seed.db"
    paths = {
        "ranks": [traces.ranks(counted, times * ranks, folder) for times in sizes],
        "counted": [traces.repeated(counted, times * rounds, folder) for times in sizes],
        "timed": [traces.repeated(timed_seed, times * rounds, folder) for times in sizes],
        "serving": [traces.repeated(seed, times, folder) for times in sizes],
    }
    opens = {
        name: [f"SELECT rocprof_open({_text(path)})" for path in both]
        for name, both in paths.items()
    }
    load = f"SELECT rocprof_load_definitions({_text(_write_metrics(folder / 'metrics.yaml'))})"
    opens["metrics"] = [f"{opening}; {load}" for opening in opens["counted"]]
    for join in JOINS:
        _measure(join, opens[join.trace])
