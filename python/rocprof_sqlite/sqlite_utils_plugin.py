"""Loads the extension into every connection of sqlite-utils."""

import sqlite3

from sqlite_utils import hookimpl

from rocprof_sqlite import load


@hookimpl
def prepare_connection(conn: sqlite3.Connection) -> None:
    load(conn)
