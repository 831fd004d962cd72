"""One kernel on one screen."""

from __future__ import annotations

from . import sections
from .database import Json
from .text import blocks, count, duration, heading, listing, name, paragraph, percent, table

HEIGHT = 45
MOST_COUNTERS = 6
_LIMITS = {"lds": "LDS", "vgprs": "vector registers", "sgprs": "scalar registers"}
_WORDS = {"l1": "L1", "l2": "L2", "lds": "LDS", "cus": "CUs", "flops": "FLOPs"}


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 or value == round(value) else f"{value:.3g}"


def _times(kernel: Json) -> list[str]:
    times, matches = kernel["times"], kernel["matches"]
    lines = paragraph(name(kernel["name"], 180), "Kernel:")
    if times:
        facts = f"{count(times['calls'], 'call')}, {duration(times['total_ns'])} in all"
        facts += f" ({percent(times['percent'])} of kernel time)"
        if times["calls"] > 1:
            mean, least, most = (duration(times[key]) for key in ("avg_ns", "min_ns", "max_ns"))
            facts += f", mean {mean}, from {least} to {most}"
        lines += paragraph(facts)
    return lines + (
        paragraph(f"It is the largest of {matches:,} that match.") if matches > 1 else []
    )


def _launches(launches: list[Json]) -> list[str]:
    def cells(it: Json) -> list[str]:
        known = [it[key] for key in ("calls", "workgroups", "workgroup_size", "vgprs", "lds_bytes")]
        waves = it["waves_per_simd"] and f"{it['waves_per_simd']:g} of {it['max_waves_per_simd']}"
        limit = _LIMITS.get(it["limited_by"], it["limited_by"])
        return ["", *("-" if n is None else f"{n:,}" for n in known), waves or "-", limit or "-"]

    header = ["Launch", "calls", "workgroups", "size", "VGPRs", "LDS bytes", "waves/SIMD"]
    rows = [cells(it) for it in launches[:2] if it["workgroups"] or it["vgprs"]]
    return table([*header, "limited by"], rows, "lrrrrrrl")


def _metric(row: Json) -> str:
    words = [_WORDS.get(word, word) for word in row["metric"].split("_")]
    label = " ".join(it for it in words if it.lower() != row["section"]) or words[0]
    if row["unit"] == "%":
        return f"{label} {row['value']:.0f}%"
    unit = "" if row["section"] == "instructions" or row["unit"] in label else f" {row['unit']}"
    share = "" if row["percent_of_peak"] is None else f" ({row['percent_of_peak']:.0f}%)"
    return f"{label} {_figure(row['value'])}{unit}{share}"


def _speed_of_light(rows: list[Json]) -> list[str]:
    lines = []
    for section in dict.fromkeys(row["section"] for row in rows):
        own = [it for it in rows if it["section"] == section and it["value"] is not None]
        items = [_metric(it) for it in own if it["value"] or it["unit"] == "%"]
        title = "instructions per wave" if section == "instructions" else section
        if items:
            lines += listing(f"  {_WORDS.get(title, title.capitalize())}:", items, indent="    ")
    return [heading("Speed of light, with shares of the peaks"), *lines] if lines else []


def counter_changes(rows: list[Json], most: int = MOST_COUNTERS) -> list[str]:
    """Those of one kernel."""
    first = rows[0]
    before, after = duration(first["base_dispatch_ns"]), duration(first["dispatch_ns"])
    renamed = f", as {name(first['base_name'], 40)}" * (first["base_name"] != first["name"])
    cells = [
        [
            name(row["counter"], 40),
            _figure(row["base_value"]),
            _figure(row["value"]),
            "new" if row["change_percent"] is None else f"{row['change_percent']:+.1f}%",
        ]
        for row in rows
        if row["value"] != row["base_value"]
    ]
    lines = paragraph(f"takes {after}, and in the base {before}{renamed}.", name(first["name"], 50))
    changes = table(["Counters of a dispatch", "base", "now", "change"], cells[:most], "lrrr")
    return lines + (changes or paragraph("None of its counters changed."))


def screen(kernel: Json) -> list[str]:
    remarks = []
    for it in kernel["findings"]:
        is_told = it["detail"] in kernel["verdict"]
        remarks += [] if is_told else paragraph(it["detail"], "  -", "    ")
        remarks += paragraph(it["advice"], "    >", "      ")
    changes = kernel["counter_changes"]
    if changes is not None:
        changes = counter_changes(changes) if changes else ["The runs share no counters of it."]
    for most in (8, 5, 3, 1):
        lines = blocks(
            [
                [*(heading(line) for line in paragraph(kernel["verdict"], indent="")), *remarks],
                _times(kernel),
                _launches(kernel["launches"]),
                _speed_of_light(kernel["speed_of_light"]),
                sections.instructions(kernel, most) + sections.hotspots(kernel, most),
                changes or [],
                sections.collect(kernel),
            ]
        )
        if len(lines) <= HEIGHT:
            break
    return lines
