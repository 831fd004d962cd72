use super::listing::filter;
use crate::analysis::events::listing::{self, KernelRow};
use crate::execution::training::{Phase, Place};
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Column, Partition, Rows, columns, extra, identity};
use crate::trace::{Field, OfProcess};

pub fn table() -> Table<OfProcess<KernelRow>> {
    Table {
        name: "rocprof_kernels",
        about: "Every kernel dispatch, streamed, with its grid, registers and launch call. \
            Selecting a column about its launch call, ranges or step also reads the host's API calls.",
        example: "SELECT short_name, workgroups, vgpr_count, marker FROM rocprof_kernels LIMIT 5",
        arguments: trace_arguments(&[]),
        columns: per_process(all_columns()),
        rows: Rows::Streamed(|connection, request| {
            let filter = filter(request);
            Ok(Box::new(
                connection
                    .selection(request)?
                    .stream_open(move |reader| listing::kernels(reader, &filter)),
            ))
        }),
        partition: Some(Partition {
            column: "process",
            identity: |(process, row)| identity((process.index, row.event.rowid)),
        }),
    }
}

fn place(row: &KernelRow) -> Option<&Place> {
    row.event.details.as_ref()?.place.as_ref()
}

fn all_columns() -> Vec<Column<KernelRow>> {
    let mut all = columns![row: KernelRow;
        dispatch_id Integer "The profiler's dispatch id" => row.get(Field::DispatchId),
        name Text "The full name" => row.event.label.name.as_ref(),
        short_name Text "The result of `rocprof_short_name`" => row.event.label.short_name(),
        mangled_name Text "The mangled symbol name" => row.event.label.mangled_name.as_ref(),
        agent Integer "Its GPU" => row.event.gpu.get(),
        queue Integer "The trace's id of its queue" => row.event.queue.get(),
        stream Integer "The trace's id of its stream" => row.event.stream.get(),
        start_ns Integer "When it started" => row.event.span.start,
        end_ns Integer "When it ended" => row.event.span.end,
        duration_ns Integer "End minus start"
            => row.event.span.end - row.event.span.start,
        grid_x Integer "Work-items along x" => row.get(Field::GridX),
        grid_y Integer "Work-items along y" => row.get(Field::GridY),
        grid_z Integer "Work-items along z" => row.get(Field::GridZ),
        workgroup_x Integer "A workgroup's size along x" => row.get(Field::WorkgroupX),
        workgroup_y Integer "A workgroup's size along y" => row.get(Field::WorkgroupY),
        workgroup_z Integer "A workgroup's size along z" => row.get(Field::WorkgroupZ),
        workgroups Integer "The number of workgroups" => row.shape().workgroups(),
        vgpr_count Integer "Vector registers as recorded, which can be half of them on gfx950 and \
            gfx1250; `rocprof_occupancy` has the whole allocation"
            => row.get(Field::Vgprs),
        accum_vgpr_count Integer "Accumulation registers" => row.get(Field::AccumVgprs),
        sgpr_count Integer "Scalar registers" => row.get(Field::Sgprs),
        lds_bytes Integer "LDS per workgroup" => row.get(Field::LdsBytes),
        scratch_bytes Integer "Scratch memory per work-item" => row.get(Field::ScratchBytes),
        launch_id Integer "The correlation id that it shares with its launch call"
            => row.event.launch_id.get(),
        launch_call Text "That call's name"
            => row.launch.as_ref().and_then(|(call, _)| call.name.as_ref()),
        launch_delay_ns Integer "From that call's end to the kernel's start, at least 0"
            => row.launch.as_ref().map(|(_, delay)| *delay),
        marker Text "The innermost range around that call"
            => row.range.as_ref().and_then(|(_, range)| range.name.as_ref()),
        range_id Integer "That range in `rocprof_ranges`"
            => row.range.as_ref().map(|(id, _)| *id),
    ];
    all.extend(extra(columns![row: KernelRow;
        kernel_label Text "The result of `rocprof_label`" => row.event.label.readable_name(),
        kernel_category Text "The result of `rocprof_category`"
            => row.event.details.as_ref().and_then(|details| details.category.as_ref()),
        region_label Text "Its name from `--kernel-rename` or `--kokkos-trace`, else its label"
            => row.event.label.region_name(),
        operator_name Text "The innermost PyTorch operator around its launch, or around its capture in a graph"
            => row.event.details.as_ref().and_then(|details| details.operator.as_ref()),
        marker_path Text "The marker ranges around its launch, outermost first, joined by ` > `"
            => row.event.details.as_ref().and_then(|details| details.marker_path.as_ref()),
        step_number Integer "Its step in `rocprof_steps`"
            => row.event.details.as_ref().and_then(|details| details.step),
        step_kind Text "That step's kind, as in `rocprof_step_kinds`"
            => row.event.details.as_ref().and_then(|details| details.step_kind.as_ref()),
        operator_shapes Text "The shapes of that operator's inputs, as JSON"
            => row.event.details.as_ref().and_then(|details| details.operation.as_ref()?.shapes.as_ref()),
        module_path Text "The `nn.Module`s around its launch, outermost first, joined by ` > `. For a \
            backward kernel, those of its forward operator"
            => place(row).and_then(|place| place.source.modules.as_ref()),
        python_stack Text "The Python frames around its launch, in the same way"
            => place(row).and_then(|place| place.stack.frames.as_ref()),
        user_frame Text "The innermost frame outside PyTorch and the standard library. For a \
            backward kernel, that of its forward operator"
            => place(row).and_then(|place| place.source.user_frame.as_ref()),
        training_phase Text "`forward`, `backward`, `recompute` or `optimizer`; NULL for other work, \
            and in a process with no backward pass"
            => place(row).and_then(|place| place.phase).map(Phase::name),
    ]));
    all
}
