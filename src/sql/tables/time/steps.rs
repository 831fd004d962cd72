use crate::analysis::time::steps::{self, Step};
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Argument, Rows, columns};
use crate::trace::OfProcess;

const ANCHOR: Argument = Argument {
    name: "anchor",
    about: "What begins a step: `marker:`, `call:` or `kernel:`, and a GLOB pattern",
};

pub fn table() -> Table<OfProcess<Step>> {
    Table {
        name: "rocprof_steps",
        about: "The turns of the program's main loop on each GPU, found from markers, from calls \
            or from the repeats of the kernels alone. Busy and idle add up to the duration.",
        example: "SELECT rank, count(*), avg(duration_ns), avg(idle_ns) FROM rocprof_steps \
            WHERE steady GROUP BY process",
        arguments: trace_arguments(&[ANCHOR]),
        columns: per_process(columns![row: Step;
            agent Integer "The GPU" => row.agent,
            step_number Integer "The step's number in its process, from 1" => row.step_number,
            start_ns Integer "The start of its first GPU work" => row.start_ns,
            end_ns Integer "The start of the next step's first work, or else the end of its own \
                last" => row.end_ns,
            duration_ns Integer "From its start to its end" => row.duration_ns,
            kernels Integer "The number of its kernels" => row.kernels,
            busy_ns Integer "The time with any kernel or copy running" => row.busy_ns,
            compute_ns Integer "The time with a kernel other than a collective running"
                => row.compute_ns,
            idle_ns Integer "The time with nothing running" => row.idle_ns,
            exposed_comm_ns Integer "The time with collectives and no compute"
                => row.exposed_comm_ns,
            steady Integer "1 if it has the most common number of kernels on its GPU"
                => row.steady,
            found_by Text "The anchor that was used" => &*row.found_by,
        ]),
        rows: Rows::Listed(|connection, request| {
            let anchor = request.text("anchor")?;
            connection.cached(request, anchor, |selection| {
                let rows = selection.collect(|reader| steps::rows(reader, anchor))?;
                if rows.is_empty() {
                    steps::require_match(selection, anchor)?;
                }
                Ok(rows)
            })
        }),
        partition: None,
    }
}
