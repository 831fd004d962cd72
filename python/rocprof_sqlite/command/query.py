"""A query's rows as a table, CSV or JSON, streamed."""

from __future__ import annotations

import json
import math
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import apsw.ext
import click
from tabulate import tabulate

from .database import Database
from .text import progress, visible

Rows = Iterator[Sequence[Any]]

# Aligning needs the rows in memory, so a long result is printed in pages.
PAGE_ROWS = 2000
_NEEDS_QUOTES = re.compile('[,;"]')


def _text(cell: Any) -> str:
    if cell is None:
        return ""
    return cell.hex() if isinstance(cell, bytes) else visible(str(cell))


def _table(columns: list[str], rows: Rows) -> None:
    page = list(islice(rows, PAGE_ROWS))
    while True:
        align = [
            "left" if any(isinstance(cell, (str, bytes)) for cell in column) else "right"
            for column in zip(*page)
        ]
        cells = [[_text(cell) for cell in row] for row in page]
        headers = [visible(column) for column in columns]
        print(tabulate(cells, headers, disable_numparse=bool(page), colalign=align or None))
        page = list(islice(rows, PAGE_ROWS))
        if not page:
            return
        print()


def _csv_cell(cell: Any) -> str:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    text = f"'{_text(cell)}" if is_formula else _text(cell)
    # Spreadsheets of many countries split at a semicolon, which the csv module cannot quote for.
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _csv(columns: list[str], rows: Rows) -> None:
    for row in chain([columns], rows):
        sys.stdout.write((",".join(map(_csv_cell, row)) or '""') + "\n")


def _json_cell(cell: Any) -> str:
    if isinstance(cell, float) and math.isinf(cell):
        # JSON has no infinity. SQLite writes it like this too.
        return "9e999" if cell > 0 else "-9e999"
    return json.dumps(cell.hex() if isinstance(cell, bytes) else cell)


def _json(columns: list[str], rows: Rows) -> None:
    keys: list[str] = []
    for column in columns:
        key, repeat = column, 0
        while json.dumps(key) in keys:
            repeat += 1
            key = f"{column}:{repeat}"
        keys.append(json.dumps(key))
    sys.stdout.write("[")
    for index, row in enumerate(rows):
        members = ", ".join(f"{key}: {_json_cell(cell)}" for key, cell in zip(keys, row))
        sys.stdout.write((",\n" if index else "") + f"{{{members}}}")
    print("]")


FORMATS = {"table": _table, "csv": _csv, "json": _json}


def run(database: Database, sql: str, output_format: str) -> None:
    """Runs every statement, and prints the rows of the last."""
    if _is_blank(sql):
        raise click.UsageError("expected SQL, such as 'SELECT * FROM top_kernels', but it is empty")
    with progress("running the query"):
        while True:
            statement = apsw.ext.query_info(database.connection, sql)
            rows = database.connection.execute(statement.first_query)
            sql = statement.query_remaining or ""
            if _is_blank(sql):
                break
            for _ in rows:
                pass
        # An early error leaves the output empty.
        first = list(islice(rows, 1))
    if statement.description:
        FORMATS[output_format]([column[0] for column in statement.description], chain(first, rows))


def warn(database: Database) -> None:
    """Prints the warnings about what the query read. Its rows do not wait for them."""
    sys.stdout.flush()
    with progress("checking the trace"):
        warnings = database.rows("SELECT * FROM main.rocprof_warnings")
    for warning in warnings:
        places = "".join(f"{place}: " for place in (warning.trace, warning.subject) if place)
        text = f"{places}{warning.detail} {warning.advice}"
        click.echo(f"rocprof-sqlite: warning ({warning.rule}): {visible(text)}", err=True)


def _is_blank(sql: str) -> bool:
    """Whether there is nothing but comments: only then does a finished statement stay finished."""
    end_of_any_comment = "\n/**/"
    return apsw.complete(f"SELECT 1;{sql.replace(';', ' ')}{end_of_any_comment}")
