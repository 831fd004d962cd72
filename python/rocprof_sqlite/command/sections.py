"""The parts of the summary. Each gives its lines, or none if the trace lacks its data."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence

from .database import Database, Row
from .text import count, duration, listing, name, paragraph, percent, share, table

MOST_GPUS = 4


def title(database: Database, paths: Sequence[str], processes: list[Row]) -> list[str]:
    gpus = database.rows(
        """SELECT DISTINCT coalesce(nullif(product_name, ''), name) AS model FROM rocprof_agents
        WHERE type = 'GPU' AND source = 'trace'"""
    )
    passes = {process.counter_pass for process in processes}
    counted = sum(process.in_totals for process in processes)
    facts = [
        *sorted({process.trace_format for process in processes}),
        count(len(processes), "process", "processes"),
        *([f"{len(passes)} counter passes"] if len(passes) > 1 else []),
        *(
            [f"totals of one run ({count(counted, 'process', 'processes')})"]
            if counted < len(processes)
            else []
        ),
        *(gpu.model for gpu in gpus if gpu.model),
    ]
    first = name(paths[0].rstrip("/").rpartition("/")[2] or paths[0], 50)
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    lines = listing(f"{first}{more}:", facts)
    return lines + (paragraph(database.window, "Window:", most=2) if database.window else [])


def owner(process: Row) -> str:
    if process.counter_pass is not None:
        rank = "" if process.rank is None else f"rank {process.rank} "
        return f"{rank}pass {process.counter_pass}"
    return f"process {process.process}" if process.rank is None else f"rank {process.rank}"


def time(database: Database, processes: list[Row]) -> list[str]:
    gpus = database.rows(
        """SELECT *, copy_kernel_ns FROM rocprof_utilization WHERE wall_ns > 0
        ORDER BY process, agent"""
    )
    counted = {process.process: process for process in processes if process.in_totals}
    gpus = [gpu for gpu in gpus if gpu.process in counted]
    reasons = [one.no_timeline_reason for one in counted.values() if one.no_timeline_reason]
    shown = [(gpu, "") for gpu in gpus]
    if len(gpus) > MOST_GPUS:
        # By compute, since a GPU that waits in a collective is busy too.
        gpus.sort(key=lambda gpu: gpu.compute_ns)
        shown = [(gpus[-1], "most: "), (gpus[len(gpus) // 2], "median: "), (gpus[0], "least: ")]
    owners = {process.process: f"{owner(process)} " for process in processes}
    rows = []
    for gpu, note in shown:
        prefix = owners[gpu.process] if len(counted) > 1 else ""
        parts = [
            gpu.compute_ns - gpu.copy_kernel_ns,
            gpu.exposed_comm_ns,
            gpu.exposed_copy_ns + gpu.copy_kernel_ns,
            gpu.idle_ns,
        ]
        sparkline = database.value(
            """SELECT rocprof_sparkline(busy_percent) FROM rocprof_timeline
            WHERE buckets = 20 AND process = ? AND agent IS ?""",
            gpu.process,
            gpu.agent,
        )
        shares = [share(part, gpu.wall_ns) for part in parts]
        label = f"{note}{prefix}GPU {'?' if gpu.agent is None else gpu.agent}"
        rows.append([label, duration(gpu.wall_ns), *shares, sparkline or ""])
    first = f"Time of {len(gpus):,} GPUs, by compute" if len(gpus) > MOST_GPUS else "Time"
    header = [first, "wall", "compute", "comm.", "copies", "idle", "busy over time"]
    lines = table(header, rows, "lrrrrrl")
    return lines or (paragraph(reasons[0], "Time:") if reasons else [])


def steps(database: Database) -> list[str]:
    (found,) = database.rows(
        """SELECT count(DISTINCT step_number) AS steps,
            count(DISTINCT CASE WHEN steady THEN step_number END) AS steady,
            median(CASE WHEN steady THEN duration_ns END) AS duration_ns,
            max(CASE WHEN steady THEN duration_ns END) AS longest_ns,
            median(CASE WHEN steady THEN kernels END) AS kernels,
            median(CASE WHEN steady THEN compute_ns END) AS compute_ns,
            median(CASE WHEN steady THEN exposed_comm_ns END) AS comm_ns,
            median(CASE WHEN steady THEN idle_ns END) AS idle_ns,
            CASE WHEN min(found_by) GLOB 'kernel:*'
                THEN 'kernel ' || rocprof_label(substr(min(found_by), 8))
                ELSE min(found_by) END AS anchor
        FROM rocprof_steps"""
    )
    if not found.steady:
        return []
    parts = [
        count(round(found.kernels), "kernel"),
        f"compute {duration(found.compute_ns)}",
        *([f"comm. {duration(found.comm_ns)}"] if found.comm_ns else []),
        f"idle {duration(found.idle_ns)}",
    ]
    longest = f" (max {duration(found.longest_ns)})" if found.steady > 1 else ""
    steady = "" if found.steady == found.steps else f" ({found.steady:,} steady)"
    counts = f"{found.steps:,}{steady}, found by {name(found.anchor, 67)}"
    median = f"Median {duration(found.duration_ns)}{longest}: {', '.join(parts)}"
    return paragraph(counts, "Steps:") + paragraph(median)


def categories(database: Database) -> list[str]:
    rows = database.rows(
        """SELECT name, percent FROM rocprof_summary
        WHERE names = 'category' AND domain = 'kernels' AND percent >= 0.05"""
    )
    items = [f"{name(row.name)} {percent(row.percent)}" for row in rows]
    return listing("Kernel time:", items) if any(row.name != "other" for row in rows) else []


def _ranking(first: str, rows: list[Row], most: int) -> list[str]:
    cells = [
        [
            name(row.name),
            f"{row.calls:,}",
            duration(row.total_ns),
            duration(row.avg_ns),
            percent(row.percent),
        ]
        for row in rows[:most]
    ]
    first += f" ({most} of {len(rows):,})" if len(rows) > most else ""
    return table([first, "calls", "total", "mean", "share"], cells, "lrrrr")


def kernels(database: Database, most: int) -> list[str]:
    rows = database.rows(
        """SELECT name, calls, total_ns, avg_ns, percent FROM rocprof_summary
        WHERE names = 'label' AND domain = 'kernels'"""
    )
    return _ranking("Top kernels", rows, most)


def other_events(database: Database, most: int) -> list[str]:
    """For a trace with no kernels."""
    rows = database.rows(
        """SELECT domain || ': ' || coalesce(name, '') AS name, calls, total_ns, avg_ns, percent
        FROM rocprof_summary"""
    )
    return _ranking("Top events, with their share of the domain", rows, most)


def operators(database: Database) -> list[str]:
    rows = database.rows(
        """SELECT name, sum(gpu_ns) AS gpu_ns FROM rocprof_operators WHERE gpu_ns > 0
        GROUP BY name ORDER BY 2 DESC, name LIMIT 3"""
    )
    items = [f"{name(row.name, 44)} {duration(row.gpu_ns)}" for row in rows]
    return listing("Operators by GPU time:", items) if items else []


def roofline(database: Database) -> list[str]:
    def rate(value: float | None, of_peak: float | None) -> str:
        if value is None:
            return "-"
        figure = f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
        return figure if of_peak is None else f"{figure} ({of_peak:.0f}%)"

    kernels = database.rows(
        """SELECT *, max(vector_busy_percent, coalesce(matrix_busy_percent, 0)) AS busy_percent
        FROM rocprof_roofline WHERE coalesce(tflops, memory_gbps) NOTNULL LIMIT 3"""
    )
    # Instances of one template share a label.
    labels = Counter(row.kernel_label for row in kernels)
    rows = [
        [
            name(row.kernel_label, 42)
            if labels[row.kernel_label] == 1
            else name((row.name or "").removeprefix("void "), 42),
            rate(row.tflops, row.compute_percent),
            rate(row.memory_gbps, row.memory_percent),
            percent(row.busy_percent),
            row.bound or "-",
        ]
        for row in kernels
    ]
    header = ["Roofline (with shares of the peaks)", "TFLOP/s", "GB/s", "ALUs busy", "bound"]
    return table(header, rows, "lrrrl")


def counters(database: Database) -> list[str]:
    rows = database.rows("SELECT DISTINCT counter FROM rocprof_counter_values ORDER BY 1")
    names = [row.counter or "(no name)" for row in rows]
    return listing(f"Counters ({len(names):,}):", names, most=1) if names else []


def hotspots(database: Database, most: int) -> list[str]:
    rows = []
    for row in database.rows("SELECT * FROM rocprof_hotspots LIMIT ?", most):
        stalls = Counter(json.loads(row.stall_reasons or "{}")).most_common(1)
        place = (row.source or "").rpartition("/")[2] or row.kernel_label
        rows.append(
            [
                name(row.instruction, 38),
                name(place, 26) if place else "-",
                f"{row.samples:,}",
                percent(row.percent),
                name(stalls[0][0], 12) if stalls else "-",
            ]
        )
    return table(["Hot spots", "in", "samples", "of kernel", "main stall"], rows, "llrrl")
