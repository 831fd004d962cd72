"""The analyses, as multiples of reading every event once, and their memory."""

from __future__ import annotations

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from bench import traces
from bench.measure import LOAD, at_most, loaded, peak_bytes, shell, timed, within

TARGETS = [
    ("rocprof_utilization", "SELECT * FROM rocprof_utilization", 1.3),
    ("gaps by cause", "SELECT cause, sum(duration_ns) FROM rocprof_gaps GROUP BY cause", 2.5),
    ("rocprof_findings", "SELECT * FROM rocprof_findings", 3),
    (
        "kernels_summary and its warnings",
        "SELECT * FROM kernels_summary; SELECT * FROM rocprof_warnings",
        3,
    ),
    ("GPU time of ranges", "SELECT sum(gpu_ns) FROM rocprof_ranges", 4),
    ("markers of kernels", "SELECT count(marker) FROM rocprof_kernels", 4),
    (
        "kernels joined to ranges",
        """SELECT r.name, sum(k.duration_ns) FROM rocprof_kernels k
        JOIN rocprof_ranges r USING (process, range_id) GROUP BY r.name""",
        12,
    ),
]


def speed(trace: Path) -> None:
    domains, *ours = timed(
        shell(trace, LOAD, "SELECT * FROM domain_summary"),
        *(shell(trace, LOAD, query) for _, query, _ in TARGETS),
    )
    for (what, _, times), seconds in zip(TARGETS, ours):
        within(f"{what}, domain_summary", [seconds, domains], times)


def memory(trace: Path) -> None:
    events = traces.count(trace, *traces.TIMED)
    for name in ["utilization", "gaps", "ranges", "timeline", "findings"]:
        columns = loaded().execute(f"PRAGMA table_info(rocprof_{name})").fetchall()
        counts = ", ".join(f"count({column})" for _, column, *_ in columns)
        peak = peak_bytes(trace, LOAD, f"SELECT {counts} FROM rocprof_{name}")
        at_most(f"rocprof_{name}, memory", peak / events, "bytes an event", 64)


def _with_messages(seed: Path, count: int, distinct: int, folder: Path) -> Path:
    """A synthetic seed with more ranges, `step 0000001` and so on. It is kept for the next run."""
    target = traces.kept_name(seed, folder, f"messages{distinct}of{count}.db")
    if target.exists():
        return target
    draft, tail, first = target.with_suffix(".draft"), traces.suffix(seed), 1 << 30
    with closing(sqlite3.connect(shutil.copyfile(seed, draft))) as db:
        db.executescript(f"""
            CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS
                (SELECT {first} UNION ALL SELECT i + 1 FROM n LIMIT {count}) SELECT i FROM n;
            CREATE TEMP TABLE marker AS SELECT tid, name_id, category_id FROM rocpd_region{tail}
                JOIN rocpd_event{tail} e ON e.id = event_id WHERE e.extdata != '{{}}' LIMIT 1;
            INSERT INTO rocpd_event{tail} (id, category_id, stack_id, extdata)
                SELECT i, category_id, i,
                    json_object('message', printf('step %07d', i % {distinct})) FROM n, marker;
            INSERT INTO rocpd_region{tail} (tid, start, "end", name_id, event_id)
                SELECT tid, 100 * i, 100 * i + 50, name_id, i FROM n, marker;""")
    return draft.rename(target)


def messages(seed: Path, folder: Path, count: int = 1_000_000) -> None:
    """What a message costs for being distinct: the same ranges with one message are subtracted."""
    many, one = (_with_messages(seed, count, distinct, folder) for distinct in (count, 1))
    for table, measure, limit in [
        ("rocprof_events", "count(name)", 150),
        ("rocprof_ranges", "count(name)", 150),
        ("rocprof_findings", "count(*)", 150),
        ("markers_summary", "count(*)", 400),
    ]:
        query = f"SELECT {measure} FROM {table}"
        added = peak_bytes(many, LOAD, query) - peak_bytes(one, LOAD, query)
        each = added / count - len("step 0000001")
        at_most(f"{table}, a distinct message", each, "bytes beside its text", limit)
