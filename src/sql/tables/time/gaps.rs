use std::sync::Arc;

use crate::analysis::time::gaps::{Gap, Gaps};
use crate::analysis::time::host_activity::HostActivity;
use crate::analysis::time::utilization::Wall;
use crate::base::error::Result;
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Column, Partition, Rows, columns, extra, identity};
use crate::trace::{Label, OfProcess, Reader};

pub struct Row {
    gap: Gap,
    /// Each is there only if the query needs it.
    previous: Option<Arc<Label>>,
    next: Option<Arc<Label>>,
    activity: Option<Arc<Label>>,
}

#[derive(Clone, Copy)]
struct Wanted {
    names: bool,
    cause: bool,
    activity: bool,
}

pub fn table() -> Table<OfProcess<Row>> {
    Table {
        name: "rocprof_gaps",
        about: "Each idle interval between a GPU's kernels and copies, in time order.",
        example: "SELECT count(*), sum(duration_ns), sum(host_wait_ns) FROM rocprof_gaps",
        arguments: trace_arguments(&[]),
        columns: per_process(all_columns()),
        rows: Rows::Streamed(|connection, request| {
            let wanted = Wanted {
                names: request.uses(&["previous_name", "next_name"]),
                cause: request.uses(&["cause", "host_activity", "host_wait_ns"]),
                activity: request.uses(&["host_activity"]),
            };
            Ok(Box::new(connection.selection(request)?.stream(move |reader| rows(reader, wanted))))
        }),
        partition: Some(Partition {
            column: "process",
            identity: |(process, row)| identity((process.index, row.gap.gpu, row.gap.span)),
        }),
    }
}

fn all_columns() -> Vec<Column<Row>> {
    let mut all = columns![row: Row;
        agent Integer "The GPU" => row.gap.gpu,
        start_ns Integer "When the gap began" => row.gap.span.start,
        end_ns Integer "When it ended" => row.gap.span.end,
        duration_ns Integer "Its length" => row.gap.span.end - row.gap.span.start,
        previous_name Text "The work that ended last before it" => name(&row.previous),
        next_name Text "The work that started at its end" => name(&row.next),
        cause Text "`host` if the next work's launch call ended after the gap began, else \
            `device`; NULL if that call is not traced"
            => row.gap.is_hosts.map(|is_hosts| if is_hosts { "host" } else { "device" }),
    ];
    all.extend(extra(columns![row: Row;
        host_activity Text "The innermost call or range in which the thread that launched the \
            next work spent most of the gap"
            => name(&row.activity),
        host_wait_ns Integer "The part of the gap before the next work's launch call ended, which \
            is all that a faster host could save; NULL if that call is not traced"
            => row.gap.split().map(|[host, _]| host.end - host.start),
    ]));
    all
}

fn name(label: &Option<Arc<Label>>) -> Option<&Arc<str>> {
    label.as_ref()?.name.as_ref()
}

fn rows(reader: &Reader, wanted: Wanted) -> Result<impl Iterator<Item = Row> + use<>> {
    let host = wanted.activity.then(|| HostActivity::read(reader)).transpose()?;
    let launches = wanted.cause.then(|| reader.launches().cloned()).transpose()?;
    let wall = Wall::read(reader, wanted.cause)?;
    Ok(Gaps::new(&wall, launches).flatten().map(move |gap| {
        let label = |id| wanted.names.then(|| wall.work.labels[id as usize].clone());
        let activity = host.as_ref().and_then(|host| host.during(gap.thread, gap.span));
        Row { gap, previous: label(gap.previous), next: label(gap.next), activity }
    }))
}
