"""Measures each speed and memory target, as a ratio within this one run."""

from __future__ import annotations

import argparse
import json
import os
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from bench import analyses as analysis_targets
from bench import baselines, pftrace, thread_traces, traces
from bench import budget as budget_targets
from bench import formats as text_formats
from bench import growth as summary_growth
from bench import joins as join_targets
from bench import kernels as kernel_targets
from bench import operators as operator_targets
from bench import page as page_targets
from bench import pc_samples as sample_targets
from bench import replay as replay_targets
from bench import steps as step_targets
from bench import tables as table_growth
from bench.measure import (
    LOAD,
    at_most,
    faster,
    last_queries,
    loaded,
    peak_bytes,
    shell,
    timed,
    within,
)

KERNELS = "SELECT * FROM kernels_summary"
DOMAINS = "SELECT * FROM domain_summary"


@dataclass
class Inputs:
    folder: Path
    given: Path | None
    definitions: Path | None
    csv: Path | None
    pytorch: Path | None
    workload: Path | None
    hta: Path | None
    tracelens: Path | None

    @cached_property
    def is_given_large(self) -> bool:
        return self.given is not None and traces.count(self.given, "kernel_dispatch") >= 500_000

    @cached_property
    def seed(self) -> Path:
        return self.given if self.given and not self.is_given_large else self.folder / "seed.db"

    @cached_property
    def rounds(self) -> int:
        """How often the seed is repeated for a million kernels."""
        return round(1e6 / traces.count(self.seed, "kernel_dispatch"))

    @cached_property
    def trace(self) -> Path:
        if self.given and self.is_given_large:
            return self.given
        return traces.repeated(self.seed, self.rounds, self.folder)

    @cached_property
    def whole_and_tenth(self) -> list[Path]:
        rounds = max(1, self.rounds // 10)
        return [traces.repeated(self.seed, n, self.folder) for n in (10 * rounds, rounds)]


def summaries(inputs: Inputs) -> None:
    trace = inputs.trace
    top, busy = "SELECT * FROM top", "SELECT * FROM busy"
    for what, query, baseline, times in [
        (
            "kernels_summary, plain SQL",
            KERNELS,
            shell(trace, baselines.plain_kernels_summary(trace)),
            100,
        ),
        ("kernels_summary, DuckDB", KERNELS, baselines.duckdb_kernels_summary(trace), 3),
        (
            "domain_summary, plain SQL",
            DOMAINS,
            shell(trace, baselines.plain_domain_summary(trace)),
            50,
        ),
        ("top, the stored view", top, shell(trace, top), 20),
        ("busy, the stored view", busy, shell(trace, busy), 15),
    ]:
        faster(what, timed(shell(trace, LOAD, query), baseline), times)
    at_most("top, memory", peak_bytes(trace, LOAD, top) / 1e6, "MB", 100)
    seconds = last_queries([KERNELS, KERNELS], [KERNELS], database=trace)
    within("a repeated query, the first", seconds, 0.1)
    schema = "SELECT count(*) FROM sqlite_master"
    within(
        "loading, reading the schema", timed(shell(trace, LOAD, schema), shell(trace, schema)), 2
    )


def jobs(inputs: Inputs) -> None:
    number = 10 * inputs.rounds
    small = traces.repeated(inputs.seed, inputs.rounds, inputs.folder)
    large = traces.repeated(inputs.seed, number, inputs.folder)
    open_ranks = f"SELECT rocprof_open('{traces.ranks(inputs.seed, number, inputs.folder)}')"
    ranks = (":memory:", LOAD, open_ranks)
    for name, query in [("kernels_summary", KERNELS), ("domain_summary", DOMAINS)]:
        many, one, tenth = timed(
            shell(*ranks, query), shell(large, LOAD, query), shell(small, LOAD, query)
        )
        within(f"{name}, {number} files against one", [many, one], 3)
        within(f"{name}, ten times the events", [one, tenth], 12)
    query = "SELECT name, calls, stddev_ns FROM rocprof_summary"
    at_most("summary of the large file, memory", peak_bytes(large, LOAD, query) / 1e6, "MB", 200)
    at_most(f"summary of {number} files, memory", peak_bytes(*ranks, query) / 1e6, "MB", 200)
    listing = "SELECT name, start_ns, duration_ns FROM rocprof_kernels"
    seconds = timed(shell(small, LOAD, f"{listing} LIMIT 10"), shell(small, LOAD, listing))
    within("rocprof_kernels, LIMIT 10 against all", seconds, 0.05)
    seconds = timed(*(shell(large, LOAD, DOMAINS, ROCPROF_SQLITE_THREADS=n) for n in "21"))
    faster("domain_summary, two threads against one", seconds, 1.6)


def analyses(inputs: Inputs) -> None:
    analysis_targets.speed(inputs.trace)
    analysis_targets.memory(inputs.trace)
    analysis_targets.messages(inputs.folder / "join_seed.db", inputs.folder)


def joins(inputs: Inputs) -> None:
    join_targets.measure(inputs.seed, inputs.folder)


def steps(inputs: Inputs) -> None:
    step_targets.measure(*inputs.whole_and_tenth)


def replay(inputs: Inputs) -> None:
    replay_targets.measure(*inputs.whole_and_tenth)
    if inputs.hta and inputs.pytorch:
        replay_targets.against_hta(inputs.pytorch, inputs.hta)


def operators(inputs: Inputs) -> None:
    trace = inputs.pytorch or inputs.folder / "seed.json"
    operator_targets.measure(trace)
    if inputs.tracelens:
        operator_targets.against_tracelens(trace, inputs.tracelens)


def pc_samples(inputs: Inputs) -> None:
    sample_targets.measure(inputs.folder)


def counters(inputs: Inputs) -> None:
    seed = inputs.folder / "counter_seed.db"
    trace = traces.repeated(seed, round(5e6 / traces.count(seed, "pmc_event")), inputs.folder)
    ours = shell(trace, LOAD, "SELECT dispatch_id, counter, value FROM rocprof_counter_values")
    stored = shell(trace, "SELECT dispatch_id, counter_name, value FROM counters_collection")
    faster("rocprof_counter_values, the stored view", timed(ours, stored), 20)
    db = loaded()
    db.execute("""CREATE TEMP TABLE t AS
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1e6)
        SELECT json_object('A', i, 'B', i * 7, 'C', i % 9) AS v FROM n""")
    expressions = [
        "counter_eval('100 * A / (B + C)', v)",
        "100.0 * json_extract(v, '$.A') / (json_extract(v, '$.B') + json_extract(v, '$.C'))",
    ]
    seconds = timed(*(partial(db.execute, f"SELECT sum({e}) FROM t") for e in expressions))
    within("counter_eval, json_extract", seconds, 3)


def kernels(inputs: Inputs) -> None:
    kernel_targets.roofline(inputs.workload, inputs.folder)


def depth(inputs: Inputs) -> None:
    thread_traces.measure(inputs.folder, inputs.workload)


def tables(inputs: Inputs) -> None:
    table_growth.growth(inputs.folder / "seed.db", inputs.folder)


def growth(inputs: Inputs) -> None:
    summary_growth.measure(inputs.folder)


def formats(inputs: Inputs) -> None:
    text_formats.csv(inputs.csv or inputs.folder / "seed_kernel_trace.csv", inputs.folder)
    text_formats.pytorch(inputs.pytorch or inputs.folder / "seed.json", inputs.folder)


def perfetto(inputs: Inputs) -> None:
    pftrace.run(inputs.folder / "seed.pftrace", inputs.folder)


def report(inputs: Inputs) -> None:
    page_targets.run("a million kernels", inputs.trace)
    page_targets.run("1,000 ranks", traces.ranks(inputs.seed, 1000, inputs.folder))


def budget(inputs: Inputs) -> None:
    budget_targets.measure(
        inputs.pytorch or inputs.folder / "seed.json", inputs.seed, inputs.folder
    )


def devices(inputs: Inputs) -> None:
    definitions = inputs.definitions or write_definitions(inputs.folder / "definitions.yaml")
    load = f"SELECT rocprof_load_definitions('{definitions}')"
    plan = """SELECT count(*) FROM rocprof_pmc_plan(
        (SELECT group_concat(name) FROM rocprof_counters('MI300X')), 'MI300X')"""
    within("planning every counter, reading definitions", last_queries([load, plan], [load]), 3)
    (properties,) = loaded().execute("SELECT properties FROM rocprof_agents('MI300X')").fetchone()
    machine = inputs.folder / "machine"
    for node in (machine / "nodes" / str(number) for number in range(8)):
        node.mkdir(parents=True, exist_ok=True)
        lines = (f"{name} {value}\n" for name, value in json.loads(properties).items())
        (node / "properties").write_text("".join(lines))
    (machine / "config.yaml").write_bytes(definitions.read_bytes())
    os.environ.update(ROCPROF_SQLITE_TOPOLOGY=str(machine), ROCPROFILER_METRICS_PATH=str(machine))
    within(
        "first rocprof_counters on eight GPUs, the same",
        last_queries(["SELECT * FROM rocprof_counters"], [load]),
        3,
    )


def write_definitions(path: Path) -> Path:
    """A file about as large as ROCm's: the core set under several names, for many GPUs."""
    core = (
        loaded()
        .execute(
            "SELECT name, description, block, event, expression "
            "FROM rocprof_counters('MI300X') WHERE kind != 'constant'"
        )
        .fetchall()
    )
    lines = ["rocprofiler-sdk:", "  counters:"]
    for copy in ["", "_B", "_C", "_D", "_E"]:
        for name, description, block, event, expression in core:
            body = (
                [f"block: {block}", f"event: {event}"] if block else [f"expression: {expression}"]
            )
            lines += [
                f"  - name: {name}{copy}",
                f"    description: {json.dumps(description)}",
                "    definitions:",
            ]
            for architecture in ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100"]:
                lines += [
                    f"    - architectures: [{architecture}]",
                    *(f"      {line}" for line in body),
                ]
    path.write_text("\n".join(lines))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the seeds, and keeps what is made of them")
    parser.add_argument("--trace", type=Path, help="a small one is repeated to a million kernels")
    parser.add_argument("--definitions", type=Path, help="ROCm's counter_defs.yaml")
    parser.add_argument("--csv", type=Path, help="rocprofv3's kernel trace, repeated likewise")
    parser.add_argument("--pytorch", type=Path, help="a small one is repeated to 540 MB")
    parser.add_argument("--workload", type=Path, help="a small folder of rocprof-compute's")
    parser.add_argument("--hta", type=Path, help="a Python with HolisticTraceAnalysis")
    parser.add_argument("--tracelens", type=Path, help="its command for a PyTorch report")
    parser.add_argument("--only", default="", help="run the groups that this names")
    arguments = parser.parse_args()
    inputs = Inputs(
        arguments.folder.resolve(),
        arguments.trace,
        arguments.definitions,
        arguments.csv,
        arguments.pytorch,
        arguments.workload,
        arguments.hta,
        arguments.tracelens,
    )
    if not (inputs.given or inputs.csv or inputs.pytorch):
        print("A synthetic trace. The targets are set for the real one in the manual's method.")
    for group in [
        summaries,
        analyses,
        joins,
        steps,
        replay,
        operators,
        counters,
        kernels,
        depth,
        jobs,
        tables,
        growth,
        formats,
        perfetto,
        report,
        budget,
        pc_samples,
        devices,
    ]:
        if not arguments.only or group.__name__ in arguments.only:
            print(f"\n{group.__name__}", flush=True)
            group(inputs)


main()
