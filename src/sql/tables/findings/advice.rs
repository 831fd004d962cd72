use crate::analysis::findings::{Finding, findings};
use crate::sql::tables::common::{Table, trace_arguments};
use crate::sqlite::table::{Rows, columns};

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
        ],
        rows: Rows::Listed(|connection, request| connection.cached(request, (), findings)),
        partition: None,
    }
}
