use crate::analysis::kernels::hotspots::{self, Level, Row};
use crate::sql::tables::common::{Table, trace_arguments};
use crate::sqlite::table::{Argument, Rows, columns};

pub const LEVEL: Argument =
    Argument { name: "level", about: "Count by `instruction` (the default) or by `source` line" };

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_hotspots",
        about: "PC samples by method, kernel and instruction, over all processes, most first. CSV \
            has no addresses, so there equal instructions of one source line are one row.",
        example: "SELECT kernel_label, instruction, percent, stall_reasons \
            FROM rocprof_hotspots('pc_samples') LIMIT 5",
        arguments: trace_arguments(&[LEVEL]),
        columns: columns![row: Row;
            name Text "The kernel's full name; NULL from CSV without a kernel trace" => row.name(),
            kernel_label Text "The result of `rocprof_label`"
                => row.kernel.as_ref().and_then(|kernel| kernel.readable_name()),
            method Text "`host_trap` or `stochastic`" => row.method.name(),
            code_offset Integer "Bytes from the kernel's first instruction; NULL from CSV, and by `source`"
                => row.code_offset,
            instruction Text "Its assembly text; NULL by `source`" => row.instruction.as_ref(),
            source Text "`file:line`, if the kernel was built with `-g`" => row.source.as_ref(),
            samples Integer "The number of samples" => row.samples,
            percent Real "Their share of the kernel's samples by this method" => row.percent(),
            stalled Integer "Those that did not issue; NULL for `host_trap`" => row.stalled,
            stall_reasons Text "Those by reason, as a JSON object; NULL for `host_trap`"
                => row.stalled.map(|_| reasons(row)),
        ],
        rows: Rows::Listed(|connection, request| {
            let level = Level::parse(request.text("level")?)?;
            connection.cached(request, level, |selection| hotspots::rows(selection, level))
        }),
        partition: None,
    }
}

fn reasons(row: &Row) -> serde_json::Value {
    row.stall_reasons.iter().map(|(reason, count)| (&**reason, *count)).collect()
}
