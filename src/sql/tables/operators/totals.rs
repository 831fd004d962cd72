use crate::analysis::operators::totals::{self, Row};
use crate::sql::tables::common::{Table, trace_arguments};
use crate::sqlite::table::{Rows, columns};

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_operators",
        about: "Each PyTorch operator with each set of inputs, over the processes of one pass, largest \
            `gpu_ns` first. In a process with a marker that begins `aten::`, every marker of the \
            form `x::y` is an operator too.",
        example: "SELECT name, input_shapes, calls, gpu_ns, tflops FROM rocprof_operators('pytorch') LIMIT 5",
        arguments: trace_arguments(&[]),
        columns: columns![row: Row;
            name Text "Its name; for a marker, the message up to its first comma" => &row.name,
            input_shapes Text "The shape of each input, as JSON" => row.input_shapes.as_ref(),
            input_types Text "The type of each input, as JSON" => row.input_types.as_ref(),
            calls Integer "How often it was called" => row.calls,
            host_ns Integer "Its time on the host, including nested operators" => row.host_time,
            kernels Integer "The number of kernels that it launched directly" => row.kernels,
            gpu_ns Integer "The summed time of those kernels and its copies" => row.gpu_time,
            total_gpu_ns Integer "The same, including nested operators" => row.total_gpu_time,
            flops Integer "The floating-point operations of one call, for a GEMM"
                => row.flops,
            tflops Real "TFLOP/s over `total_gpu_ns`, of the calls that launched a kernel"
                => row.tflops,
        ],
        rows: Rows::Listed(|connection, request| connection.cached(request, (), totals::rows)),
        partition: None,
    }
}
