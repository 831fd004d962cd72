"""Names, numbers and tables for a terminal."""

from __future__ import annotations

import os
import re
import shlex
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click
from tabulate import tabulate

WIDTH = 100
# C0, DEL and C1, the bidirectional controls, line separators, and bytes that are not UTF-8.
_CONTROLS = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def visible(text: str) -> str:
    """The text with its control characters as escapes, so that a terminal does not act on them."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def name(text: str | None, most: int = 60) -> str:
    shown = visible(text or "(no name)")
    return shown if len(shown) <= most else f"{shown[: most - 3].rstrip()}..."


def shell_word(text: str) -> str:
    if not _CONTROLS.search(text):
        return shlex.quote(text)
    escaped = (
        chr(byte) if 32 <= byte < 127 and byte not in b"\\'" else f"\\x{byte:02x}"
        for byte in os.fsencode(text)
    )
    return f"$'{''.join(escaped)}'"


def duration(ns: float | None) -> str:
    if ns is None:
        return "-"
    for unit, size, digits in (("s", 1e9, 2), ("ms", 1e6, 1), ("us", 1e3, 1)):
        if abs(ns) >= size * 0.99995:
            return f"{ns / size:.{2 if abs(ns) < 10 * size else digits}f} {unit}"
    return f"{ns:.0f} ns" if ns else "0"


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}%"


def share(part: float, whole: float) -> str:
    return percent(100 * part / whole if whole else None)


def count(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def calls(number: float | None) -> str:
    """A count, or a mean of counts."""
    return "" if number is None else f"{number:,.{0 if number >= 100 else 1}f}".removesuffix(".0")


def heading(text: str) -> str:
    return click.style(text, bold=True)


def paragraph(text: str, title: str = "", indent: str = "  ") -> list[str]:
    """Wrapped lines, which begin with the title if there is one."""
    lines = textwrap.wrap(
        visible(text),
        WIDTH,
        initial_indent=f"{title} " if title else indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )
    if title:
        lines[0] = heading(title) + lines[0][len(title) :]
    # A no-break space keeps a name on one line with its figure.
    return [line.replace("\xa0", " ") for line in lines]


def listing(title: str, items: Sequence[str], most: int = 2, indent: str = "  ") -> list[str]:
    """As many items as fit in so many lines, and how many more there are."""
    for shown in range(min(len(items), most * WIDTH // 3), 0, -1):
        more = [f"and {len(items) - shown:,} more"] if shown < len(items) else []
        lines = paragraph(
            ", ".join(it.replace(" ", "\xa0") for it in [*items[:shown], *more]), title, indent
        )
        if len(lines) <= most:
            break
    return lines


def blocks(groups: Iterable[list[str]]) -> list[str]:
    """The groups that have lines, with an empty line between them."""
    return [line for group in groups if group for line in ("", *group)][1:]


def table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """An indented table whose first header is its title. `align` has l or r for each column."""
    if not rows:
        return []
    lines = tabulate(
        [header, *([f"> {row[0]}", *row[1:]] for row in rows)],
        tablefmt="plain",
        disable_numparse=True,
        colalign=["left" if letter == "l" else "right" for letter in align],
    ).splitlines()
    # tabulate strips spaces from cells, so a mark held the indent's place.
    return [heading(lines[0]), *(f" {line[1:]}" for line in lines[1:])]


def show(lines: Iterable[str]) -> None:
    """Prints lines. click takes the bold off in a pipe."""
    click.echo("\n".join(lines), color=False if os.environ.get("NO_COLOR") else None)


@contextmanager
def progress(activity: str) -> Iterator[None]:
    """Says on a terminal what is going on. In a long scan, the extension's own line takes over."""
    on_terminal = sys.stderr.isatty()
    if on_terminal:
        click.echo(f"\rrocprof: {activity}; Ctrl-C stops\x1b[K\r", nl=False, err=True)
    try:
        yield
    finally:
        if on_terminal:
            click.echo("\r\x1b[K", nl=False, err=True)
