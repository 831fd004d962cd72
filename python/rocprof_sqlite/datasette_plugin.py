"""Loads the extension into Datasette, restricted so that a visitor can reach no other file."""

import sqlite3

from datasette import hookimpl

from rocprof_sqlite import load


@hookimpl
def prepare_connection(conn: sqlite3.Connection) -> None:
    load(conn)
    conn.execute("SELECT rocprof_restrict()").fetchall()
