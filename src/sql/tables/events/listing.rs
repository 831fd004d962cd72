use crate::analysis::events::details::Wanted;
use crate::analysis::events::listing::{self, EventRow, Filter};
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Column, Partition, Request, Rows, columns, extra, identity};
use crate::trace::source::query::Naming;
use crate::trace::{Field, OfProcess};

pub fn table() -> Table<OfProcess<EventRow>> {
    Table {
        name: "rocprof_events",
        about: "Every event, streamed one kind at a time in recorded order. Constraints \
            on process, kind, domain, name, agent and time narrow the scan.",
        example: "SELECT name, bytes, duration_ns FROM rocprof_events WHERE kind = 'copy' LIMIT 5",
        arguments: trace_arguments(&[]),
        columns: per_process(all_columns()),
        rows: Rows::Streamed(|connection, request| {
            let filter = filter(request);
            Ok(Box::new(
                connection
                    .selection(request)?
                    .stream_open(move |reader| listing::events(reader, &filter)),
            ))
        }),
        partition: Some(Partition {
            column: "process",
            identity: |(process, row)| identity((process.index, row.label.kind, row.rowid)),
        }),
    }
}

fn all_columns() -> Vec<Column<EventRow>> {
    let mut all = columns![row: EventRow;
        kind Text "`kernel`, `copy`, `allocation`, `scratch`, `region` or `instant`"
            => row.label.kind.name(),
        domain Text "As in `rocprof_summary`" => row.label.domain.as_ref(),
        name Text "The name; for a marker, its message" => row.label.name.as_ref(),
        agent Integer "The GPU that it belongs to" => row.gpu.get(),
        queue Integer "The trace's id of its queue" => row.queue.get(),
        stream Integer "The trace's id of its stream" => row.stream.get(),
        tid Integer "Its thread" => row.tid.get(),
        start_ns Integer "When it started" => row.span.start,
        end_ns Integer "When it ended" => row.span.end,
        duration_ns Integer "End minus start" => row.span.end - row.span.start,
        bytes Integer "The size of a copy or an allocation" => row.bytes.get(),
        launch_id Integer "The correlation id of GPU work and the call that launched it, \
            unique within a process"
            => row.launch_id.get(),
    ];
    all.extend(extra(columns![row: EventRow;
        event_args Text "Its recorded arguments, as a JSON object"
            => row.details.as_ref().and_then(|details| details.arguments.as_ref()),
        source_agent Integer "The GPU that a copy read from; NULL for the host, or if unknown"
            => row.details.as_ref().and_then(|details| details.source),
        destination_agent Integer "The GPU that it wrote to"
            => row.details.as_ref().and_then(|details| details.destination),
    ]));
    all
}

/// The fields that columns of this table and of `rocprof_kernels` come from.
const FIELDS: [(&[&str], &[Field]); 11] = [
    (&["queue"], &[Field::Queue]),
    (&["stream"], &[Field::Stream]),
    (&["tid"], &[Field::Thread]),
    (&["bytes"], &[Field::Bytes]),
    (&["launch_id"], &[Field::Launch]),
    (&["dispatch_id"], &[Field::DispatchId]),
    (&["grid_x", "grid_y", "grid_z", "workgroups"], &Field::GRID),
    (&["workgroup_x", "workgroup_y", "workgroup_z", "workgroups"], &Field::WORKGROUP),
    (&["vgpr_count", "accum_vgpr_count", "sgpr_count"], &Field::REGISTERS),
    (&["lds_bytes"], &[Field::LdsBytes]),
    (&["scratch_bytes"], &[Field::ScratchBytes]),
];

/// What a query on this table or on `rocprof_kernels` needs.
pub fn filter(request: &Request) -> Filter {
    let [kind, domain, name] =
        ["kind", "domain", "name"].map(|column| request.required_text(column).map(String::from));
    let used = FIELDS.iter().filter(|(columns, _)| request.uses(columns));
    Filter {
        kind,
        domain,
        name,
        gpu: request.required_integer("agent"),
        start: request.required_range("start_ns"),
        end: request.required_range("end_ns"),
        with_gpu: request.uses(&["agent"]),
        fields: used.flat_map(|(_, fields)| *fields).copied().collect(),
        with_launch_call: request.uses(&["launch_call", "launch_delay_ns"]),
        with_range: request.uses(&["marker", "range_id"]),
        naming: if request.uses(&["region_label"]) { Naming::Regions } else { Naming::Full },
        details: Wanted {
            arguments: request.uses(&["event_args"]),
            route: request.uses(&["source_agent", "destination_agent"]),
            category: request.uses(&["kernel_category"]),
            operator: request.uses(&["operator_name"]),
            inputs: request.uses(&["operator_shapes"]),
            place: request.uses(&["module_path", "python_stack", "user_frame", "training_phase"]),
            marker_path: request.uses(&["marker_path"]),
            step: request.uses(&["step_number", "step_kind"]),
            step_kind: request.uses(&["step_kind"]),
        },
    }
}
