"""Queries as commands to paste into a shell."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence

from .database import Scope
from .text import WIDTH, shell_word


def _path_words(paths: Sequence[str]) -> list[str]:
    """The paths for a shell; many as the glob that they came from, if there is one."""
    paths = [f"./{path}" if path.startswith("-") else path for path in paths]
    if len(paths) > 2:
        start = os.path.commonprefix(paths)
        end = os.path.commonprefix([path[len(start) :][::-1] for path in paths])[::-1]
        if set(glob.glob(f"{glob.escape(start)}*{glob.escape(end)}")) == set(paths):
            return ["*".join(shell_word(part) if part else "" for part in (start, end))]
    return [shell_word(path) for path in paths]


def query_command(sql: str, paths: Sequence[str], scope: Scope) -> list[str]:
    arguments = _path_words(paths) + [shell_word(word) for word in scope.arguments()]
    lines = ["  rocprof-sqlite query"]
    clauses = re.split(" (?=FROM|WHERE|GROUP BY|ORDER BY|LIMIT)", f'"{sql}"')
    for index, word in enumerate(clauses + arguments):
        if len(f"{lines[-1]} {word} \\") > WIDTH:
            # Inside the quotes, a line break needs no backslash.
            lines[-1] += "" if 0 < index < len(clauses) else " \\"
            lines.append("   ")
        lines[-1] += f" {word}"
    return lines
