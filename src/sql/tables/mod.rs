//! The tables. Each file declares one's columns and help, and calls into the core.

mod agents;
mod allocations;
mod busy;
mod collectives;
mod counter_values;
mod counters;
mod diff;
mod events;
mod findings;
mod gaps;
mod help;
mod hotspots;
mod imbalance;
mod kernels;
mod metrics;
mod occupancy;
mod operators;
mod pc_samples;
mod pc_sampling;
mod peaks;
mod pmc;
mod processes;
mod ranges;
mod roofline;
mod samples;
mod status;
mod steps;
mod summary;
mod timeline;
mod utilization;
mod warnings;

use super::connection::Connection;
use crate::sqlite::table::{self, AnyTable, Argument, Column, columns};
use crate::trace::OfProcess;

type Table<R> = table::Table<Connection, R>;

/// In the order of the reference.
pub fn all() -> Vec<Box<dyn AnyTable<Connection>>> {
    vec![
        Box::new(summary::table()),
        Box::new(summary::by_rank()),
        Box::new(processes::table()),
        Box::new(events::table()),
        Box::new(kernels::table()),
        Box::new(busy::table()),
        Box::new(utilization::table()),
        Box::new(gaps::table()),
        Box::new(ranges::table()),
        Box::new(operators::table()),
        Box::new(steps::table()),
        Box::new(timeline::table()),
        Box::new(imbalance::table()),
        Box::new(collectives::table()),
        Box::new(allocations::table()),
        Box::new(samples::table()),
        Box::new(diff::table()),
        Box::new(findings::table()),
        Box::new(warnings::table()),
        Box::new(occupancy::table()),
        Box::new(counter_values::table()),
        Box::new(metrics::table()),
        Box::new(roofline::table()),
        Box::new(hotspots::table()),
        Box::new(pc_samples::table()),
        Box::new(agents::table()),
        Box::new(peaks::table()),
        Box::new(counters::table()),
        Box::new(pc_sampling::table()),
        Box::new(pmc::usage()),
        Box::new(pmc::plan()),
        Box::new(status::table()),
        Box::new(help::table()),
    ]
}

const TRACE: Argument = Argument {
    name: "trace",
    about: "A file, folder, glob or package, to use instead of the open trace",
};
const WINDOW: [Argument; 3] = [
    Argument { name: "from_time", about: "The start of a window for this query alone" },
    Argument { name: "to_time", about: "The end of that window" },
    Argument { name: "window_mode", about: "`contained`, `overlapping`, `clipped` or `launched`" },
];
const NAMES: Argument = Argument {
    name: "names",
    about: "Group kernels by `full` (the default), `short` or `mangled` names, or by `label`, \
        `category` or `region`; `none` gives a row for each domain",
};
const DEVICE: Argument = Argument {
    name: "device",
    about: "A model, an architecture, `machine`, `trace` or a GPU index",
};

/// The arguments of every trace table, then a table's own.
fn trace_arguments(own: &[Argument]) -> Vec<Argument> {
    [&[TRACE], &WINDOW[..], own].concat()
}

/// Columns of the process, then those of the row.
fn with_process<R: 'static>(
    of_process: Vec<Column<OfProcess<R>>>,
    own: Vec<Column<R>>,
) -> Vec<Column<OfProcess<R>>> {
    let first = columns![row: OfProcess<R>;
        process Integer "The process's number in the trace" => row.0.index,
        rank Integer "Its rank, from the recorded environment" => row.0.info().rank,
    ];
    first
        .into_iter()
        .chain(of_process)
        .chain(own.into_iter().map(|column| column.inside(|row: &OfProcess<R>| &row.1)))
        .collect()
}

/// The columns `process` and `rank`, then those of the row.
fn per_process<R: 'static>(own: Vec<Column<R>>) -> Vec<Column<OfProcess<R>>> {
    with_process(Vec::new(), own)
}

/// The columns that identify a process to a user.
fn host_columns<R: 'static>() -> Vec<Column<OfProcess<R>>> {
    columns![row: OfProcess<R>;
        pid Integer "Its process id" => row.0.info().pid,
        hostname Text "Its host name" => row.0.info().hostname.as_ref(),
    ]
}

/// A list as JSON text.
fn json_list<T: ToString>(items: impl IntoIterator<Item = T>) -> serde_json::Value {
    items.into_iter().map(|item| item.to_string()).collect()
}
