//! A table read in parts on several threads, with the results in the table's order.

use std::collections::BTreeMap;

use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::base::workers::Workers;
use crate::formats::store::{EventTables, EventWriter};
use crate::storage::row::Row;
use crate::storage::scan::{Rows, Scan};

/// A pid, or None for work that cannot be tied to any.
pub type Owner = Option<i64>;

/// The events of one part, by process.
pub type Writers = BTreeMap<Owner, EventWriter>;

pub fn finish(writers: Writers) -> Result<Vec<(Owner, EventTables)>> {
    writers.into_iter().map(|(owner, mut writer)| Ok((owner, writer.finish()?))).collect()
}

/// What `end` makes of each part, once `visit` has added its rows. `start` gives a thread's state.
pub fn read<S: Send, P: Default, T: Send>(
    scan: &Scan,
    workers: &Workers,
    start: impl Fn() -> Result<S> + Sync,
    visit: impl Fn(&mut S, &mut P, &Row) -> Result<()> + Sync,
    end: impl Fn(P) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let start = || Ok((start()?, scan.rows()?, Vec::new()));
    let work = |(state, rows, done): &mut (S, Rows, Vec<_>), number| {
        let mut part = P::default();
        rows.seek(number);
        while let Some(count) = rows.next(|row| visit(state, &mut part, row))? {
            workers.advance(count)?;
        }
        done.try_push((number, end(part)?))
    };
    let states = workers.spread(scan.parts(), usize::MAX, start, work)?;
    let mut parts: Vec<_> = states.into_iter().flat_map(|(.., done)| done).collect();
    parts.sort_by_key(|(number, _)| *number);
    Ok(parts.into_iter().map(|(_, part)| part).collect())
}
