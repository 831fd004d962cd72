use super::hotspots::LEVEL;
use crate::analysis::kernels::hotspots::Level;
use crate::analysis::kernels::instructions::{self, Row};
use crate::sql::tables::common::{Table, trace_arguments};
use crate::sqlite::table::{Rows, columns};

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_instructions",
        about: "The instructions that ran in thread traces, most latency first. Cycles are sums over the \
            traced waves.",
        example: "SELECT instruction, source, percent, waits_for FROM rocprof_instructions('thread_trace') LIMIT 5",
        arguments: trace_arguments(&[LEVEL]),
        columns: columns![row: Row;
            process Integer "As in `rocprof_processes`" => row.process,
            dispatch_id Integer "The dispatch that was traced" => row.dispatch_id,
            name Text "The kernel or function" => row.code.kernel.as_ref().and_then(|it| it.name.as_ref()),
            kernel_label Text "The result of `rocprof_label`" => row.code.kernel.as_ref().and_then(|it| it.readable_name()),
            code_offset Integer "Bytes from its first instruction; NULL by `source`" => row.code.offset,
            instruction Text "The assembly text; NULL by `source`" => row.code.text.as_ref(),
            source Text "`file:line`, if the kernel was built with `-g`" => row.code.source.as_ref(),
            hits Integer "How often it ran" => row.code.hits,
            latency_cycles Integer "Its time, with the stall" => row.code.latency,
            stall_cycles Integer "The part in which it could not issue" => row.code.stall,
            idle_cycles Integer "The gap before it" => row.code.idle,
            percent Real "Its share of the dispatch's latency" => row.percent,
            waits_for Text "A JSON list of the instructions that a wait waits for; NULL without the waves' files"
                => row.code.waits_for.as_ref().map(|all| serde_json::Value::from_iter(all.iter().map(|it| &**it))),
        ],
        rows: Rows::Listed(|connection, request| {
            let key = (Level::parse(request.text("level")?)?, request.uses(&["waits_for"]));
            connection.cached(request, key, |selection| {
                Ok(instructions::read(selection, key.0, key.1)?.rows)
            })
        }),
        partition: None,
    }
}
