"""GPUs, their counters, and the passes that collect some."""

from __future__ import annotations

import json
from collections.abc import Sequence

import click

from .database import Database, Json
from .text import blocks, count, heading, name, paragraph, shell_word, table


def _rows(database: Database, sql: str, *parameters: object) -> list[Json]:
    return [vars(row) for row in database.rows(sql, *parameters)]


def _agents(database: Database, device: str | None) -> list[Json]:
    rows = _rows(database, "SELECT * FROM rocprof_agents(?) WHERE type = 'GPU'", device)
    if not rows:
        why = database.value("SELECT detail FROM rocprof_status WHERE component = 'topology'")
        raise click.ClickException(f"found no GPU ({why}); name a model with --device MI300X")
    return rows


def gpus(database: Database, device: str | None) -> list[Json]:
    """The rows of rocprof_agents, each with its ways of PC sampling."""
    rows = _agents(database, device)
    sampling = "SELECT method, unit, min_interval, max_interval FROM rocprof_pc_sampling"
    for row in rows:
        for key in ("properties", "workgroup_max_dim", "grid_max_dim"):
            row[key] = json.loads(row[key] or "null")
        is_here = row["source"] != "model"
        row["pc_sampling"] = (
            _rows(database, f"{sampling} WHERE agent = ?", row["agent"]) if is_here else []
        )
    return rows


def gpu_screen(rows: list[Json]) -> list[str]:
    def cells(it: Json) -> list[str]:
        figures = (it[key] for key in ("cu_count", "num_xcc", "wave_front_size"))
        return [
            f"{it['agent']} {name(it['product_name'] or it['model_name'] or '', 40)}",
            name(it["name"] or "-", 12),
            *(str(figure or "-") for figure in figures),
            f"{it['memory_bytes'] / 2**30:.0f} GiB" if it["memory_bytes"] else "-",
            ", ".join(dict.fromkeys(way["method"] for way in it["pc_sampling"])) or "-",
        ]

    header = ["GPU", "arch", "CUs", "dies", "wave", "memory", "PC sampling"]
    return table(header, list(map(cells, rows)), "llrrrrl")


def counters(database: Database, pattern: str | None, device: str | None) -> list[Json]:
    """Once for each architecture. A pattern with no wildcard may be any part of a name."""
    _agents(database, device)
    glob = pattern if pattern and set(pattern) & set("*?[") else f"*{pattern or ''}*"
    rows = _rows(
        database,
        "SELECT arch, name, kind, block, event, expression, description, dimensions "
        "FROM rocprof_counters(?) WHERE upper(name) GLOB upper(?) GROUP BY arch, name",
        device,
        glob,
    )
    if not rows:
        raise click.ClickException(f"no counter matches '{pattern}'; leave it out to list all")
    return rows


def counter_screen(rows: list[Json]) -> list[str]:
    lines, has_several = [], len({row["arch"] for row in rows}) > 1
    for row in rows:
        facts = [row["arch"]] * has_several + [row["block"] or row["kind"]]
        lines += [f"{heading(name(row['name'], 70))} ({name(', '.join(facts), 24)})"]
        lines += paragraph(row["description"] or "No description.")
        lines += paragraph(f"= {row['expression']}") if row["expression"] else []
    return lines


def plan(database: Database, names: Sequence[str], device: str | None, file: str | None) -> Json:
    _agents(database, device)
    text = database.value("SELECT rocprof_pmc_input(?, ?)", " ".join(names), device)
    passes = [job["pmc"] for job in json.loads(text)["jobs"]]
    if file:
        commands = [f"rocprofv3 -i {shell_word(file)} -d counters -- ./app"]
    else:
        commands = [
            f"rocprofv3 --pmc {' '.join(map(shell_word, own))} -d counters/pass_{number} -- ./app"
            for number, own in enumerate(passes, 1)
        ]
    return {"passes": passes, "commands": commands, "input": json.loads(text)}


def plan_screen(result: Json, file: str | None) -> list[str]:
    passes = result["passes"]
    total = f"{count(sum(map(len, passes)), 'counter')} in {count(len(passes), 'pass', 'passes')}"
    listed = [
        line
        for number, own in enumerate(passes, 1)
        for line in paragraph(" ".join(own), f"  Pass {number}:", "    ")
    ]
    runs = "The program runs once for each pass. " * (len(passes) > 1)
    intro = (f"Wrote {name(file)}. " if file else "") + runs + "Record with:"
    return blocks([[heading(total), *listed], [intro, *(f"  {it}" for it in result["commands"])]])
