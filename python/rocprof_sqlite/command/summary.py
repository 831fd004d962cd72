"""One screen about a trace."""

from __future__ import annotations

from collections.abc import Sequence

import apsw

from . import sections, suggestions
from .database import Database, Row, Scope
from .text import heading, name, paragraph

HEIGHT = 45
TOP_KERNELS = 8
# When the findings need the room.
FEWEST_KERNELS = 5


def _finding(finding: Row, with_advice: bool) -> list[str]:
    subject = f"{name(finding.subject, 76)}: " if finding.subject else ""
    mark = "  Warning:" if finding.severity == "warning" else "  -"
    lines = paragraph(f"{subject}{finding.detail}", mark, "    ", most=4)
    return lines + (paragraph(finding.advice, "    >", "      ", most=2) if with_advice else [])


def _findings(findings: list[Row], room: int) -> tuple[list[str], int]:
    """As many findings as fit, the first of them with their advice, and how many those are."""
    if not findings:
        return [f"{heading('Findings:')} none"], 0
    # One of each kind comes first, so that warnings cannot crowd out the costliest advice.
    leaders = {finding.severity: finding for finding in reversed(findings)}
    leading = [finding for finding in findings if finding is leaders[finding.severity]]
    ranked = leading + [finding for finding in findings if finding not in leading]
    blocks = [_finding(finding, with_advice=True) for finding in leading]
    room -= 1 + sum(map(len, blocks))
    for finding in ranked[len(blocks) :]:
        block = _finding(finding, with_advice=False)
        if len(block) > room:
            break
        blocks.append(block)
        room -= len(block)
    for index in range(len(leading), len(blocks)):
        block = _finding(ranked[index], with_advice=True)
        if len(block) - len(blocks[index]) > room:
            break
        room -= len(block) - len(blocks[index])
        blocks[index] = block
    part = f" ({len(blocks)} of {len(findings)})" if len(blocks) < len(findings) else ""
    in_order = sorted(zip(map(findings.index, ranked), blocks))
    lines = [line for _, block in in_order for line in block]
    return [heading(f"Findings{part}"), *lines], len(blocks)


def _hotspots(database: Database, findings: list[Row], most: int) -> list[str]:
    """Samples are parsed apart, so a fault in them leaves the other sections whole."""
    if any(finding.rule == "unreadable_pc_samples" for finding in findings):
        return []
    try:
        return sections.hotspots(database, most)
    except apsw.SQLError as error:
        return paragraph(f"PC samples cannot be read: {error}", most=4)


def _topics(database: Database, findings: list[Row], parts: dict[str, list[str]]) -> list[str]:
    """What is worth a closer look, most promising first."""

    def has(rows: str) -> bool:
        return bool(database.value(f"SELECT EXISTS (SELECT 1 FROM {rows})"))

    topics = [topic for topic in ("hotspots", "roofline", "counters") if parts[topic]]
    for finding in findings:
        topic = finding.rule
        if topic == "exposed_communication" and has("rocprof_collectives WHERE last_rank NOTNULL"):
            topic = "waits"
        elif topic == "copying" and has("rocprof_events WHERE kind = 'copy'"):
            topic = "copies"
        elif topic == "waiting_for_host" and not has("rocprof_gaps WHERE host_activity NOTNULL"):
            topic = "unexplained_idle"
        topics.append(topic)
    if parts["operators"]:
        topics.append("operators")
    if parts["steps"] and has("rocprof_steps WHERE step_number > 2"):
        topics.append("steps")
    if has("rocprof_occupancy WHERE waves_per_simd NOTNULL"):
        topics.append("occupancy")
    return topics + [topic for topic in ("kernels", "events") if parts[topic]]


def screen(database: Database, paths: Sequence[str], scope: Scope) -> list[str]:
    processes = database.rows(
        """SELECT process, rank, pass AS counter_pass, trace_format, in_totals, no_timeline_reason
        FROM rocprof_processes"""
    )
    findings = database.rows("SELECT * FROM rocprof_findings")
    owners = {process.process: sections.owner(process) for process in processes}
    for finding in findings:
        owner = owners.get(finding.process) if len(owners) > 1 else None
        if owner and owner != finding.subject:
            finding.subject = f"{owner}, {finding.subject}" if finding.subject else owner
    kernels = sections.kernels(database, TOP_KERNELS)
    parts = {
        "title": sections.title(database, paths, processes),
        "time": sections.time(database, processes),
        "steps": sections.steps(database),
        "categories": sections.categories(database),
        "operators": sections.operators(database),
        "kernels": kernels,
        "events": [] if kernels else sections.other_events(database, TOP_KERNELS),
        "counters": sections.counters(database),
        "roofline": sections.roofline(database),
        "hotspots": _hotspots(database, findings, 3 if kernels else TOP_KERNELS),
    }
    topics = _topics(database, findings, parts)

    def compose(topics: list[str]) -> tuple[list[str], bool]:
        groups = [
            parts["title"],
            parts["time"],
            parts["steps"] + parts["categories"] + parts["operators"],
            parts["kernels"] + parts["events"],
            parts["counters"] + parts["roofline"] + parts["hotspots"],
        ]
        top = [line for group in groups if group for line in (*group, "")]
        end = ["", *suggestions.lines(topics or ["findings"], paths, scope)]
        middle, shown = _findings(findings, HEIGHT - len(top) - len(end))
        lines = top + middle + end
        return lines, shown == len(findings) and len(lines) <= HEIGHT

    lines, fits = compose(topics)
    if not fits:
        parts["kernels"] = sections.kernels(database, FEWEST_KERNELS)
        lines, fits = compose(topics)
    if not fits:
        lines, _ = compose(["findings", *topics])
    return lines
