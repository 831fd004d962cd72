"""The commands and their arguments."""

from __future__ import annotations

import functools
import json
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

import click

from rocprof_sqlite import EXPORT_APPLICATION_ID, new_file
from rocprof_sqlite.archives import opened

from . import compare as comparison
from . import devices
from . import kernel as kernels
from . import query as queries
from . import what_if as predictions
from .database import Database, Scope, application_id
from .summary import screen
from .text import WIDTH, count, progress, show, visible

_STATUS = {"slower": 1, "incomparable": 2}

_paths = click.argument("paths", metavar="PATH...", nargs=-1, required=True)
_output = click.option(
    "-o", "--output", required=True, metavar="FILE", help="A new file. None is overwritten."
)


_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts and agents.")


_device = click.option(
    "--device", metavar="GPU", help="A model, an architecture or a number, in place of all here."
)


def _show_json(value: Any) -> None:
    # In ASCII, so that no name in it acts on a terminal.
    click.echo(json.dumps(value, indent=1).replace("\x7f", "\\u007f"))


def _refuse_existing(output: str) -> None:
    if os.path.lexists(output):
        raise click.ClickException(
            f"'{output}' exists, and is never overwritten; remove it or choose another name"
        )


def _scoped(command: Callable[..., None]) -> Callable[..., None]:
    @click.option(
        "--from",
        "start",
        metavar="BOUND",
        help="Where the window starts: 25%, 1.5s, step:3, marker:NAME, kernel:GLOB, call:NAME "
        "or a timestamp.",
    )
    @click.option("--to", "end", metavar="BOUND", help="Where it ends, such as step:-1.")
    @click.option("--anchor", help="What begins a step: marker:NAME, call:NAME or kernel:GLOB.")
    @functools.wraps(command)
    def scoped(start: str | None, end: str | None, anchor: str | None, **others: Any) -> None:
        command(scope=Scope(start, end, anchor), **others)

    return scoped


def _examples(*commands: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  rocprof-sqlite {command}" for command in commands)


@click.group(
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": WIDTH},
    epilog=_examples(
        "summary run/",
        'query "SELECT * FROM top_kernels LIMIT 5" run/',
        "report run/ -o report.html",
        "timeline run/ --from step:3 --to step:4 -o steps.json.gz",
        "compare before/ after/ --fail-above 3",
        "what-if run/ --change category:gemm=0.5",
        "kernel my_gemm counters/",
        "plan @speed_of_light --device MI300X -o passes.json",
    ),
)
@click.version_option(package_name="rocprof-sqlite", message="%(package)s %(version)s")
@click.pass_context
def commands(context: click.Context) -> None:
    """Answers from traces of programs on AMD GPUs.

    A PATH is a file, folder, glob or archive from rocprofv3, the PyTorch profiler, JAX, rpd,
    rocprof, rocprof-sys or rocprof-compute. Traces are only ever read.
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


@commands.command(epilog=_examples("summary run/", "summary app_results.db --from step:3"))
@_paths
@_json
@_scoped
def summary(paths: tuple[str, ...], as_json: bool, scope: Scope) -> None:
    """Print one screen: what limits the run, its steps, top kernels and findings."""
    with progress("reading the trace"):
        overview = json.loads(Database().open(paths, scope).value("SELECT rocprof_overview()"))
    if as_json:
        _show_json(overview)
    else:
        show(screen(overview, paths, scope))


@commands.command(
    epilog=_examples(
        'query "SELECT * FROM kernels_summary" run/ --format csv',
        "query \"SELECT rocprof_export('baseline.db')\" run/",
        'query "SELECT signature FROM rocprof_help"',
    )
)
@click.argument("sql")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(list(queries.FORMATS)),
    default="table",
    show_default=True,
    help="How to print the rows.",
)
@click.option("-q", "--quiet", is_flag=True, help="Do not look for warnings about the trace.")
@_scoped
def query(sql: str, paths: tuple[str, ...], output_format: str, quiet: bool, scope: Scope) -> None:
    """Run SQL, and print a table, CSV or JSON.

    Of several statements, the last one's rows are printed. With - as SQL, it is read from
    standard input. Warnings about the trace follow on standard error.
    """
    sql = sys.stdin.read() if sql == "-" else sql
    application = application_id(paths[0]) if len(paths) == 1 else None
    if application == EXPORT_APPLICATION_ID and scope.arguments():
        raise click.UsageError("an export has no events, so it takes no --from, --to or --anchor")
    with progress("opening the trace"):
        database = Database(None if application is None else paths[0])
        database.open(() if application == EXPORT_APPLICATION_ID else paths, scope)
    queries.run(database, sql, output_format)
    if not quiet:
        queries.warn(database)


@commands.command(
    epilog=_examples("report run/ -o report.html", "report after/ --base before/ -o report.html")
)
@_paths
@_output
@click.option("--base", metavar="PATH", help="A trace or an export, to show what changed since.")
@_scoped
def report(paths: tuple[str, ...], output: str, base: str | None, scope: Scope) -> None:
    """Write a report as one offline HTML page."""
    _refuse_existing(output)
    with progress("making the report"):
        database = Database().open(paths, scope)
        if base is None:
            page = database.value("SELECT rocprof_report()")
        else:
            page = database.value("SELECT rocprof_report(?)", opened(base))
    new_file.write(output, page.encode())
    show([f"Wrote {visible(output)}"])


@commands.command(epilog=_examples("timeline run/ --from step:3 --to step:4 -o steps.json.gz"))
@_paths
@_output
@_scoped
def timeline(paths: tuple[str, ...], output: str, scope: Scope) -> None:
    """Write a timeline for Perfetto.

    It is Chrome trace JSON, gzipped if FILE ends in .gz.
    """
    with progress("writing the timeline"):
        events = Database().open(paths, scope).value("SELECT rocprof_export_timeline(?)", output)
    show([f"Wrote {count(events, 'event')} to {visible(output)}; open it at ui.perfetto.dev"])


@commands.command(
    epilog=_examples("compare before/ after/", "compare baseline.db run/ --fail-above 3")
)
@click.argument("base")
@click.argument("other")
@click.option(
    "--fail-above",
    "limit",
    type=float,
    metavar="PERCENT",
    help="The growth that is allowed; 5 by default.",
)
@click.option("--measure", metavar="step|compute|kernels", help="Judge by this time alone.")
@_json
@_scoped
def compare(
    base: str, other: str, limit: float | None, measure: str | None, as_json: bool, scope: Scope
) -> None:
    """Say whether OTHER is slower than BASE, and why.

    It judges each kind of step on the slowest rank, or without steps, all kernel time less
    collectives. It exits 1 if one is slower, and 2 if the runs cannot be compared. Either side
    may be a file from rocprof_export.
    """
    if limit is not None and not limit >= 0:
        raise click.UsageError(f"expected --fail-above to be 0 or more, but found {limit:g}")
    # A script must not take a verdict that nobody could read for any other outcome.
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    try:
        with progress("comparing"):
            # SQL has no use for an infinite threshold, which turns the gate off.
            result = comparison.read(base, other, scope, limit and min(limit, 1e300), measure)
        if as_json:
            _show_json(result)
        else:
            show(comparison.screen(result))
    except BrokenPipeError:
        raise click.ClickException("the output was closed before the verdict") from None
    if result["verdict"] == "incomparable":
        click.echo(f"rocprof-sqlite: {visible(result['comparison'][0]['detail'])}", err=True)
    click.get_current_context().exit(_STATUS.get(result["verdict"], 0))


@commands.command(
    "what-if",
    epilog=_examples(
        "what-if run/ --change 'kernel:*attention*=0.5'",
        "what-if run/ --change launches --change copies",
    ),
)
@_paths
@click.option(
    "--change",
    "changes",
    multiple=True,
    required=True,
    metavar="TARGET[=FACTOR]",
    help="Multiply a target's time, by 0 if no factor is given. A target is kernel:GLOB, "
    "category:NAME, operator:GLOB, module:GLOB, marker:GLOB, call:GLOB, host, launches (one "
    "graph for each step) or copies (they overlap).",
)
@_json
@_scoped
def what_if(paths: tuple[str, ...], changes: tuple[str, ...], as_json: bool, scope: Scope) -> None:
    """Estimate each kind of step after a change, by replaying the trace."""
    with progress("replaying the trace"):
        rows = predictions.read(Database().open(paths, scope), changes)
    if as_json:
        _show_json(rows)
    else:
        show(predictions.screen(rows))


@commands.command(epilog=_examples("kernel my_gemm run/", "kernel 'gemm_v*' new/ --base old/"))
@click.argument("pattern")
@_paths
@click.option("--base", metavar="PATH", help="A trace or an export, to compare its counters with.")
@_json
@_scoped
def kernel(
    pattern: str, paths: tuple[str, ...], base: str | None, as_json: bool, scope: Scope
) -> None:
    """Print one screen about a kernel: what limits it, or what to collect.

    PATTERN is a name, a part of one or a glob. Of several kernels, the largest is shown.
    """
    with progress("reading the trace"):
        database = Database().open(paths, scope)
        found = json.loads(
            database.value("SELECT rocprof_kernel_overview(?, ?)", pattern, base and opened(base))
        )
    if as_json:
        _show_json(found)
    else:
        show(kernels.screen(found))


@commands.command(epilog=_examples("gpus", "gpus --device MI300X --json"))
@_device
@_json
def gpus(device: str | None, as_json: bool) -> None:
    """List the GPUs of this machine."""
    rows = devices.gpus(Database(), device)
    if as_json:
        _show_json(rows)
    else:
        show(devices.gpu_screen(rows))


@commands.command(epilog=_examples("counters lds", "counters 'SQ_INSTS_*' --device gfx950"))
@click.argument("pattern", required=False)
@_device
@_json
def counters(pattern: str | None, device: str | None, as_json: bool) -> None:
    """List counters, with what each counts.

    PATTERN is a part of a name or a glob, in any letter case.
    """
    rows = devices.counters(Database(), pattern, device)
    if as_json:
        _show_json(rows)
    else:
        show(devices.counter_screen(rows))


@commands.command(
    epilog=_examples("plan @lds SQ_WAVES", "plan @speed_of_light --device MI300X -o passes.json")
)
@click.argument("names", metavar="COUNTER...", nargs=-1, required=True)
@_device
@click.option("-o", "--output", metavar="FILE", help="Write rocprofv3's input to a new .json file.")
@click.option("--one-pass", is_flag=True, help="Exit 1 if they need more than one pass.")
@_json
def plan(
    names: tuple[str, ...], device: str | None, output: str | None, one_pass: bool, as_json: bool
) -> None:
    """Split counters into passes, and print the rocprofv3 command.

    A COUNTER may be a preset: @speed_of_light, @roofline, @overview, @compute, @memory, @caches,
    @lds, @stalls or @occupancy.
    """
    if output is not None:
        _refuse_existing(output)
        if not output.endswith((".json", ".yaml", ".yml")):
            raise click.UsageError("rocprofv3 goes by the file's ending, so name it FILE.json")
    result = devices.plan(Database(), names, device, output)
    fails = one_pass and len(result["passes"]) > 1
    if output is not None:
        new_file.write(output, json.dumps(result["input"], indent=1).encode())
    if as_json:
        _show_json(result)
    else:
        show(devices.plan_screen(result, output))
    click.get_current_context().exit(int(fails))
