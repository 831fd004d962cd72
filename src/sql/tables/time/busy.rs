use crate::analysis::time::busy::{self, Row};
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Rows, columns};
use crate::trace::OfProcess;

pub fn table() -> Table<OfProcess<Row>> {
    Table {
        name: "rocprof_busy",
        about: "The sums behind the `busy` view. For busy time that counts overlapping work once, \
            see `rocprof_utilization`.",
        example: "SELECT rank, type, summed_ns, wall_ns FROM rocprof_busy",
        arguments: trace_arguments(&[]),
        columns: per_process(columns![row: Row;
            agent_id Integer "The trace's own id of the agent" => row.agent_id,
            r#type Text "`GPU` or `CPU`" => row.agent_type.as_ref(),
            summed_ns Integer "The summed durations of its kernels and of the copies to it, \
                including overlap" => row.summed,
            wall_ns Integer "From the first kernel or copy on the machine to the last, in its \
                counter pass; NULL if the times are means, rounded or missing" => row.wall,
        ]),
        rows: Rows::Listed(|connection, request| connection.cached(request, (), busy::rows)),
        partition: None,
    }
}
