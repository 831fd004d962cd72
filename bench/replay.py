"""The critical path and what-ifs, as multiples of reading every event once."""

from __future__ import annotations

import subprocess
from pathlib import Path

from bench import traces
from bench.measure import LOAD, at_most, faster, last_queries, peak_bytes, shell, timed, within

SCAN = "SELECT * FROM domain_summary"
PATH = "SELECT sum(duration_ns * (kind = 'kernel')) FROM rocprof_critical_path"
WHAT_IF = "SELECT * FROM rocprof_what_if WHERE target = '{}' AND factor = 0.5"
HTA = """import sys
from hta.trace_analysis import TraceAnalysis
TraceAnalysis(trace_dir=sys.argv[1]).critical_path_analysis(0, "ProfilerStep", 0)"""


def measure(whole: Path, tenth: Path) -> None:
    first, events = WHAT_IF.format("category:gemm"), traces.count(whole, *traces.TIMED)
    for what, query in [("rocprof_critical_path", PATH), ("a first what-if", first)]:
        ours, scan, small = timed(
            shell(whole, LOAD, query), shell(whole, LOAD, SCAN), shell(tenth, LOAD, query)
        )
        within(f"{what}, domain_summary", [ours, scan], 10)
        within(f"{what}, ten times the events", [ours, small], 12)
        at_most(f"{what}, memory", peak_bytes(whole, LOAD, query) / events, "bytes an event", 100)
    for target in ["kernel:*", "host", "marker:*"]:
        seconds = last_queries([first, WHAT_IF.format(target)], [SCAN], database=whole, rounds=3)
        within(f"a further what-if of {target}, domain_summary", seconds, 2)


def against_hta(trace: Path, python: Path) -> None:
    """`python` has HolisticTraceAnalysis, and `trace` is alone in its folder."""
    command = [str(python), "-c", HTA, str(trace.parent)]
    seconds = timed(
        shell(":memory:", LOAD, f"SELECT rocprof_open('{trace}')", PATH),
        lambda: subprocess.run(command, check=True, capture_output=True),
    )
    faster("rocprof_critical_path, Holistic Trace Analysis", seconds, 20)
