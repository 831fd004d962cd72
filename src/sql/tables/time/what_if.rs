use crate::analysis::replay::target;
use crate::analysis::replay::what_if::{self, Row};
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Argument, Rows, columns};
use crate::trace::OfProcess;

const OWN: [Argument; 2] = [
    Argument {
        name: "target",
        about: "What changes: `kernel:`, `category:`, `operator:`, `module:`, `marker:` or `call:` and a \
            GLOB pattern; `host`, `launches` or `copies`; or a JSON object of targets and factors",
    },
    Argument {
        name: "factor",
        about: "What its time is multiplied by, from 0 to 1000; 0 by default",
    },
];

pub fn table() -> Table<OfProcess<Row>> {
    Table {
        name: "rocprof_what_if",
        about: "An estimate of each kind of step after a change, from a replay of all ranks together. \
            Without steps, it is of the window.",
        example: "SELECT rank, step_kind, recorded_ns, predicted_ns, gain_percent FROM rocprof_what_if \
            WHERE target = 'category:gemm' AND factor = 0.5",
        arguments: trace_arguments(&OWN),
        columns: per_process(columns![row: Row;
            step_kind Text "As in `rocprof_step_kinds`; NULL for the window" => row.kind.as_ref(),
            steps Integer "How many one GPU ran" => row.steps,
            recorded_ns Real "The mean step, less the first of three or more" => row.recorded,
            predicted_ns Real "The same after the change" => row.predicted,
            gain_ns Real "`recorded_ns` minus `predicted_ns`" => row.gain(),
            gain_percent Real "That as a percentage of `recorded_ns`" => row.gain_percent(),
            matched Integer "The events of this process that were changed" => row.matched,
        ]),
        rows: Rows::Listed(|connection, request| {
            let targets =
                target::parse(request.text("target")?, request.argument("factor").real("factor")?)?;
            connection.cached(request, &targets, |selection| what_if::rows(selection, &targets))
        }),
        partition: None,
    }
}
