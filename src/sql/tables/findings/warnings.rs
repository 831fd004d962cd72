use std::sync::Arc;

use crate::analysis::findings::{Depth, Finding, findings, unchecked};
use crate::base::error::Result;
use crate::sql::connection::Connection;
use crate::sql::tables::common::Table;
use crate::sqlite::table::{Rows, columns};

type Row = (Option<Arc<str>>, Finding);

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_warnings",
        about: "The warnings of `rocprof_findings` for every trace that this connection's queries \
            have read, to show beside their rows. It runs no advice rule, and reads no PC samples.",
        example: "SELECT count(*) FROM rocprof_warnings",
        arguments: Vec::new(),
        columns: columns![row: Row;
            trace Text "The path that a query named; NULL for the open trace" => row.0.as_ref(),
            rule Text "The rule's name, or `unchecked` if the trace could not be read whole"
                => row.1.rule.name,
            process Integer "The process in which it is worst; NULL if it is about all"
                => row.1.process,
            subject Text "The GPU, kernel, counter or file" => row.1.subject.as_ref(),
            detail Text "What was found, with its numbers" => &row.1.detail,
            advice Text "What it means for results, and what to do" => row.1.rule.advice,
        ],
        rows: Rows::Listed(|connection, _| rows(connection).map(Into::into)),
        partition: None,
    }
}

fn rows(connection: &Connection) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for path in connection.traces_read() {
        let found = match connection
            .selection_at(path.as_deref())
            .and_then(|it| findings(&it, Depth::Warnings))
        {
            Err(error) if !error.is_interrupted() => vec![unchecked(&error)],
            found => found?,
        };
        rows.extend(found.into_iter().map(|finding| (path.clone(), finding)));
    }
    Ok(rows)
}
