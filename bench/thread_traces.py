"""The screen about one kernel, and a thread trace of many waves."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

from bench.measure import LOAD, at_most, command, peak_bytes, shell, timed, within

LINES = 500


def _traced(folder: Path, waves: int) -> Path:
    """Each wave runs a loop of 500 instructions ten times."""
    target = folder / f"waves_{waves}" / "ui_output_agent_1_dispatch_1"
    if not (target / "code.json").exists():
        target.mkdir(parents=True, exist_ok=True)
        run = [[8 * at, 6, at % 3, 4 + at % 7, 1 + at % LINES] for at in range(10 * LINES)]
        waits = [[line, [[line - 1, 0], [line - 2, 0]]] for line in range(10, LINES, 10)] * 10
        wave = json.dumps({"wave": {"instructions": run, "waitcnt": waits}}, separators=(",", ":"))
        for number in range(waves):
            (target / f"se0_sm0_sl0_wv{number}.json").write_text(wave)
        code = [["v_add_u32", 0, at, "", 1, 8 * at, waves, 4 * waves, 0, 0] for at in range(LINES)]
        (target / "code.json").write_text(json.dumps({"code": code}))
    return target


def measure(folder: Path, workload: Path | None) -> None:
    if workload:
        seconds = timed(command("kernel", "*", workload), command("summary", workload))
        within("kernel, summary", seconds, 2)
    many, few = (_traced(folder, waves) for waves in (1000, 100))

    def reading(path: Path) -> tuple[str, str, str]:
        return ":memory:", LOAD, f"SELECT * FROM rocprof_instructions('{path}')"

    packing = ["gzip", "-1", "-c", *map(str, many.iterdir())]
    seconds = timed(
        shell(*reading(many)),
        lambda: subprocess.run(packing, check=True, stdout=subprocess.DEVNULL),
    )
    within("a thread trace of 1,000 waves, gzip -1", seconds, 1)
    peaks = [peak_bytes(*reading(path)) for path in (many, few)]
    at_most("its memory, against 100 waves", 100 * peaks[0] / peaks[1], "%", 120)
