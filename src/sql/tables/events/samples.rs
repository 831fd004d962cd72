use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Partition, Rows, columns, identity};
use crate::trace::source::readings::Sample;
use crate::trace::{OfProcess, Reader};

pub fn table() -> Table<OfProcess<Sample>> {
    Table {
        name: "rocprof_samples",
        about: "Each sample of power, temperature, a clock or memory that rocprof-sys or rpd \
            took, in time order.",
        example: "SELECT count(value), avg(value), max(value) FROM rocprof_samples \
            WHERE agent = 0 AND name = 'device_power'",
        arguments: trace_arguments(&[]),
        columns: per_process(columns![row: Sample;
            agent Integer "The GPU; NULL for a sample of the CPU. From rpd, its number in `rocm-smi`"
                => row.sensor.gpu,
            name Text "What was read, as the profiler names it" => row.sensor.name.as_ref(),
            time_ns Integer "When" => row.time,
            value Real "The value; NULL if the device could not tell" => row.value,
            unit Text "Such as `W`, `MHz` or `MB`" => row.sensor.unit.as_ref(),
        ]),
        rows: Rows::Streamed(|connection, request| {
            Ok(Box::new(connection.selection(request)?.stream(Reader::samples)))
        }),
        partition: Some(Partition {
            column: "process",
            identity: |(process, row)| identity((process.index, row.row)),
        }),
    }
}
