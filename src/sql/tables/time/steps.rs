use std::sync::Arc;

use crate::analysis::time::steps::kinds::Kinds;
use crate::analysis::time::steps::{self, Step, Steps};
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Argument, Rows, columns, extra};
use crate::trace::{OfProcess, Reader};

const ANCHOR: Argument = Argument {
    name: "anchor",
    about: "What begins a step: `marker:`, `call:` or `kernel:`, and a GLOB pattern",
};

pub struct Row {
    step: Step,
    found_by: Arc<str>,
    /// Only if the query needs it.
    kind: Option<Arc<str>>,
}

pub fn table() -> Table<OfProcess<Row>> {
    let mut columns = columns![row: Row;
        agent Integer "The GPU" => row.step.gpu,
        step_number Integer "The step's number in its process, from 1" => row.step.number,
        start_ns Integer "When the step before it was complete" => row.step.span.start,
        end_ns Integer "When its marker and all of its GPU work had ended" => row.step.span.end,
        duration_ns Integer "From its start to its end, less any pause in the recording"
            => row.step.duration,
        kernels Integer "The number of its kernels" => row.step.kernels,
        busy_ns Integer "The time with any kernel or copy running" => row.step.busy.all,
        compute_ns Integer "The time with a kernel other than a collective running"
            => row.step.busy.compute,
        idle_ns Integer "The time with nothing running" => row.step.idle(),
        exposed_comm_ns Integer "The time with collectives and no compute"
            => row.step.busy.communication,
        steady Integer "1 if it has the most common number of kernels on its GPU"
            => row.step.is_steady,
        found_by Text "The anchor that was used" => &*row.found_by,
    ];
    columns.extend(extra(columns![row: Row;
        step_kind Text "Its kind, as in `rocprof_step_kinds`" => row.kind.as_ref(),
    ]));
    Table {
        name: "rocprof_steps",
        about: "The passes of the program's main loop on each GPU, found from markers, from calls \
            or from the repeats of the kernels alone. Busy and idle add up to the duration.",
        example: "SELECT rank, count(*), avg(duration_ns), avg(idle_ns) FROM rocprof_steps \
            WHERE steady GROUP BY process",
        arguments: trace_arguments(&[ANCHOR]),
        columns: per_process(columns),
        rows: Rows::Listed(|connection, request| {
            let (anchor, with_kinds) = (request.text("anchor")?, request.uses(&["step_kind"]));
            connection.cached(request, (anchor, with_kinds), |selection| {
                let rows = selection.collect(|reader| rows(reader, anchor, with_kinds))?;
                if rows.is_empty() {
                    steps::require_match(selection, anchor)?;
                }
                Ok(rows)
            })
        }),
        partition: None,
    }
}

fn rows(reader: &Reader, anchor: Option<&str>, with_kinds: bool) -> Result<Vec<Row>> {
    let steps = Steps::read(reader, anchor)?;
    let kinds = with_kinds.then(|| Kinds::read(reader, &steps)).transpose()?;
    let found_by: Arc<str> =
        steps.anchor.as_ref().map_or(String::new(), ToString::to_string).into();
    try_collect(steps::rows(reader, &steps)?.into_iter().map(|step| Row {
        found_by: found_by.clone(),
        kind: kinds.as_ref().and_then(|kinds| kinds.name(step.gpu, step.number)).cloned(),
        step,
    }))
}
