#!/usr/bin/env python3
"""Compares the extension with rocprofv3-avail, on a machine that has a GPU and ROCm.

Usage: scripts/compare_with_rocm.py ./librocprof_sqlite.so [AGENT]
"""

from __future__ import annotations

import re
import subprocess
import sys


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def main(library: str, agent: str = "0") -> int:
    def sql(query: str) -> str:
        return output("sqlite3", "-batch", ":memory:", f".load '{library}'", query)

    def rocm(*arguments: str) -> str:
        return output("rocprofv3-avail", "-d", agent, *arguments)

    theirs = {}
    for entry in rocm("info", "--pmc").split("Counter_Name")[1:]:
        if "Constant value" not in entry:
            axes = re.findall(r"DIMENSION_(\w+)\[0:(\d+)\]", entry)
            theirs[entry.split()[1]] = {f"{name}={int(last) + 1}" for name, last in axes}
    counters = f"rocprof_counters({int(agent)}) WHERE kind != 'constant'"
    rows = [row.split("|") for row in sql(f"SELECT name, dimensions FROM {counters}").splitlines()]
    ours = {name: set(axes.split()) for name, axes in rows}
    different = [name for name in sorted({*theirs, *ours}) if theirs.get(name) != ours.get(name)]
    for name in different:
        print(f"{name}: ROCm has {theirs.get(name)}, and the extension {ours.get(name)}")
    print(f"{len(different)} of {len(theirs)} counters differ. Compare the rest by eye:")
    print(sql("SELECT * FROM rocprof_status; SELECT * FROM rocprof_pc_sampling"))
    print(rocm("info", "--pc-sampling"))
    return 1 if different or not theirs else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if 2 <= len(sys.argv) <= 3 else __doc__)
