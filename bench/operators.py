"""What judging the operators adds to opening a PyTorch trace."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

from bench.measure import LOAD, command, faster, shell, timed, within


def measure(trace: Path) -> None:
    opening, tables = f"SELECT rocprof_open('{trace}')", ("rocprof_efficiency", "kernels_summary")
    seconds = timed(*(shell(":memory:", LOAD, opening, f"SELECT * FROM {it}") for it in tables))
    within("rocprof_efficiency, opening the trace", seconds, 1.3)


def against_tracelens(trace: Path, program: Path) -> None:
    """`program` is TraceLens_generate_perf_report_pytorch."""
    with tempfile.TemporaryDirectory() as folder:
        words = [str(program), "--profile_json_path", str(trace), "--output_csvs_dir", folder]
        seconds = timed(
            command("summary", trace),
            lambda: subprocess.run(words, check=True, capture_output=True),
        )
    faster("summary, TraceLens' report", seconds, 20)
