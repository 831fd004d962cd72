//! The instructions of thread traces, by themselves or by source line.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::hotspots::Level;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::trace::source::thread_traces::Instruction;
use crate::trace::{Event, Field, Kind, Query, Reader, Selection};

pub struct Row {
    pub process: usize,
    pub dispatch_id: Option<i64>,
    pub code: Instruction,
    pub percent: Option<f64>,
}

#[derive(Default)]
pub struct Instructions {
    /// Most latency first.
    pub rows: Vec<Row>,
    /// What is wrong with each file that was left out.
    pub damage: Vec<String>,
}

fn by_source(mut all: Vec<Instruction>) -> Vec<Instruction> {
    let key =
        |it: &Instruction| (it.kernel.as_ref().and_then(|it| it.name.clone()), it.source.clone());
    all.sort_by_cached_key(key);
    all.dedup_by(|later, kept| {
        let is_same = key(later) == key(kept);
        if is_same {
            (kept.hits, kept.latency) = (kept.hits + later.hits, kept.latency + later.latency);
            (kept.stall, kept.idle) = (kept.stall + later.stall, kept.idle + later.idle);
        }
        is_same
    });
    all.into_iter()
        .map(|it| Instruction { offset: None, text: None, waits_for: None, ..it })
        .collect()
}

/// Thread traces have no times of their own, so a window takes those of its dispatches.
fn dispatches_in_window(reader: &Reader) -> Result<Option<BTreeSet<i64>>> {
    let query = Query::of(Kind::Kernel).with(&[Field::DispatchId]);
    let add = |ids: &mut BTreeSet<i64>, kernel: &Event| {
        ids.extend(kernel.get(Field::DispatchId));
        Ok(())
    };
    let parts = reader.window.map(|_| reader.fold(&query, BTreeSet::new, add)).transpose()?;
    Ok(parts.map(|parts| parts.into_iter().flatten().collect()))
}

fn of_process(reader: &Reader, level: Level, with_waits: bool) -> Result<Instructions> {
    let (mut all, admitted) = (Instructions::default(), dispatches_in_window(reader)?);
    for trace in &reader.process.thread_traces {
        let (process, dispatch_id) = (reader.process.index, trace.dispatch_id());
        if admitted.as_ref().is_some_and(|ids| dispatch_id.is_none_or(|id| !ids.contains(&id))) {
            continue;
        }
        let listing = trace.read(with_waits && level == Level::Instruction, &reader.workers)?;
        let latency: i128 = listing.instructions.iter().map(|it| i128::from(it.latency)).sum();
        for code in if level == Level::Source {
            by_source(listing.instructions)
        } else {
            listing.instructions
        } {
            let percent = (latency > 0).then(|| 100.0 * code.latency as f64 / latency as f64);
            all.rows.try_push(Row { process, dispatch_id, percent, code })?;
        }
        all.damage.extend(listing.damage);
    }
    Ok(all)
}

pub fn read(selection: &Selection, level: Level, with_waits: bool) -> Result<Instructions> {
    let (traced, mut all) =
        (selection.only(|it| !it.thread_traces.is_empty()), Instructions::default());
    for (_, own) in traced.map(|reader| of_process(reader, level, with_waits))? {
        all.rows.try_append(own.rows)?;
        all.damage.extend(own.damage);
    }
    all.rows.sort_by_key(|row| Reverse(row.code.latency));
    Ok(all)
}
