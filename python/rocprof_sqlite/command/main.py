"""The command's exit status. Python's own for any failure is 1, which here means a regression."""

from __future__ import annotations

import io
import os
import signal
import sys
import traceback
from contextlib import suppress

FAILED, INTERRUPTED = 2, 130


def _fail(message: str) -> int:
    with suppress(OSError):
        print(f"rocprof-sqlite: {message}", file=sys.stderr, flush=True)
    return FAILED


def _run() -> int:
    # Imported here, so that a broken installation is a failure like any other.
    import apsw
    import click

    from rocprof_sqlite import archives

    from .commands import commands
    from .database import stop_queries_on_ctrl_c
    from .text import visible

    def end_by(number: int, _frame: object) -> None:
        archives.remove_all()
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)

    def clean_up_on_signals() -> None:
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, end_by)

    archives.before_unpacking.append(clean_up_on_signals)
    stop_queries_on_ctrl_c()
    try:
        status: int | None = commands.main(prog_name="rocprof-sqlite", standalone_mode=False)
        sys.stdout.flush()
        return status or 0
    except (click.Abort, apsw.InterruptError):
        return INTERRUPTED
    except click.ClickException as error:
        message = error.format_message()
    except UnicodeError as error:
        message = f"expected UTF-8 text: {error}"
    except (apsw.Error, OSError, OverflowError, ValueError) as error:
        message = str(error).removeprefix("rocprof_open: ")
    except MemoryError:
        message = "out of memory; choose a window with --from and --to"
    return _fail(visible(archives.as_named(message)))


def main() -> None:
    # A closed pipe ends the command quietly, as it does `cat`.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdin = sys.stdin or io.StringIO()
    sys.stderr = sys.stderr or io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    status = FAILED
    try:
        status = _run() if sys.stdout else _fail("standard output is closed; send it to /dev/null")
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BaseException:
        with suppress(BaseException):
            traceback.print_exc()
    try:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
    except OSError:
        # Python would try again on its way out, and exit with 120.
        os._exit(max(status, FAILED))
    sys.exit(status)
