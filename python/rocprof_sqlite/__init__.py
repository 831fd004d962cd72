"""Loads the rocprof-sqlite extension into Python's SQLite."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from weakref import WeakValueDictionary

__all__ = ["connect", "load", "loadable_path"]


def loadable_path() -> str:
    """The path of the library, for the shell's `.load` or a database browser."""
    return str(Path(__file__).with_name("librocprof_sqlite.so"))


def load(connection: sqlite3.Connection) -> None:
    """Loads the extension, and leaves the loading of further extensions switched off."""
    if not hasattr(connection, "enable_load_extension"):
        raise sqlite3.NotSupportedError(
            "this Python was built without SQLite extension loading; use your distribution's "
            "or conda-forge's Python, or rebuild this one with "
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


def _is_locked_by_this_process(path: str) -> bool:
    for descriptor in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            info = Path("/proc/self/fdinfo", descriptor.name)
            if descriptor.samefile(path) and " POSIX " in info.read_text():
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


def connect(*paths: str | os.PathLike[str]) -> sqlite3.Connection:
    """A connection on which these files, folders, globs or packages are the open trace.

    They are only ever read. A single rocpd or rpd file is also the main database, so that its own
    tables and views are at hand, unless other code in this process has locked it.
    """
    names = [os.path.expanduser(path) for path in paths]
    main = "file::memory:?mode=ro"
    if len(names) == 1 and os.path.isfile(names[0]):
        file = f"{Path(names[0]).resolve().as_uri()}?mode=ro"
        # The lock may be that of another copy of SQLite, and this one would drop it.
        is_safe = file in _connections or not _is_locked_by_this_process(names[0])
        main = file if is_safe and _is_database(file) else main
    connection = _connections[main] = sqlite3.connect(main, uri=True, factory=_Connection)
    try:
        load(connection)
        slots = ", ".join("?" * len(paths))
        connection.execute(f"SELECT rocprof_open({slots})", names).fetchall()
    except BaseException:
        connection.close()
        raise
    return connection
