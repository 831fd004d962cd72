"""The targets for a Perfetto trace."""

from __future__ import annotations

import gzip
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

from bench.measure import LOAD, at_most, faster, peak_bytes, shell, timed, within
from bench.traces import kept_name

KERNELS = 1_000_000


def _kernel_times(path: Path) -> Counter[str]:
    """What a user's script does: parse the file, and add up the time of each kernel's name."""
    times: Counter[str] = Counter()
    texts: dict[tuple[int, str, int], str] = {}
    begun: dict[int, tuple[str, int]] = {}
    for packet in Trace.FromString(path.read_bytes()).packet:
        sequence, event = packet.trusted_packet_sequence_id, packet.track_event
        if packet.HasField("interned_data"):
            new = packet.interned_data
            texts |= {(sequence, "category", it.iid): it.name for it in new.event_categories}
            texts |= {(sequence, "name", it.iid): it.name for it in new.event_names}
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            if texts[sequence, "category", event.category_iids[0]] == "kernel_dispatch":
                begun[event.track_uuid] = texts[sequence, "name", event.name_iid], packet.timestamp
        elif event.type == TrackEvent.TYPE_SLICE_END and event.track_uuid in begun:
            name, start = begun.pop(event.track_uuid)
            times[name] += packet.timestamp - start
    return times


def _repeated(seed: Path, folder: Path) -> tuple[Path, int]:
    """The seed's events over and over, each round after the last, and how many there are."""
    whole = Trace.FromString(seed.read_bytes())
    later = Trace(packet=[it for it in whole.packet if it.HasField("track_event")])
    names = {
        it.iid: it.name for own in whole.packet for it in own.interned_data.debug_annotation_names
    }
    annotations = [it for own in later.packet for it in own.track_event.debug_annotations]
    rounds = KERNELS // sum(names[it.name_iid] == "kernel_id" for it in annotations)
    events = rounds * len(later.packet) // 2
    target = kept_name(seed, folder, f"{KERNELS}.pftrace")
    if target.exists():
        return target, events
    print(f"(making {target.name})", flush=True)
    times = [it.timestamp for it in later.packet]
    length = max(times) - min(times) + 1000
    steps = {"begin_ns": length, "end_ns": length, "corr_id": len(later.packet)}
    moved = [(it, steps[names[it.name_iid]]) for it in annotations if names[it.name_iid] in steps]
    draft = target.with_name(f".{target.name}")
    with draft.open("wb") as file:
        file.write(seed.read_bytes())
        for _ in range(rounds - 1):
            for packet in later.packet:
                packet.ClearField("interned_data")
                packet.timestamp += length
            for annotation, step in moved:
                annotation.uint_value += step
            file.write(later.SerializeToString())
    with draft.open("rb") as file, gzip.open(f"{target}.gz", "wb", compresslevel=6) as packed:
        shutil.copyfileobj(file, packed)
    return draft.rename(target), events


def run(seed: Path, folder: Path) -> None:
    trace, events = _repeated(seed, folder)
    summary = (":memory:", LOAD, f"SELECT * FROM rocprof_summary('{trace}')")
    unpack = ["gzip", "-dc", f"{trace}.gz"]
    ours, gzip_seconds = timed(
        shell(*summary), lambda: subprocess.run(unpack, check=True, stdout=subprocess.DEVNULL)
    )
    within("Perfetto, gzip -dc", [ours, gzip_seconds], 1)
    started = time.perf_counter()
    _kernel_times(trace)
    faster("Perfetto, Python's protobuf", [ours, time.perf_counter() - started], 20)
    at_most("Perfetto, memory", peak_bytes(*summary) / events, "bytes an event", 100)
