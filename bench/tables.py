"""Whether the tables of operators, collectives, allocations and readings grow with the trace."""

from __future__ import annotations

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from bench import traces
from bench.measure import LOAD, loaded, shell, timed, within

TURNS = 10_000
RANKS = 40


def _turn(number: int, rank: int, ranks: int) -> Iterator[dict[str, object]]:
    """A matrix product and an all-reduce, with a tensor that lives through both."""

    def span(category: str, name: str, start: int, length: int, args: object) -> dict[str, object]:
        times = {"ts": 100 * number + start, "dur": length}
        owner = {"pid": 100 + rank, "tid": 1}
        return {"ph": "X", "cat": category, "name": name, **owner, **times, "args": args}

    product = {"Input Dims": [[64 + number % 50, 512], [512, 512]], "Input type": ["float"] * 2}
    collective = {
        "Collective name": "allreduce",
        "In msg nelems": 4096,
        "Out msg nelems": 4096,
        "dtype": "Float",
        "Group size": ranks,
        "Process Group Name": "0",
    }
    for place, (operator, kernel, args) in enumerate(
        [("aten::mm", "Cijk_Ailk", product), ("record_param_comms", "ncclDevKernel", collective)]
    ):
        start, launch = 40 * place, {"correlation": 2 * number + place + 1, "device": 0}
        yield span("cpu_op", operator, start + 1, 9, args)
        yield span("cuda_runtime", "hipLaunchKernel", start + 2, 3, launch)
        late = (number + rank) % 20
        yield span("kernel", kernel, start + 10 + late, 30 - late, launch)
    for start, change in [(0, 4096), (90, -4096)]:
        block = {"Addr": 4096 * (1 + number % 64), "Bytes": change, "Device Id": 0}
        yield span("cpu_instant_event", "[memory]", start, 0, block) | {"ph": "i"}


def _job(turns: int, ranks: int, folder: Path) -> Path:
    """A PyTorch trace for each rank. They are kept for the next run."""
    target = folder / f"job_{turns}x{ranks}"
    if target.exists():
        return target
    draft = target.with_suffix(".draft")
    draft.mkdir(exist_ok=True)
    for rank in range(ranks):
        events = (json.dumps(event) for turn in range(turns) for event in _turn(turn, rank, ranks))
        head = f'"schemaVersion": 1, "distributedInfo": {{"rank": {rank}}}'
        text = "{" + head + ', "traceEvents": [\n' + ",\n".join(events) + "]}"
        (draft / f"{rank}.pt.trace.json").write_text(text)
    return draft.rename(target)


def _with_readings(seed: Path, count: int, folder: Path) -> Path:
    """The synthetic rocpd seed, with readings as rocprof-sys stores them."""
    target, tail = traces.kept_name(seed, folder, f"readings{count}.db"), traces.suffix(seed)
    if target.exists():
        return target
    draft, first = target.with_suffix(".draft"), 1 << 30
    shutil.copyfile(seed, draft)
    with closing(sqlite3.connect(draft)) as db:
        db.executescript(f"""
            CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS
                (SELECT {first} UNION ALL SELECT i + 1 FROM n LIMIT {count}) SELECT i FROM n;
            INSERT INTO rocpd_string{tail} (id, string) VALUES ({first}, 'device_power');
            INSERT INTO rocpd_track{tail} (id, name_id) VALUES ({first}, {first});
            INSERT INTO rocpd_info_pmc{tail} (id, agent_id, name)
                VALUES ({first}, 2, 'device_power');
            INSERT INTO rocpd_event{tail} (id, category_id) SELECT i, {first} FROM n;
            INSERT INTO rocpd_sample{tail} (track_id, timestamp, event_id)
                SELECT {first}, i, i FROM n;
            INSERT INTO rocpd_pmc_event{tail} (event_id, pmc_id, value)
                SELECT i, {first}, i % 700 FROM n;""")
    return draft.rename(target)


def _growth(table: str, measure: str, what: str, inputs: list[Path]) -> None:
    """`measure` must be ten times as large in the first input, so that empty tables cannot pass."""
    db = loaded()
    opens = [db.execute("SELECT quote(?)", [str(path)]).fetchone()[0] for path in inputs]
    large, small = (db.execute(f"SELECT {measure} FROM {table}({o})").fetchone()[0] for o in opens)
    if not small or large != 10 * small:
        raise RuntimeError(f"{measure} of {table} is {large} and {small}")
    names = [name for _, name, *_ in db.execute(f"PRAGMA table_info({table})")]
    counts = ", ".join(f"count({name})" for name in names)
    runs = (shell(":memory:", LOAD, f"SELECT {counts} FROM {table}({o})") for o in opens)
    within(f"{table}, ten times the {what}", timed(*runs), 12)


def growth(seed: Path, folder: Path, turns: int = TURNS, ranks: int = RANKS) -> None:
    longer = [_job(times * turns, 2, folder) for times in (10, 1)]
    wider = [_job(max(turns // 50, 3), times * ranks, folder) for times in (10, 1)]
    readings = [_with_readings(seed, times * 10 * turns, folder) for times in (10, 1)]
    _growth("rocprof_collectives", "count(wait_ns)", "size", longer)
    _growth("rocprof_collectives", "count(wait_ns)", "ranks", wider)
    _growth("rocprof_allocations", "count(freed_ns)", "size", longer)
    _growth("rocprof_samples", "count(value)", "size", readings)
    _growth("rocprof_operators", "sum(kernels)", "size", longer)
    _growth("rocprof_occupancy", "sum(calls)", "size", longer)
