use crate::base::error::Result;
use crate::sql::connection::Connection;
use crate::sql::tables::common::{Table, host_columns, trace_arguments, with_process};
use crate::sqlite::table::{Request, Rows, columns, extra};
use crate::trace::source::program::program;
use crate::trace::{OfProcess, Repeats, Span, Timing};

/// Each is there only if the query needs it.
#[derive(Default)]
pub struct Facts {
    lifetime: Option<Span>,
    timing: Option<Timing>,
    is_repeat: bool,
}

type Row = OfProcess<Facts>;

pub fn table() -> Table<Row> {
    let mut of_process = host_columns();
    of_process.extend(columns![row: Row;
        command Text "Its command line" => row.0.info().command.as_ref(),
        pass Integer "Its counter pass, from the name of its file or folder" => row.0.pass,
        path Text "Its file" => row.0.path().map(|path| path.to_string_lossy()),
    ]);
    let own = columns![facts: Facts;
        start_ns Integer "When it started, or if that is not recorded, its first event"
            => facts.lifetime.map(|span| span.start),
        end_ns Integer "When it ended, or its last event" => facts.lifetime.map(|span| span.end),
    ];
    let mut columns = with_process(of_process, own);
    columns.extend(extra(columns![row: Row;
        trace_format Text "`rocpd`, `rocprofv3-csv`, `rocprofv3-json`, `pytorch`, `rpd`, \
            `rocprof-csv` or `rocprof-compute`"
            => row.0.recording.origin.format,
        program Text "The name of its program, with no folder, variables or arguments"
            => row.0.info().command.as_deref().and_then(program),
        in_totals Integer "1 if tables that add up over processes count it; 0 if it repeats a run \
            that they count, as a counter pass does"
            => !row.1.is_repeat,
        no_timeline_reason Text "Why it has no rows in `rocprof_utilization`, `rocprof_gaps`, \
            `rocprof_timeline` and `rocprof_steps`; NULL if its times can give them"
            => row.1.timing.and_then(Timing::why_no_timeline),
    ]));
    Table {
        name: "rocprof_processes",
        about: "The recorded processes of the trace, sorted by rank, machine, pid and path.",
        example: "SELECT process, rank, hostname, pid FROM rocprof_processes",
        arguments: trace_arguments(&[]),
        columns,
        rows: Rows::Listed(|connection, request| rows(connection, request).map(Into::into)),
        partition: None,
    }
}

fn rows(connection: &Connection, request: &Request) -> Result<Vec<Row>> {
    let selection = connection.selection(request)?;
    let [with_lifetime, with_timing] =
        [&["start_ns", "end_ns"][..], &["no_timeline_reason"]].map(|names| request.uses(names));
    let mut rows: Vec<Row> =
        selection.processes().map(|process| (process.clone(), Facts::default())).collect();
    if with_lifetime {
        let lifetimes = selection.map(|reader| {
            let recorded = reader.process.info().lifetime;
            recorded.map_or_else(|| reader.extent(), |lifetime| Ok(Some(lifetime)))
        })?;
        rows.iter_mut().zip(lifetimes).for_each(|(row, (_, span))| row.1.lifetime = span);
    }
    if with_timing {
        let timings = selection.timings()?;
        rows.iter_mut().zip(timings).for_each(|(row, timing)| row.1.timing = Some(timing));
    }
    if request.uses(&["in_totals"]) {
        let Repeats(repeats) = selection.repeats()?;
        rows.iter_mut().for_each(|row| row.1.is_repeat = repeats[row.0.index].is_some());
    }
    Ok(rows)
}
