use crate::analysis::operators::range_rows::{self, Row, Wanted};
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Column, Partition, Rows, columns, extra, identity};
use crate::trace::OfProcess;

pub fn table() -> Table<OfProcess<Row>> {
    Table {
        name: "rocprof_ranges",
        about: "Each marker range or PyTorch operator, with the GPU work that its thread launched inside it, \
            whenever that ran.",
        example: "SELECT name, count(*), avg(duration_ns), avg(gpu_ns) FROM \
            rocprof_ranges GROUP BY name",
        arguments: trace_arguments(&[]),
        columns: per_process(all_columns()),
        rows: Rows::Streamed(|connection, request| {
            let wanted = Wanted {
                nesting: request.uses(&["parent_id", "depth", "self_ns"]),
                work: request.uses(&["kernels", "gpu_ns", "gpu_start_ns", "gpu_end_ns"]),
                process_work: request.uses(&["process_kernels", "process_gpu_ns"]),
                is_operator: request.uses(&["is_operator"]),
                path: request.uses(&["range_path"]),
                arguments: request.uses(&["range_args"]),
            };
            let selection = connection.selection(request)?;
            Ok(Box::new(
                selection.stream_batches(move |reader| range_rows::batches(reader, wanted)),
            ))
        }),
        partition: Some(Partition {
            column: "process",
            identity: |(process, row)| identity((process.index, row.id)),
        }),
    }
}

fn all_columns() -> Vec<Column<Row>> {
    let mut all = columns![row: Row;
        range_id Integer "Its id within the process" => row.id,
        parent_id Integer "The innermost range on its thread that fully contains it"
            => row.parent_id.get(),
        tid Integer "Its thread" => row.tid.get(),
        name Text "Its message" => row.label.name.as_ref(),
        depth Integer "How many ranges it is nested in" => row.depth,
        start_ns Integer "When it started" => row.span.start,
        end_ns Integer "When it ended" => row.span.end,
        duration_ns Integer "End minus start" => row.span.end - row.span.start,
        self_ns Integer "The duration excluding nested ranges" => row.self_time,
        kernels Integer "The number of kernels that it launched, including those of nested \
            ranges"
            => row.kernels,
        gpu_ns Integer "The summed time of those kernels and its copies" => row.gpu_time,
        gpu_start_ns Integer "When the first of them started"
            => row.gpu_start.get(),
        gpu_end_ns Integer "When the last of them ended"
            => row.gpu_end.get(),
    ];
    all.extend(extra(columns![row: Row;
        is_operator Integer "1 if `rocprof_operators` counts it" => row.is_operator,
        range_path Text "Its ancestors' names and its own, outermost first, joined by ` > `"
            => row.details.as_ref().and_then(|details| details.path.as_ref()),
        range_args Text "Its recorded arguments, as a JSON object"
            => row.details.as_ref().and_then(|details| details.arguments.as_ref()),
        process_kernels Integer "The number of kernels that any thread of the process launched \
            during it"
            => row.details.as_ref().map(|details| details.process_kernels),
        process_gpu_ns Integer "The summed time of those kernels, and of such copies"
            => row.details.as_ref().map(|details| details.process_gpu_time),
    ]));
    all
}
