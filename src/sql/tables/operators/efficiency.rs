use crate::analysis::operators::efficiency::{self, Row};
use crate::sql::tables::common::{Table, trace_arguments};
use crate::sqlite::table::{Rows, columns};

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_efficiency",
        about: "Each operation and its inputs against the GPU's peaks, over all processes, with the \
            most GPU time first. Every kernel counts in exactly one row.",
        example: "SELECT name, input_shapes, gpu_ns, compute_percent, memory_percent, bound \
            FROM rocprof_efficiency('pytorch') LIMIT 5",
        arguments: trace_arguments(&[]),
        columns: columns![row: Row;
            name Text "The operator, named alike on both vendors, or with none the kernel's label" => &row.name,
            family Text "`gemm`, `convolution`, `attention`, `normalization`, `softmax`, `pooling`, \
                `elementwise`, `reduction`, `copy`, `embedding`, `collective` or `other`" => row.family,
            input_shapes Text "A JSON list with the shape of each input" => row.input_shapes.as_ref(),
            input_types Text "A JSON list with the type of each" => row.input_types.as_ref(),
            calls Integer "The calls that ran kernels, or a copy within the GPU in place of one" => row.calls,
            kernels Integer "Those kernels" => row.kernels,
            gpu_ns Integer "Their time" => row.gpu_ns,
            flops Integer "Of one call, for the first three families" => row.flops,
            bytes Integer "The least that one call must move" => row.bytes,
            tflops Real "The rate of those FLOPs" => row.tflops,
            memory_gbps Real "The rate of those bytes" => row.memory_gbps,
            compute_percent Real "Of the GPU's peak for that type" => row.compute_percent,
            memory_percent Real "Of its memory's peak. Data that stays in a cache can exceed it" => row.memory_percent,
            bound Text "`compute` or `memory`, by its FLOPs for each byte" => row.bound,
            ideal_ns Real "All its calls at that peak" => row.ideal_ns,
        ],
        rows: Rows::Listed(|connection, request| connection.cached(request, (), efficiency::rows)),
        partition: None,
    }
}
