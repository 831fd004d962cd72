use crate::analysis::events::allocations::{self, Allocation};
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Partition, Rows, columns, identity};
use crate::trace::OfProcess;

pub fn table() -> Table<OfProcess<Allocation>> {
    Table {
        name: "rocprof_allocations",
        about: "Each allocation, with its free. A window chooses the rows, and changes neither \
            `freed_ns` nor `live_bytes`.",
        example: "SELECT process, agent, max(live_bytes) FROM rocprof_allocations GROUP BY 1, 2",
        arguments: trace_arguments(&[]),
        columns: per_process(columns![row: Allocation;
            agent Integer "The GPU; NULL for host memory, or if it is not recorded" => row.gpu,
            address Text "In hexadecimal; NULL for scratch memory"
                => row.address.map(|address| format!("{address:#x}")),
            bytes Integer "Its size" => row.bytes,
            start_ns Integer "When the call that made it started" => row.start,
            freed_ns Integer "When the call that freed it started; NULL if none did" => row.freed,
            live_bytes Integer "What the process had allocated on that agent just after it, since \
                recording began"
                => row.live_bytes,
        ]),
        rows: Rows::Streamed(|connection, request| {
            Ok(Box::new(connection.selection(request)?.stream(allocations::rows)))
        }),
        partition: Some(Partition {
            column: "process",
            identity: |(process, row)| identity((process.index, row.row)),
        }),
    }
}
