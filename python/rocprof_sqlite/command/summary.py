"""The overview of a trace on one screen."""

from __future__ import annotations

from collections.abc import Sequence

from . import sections
from .database import Json, Scope
from .pasting import query_command
from .text import blocks, heading, name, paragraph, percent

HEIGHT = 45
# How many kernels and queries to try are shown. There are fewer if the findings need the room.
_LAYOUTS = [(8, 3), (6, 2), (5, 1), (3, 1)]


def _finding(finding: Json, with_advice: bool) -> list[str]:
    place = f"{name(finding['place'], 76)}: " if finding["place"] else ""
    mark, advice = "  Warning:" if finding["severity"] == "warning" else "  -", finding["advice"]
    if finding["gain_percent"] is not None:
        mark = f"  - Up to {percent(finding['gain_percent'])}:"
    if finding["gain_assumes"]:
        advice += f" The gain assumes that {finding['gain_assumes']}."
    lines = paragraph(f"{place}{finding['detail']}", mark, "    ")
    return lines + (paragraph(advice, "    >", "      ") if with_advice else [])


def _findings(findings: list[Json], room: int) -> tuple[list[str], int]:
    """As many findings as fit, the first of them with their advice, and how many those are."""
    if not findings:
        return [f"{heading('Findings:')} none"], 0
    findings = sorted(findings, key=lambda finding: finding["severity"] == "warning")
    # One of each severity is always shown, so that neither can crowd out the other.
    leaders = {finding["severity"]: at for at, finding in reversed(list(enumerate(findings)))}
    shown = {at: _finding(findings[at], with_advice=True) for at in leaders.values()}
    room -= 1 + sum(map(len, shown.values()))
    for with_advice in (False, True):
        for at in (it for it in range(len(findings)) if it not in leaders.values()):
            block = _finding(findings[at], with_advice)
            more = len(block) - len(shown.get(at, []))
            if more > room or (with_advice and at not in shown):
                break
            shown[at], room = block, room - more
    title = "Findings"
    if any(finding["gain_percent"] is not None for finding in findings):
        title += ", with the time that each fix is estimated to save"
    if len(shown) < len(findings):
        title += f" ({len(shown)} of {len(findings)}; --json has all)"
    return [heading(title), *(line for at in sorted(shown) for line in shown[at])], len(shown)


def _kernels(overview: Json, most: int) -> list[list[str]]:
    kinds = [kind for kind in overview["step_kinds"] if kind["is_main"]]
    parts = [(f"Top kernels of a step ({it['step_kind']})", it["work"]) for it in kinds]
    if len(overview["step_kinds"]) == 1 and kinds[0]["step_kind"].startswith("step "):
        parts = [("Top kernels of a step", kinds[0]["work"])]
    if not kinds or overview["kernel_percent_in_steps"] < 50:
        parts.append(("Top kernels of the whole run" if kinds else "Top kernels", overview["work"]))
    rates, rows = sections.efficiency(overview, max(most // 2, 3)), max(most // len(parts), 3)
    return [*(sections.work(first, own, rows, not rates) for first, own in parts), rates]


def screen(overview: Json, paths: Sequence[str], scope: Scope) -> list[str]:
    for kernels, queries in _LAYOUTS:
        inside = sections.counters(overview) + sections.roofline(overview)
        inside += sections.collect(overview)
        rows = 3 if overview["work"]["kernels"] else kernels
        inside += sections.hotspots(overview, rows) + sections.instructions(overview, rows)
        top = [heading(line) for line in paragraph(overview["headline"], indent="")]
        top += sections.title(overview, paths)
        figures = blocks(
            [
                sections.time(overview),
                sections.steps(overview),
                *_kernels(overview, kernels),
                sections.other_events(overview),
                inside + sections.unreadable(overview),
            ]
        )
        end = [heading("Try next")] if overview["next_queries"] else []
        for query in overview["next_queries"][:queries]:
            end += [f"  # {query['question']}", *query_command(query["sql"], paths, scope)]
        room = HEIGHT - len(top) - len(figures) - len(end) - 3
        findings, shown = _findings(overview["findings"], room)
        lines = blocks([top, findings, figures, end])
        if shown == len(overview["findings"]) and len(lines) <= HEIGHT:
            break
    return lines
