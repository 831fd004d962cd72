"""Timing queries, and showing ratios beside their targets."""

from __future__ import annotations

import os
import re
import sqlite3
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

LIBRARY = str(Path("librocprof_sqlite.so").resolve())
LOAD = f".load '{LIBRARY}'"


Run = Callable[[], object]


def timed(*runs: Run) -> list[float]:
    """The median seconds of each run, after one that warms the cache.

    The runs take turns of at least half a second, so that a busy machine slows them all alike.
    """
    samples: list[list[float]] = [[] for _ in runs]
    for _ in range(4):
        for run, times in zip(runs, samples):
            turn_ends = time.perf_counter() + 0.5
            while time.perf_counter() < turn_ends:
                times.append(timeit.timeit(run, number=1))
    return [statistics.median(times[1:]) for times in samples]


def _command(database: Path | str, commands: tuple[str, ...]) -> list[str]:
    return ["sqlite3", "-init", "/dev/null", "-bail", "-readonly", str(database), *commands]


def shell(database: Path | str, *commands: str, **variables: str) -> Run:
    """A fresh sqlite3 shell that runs some commands."""
    command, environment = _command(database, commands), os.environ | variables
    return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)


def command(*arguments: object, **variables: str) -> Run:
    """The checkout's `rocprof-sqlite` command, on the built library."""
    start = (
        f"import rocprof_sqlite; rocprof_sqlite.loadable_path = lambda: {LIBRARY!r}\n"
        "from rocprof_sqlite.command.main import main; main()"
    )
    words = [sys.executable, "-c", start, *map(str, arguments)]
    environment = os.environ | variables | {"PYTHONPATH": str(Path("python").resolve())}
    return lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL, env=environment)


def peak_bytes(database: Path | str, *commands: str, **variables: str) -> int:
    """The most memory that such a shell holds."""
    command = _command(database, (*commands, ".system grep VmHWM /proc/$PPID/status"))
    output = subprocess.run(
        command, check=True, capture_output=True, env=os.environ | variables
    ).stdout
    return int(re.findall(rb"VmHWM:\s*(\d+)", output)[0]) * 1024


def loaded(database: Path | str = ":memory:") -> sqlite3.Connection:
    connection = sqlite3.connect(f"file:{database}?mode=ro", uri=True)
    connection.enable_load_extension(True)
    connection.load_extension(LIBRARY)
    return connection


def last_queries(
    *scripts: list[str], database: Path | str = ":memory:", rounds: int = 15
) -> list[float]:
    """The median seconds of each script's last query, on new connections that take turns."""

    def once(script: list[str]) -> float:
        connection = loaded(database)
        for statement in script:
            started = time.perf_counter()
            connection.execute(statement).fetchall()
        seconds = time.perf_counter() - started
        connection.close()
        return seconds

    samples = [[once(script) for script in scripts] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*samples)]


def _show(what: str, figures: str, target: str, is_met: bool) -> None:
    print(f"{what:<52} {figures:<44} {target:<16} {'ok' if is_met else 'MISSED'}", flush=True)


def _pair(first: float, second: float) -> str:
    return f"{first * 1e3:.2f} ms against {second * 1e3:.2f} ms"


def faster(what: str, seconds: list[float], times: float) -> None:
    ours, theirs = seconds
    ratio = theirs / ours
    _show(what, f"{ratio:.1f}x faster: {_pair(ours, theirs)}", f"at least {times}x", ratio >= times)


def within(what: str, seconds: list[float], times: float) -> None:
    ours, theirs = seconds
    ratio = ours / theirs
    _show(what, f"{ratio:.2f}x: {_pair(ours, theirs)}", f"at most {times}x", ratio <= times)


def at_most(what: str, amount: float, unit: str, limit: float) -> None:
    _show(what, f"{amount:.0f} {unit}", f"at most {limit}", amount <= limit)
