//! The calls that pause and resume recording. They are found by the ids of their names, which is
//! much quicker than naming every host event.

use crate::base::error::Result;
use crate::base::memory::{Grow, concatenate};
use crate::storage::scan::Wanted::Required;
use crate::storage::tables::Tables;
use crate::trace::Span;
use crate::trace::event::pauses::is_pause;

pub fn read(tables: &Tables) -> Result<Vec<(Span, bool)>> {
    let mut names = Vec::new();
    tables.scan("string", &["id", "string"].map(Required))?.for_each(&tables.workers, |row| {
        is_pause(row.bytes(1)).map_or(Ok(()), |pauses| names.try_push((row.required(0)?, pauses)))
    })?;
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let mut calls = named_spans(tables, "region", ["name_id", "start", "end"], &names)?;
    let tracks = named_spans(tables, "track", ["name_id", "id", "id"], &names)?;
    let tracks: Vec<_> = tracks.into_iter().map(|(id, pauses)| (id.start, pauses)).collect();
    if !tracks.is_empty() {
        let columns = ["track_id", "timestamp", "timestamp"];
        calls.try_append(named_spans(tables, "sample", columns, &tracks)?)?;
    }
    Ok(calls)
}

/// The second and third columns of the rows whose first is one of some ids.
fn named_spans(
    tables: &Tables,
    table: &str,
    columns: [&'static str; 3],
    ids: &[(i64, bool)],
) -> Result<Vec<(Span, bool)>> {
    let scan = tables.scan(table, &columns.map(Required))?;
    concatenate(scan.fold(&tables.workers, Vec::new, |found, row| {
        let id = row.integer(0)?;
        let Some((_, pauses)) = ids.iter().find(|(known, _)| Some(*known) == id) else {
            return Ok(());
        };
        found.try_push((Span { start: row.required(1)?, end: row.required(2)? }, *pauses))
    })?)
}
