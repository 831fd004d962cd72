"""Connections through apsw, whose own SQLite loads extensions in any Python."""

from __future__ import annotations

import os
import re
import signal
import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import apsw

from rocprof_sqlite import loadable_path
from rocprof_sqlite.archives import opened

Row = SimpleNamespace
Json = dict[str, Any]

_READ_ONLY = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
_connections: list[apsw.Connection] = []


@dataclass(frozen=True)
class Scope:
    """The options that every command takes."""

    start: str | None
    end: str | None
    anchor: str | None

    def bounds(self) -> list[str | int | None]:
        return [
            int(bound) if bound and re.fullmatch("[0-9]{1,19}", bound) else bound
            for bound in (self.start, self.end)
        ]

    def arguments(self) -> list[str]:
        options = {"--from": self.start, "--to": self.end, "--anchor": self.anchor}
        return [word for pair in options.items() if pair[1] for word in (pair[0], pair[1])]


class Database:
    """A connection with the extension loaded. A file is only ever read."""

    def __init__(self, file: str | None = None) -> None:
        self.connection = _read(file) if file else apsw.Connection(":memory:")
        _connections.append(self.connection)
        self.connection.enable_load_extension(True)
        self.connection.load_extension(loadable_path())
        self.connection.enable_load_extension(False)

    def open(self, paths: Sequence[str], scope: Scope) -> Database:
        if paths:
            self.value(f"SELECT rocprof_open({', '.join('?' * len(paths))})", *map(opened, paths))
        if scope.anchor is not None:
            self.value("SELECT rocprof_anchor(?)", scope.anchor)
        if scope.start is not None or scope.end is not None:
            self.value("SELECT rocprof_window(?, ?)", *scope.bounds())
        return self

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        cursor = self.connection.execute(sql, parameters)
        return [
            Row(**{column[0]: cell for column, cell in zip(cursor.get_description(), row)})
            for row in cursor
        ]

    def value(self, sql: str, *parameters: Any) -> Any:
        rows = self.connection.execute(sql, parameters).fetchall()
        return rows[0][0] if rows else None


def _read(file: str) -> apsw.Connection:
    return apsw.Connection(f"{Path(file).resolve().as_uri()}?mode=ro", flags=_READ_ONLY)


def application_id(path: str) -> int | None:
    """None for anything but a database that can be read now. `rocprof_open` explains those."""
    if not os.path.isfile(opened(path)):
        return None
    try:
        with closing(_read(path)) as connection:
            return int(connection.pragma("application_id"))
    except apsw.Error:
        return None


def stop_queries_on_ctrl_c() -> None:
    """Python runs a signal's handler only after a query returns, so a thread listens instead."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)

    def listen() -> None:
        while os.read(reader, 1):
            for connection in _connections:
                connection.interrupt()

    threading.Thread(target=listen, daemon=True).start()
