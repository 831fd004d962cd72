"""What changed between two runs, and whether that fails a build."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import click

from .database import EXPORT_APPLICATION_ID, Database, Row, Scope, application_id
from .text import count, duration, name, paragraph, table

MOST_KERNELS = 10
# The ratio of kernels in a step from which the two sides may have found different loops.
UNLIKE_STEPS = 1.5

_STEPS = """SELECT count(*) AS count, median(kernels) AS kernels, median(compute_ns) AS compute_ns,
    median(exposed_comm_ns) AS comm_ns, median(idle_ns) AS idle_ns,
    median(duration_ns) AS duration_ns FROM {} WHERE steady"""
_TOTALS = """SELECT sum(calls) AS calls,
    total(CASE WHEN category IS NOT 'collective' THEN total_ns END) AS compute_ns,
    total(CASE WHEN category IS 'collective' THEN total_ns END) AS comm_ns
    FROM (SELECT {} AS category, calls, total_ns FROM {} WHERE domain = 'kernels')"""
_NO_TIMELINE = """SELECT no_timeline_reason FROM rocprof_processes(?)
    WHERE in_totals AND no_timeline_reason NOTNULL LIMIT 1"""
_DIFF = """SELECT *, change_kind
    FROM rocprof_diff(?, ?, ?, ?) WHERE domain = 'kernels' AND names = ?"""


@dataclass(frozen=True)
class Run:
    path: str
    is_export: bool
    totals: Row
    steps: Row | None
    no_timeline_reason: str | None


def _read(traces: Database, path: str, scope: Scope) -> Run:
    is_export = application_id(path) == EXPORT_APPLICATION_ID
    reason = None
    if not is_export:
        summary = "rocprof_summary(?, ?, ?, NULL, 'category')"
        (totals,) = traces.rows(_TOTALS.format("name", summary), path, *scope.bounds())
        steps = traces.rows(_STEPS.format("rocprof_steps(?, ?, ?)"), path, *scope.bounds())
        reason = traces.value(_NO_TIMELINE, path)
    elif (export := Database(path)).value("PRAGMA user_version") == 1:
        (totals,), steps = export.rows(_TOTALS.format("rocprof_category(name)", "summary")), []
    else:
        (totals,) = export.rows(_TOTALS.format("name", "summary_by_category"))
        steps = export.rows(_STEPS.format("steps"))
    # A run that recorded nothing must not pass as a fast one.
    if not totals.compute_ns:
        raise click.ClickException(
            f"'{path}' has no kernel time to compare, other than in collectives; "
            "record with --kernel-trace, or widen the window"
        )
    return Run(path, is_export, totals, steps[0] if steps and steps[0].count else None, reason)


def _growth(base: float, other: float) -> float:
    if not base:
        return math.inf if other else 0
    return 100 * (other - base) / base


def _change(base: float | None, other: float | None) -> str:
    return f"{_growth(base, other):+.1f}%" if base and other is not None else "-"


def _overview(base: Run, other: Run) -> list[str]:
    def times(label: str, before: float, after: float) -> list[list[str]]:
        row = [label, duration(before), duration(after), _change(before, after)]
        return [row] if before or after else []

    def numbers(label: str, before: float, after: float) -> list[list[str]]:
        return [[label, f"{before:,.0f}", f"{after:,.0f}", _change(before, after)]]

    if base.steps and other.steps:
        first = "Median steady step"
        rows = (
            times("compute", base.steps.compute_ns, other.steps.compute_ns)
            + times("exposed collectives (not judged)", base.steps.comm_ns, other.steps.comm_ns)
            + times("idle (not judged)", base.steps.idle_ns, other.steps.idle_ns)
            + times("duration (not judged)", base.steps.duration_ns, other.steps.duration_ns)
            + numbers("kernels", base.steps.kernels, other.steps.kernels)
            + numbers("steady steps, over all GPUs", base.steps.count, other.steps.count)
        )
    else:
        lacking = " and ".join(
            side for side, run in (("base", base), ("other", other)) if not run.steps
        )
        first = f"All kernels (no steps in {lacking})"
        rows = (
            times("compute", base.totals.compute_ns, other.totals.compute_ns)
            + times("collectives (not judged)", base.totals.comm_ns, other.totals.comm_ns)
            + numbers("kernels", base.totals.calls, other.totals.calls)
        )
    return table([first, "base", "other", "change"], rows, "lrrr")


def _changes(first: str, rows: list[Row]) -> list[str]:
    def calls(row: Row) -> str:
        same = row.calls == row.base_calls
        return f"{row.calls:,}" if same else f"{row.base_calls:,} > {row.calls:,}"

    cells = [
        [
            name(row.name, 46),
            calls(row),
            duration(row.base_total_ns) if row.base_calls else "-",
            duration(row.total_ns) if row.calls else "-",
            _change(row.base_avg_ns, row.avg_ns) if row.ratio is not None else row.change_kind,
        ]
        for row in rows
    ]
    return table([first, "calls", "base", "other", "per call"], cells, "lrrrr")


def _has_changed(row: Row, scale: float) -> bool:
    """In its mean, or in its calls by more than the number of steps explains."""
    fewest, most = sorted([row.base_calls, row.base_calls * scale])
    return row.change_kind != "same" or not math.floor(fewest) <= row.calls <= math.ceil(most)


def _cause(categories: list[Row], scale: float) -> str:
    """The category that grew most, once the base is scaled to as many steps as the other."""
    compute = [row for row in categories if row.name != "collective"]
    worst = max(compute, key=lambda row: row.total_ns - row.base_total_ns * scale)
    if worst.total_ns <= worst.base_total_ns * scale:
        return ""
    return (
        f" The category that grew most is {name(worst.name)}: from "
        f"{duration(worst.base_total_ns)} in {count(worst.base_calls, 'call')} to "
        f"{duration(worst.total_ns)} in {worst.calls:,}."
    )


def _notes(base: Run, other: Run, scope: Scope) -> Iterator[str]:
    for run in (base, other):
        if run.is_export and scope.arguments():
            yield f"{run.path} is an export, so it is compared as saved."
    reasons = [run.no_timeline_reason for run in (base, other) if not run.steps]
    yield from dict.fromkeys(filter(None, reasons))
    if base.steps and other.steps:
        fewer, more = sorted([base.steps.kernels, other.steps.kernels])
        if more >= UNLIKE_STEPS * fewer:
            yield (
                "The two sides' steps differ widely in their kernels. If they are not turns of "
                "the same loop, choose it with --anchor."
            )


def compare(base_path: str, other_path: str, scope: Scope, limit: float) -> tuple[list[str], bool]:
    """The lines to print, and whether compute grew by more than the limit."""
    traces = Database().open([], Scope(None, None, scope.anchor))
    categories, labels = (
        traces.rows(_DIFF, base_path, other_path, *scope.bounds(), names)
        for names in ("category", "label")
    )
    base, other = _read(traces, base_path, scope), _read(traces, other_path, scope)
    if base.steps and other.steps:
        measure, scale = "the median steady step's compute", other.steps.count / base.steps.count
        before, after = base.steps.compute_ns, other.steps.compute_ns
    else:
        measure, scale = "kernel time less collectives", 1
        before, after = base.totals.compute_ns, other.totals.compute_ns
    growth = _growth(before, after)
    failed = growth > limit
    verdict = (
        f"{measure} went from {duration(before)} to {duration(after)} ({growth:+.1f}%), "
        f"{'over' if failed else 'within'} the limit of {limit:g}%."
    ) + (_cause(categories, scale) if failed else "")
    changed = [row for row in labels if _has_changed(row, scale)]
    part = f" ({MOST_KERNELS} of {len(changed):,})" if len(changed) > MOST_KERNELS else ""
    notes = [line for note in _notes(base, other, scope) for line in paragraph(note, "Note:")]
    groups = [
        paragraph(verdict, "FAIL:" if failed else "PASS:", most=4) + notes,
        _overview(base, other),
        _changes("Total by category", categories),
        _changes(f"Kernels that changed{part}", changed[:MOST_KERNELS]),
    ]
    return [line for group in groups if group for line in ("", *group)][1:], failed
