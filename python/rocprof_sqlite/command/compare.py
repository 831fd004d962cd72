"""The rows of rocprof_compare, for a terminal."""

from __future__ import annotations

import json
from itertools import groupby, islice
from operator import itemgetter

from rocprof_sqlite.archives import opened

from .database import Database, Json, Scope
from .kernel import counter_changes
from .text import blocks, calls, duration, name, paragraph, table

_MARKS = {"slower": "FAIL:", "incomparable": "INCOMPARABLE:"}
_TITLES = {
    "time": "Time",
    "category": "Categories that changed",
    "kernel": "Kernels that changed",
    "copy": "Copies that changed",
    "operator": "GPU time of operators",
    "host": "Idle while the host is in",
}
MOST_CHANGES = 6
MOST_KERNELS = 2


def read(base: str, other: str, scope: Scope, limit: float | None, measure: str | None) -> Json:
    """What --json prints."""
    base, other = opened(base), opened(other)
    database = Database().open([], Scope(None, None, scope.anchor))
    found = database.rows(
        "SELECT *, time_changes FROM rocprof_compare(?, ?, ?, ?, NULL, ?, ?)",
        base,
        other,
        *scope.bounds(),
        limit,
        measure,
    )
    rows = [{**vars(row), "time_changes": json.loads(row.time_changes)} for row in found]
    verdicts = {row["verdict"] for row in rows}
    worst = next(it for it in ("incomparable", "slower", "faster", "same") if it in verdicts)
    changes = database.rows(
        "SELECT *, base_dispatch_ns, dispatch_ns FROM rocprof_counter_diff(?, ?, ?, ?)",
        base,
        other,
        *scope.bounds(),
    )
    return {"verdict": worst, "comparison": rows, "counter_changes": list(map(vars, changes))}


def _cells(change: Json) -> list[str]:
    before, after = change["base_ns"], change["other_ns"]
    percent = f"{100 * (after - before) / before:+.1f}%" if before and after else ""
    counts = dict.fromkeys(calls(change[key]) for key in ("base_calls", "calls"))
    return [
        name(change["name"], 50),
        "" if change["part"] in ("time", "host") else " > ".join(counts),
        duration(before or None),
        duration(after or None),
        percent or ("gone" if before else "new"),
    ]


def _changes(row: Json) -> list[str]:
    """One table, so that the columns of its parts line up."""
    rows: list[list[str]] = []
    for part, title in _TITLES.items():
        own = [it for it in row["time_changes"] if it["part"] == part]
        cells = [_cells(it) for it in own if it["base_ns"] or it["other_ns"]][:MOST_CHANGES]
        if cells and (part in ("time", "kernel", "operator") or row["verdict"] != "same"):
            rows += [[title, "", "", "", ""], *([f"  {it[0]}", *it[1:]] for it in cells)]
    first = f"In a mean step ({row['step_kind']})" if row["step_kind"] else "In all kernels"
    return table([first, "calls", "base", "other", "change"], rows, "lrrrr")


def screen(result: Json) -> list[str]:
    rows = result["comparison"]
    verdicts = [paragraph(row["detail"], _MARKS.get(row["verdict"], "PASS:")) for row in rows]
    changed = (it for it in result["counter_changes"] if it["value"] != it["base_value"])
    kernels = islice(groupby(changed, itemgetter("name")), MOST_KERNELS)
    counters = [counter_changes(list(own)) for _, own in kernels]
    return blocks([[line for lines in verdicts for line in lines], *map(_changes, rows), *counters])
