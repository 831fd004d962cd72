use crate::analysis::replay::path::{self, Segment};
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Partition, Rows, columns, identity};
use crate::trace::{Kind, OfProcess};

pub fn table() -> Table<OfProcess<Segment>> {
    Table {
        name: "rocprof_critical_path",
        about: "The chain of work that decides when each process finishes, from its first launch on, \
            as segments in time order with no gap or overlap.",
        example: "SELECT kind, sum(duration_ns) FROM rocprof_critical_path WHERE process = 0 \
            GROUP BY 1 ORDER BY 2 DESC",
        arguments: trace_arguments(&[]),
        columns: per_process(columns![row: Segment;
            step_number Integer "The step that its work or call belongs to" => row.step_number.map(i64::from),
            start_ns Integer "When the segment begins" => row.span.start,
            end_ns Integer "When it ends" => row.span.end,
            duration_ns Integer "Its length" => row.span.end - row.span.start,
            kind Text "`kernel`, `collective`, `copy`, `host`, `launch` for a launch's latency, `queue` \
                for a gap between queued work, or `rank` for waiting for another rank" => row.part.name(),
            name Text "The work that runs or comes next; for `host`, the innermost call or range"
                => row.label.as_ref().and_then(|label| label.name.as_ref()),
            kernel_label Text "For a kernel, the result of `rocprof_label`"
                => row.label.as_ref().filter(|label| label.kind == Kind::Kernel).and_then(|label| label.readable_name()),
            operator_name Text "The innermost operator" => row.operator.as_ref(),
            agent Integer "The work's GPU" => row.gpu,
            stream Integer "Its stream" => row.stream,
            inferred Integer "1 if it is on the path through a wait that the trace does not record" => row.is_inferred,
        ]),
        rows: Rows::Streamed(|connection, request| {
            Ok(Box::new(path::rows(
                connection.selection(request)?,
                request.uses(&["operator_name"]),
            )?))
        }),
        partition: Some(Partition {
            column: "process",
            identity: |(process, row)| identity((process.index, row.span.start)),
        }),
    }
}
