//! The arguments and columns that several tables have.

use crate::sql::connection::Connection;
use crate::sqlite::table::{self, Argument, Column, columns};
use crate::trace::OfProcess;

pub type Table<R> = table::Table<Connection, R>;

const TRACE: Argument = Argument {
    name: "trace",
    about: "A file, folder, glob or package, to use instead of the open trace",
};
pub const WINDOW: [Argument; 3] = [
    Argument { name: "from_time", about: "The start of a window for this query alone" },
    Argument { name: "to_time", about: "The end of that window" },
    Argument { name: "window_mode", about: "`contained`, `overlapping`, `clipped` or `launched`" },
];
pub const NAMES: Argument = Argument {
    name: "names",
    about: "Group kernels by `full` (the default), `short` or `mangled` names, or by `label`, \
        `category` or `region`; `none` gives a row for each domain",
};
pub const DEVICE: Argument = Argument {
    name: "device",
    about: "A model, an architecture, `machine`, `trace` or a GPU index",
};

/// The arguments of every trace table, then a table's own.
pub fn trace_arguments(own: &[Argument]) -> Vec<Argument> {
    [&[TRACE], &WINDOW[..], own].concat()
}

/// Columns of the process, then those of the row.
pub fn with_process<R: 'static>(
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
pub fn per_process<R: 'static>(own: Vec<Column<R>>) -> Vec<Column<OfProcess<R>>> {
    with_process(Vec::new(), own)
}

/// The columns that identify a process to a user.
pub fn host_columns<R: 'static>() -> Vec<Column<OfProcess<R>>> {
    columns![row: OfProcess<R>;
        pid Integer "Its process id" => row.0.info().pid,
        hostname Text "Its machine's name" => row.0.info().hostname.as_ref(),
    ]
}

/// A list as JSON text.
pub fn json_list<T: ToString>(items: impl IntoIterator<Item = T>) -> serde_json::Value {
    items.into_iter().map(|item| item.to_string()).collect()
}
