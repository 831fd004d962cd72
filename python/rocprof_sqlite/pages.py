"""A report as an object that notebooks show."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from html import escape

from . import new_file


@dataclass(frozen=True)
class Report:
    """The page of `rocprof_report`. As the last value of a notebook's cell, it shows inline."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it to a new file. None is overwritten."""
        new_file.write(os.path.expanduser(path), self.html.encode())

    def _repr_html_(self) -> str:
        # In a frame of no origin, its scripts and styles and those of the notebook stay apart.
        return (
            '<iframe title="GPU profile" sandbox="allow-scripts" '
            f'style="width:100%;height:850px;border:0" srcdoc="{escape(self.html)}"></iframe>'
        )
