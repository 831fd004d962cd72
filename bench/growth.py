"""Whether the summary grows with a trace's names, and with markers that overlap each other."""

from __future__ import annotations

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.measure import command, timed, within

Events = Iterator[dict[str, object]]


def _event(category: str, name: str, start: int, length: int, launch: int = 0) -> dict[str, object]:
    place = {"pid": 100, "tid": 1, "args": {"correlation": launch, "device": 0, "stream": 1}}
    return {"ph": "X", "cat": category, "name": name, "ts": start, "dur": length, **place}


def _launched(name: str, number: int) -> Events:
    yield _event("cuda_runtime", "hipLaunchKernel", 100 * number + 1, 5, number + 1)
    yield _event("kernel", name, 100 * number + 10, 50, number + 1)


def _names(count: int) -> Events:
    for number in range(3 * count):
        yield from _launched(f"void gemm_{number % count}<float, 128>(float*)", number)


def _markers(count: int) -> Events:
    """Each is open for up to the whole run, so that some hold each other and some cross."""
    lengths = random.Random(1)
    for number in range(count):
        length = lengths.randrange(100 * count)
        yield _event("user_annotation", f"request {number % 100}", 100 * number, length)
        yield _event("cpu_op", "aten::mm", 100 * number + 1, 8)
        yield from _launched("gemm", number)


def _trace(events: Callable[[int], Events], count: int, folder: Path) -> Path:
    target = folder / f"{events.__name__.strip('_')}_{count}.pt.trace.json"
    if not target.exists():
        target.write_text(json.dumps({"schemaVersion": 1, "traceEvents": list(events(count))}))
    return target


def measure(folder: Path) -> None:
    for what, events, count in [
        ("kernel names", _names, 5000),
        ("crossing markers", _markers, 6000),
    ]:
        runs = (command("summary", _trace(events, times * count, folder)) for times in (10, 1))
        within(f"summary, ten times the {what}", timed(*runs), 12)
