"""Queries on many trace files, each read by a Dask worker that can reach it."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from dask.base import compute
from dask.delayed import delayed

from rocprof_sqlite import connect

Row = dict[str, Any]

_PROCESSES = "SELECT path, pid, rank, hostname, start_ns, end_ns FROM rocprof_processes"
_SUMMARY = """SELECT domain, kind, name, calls, total_ns, min_ns, max_ns, stddev_ns
    FROM rocprof_summary WHERE names = ?"""


class _Process(NamedTuple):
    path: str
    pid: int | None
    rank: int | None
    hostname: str | None
    start_ns: int | None
    end_ns: int | None

    def is_part_of(self, other: _Process) -> bool:
        """For two with one pid. A merge may lose the host, and join the files of one process."""
        times = [self.start_ns, self.end_ns, other.start_ns, other.end_ns]
        known = [time for time in times if time is not None]
        pairs = [(self.rank, other.rank), (self.hostname, other.hostname)]
        agrees = all(a == b or None in (a, b) for a, b in pairs)
        return agrees and len(known) == 4 and known[0] <= known[3] and known[2] <= known[1]


_Trace = tuple[list[_Process], list[Row]]


def _rows(path: str, sql: str, parameters: Sequence[Any]) -> _Trace:
    """The processes that a path leads to, and the query's rows."""
    with closing(connect(path)) as connection:
        processes = [_Process(*row) for row in connection.execute(_PROCESSES)]
        cursor = connection.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        return processes, [{"path": path, **dict(zip(names, row))} for row in cursor]


def _without_sources(traces: list[_Trace]) -> list[_Trace]:
    """Leaves out each file of one process that a merged file holds too."""
    merged: dict[int | None, list[_Process]] = defaultdict(list)
    for processes, _ in traces:
        if len(processes) > 1:
            for process in processes:
                merged[process.pid].append(process)

    def is_source(processes: list[_Process]) -> bool:
        first, *others = processes
        return (
            not others and first.pid is not None and any(map(first.is_part_of, merged[first.pid]))
        )

    return [trace for trace in traces if not is_source(trace[0])]


def query(
    paths: Iterable[str | os.PathLike[str]], sql: str, parameters: Sequence[Any] = ()
) -> list[Row]:
    """The rows of a query on each file by itself, in the files' order, each with its `path`.

    Files that open together, as rocprofv3's of one prefix do, count once, under the first of them.
    So do a merged file and its sources, under the merged file.
    """
    if isinstance(paths, (str, os.PathLike)):
        raise TypeError("expected a list of files, such as glob.glob('run/*.db'), but found one")
    files = dict.fromkeys(os.path.realpath(path) for path in paths)
    if not files:
        raise ValueError("expected at least one trace file, but the list is empty")
    tasks = [delayed(_rows)(path, sql, parameters) for path in files]
    traces: dict[frozenset[str], _Trace] = {}
    for processes, rows in compute(*tasks):
        traces.setdefault(frozenset(process.path for process in processes), (processes, rows))
    return [row for _, rows in _without_sources(list(traces.values())) for row in rows]


def _merge(parts: list[Row]) -> Row:
    calls = sum(part["calls"] for part in parts)
    total = sum(part["total_ns"] for part in parts)
    # Each part adds its own spread, and the distance of its mean from the whole's. The distance
    # is taken in integers, so that long, nearly equal times lose nothing.
    squares = math.fsum(
        (part["calls"] - 1) * (part["stddev_ns"] or 0) ** 2
        + (part["total_ns"] * calls - total * part["calls"]) ** 2 / (part["calls"] * calls**2)
        for part in parts
    )
    kinds = {part["kind"] for part in parts}
    return {
        "domain": parts[0]["domain"],
        "kind": kinds.pop() if len(kinds) == 1 else None,
        "name": parts[0]["name"],
        "calls": calls,
        "total_ns": total,
        "percent": None,
        "avg_ns": total / calls,
        "min_ns": min(part["min_ns"] for part in parts),
        "max_ns": max(part["max_ns"] for part in parts),
        "stddev_ns": math.sqrt(squares / (calls - 1)) if calls > 1 else None,
    }


def summary(paths: Iterable[str | os.PathLike[str]], names: str = "full") -> list[Row]:
    """`rocprof_summary` over all the files, less `short_name` and the percentiles."""
    groups: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for row in query(paths, _SUMMARY, [names]):
        kind = None if names.strip().lower() == "none" else row["kind"]
        groups[row["domain"], kind, row["name"]].append(row)
    rows = [_merge(parts) for parts in groups.values()]
    totals: dict[str | None, int] = defaultdict(int)
    for row in rows:
        totals[row["domain"]] += row["total_ns"]
    for row in rows:
        if totals[row["domain"]]:
            row["percent"] = 100 * row["total_ns"] / totals[row["domain"]]
    return sorted(rows, key=lambda row: (-row["total_ns"], row["domain"] or "", row["name"] or ""))
