use crate::analysis::findings::{Depth, Finding, findings};
use crate::sql::tables::common::{Table, trace_arguments};
use crate::sqlite::table::{Rows, columns, extra};

pub fn table() -> Table<Finding> {
    Table {
        name: "rocprof_findings",
        about: "Warnings about the trace's data, then performance advice, largest cost first.",
        example: "SELECT rule, subject, detail FROM rocprof_findings",
        arguments: trace_arguments(&[]),
        columns: columns![row: Finding;
            severity Text "`warning` about the trace, or `advice` about the program"
                => row.rule.severity.name(),
            rule Text "The rule's name" => row.rule.name,
            process Integer "The process in which it is worst; NULL if it is about all"
                => row.process,
            subject Text "The GPU, kernel, call, counter or rank" => row.subject.as_ref(),
            detail Text "What was found, with its numbers" => &row.detail,
            advice Text "What to do" => row.rule.advice,
            cost_ns Integer "The time involved, in that process"
                => row.cost.and_then(|cost| i64::try_from(cost).ok()),
        ].into_iter().chain(extra(columns![row: Finding;
            gain_ns Integer "An estimate of the most that mending it would save over the window; NULL if there is none"
                => row.gain.map(|gain| gain.time.round() as i64),
            gain_percent Real "That as a percentage of the steps' time, or without steps of the window"
                => row.gain.map(|gain| gain.percent),
            what_if_target Text "The `target` of `rocprof_what_if` that gives this gain" => row.what_if(),
        ])).collect(),
        rows: Rows::Listed(|connection, request| {
let has_gains = request.uses(&["gain_ns", "gain_percent", "what_if_target"]);
let depth = if has_gains { Depth::Gains } else { Depth::Advice };
connection.cached(request, depth, |selection| findings(selection, depth)) }),
        partition: None,
    }
}
