"""Loads the rocprof-sqlite extension into Python's SQLite."""

from __future__ import annotations

import os
import sqlite3
from pathlib import Path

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


def connect(*paths: str | os.PathLike[str]) -> sqlite3.Connection:
    """A connection on which these files, folders, globs or packages are the open trace.

    They are only ever read. A single trace file is also the main database, so that its own
    tables and views are at hand.
    """
    names = [os.path.expanduser(path) for path in paths]
    is_one_file = len(names) == 1 and os.path.isfile(names[0]) and not names[0].endswith(".yaml")
    main = Path(names[0]).resolve().as_uri() if is_one_file else "file::memory:"
    connection = sqlite3.connect(f"{main}?mode=ro", uri=True)
    try:
        load(connection)
        slots = ", ".join("?" * len(paths))
        connection.execute(f"SELECT rocprof_open({slots})", names).fetchall()
    except BaseException:
        connection.close()
        raise
    return connection
