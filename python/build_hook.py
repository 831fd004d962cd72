"""Puts the library into the wheel, building it first unless `make dist` already has."""

from __future__ import annotations

import os
import platform
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "librocprof_sqlite.so"


class LibraryHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        portable = os.environ.get("MANYLINUX_2_28_LIBRARY")
        if not portable:
            subprocess.run(["make"], cwd=self.root, check=True)
        system = "manylinux_2_28" if portable else "linux"
        build_data["tag"] = f"py3-none-{system}_{platform.machine()}"
        build_data["pure_python"] = False
        library = Path(portable or Path(self.root, LIBRARY))
        build_data["force_include"][str(library)] = f"rocprof_sqlite/{LIBRARY}"
