use crate::analysis::events::summary::{self, Names, Options, Row};
use crate::base::error::Result;
use crate::sql::tables::common::{NAMES, Table, host_columns, trace_arguments, with_process};
use crate::sqlite::table::{Argument, Column, Partition, Request, Rows, columns, identity};
use crate::trace::{Kind, OfProcess};

const BY_KIND: Argument = Argument {
    name: "by_kind",
    about: "0 puts the regions and the instants of one name in one row",
};

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_summary",
        about: "Call count and duration statistics of every kernel, copy, API call and marker, \
            largest total first. Of several counter passes, one counts.",
        example: "SELECT short_name, calls, total_ns, median_ns FROM rocprof_summary \
            WHERE domain = 'kernels' LIMIT 5",
        arguments: trace_arguments(&[NAMES, BY_KIND]),
        columns: columns(),
        rows: Rows::Listed(|connection, request| {
            let options = options(request)?;
            connection.cached(request, &options, |selection| summary::overall(selection, &options))
        }),
        partition: Some(Partition { column: "domain", identity: |row| identity(&row.key) }),
    }
}

pub fn by_rank() -> Table<OfProcess<Row>> {
    Table {
        name: "rocprof_summary_by_rank",
        about: "`rocprof_summary` for each process.",
        example: "SELECT rank, total_ns FROM rocprof_summary_by_rank WHERE domain = \
            'kernels' AND names = 'none'",
        arguments: trace_arguments(&[NAMES, BY_KIND]),
        columns: with_process(host_columns(), columns()),
        rows: Rows::Listed(|connection, request| {
            let options = options(request)?;
            connection
                .cached(request, &options, |selection| summary::by_process(selection, &options))
        }),
        partition: Some(Partition {
            column: "domain",
            identity: |(process, row)| identity((process.index, &row.key)),
        }),
    }
}

fn options(request: &Request) -> Result<Options> {
    Ok(Options {
        names: Names::parse(request.text("names")?)?,
        by_kind: request.argument("by_kind").integer("by_kind")? != Some(0),
        domain: request.required_text("domain").map(String::from),
        with_percentiles: request.uses(&["median_ns", "p95_ns", "p99_ns"]),
    })
}

fn columns() -> Vec<Column<Row>> {
    columns![row: Row;
        domain Text "`kernels`, `memory_copies`, `memory_allocations`, `scratch_memory`, \
            `markers`, `hip`, `hsa`, ..."
            => row.key.domain.as_ref(),
        kind Text "`kernel`, `copy`, `allocation`, `scratch`, `region` or `instant`; NULL for a mix"
            => row.kind.map(Kind::name),
        name Text "The name; for a marker, its message" => row.key.name.as_ref(),
        short_name Text "The result of `rocprof_short_name`; by `label`, `category` or `region`, \
            the name" => row.short_name(),
        calls Integer "The number of events" => row.figures.calls,
        total_ns Integer "Their total duration" => row.figures.total,
        percent Real "Its percentage of the domain's total" => row.percent,
        avg_ns Real "The mean" => row.figures.average,
        min_ns Integer "The shortest" => row.figures.min,
        max_ns Integer "The longest" => row.figures.max,
        stddev_ns Real "The sample standard deviation; NULL for one call"
            => row.figures.variance.map(f64::sqrt),
        median_ns Real "The exact median. Selecting a percentile takes 8 bytes of memory per event"
            => row.percentiles[0],
        p95_ns Real "The 95th percentile, interpolated" => row.percentiles[1],
        p99_ns Real "The 99th percentile, interpolated" => row.percentiles[2],
    ]
}
