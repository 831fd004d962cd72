"""The targets for the report."""

from __future__ import annotations

from pathlib import Path

from bench.measure import LOAD, at_most, loaded, shell, timed, within

SCANS = 25
KILOBYTES = 3000


def run(what: str, trace: Path) -> None:
    opening = f"SELECT rocprof_open('{trace}')"
    queries = ["SELECT length(rocprof_report())", "SELECT * FROM domain_summary"]
    seconds = timed(*(shell(":memory:", LOAD, opening, query) for query in queries))
    within(f"The report on {what}, domain_summary", seconds, SCANS)
    connection = loaded()
    connection.execute(opening).fetchall()
    (page,) = connection.execute("SELECT rocprof_report()").fetchone()
    connection.close()
    at_most(f"The report on {what}, size", len(page.encode()) / 1000, "kB", KILOBYTES)
