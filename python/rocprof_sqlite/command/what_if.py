"""The rows of rocprof_what_if, for a terminal."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence

import click

from .database import Database, Json
from .text import count, duration, paragraph, table

MOST_RANKS = 8


def _targets(changes: Sequence[str]) -> str:
    """The changes as one JSON object. A name may hold `=` too, so only a number is a factor."""
    targets: dict[str, float | str] = {}
    for change in changes:
        target, _, written = change.rpartition("=")
        try:
            factor: float | str = float(written) if math.isfinite(float(written)) else written
        except ValueError:
            target = ""
        if not target:
            target, factor = change, 0
        if target in targets:
            raise click.UsageError(f"expected each target once, but found '{target}' twice")
        targets[target] = factor
    return json.dumps(targets)


def read(database: Database, changes: Sequence[str]) -> list[Json]:
    rows = database.rows("SELECT * FROM rocprof_what_if WHERE target = ?", _targets(changes))
    if not rows:
        reason = database.value("SELECT max(no_timeline_reason) FROM rocprof_processes")
        raise click.ClickException(
            f"there is nothing to replay. {reason or 'No GPU work was recorded in the window.'}"
        )
    return [vars(row) for row in rows]


def _sentence(row: Json) -> str:
    kind, gain = row["step_kind"], row["gain_percent"] or 0
    what = f"A step ({kind})" if kind else "The run"
    if abs(gain) < 0.05:
        return f"{what} would still take {duration(row['recorded_ns'])}: no gain."
    change = f"up to {gain:.1f}% less" if gain > 0 else f"{-gain:.1f}% more"
    times = f"{duration(row['predicted_ns'])} in place of {duration(row['recorded_ns'])}"
    return f"{what} would take an estimated {times}: {change}."


def screen(rows: list[Json]) -> list[str]:
    slowest: dict[str | None, Json] = {}
    for row in rows:
        slowest[row["step_kind"]] = max(
            slowest.get(row["step_kind"], row), row, key=lambda it: it["predicted_ns"]
        )
    lines = [line for row in slowest.values() for line in paragraph(_sentence(row), indent="")]
    processes = list(dict.fromkeys(row["process"] for row in rows))
    cells = [
        [
            f"process {row['process']}" if row["rank"] is None else f"rank {row['rank']}",
            row["step_kind"] or "-",
            duration(row["recorded_ns"]),
            duration(row["predicted_ns"]),
            f"{row['gain_percent'] or 0:.1f}%",
            count(row["matched"], "event"),
        ]
        for row in rows
        if row["process"] in processes[:MOST_RANKS]
    ]
    first = "Replay" + (f" ({MOST_RANKS} of {len(processes):,})" * (len(processes) > MOST_RANKS))
    header = [first, "kind of step", "recorded", "predicted", "gain", "changed"]
    return [*lines, "", *table(header, cells, "llrrrr")]
