"""For a Python that was built without extension loading, as pyenv's is by default.

Its SQLite still runs the functions that are registered for every new connection.
"""

from __future__ import annotations

import ctypes
import functools
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

_Entry = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_this_thread = threading.local()
_registering = threading.Lock()


@functools.cache
def _entry(library: str) -> Any:
    """It is kept for good, since another thread may be about to call it."""
    initialize = _Entry(("sqlite3_rocprofsqlite_init", ctypes.CDLL(library)))
    return _Entry(lambda *given: initialize(*given) if hasattr(_this_thread, "wants") else 0)


@contextmanager
def preloaded(library: str) -> Iterator[None]:
    """The connections that this thread opens meanwhile have the extension."""
    sqlite = ctypes.CDLL(getattr(import_module("_sqlite3"), "__file__", None))
    if not hasattr(sqlite, "sqlite3_auto_extension"):
        raise sqlite3.NotSupportedError(
            "this Python's SQLite is sealed against extensions; use the rocprof-sqlite command, or "
            "your distribution's or conda-forge's Python"
        )
    with _registering:
        _this_thread.wants = True
        sqlite.sqlite3_auto_extension(_entry(library))
        try:
            yield
        finally:
            sqlite.sqlite3_cancel_auto_extension(_entry(library))
            del _this_thread.wants
