"""Loads the rocprof-sqlite extension into Python's SQLite, and makes reports for notebooks."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import cast
from weakref import WeakValueDictionary

from . import archives
from .pages import Report

__all__ = ["Report", "connect", "load", "loadable_path", "report"]

EXPORT_APPLICATION_ID = 0x524F4353


def loadable_path() -> str:
    """The path of the library, for the shell's `.load` or a database browser."""
    return str(Path(__file__).with_name("librocprof_sqlite.so"))


def load(connection: sqlite3.Connection) -> None:
    """Loads the extension, and leaves the loading of further extensions switched off."""
    if not hasattr(connection, "enable_load_extension"):
        raise sqlite3.NotSupportedError(
            "this Python cannot load an extension into an open connection; use "
            "rocprof_sqlite.connect(), or rebuild it with "
            "PYTHON_CONFIGURE_OPTS=--enable-loadable-sqlite-extensions"
        )
    connection.enable_load_extension(True)
    try:
        connection.load_extension(loadable_path())
    finally:
        connection.enable_load_extension(False)


class _Connection(sqlite3.Connection):
    """Unlike its base, it can be referred to weakly."""


# By the URI of their main database.
_connections: WeakValueDictionary[str, _Connection] = WeakValueDictionary()


def _is_open_in_this_process(path: str, lock: str = "") -> bool:
    """With `lock`, whether it also holds one of that kind on the file."""
    for descriptor in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            info = Path("/proc/self/fdinfo", descriptor.name)
            if descriptor.samefile(path) and lock in info.read_text():
                return True
    return False


def _is_database(uri: str) -> bool:
    # SQLite is asked, because closing a file of our own would drop the process's locks on it.
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=0)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.DatabaseError as error:
        return "locked" in str(error)
    return True


def _connect(main: str) -> _Connection:
    if not hasattr(sqlite3.Connection, "enable_load_extension"):
        # Imported here, since a Python may lack ctypes.
        from .preloading import preloaded

        with preloaded(loadable_path()):
            return sqlite3.connect(main, uri=True, factory=_Connection)
    connection = sqlite3.connect(main, uri=True, factory=_Connection)
    load(connection)
    return connection


def _usable(path: str | os.PathLike[str]) -> str:
    """The path with `~` written out, or the folder of an archive."""
    name = os.path.expanduser(path)
    # Looking into a file means closing it again, which would drop the process's locks on it.
    return name if _is_open_in_this_process(name) else archives.opened(name)


def connect(*paths: str | os.PathLike[str]) -> sqlite3.Connection:
    """A connection on which these files, folders, globs or archives are the open trace.

    They are only ever read. A single database, or an export, is also the main database, so that
    its own tables and views are at hand, unless other code in this process has locked it.
    """
    names = [_usable(path) for path in paths]
    main = "file::memory:?mode=ro"
    if len(names) == 1 and os.path.isfile(names[0]):
        file = f"{Path(names[0]).resolve().as_uri()}?mode=ro"
        # The lock may be that of another copy of SQLite, and this one would drop it.
        is_safe = file in _connections or not _is_open_in_this_process(names[0], " POSIX ")
        main = file if is_safe and _is_database(file) else main
    connection = _connections[main] = _connect(main)
    try:
        if connection.execute("PRAGMA application_id").fetchone() != (EXPORT_APPLICATION_ID,):
            slots = ", ".join("?" * len(paths))
            connection.execute(f"SELECT rocprof_open({slots})", names).fetchall()
    except BaseException:
        connection.close()
        raise
    return connection


def report(
    *traces: str | os.PathLike[str] | sqlite3.Connection, base: str | os.PathLike[str] | None = None
) -> Report:
    """The report on some paths, or on a connection's open trace and window."""
    query, against = "SELECT rocprof_report(?)", [None if base is None else _usable(base)]
    if len(traces) == 1 and isinstance(traces[0], sqlite3.Connection):
        return Report(traces[0].execute(query, against).fetchone()[0])
    with closing(connect(*cast("tuple[str, ...]", traces))) as connection:
        return Report(connection.execute(query, against).fetchone()[0])
