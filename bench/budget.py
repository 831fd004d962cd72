"""What it costs when the ranks of a job do not fit the cache's budget."""

from __future__ import annotations

from pathlib import Path

from bench import texts, traces
from bench.measure import LOAD, command, shell, timed, within

PYTORCH_RANKS, PYTORCH_BYTES = 16, 68_000_000
ROCPD_RANKS = 128
# A few ranks fit, as in a job that is many times too large.
SMALL = {"ROCPROF_SQLITE_CACHE_BYTES": "8M"}


def measure(pytorch: Path, rocpd: Path, folder: Path) -> None:
    for what, job in [
        ("PyTorch", texts.ranks(texts.PytorchJson(pytorch), PYTORCH_RANKS, PYTORCH_BYTES, folder)),
        ("rocpd", traces.ranks(rocpd, ROCPD_RANKS, folder)),
    ]:
        seconds = timed(command("summary", job, **SMALL), command("summary", job))
        within(f"{what} ranks, summary past the budget", seconds, 2)
        report = (":memory:", LOAD, f"SELECT rocprof_open('{job}')", "SELECT rocprof_report()")
        seconds = timed(shell(*report, **SMALL), shell(*report))
        within(f"{what} ranks, report past the budget", seconds, 2)
