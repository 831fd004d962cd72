use crate::device::peaks::{self, Peak};
use crate::sql::tables::common::{DEVICE, Table};
use crate::sqlite::table::{Rows, columns};

type Row = (i64, Peak);

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_peaks",
        about: "The theoretical peak rates of each GPU: the roofs of `rocprof_roofline`. \
            A peak that is not known has no row. It also knows NVIDIA's A100, H100, H200 and B200.",
        example: "SELECT name, value, unit FROM rocprof_peaks('MI300X')",
        arguments: vec![DEVICE],
        columns: columns![row: Row;
            agent Integer "The GPU" => row.0,
            name Text "Such as `vector_f64`, `matrix_bf16`, `memory`, `l2`, `l1` or `lds`"
                => row.1.name,
            value Real "The peak, for dense operands" => row.1.value(),
            unit Text "`TFLOP/s`, `TOP/s` or `GB/s`" => row.1.unit(),
            source Text "`recorded` if it follows from the GPU's own clock, else `specification`"
                => if row.1.is_recorded { "recorded" } else { "specification" },
        ],
        rows: Rows::Listed(|connection, request| {
            if let Some(peaks) = request.text("device").ok().flatten().and_then(peaks::of_other) {
                return Ok(Vec::from_iter(peaks.into_iter().map(|peak| (0, peak))).into());
            }
            let device = connection.device(request.argument("device"))?;
            let gpus = device.agents().filter_map(|agent| Some((agent.gpu?, peaks::of(agent))));
            let rows = gpus.flat_map(|(gpu, peaks)| peaks.into_iter().map(move |peak| (gpu, peak)));
            Ok(rows.collect::<Vec<_>>().into())
        }),
        partition: None,
    }
}
