"""The queries to try after a summary, as commands to paste."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Sequence

from .database import Scope
from .text import WIDTH, heading, shell_word

MOST = 3

# The SQL goes between a shell's double quotes, so it has no $, `, \, ! or ".
_GAPS = (
    "What the host did while the GPU idled",
    "SELECT host_activity, count(*), sum(host_wait_ns) FROM rocprof_gaps "
    "GROUP BY 1 ORDER BY 3 DESC LIMIT 10",
)
_LONGEST_GAPS = (
    "The longest idle gaps",
    "SELECT duration_ns, rocprof_label(next_name) FROM rocprof_gaps ORDER BY 1 DESC LIMIT 10",
)
_WAITS = (
    "Which rank the others wait for",
    "SELECT last_rank, count(*), sum(wait_ns) FROM rocprof_collectives GROUP BY 1 ORDER BY 3 DESC",
)
_COLLECTIVES = (
    "The longest collectives",
    "SELECT step_number, operation, bytes, duration_ns FROM rocprof_collectives "
    "ORDER BY 4 DESC LIMIT 10",
)
_RANKS = (
    "The ranks with the most compute",
    "SELECT process, rank, compute_ns, idle_ns FROM rocprof_utilization ORDER BY 3 DESC LIMIT 10",
)
_STEPS = (
    "The slowest steps",
    "SELECT process, step_number, duration_ns, compute_ns, idle_ns FROM rocprof_steps "
    "ORDER BY 3 DESC LIMIT 10",
)
_OCCUPANCY = (
    "What limits the occupancy of each kernel",
    "SELECT kernel_label, waves_per_simd, limited_by, grid_rounds FROM rocprof_occupancy LIMIT 10",
)
_SPREAD = (
    "How much the calls of each kernel vary",
    "SELECT name, median_ns, max_ns FROM rocprof_summary "
    "WHERE names = 'label' AND domain = 'kernels' LIMIT 10",
)
_COPIES = (
    "What is copied",
    "SELECT name, count(*), sum(bytes), sum(duration_ns) FROM rocprof_events "
    "WHERE kind = 'copy' GROUP BY 1",
)
_ROOFLINE = (
    "What holds each kernel back",
    "SELECT kernel_label, l2_hit_percent, lds_conflict_percent, bound "
    "FROM rocprof_roofline LIMIT 10",
)
_HOTSPOTS = (
    "More hot spots, and why they stall",
    "SELECT instruction, source, samples, stall_reasons FROM rocprof_hotspots LIMIT 20",
)

# By the rule of a finding, or by what the trace holds.
_BY_TOPIC = {
    "waiting_for_host": _GAPS,
    "blocking_calls": _GAPS,
    "unexplained_idle": _LONGEST_GAPS,
    "queued_idle": _LONGEST_GAPS,
    "exposed_communication": _COLLECTIVES,
    "late_rank": _WAITS,
    "waits": _WAITS,
    "straggler": _RANKS,
    "step_drift": _STEPS,
    "steps": _STEPS,
    "small_grid": _OCCUPANCY,
    "low_occupancy": _OCCUPANCY,
    "occupancy": _OCCUPANCY,
    "slow_first_call": (
        "The calls and kernels that are furthest above their median",
        "SELECT short_name, median_ns, max_ns FROM rocprof_summary "
        "ORDER BY max_ns - median_ns DESC LIMIT 10",
    ),
    "outliers": _SPREAD,
    "kernels": _SPREAD,
    "copies": _COPIES,
    "below_roofs": _ROOFLINE,
    "bank_conflicts": _ROOFLINE,
    "roofline": _ROOFLINE,
    "dominant_stall": _HOTSPOTS,
    "hotspots": _HOTSPOTS,
    "findings": ("Every finding in full", "SELECT subject, detail, advice FROM rocprof_findings"),
    "operators": (
        "Operators by input shape",
        "SELECT name, input_shapes, calls, gpu_ns, tflops FROM rocprof_operators LIMIT 10",
    ),
    "counters": (
        "The mean of each counter",
        "SELECT kernel_label, counter, avg(value) FROM rocprof_counter_values GROUP BY 1, 2",
    ),
    "events": (
        "What was recorded",
        "SELECT domain, calls, total_ns FROM rocprof_summary WHERE names = 'none'",
    ),
}


def _path_words(paths: Sequence[str]) -> list[str]:
    """The paths for a shell; many as the glob that they came from, if there is one."""
    paths = [f"./{path}" if path.startswith("-") else path for path in paths]
    if len(paths) > 2:
        start = os.path.commonprefix(paths)
        end = os.path.commonprefix([path[len(start) :][::-1] for path in paths])[::-1]
        if set(glob.glob(f"{glob.escape(start)}*{glob.escape(end)}")) == set(paths):
            return ["*".join(shell_word(part) if part else "" for part in (start, end))]
    return [shell_word(path) for path in paths]


def _command(sql: str, arguments: list[str]) -> list[str]:
    lines = ["  rocprof-sqlite query"]
    clauses = re.split(" (?=FROM|WHERE|GROUP BY|ORDER BY|LIMIT)", f'"{sql}"')
    for index, word in enumerate(clauses + arguments):
        if len(f"{lines[-1]} {word} \\") > WIDTH:
            # Inside the quotes, a line break needs no backslash.
            lines[-1] += "" if 0 < index < len(clauses) else " \\"
            lines.append("   ")
        lines[-1] += f" {word}"
    return lines


def lines(topics: Iterable[str], paths: Sequence[str], scope: Scope) -> list[str]:
    """Commands for the first topics that have one."""
    chosen = dict(_BY_TOPIC[topic] for topic in topics if topic in _BY_TOPIC)
    arguments = _path_words(paths) + [shell_word(word) for word in scope.arguments()]
    result = [heading("Try next")]
    for question, sql in list(chosen.items())[:MOST]:
        result += [f"  # {question}", *_command(sql, arguments)]
    return result
