"""The parts of the summary. Each gives its lines, or none if the overview lacks its data."""

from __future__ import annotations

import json
from collections.abc import Sequence

from .database import Json
from .text import calls, count, duration, heading, listing, name, paragraph, percent, share, table

_PARTS = {
    "compute_ns": "compute",
    "exposed_comm_ns": "comm.",
    "exposed_copy_ns": "copies",
    "idle_ns": "idle",
}
_BLOCKS = "▁▂▃▄▅▆▇█"


def title(overview: Json, paths: Sequence[str]) -> list[str]:
    processes, counted = overview["processes"], overview["processes_in_totals"]
    facts = [*overview["formats"], count(processes, "process", "processes")]
    if overview["counter_passes"] > 1:
        facts.append(f"{overview['counter_passes']} counter passes")
    if counted < processes:
        facts.append(f"totals of one run ({count(counted, 'process', 'processes')})")
    first = name(paths[0].rstrip("/").rpartition("/")[2] or paths[0], 50)
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    lines = listing(f"{first}{more}:", facts + [name(it) for it in overview["gpu_models"]])
    return lines + (paragraph(overview["window"], "Window:") if overview["window"] else [])


def _sparkline(percents: list[float | None]) -> str:
    return "".join(" " if it is None else _BLOCKS[int(it * 0.07 + 0.5)] for it in percents)


def time(overview: Json) -> list[str]:
    rows = [
        [
            gpu["title"],
            duration(gpu["wall_ns"]),
            *(share(gpu[key], gpu["wall_ns"]) for key in _PARTS),
            _sparkline(gpu["busy_percents"]),
        ]
        for gpu in overview["gpus"]
    ]
    gpus, reason = overview["gpu_count"], overview["no_timeline_reason"]
    first = f"Time of {gpus:,} GPUs, by compute" if gpus > len(rows) else "Time"
    lines = table([first, "wall", *_PARTS.values(), "busy over time"], rows, "lrrrrrl")
    return lines or (paragraph(reason, "Time:") if reason else [])


def steps(overview: Json, most: int = 4) -> list[str]:
    kinds = overview["step_kinds"]
    if not kinds:
        return []
    rows = [
        [
            kind["step_kind"],
            f"{kind['steps']:,}",
            percent(kind["percent"]),
            duration(kind["mean_ns"]),
            duration(kind["p95_ns"]),
            *(share(kind[key], kind["mean_ns"]) for key in _PARTS),
        ]
        for kind in kinds[:most]
    ]
    first = "Kinds of step" + (f" ({most} of {len(kinds)})" if len(kinds) > most else "")
    header = [first, "steps", "share", "mean", "p95", *_PARTS.values()]
    note = f"Found by {name(overview['steps_found_by'], 48)}."
    if outside := overview["outside_steps_ns"]:
        part = percent(overview["outside_steps_percent"])
        note = f"{duration(outside)} ({part}) lies outside the steps. {note}"
    for kind in (it for it in kinds[:most] if it["is_main"] and it["mfu_percent"] is not None):
        note += f" MFU of {kind['step_kind']}: {percent(kind['mfu_percent'])}."
    return table(header, rows, "lrrrrrrrr") + paragraph(note)


def _ranking(first: str, rows: list[Json], most: int, among: int) -> list[str]:
    cells = [
        [
            name(row["name"]),
            calls(row["calls"]),
            duration(row["total_ns"]),
            duration(row["avg_ns"]),
            percent(row["percent"]),
        ]
        for row in rows[:most]
    ]
    first += f" ({len(cells)} of {among:,})" if among > len(cells) else ""
    return table([first, "calls", "total", "mean", "share"], cells, "lrrrr")


def work(first: str, own: Json, most: int, with_operators: bool) -> list[str]:
    lines = _ranking(first, own["kernels"], most, own["kernel_labels"])
    shares = [it for it in own["categories"] if (it["percent"] or 0) >= 0.05]
    if any(it["name"] != "other" for it in shares):
        items = [f"{name(it['name'])} {percent(it['percent'])}" for it in shares]
        lines += listing("  By category:", items, most=1)
    items = [f"{name(it['name'], 44)} {duration(it['total_ns'])}" for it in own["operators"][:3]]
    return lines + (listing("  By operator:", items, most=1) if items and with_operators else [])


def _rate(value: float | None, of_peak: float | None, unit: str = "") -> str:
    if value is None:
        return "-"
    figure = (f"{value:,.0f}" if value >= 100 else f"{value:.2f}") + unit
    return figure if of_peak is None else f"{figure} ({of_peak:.0f}%)"


def _operation(row: Json) -> str:
    shapes = (json.dumps(it, separators=(",", ":")) for it in json.loads(row["input_shapes"]) if it)
    return name(" ".join([row["name"], *dict.fromkeys(shapes)]), 54)


def efficiency(overview: Json, most: int) -> list[str]:
    rows = [
        [
            _operation(row),
            f"{row['calls']:,}",
            duration(row["gpu_ns"]),
            _rate(row["memory_gbps"], row["memory_percent"], " GB/s")
            if row["bound"] == "memory"
            else _rate(row["tflops"], row["compute_percent"], " TFLOP/s"),
        ]
        for row in overview["efficiency"][:most]
    ]
    return table(
        ["Operators with the most to gain", "calls", "total", "rate (of peak)"], rows, "lrrr"
    )


def other_events(overview: Json) -> list[str]:
    rows = [{**it, "name": f"{it['domain']}: {it['name'] or ''}"} for it in overview["events"]]
    return _ranking("Top events, with their share of the domain", rows, len(rows), len(rows))


def counters(overview: Json) -> list[str]:
    names = [name(it) for it in overview["counters"]]
    return listing(f"Counters ({len(names):,}):", names, most=1) if names else []


def roofline(overview: Json) -> list[str]:
    rows = [
        [
            name(row["name"], 42),
            _rate(row["tflops"], row["compute_percent"]),
            _rate(row["memory_gbps"], row["memory_percent"]),
            percent(row["alu_busy_percent"]),
            row["bound"] or "-",
        ]
        for row in overview["roofline"][:3]
    ]
    header = ["Roofline (with shares of the peaks)", "TFLOP/s", "GB/s", "ALUs busy", "bound"]
    return table(header, rows, "lrrrl")


def hotspots(overview: Json, most: int) -> list[str]:
    rows = [
        [
            name(row["instruction"], 38),
            name((row["source"] or "").rpartition("/")[2] or row["kernel_label"] or "-", 26),
            f"{row['samples']:,}",
            percent(row["percent"]),
            name(row["main_stall"] or "-", 12),
        ]
        for row in overview["hotspots"][:most]
    ]
    return table(["Hot spots", "in", "samples", "of kernel", "main stall"], rows, "llrrl")


def instructions(overview: Json, most: int) -> list[str]:
    rows = [
        [
            name(row["instruction"], 40),
            name((row["source"] or "").rpartition("/")[2] or f"offset {row['code_offset']}", 24),
            f"{row['hits']:,}",
            f"{row['latency_cycles']:,}",
            share(row["stall_cycles"], row["latency_cycles"]),
            percent(row["percent"]),
        ]
        for row in overview["instructions"][:most]
    ]
    header = ["Slowest instructions", "at", "runs", "cycles", "stalled", "share"]
    return table(header, rows, "llrrrr")


def collect(overview: Json) -> list[str]:
    if not (own := overview["collect"]):
        return []
    missing = own["missing_counters"]
    lines = listing("Not collected:", missing, most=1) if missing else []
    return [
        *(lines or [heading("To collect its counters")]),
        *(f"  {it}" for it in own["commands"]),
    ]


def unreadable(overview: Json) -> list[str]:
    causes = overview["unreadable"].items()
    return [line for key, cause in causes for line in paragraph(cause, f"No {key}:")]
