use crate::analysis::kernels::pc_samples::{self, Row};
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Partition, Rows, columns, identity};
use crate::trace::OfProcess;

pub fn table() -> Table<OfProcess<Row>> {
    Table {
        name: "rocprof_pc_samples",
        about: "Each sample of a wave's program counter, streamed in the order of recording. \
            Equal rows are different waves.",
        example: "SELECT stall_reason, count(*) FROM rocprof_pc_samples('pc_samples') GROUP BY 1",
        arguments: trace_arguments(&[]),
        columns: per_process(columns![row: Row;
            agent Integer "The GPU of its dispatch, or the only GPU" => row.gpu,
            method Text "`host_trap` or `stochastic`" => row.site.method.name(),
            time_ns Integer "When it was taken" => row.sample.time,
            dispatch_id Integer "Its dispatch in `rocprof_kernels`" => row.sample.dispatch_id,
            name Text "The kernel's full name; NULL from CSV without a kernel trace"
                => row.kernel.as_ref().and_then(|kernel| kernel.name.as_ref()),
            code_offset Integer "Bytes from the kernel's first instruction; NULL from CSV"
                => row.code_offset,
            instruction Text "Its assembly text" => row.site.instruction.as_ref(),
            source Text "`file:line`, if the kernel was built with `-g`" => row.site.source.as_ref(),
            issued Integer "1 if the wave issued the instruction; NULL for `host_trap`"
                => row.site.issued.map(i64::from),
            instruction_type Text "What it issued, such as `VALU`; NULL for `host_trap`"
                => row.site.instruction_type.as_ref(),
            stall_reason Text "Such as `WAITCNT`; NULL if it issued, and for `host_trap`"
                => row.site.stall_reason.as_ref(),
            active_lanes Integer "The number of lanes in its execution mask" => row.sample.active_lanes,
        ]),
        rows: Rows::Streamed(|connection, request| {
            let sampled = connection.selection(request)?.only(|it| it.pc_samples.is_some());
            Ok(Box::new(sampled.stream_open(pc_samples::stream)))
        }),
        partition: Some(Partition {
            column: "process",
            identity: |(process, row)| identity((process.index, row.position)),
        }),
    }
}
