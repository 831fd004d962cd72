//! Reading counters from rocpd's tables `info_pmc` and `pmc_event`.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::runs::{Run, Runs};
use super::{counter_samples, replay};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::storage::scan::Wanted::{Optional, Required};
use crate::storage::tables::Tables;
use crate::trace::reader::events::Events;
use crate::trace::source::counters::{CounterValues, Dispatches, RecordedCounter};

/// A run that belongs to a dispatch.
struct Placed<'a> {
    dispatch: usize,
    /// The position of its name. Counters with no name are told apart by their id.
    counter: (usize, Option<i64>),
    run: &'a Run,
    values: &'a [f64],
}

/// What is known of the groups of counters that kernels were replayed for.
struct Groups {
    /// How many each counter is in, by the position of its name.
    by_name: Vec<Option<usize>>,
    /// How many counters are in any.
    counters: usize,
}

/// Adds the runs of one dispatch, which are in the order of their rows.
fn add_dispatch(
    collected: &mut CounterValues,
    runs: &[Placed],
    counters: &BTreeMap<i64, RecordedCounter>,
    groups: &Groups,
) -> Result<()> {
    let mut stretches = try_collect(runs.chunk_by(|a, b| a.counter == b.counter))?;
    stretches.sort_by_key(|stretch| stretch[0].counter);
    let by_counter = || stretches.chunk_by(|a, b| a[0].counter == b[0].counter);
    let rows = try_collect(by_counter().map(|own| {
        let mut rows = replay::Rows::new(own[0][0].run.pmc_id.and_then(|id| counters.get(&id)));
        for stretch in own {
            rows.add_stretch(stretch.iter().map(|placed| placed.values.len()).sum());
        }
        rows
    }))?;
    let (is_replayed, mut values) = (replay::is_replayed(&rows), Vec::new());
    // A graph's kernels are not replayed, and have the counters of one group.
    let has_all_groups = rows.len() >= groups.counters;
    for (own, own_rows) in by_counter().zip(&rows) {
        values.clear();
        for placed in own.iter().copied().flatten() {
            values.try_reserve(placed.values.len())?;
            values.extend_from_slice(placed.values);
        }
        let name = own[0][0].counter.0;
        let groups = groups.by_name[name].filter(|_| has_all_groups);
        let first = &values[..own_rows.instances(&rows, is_replayed, groups)];
        collected.add(runs[0].dispatch, name, first)?;
    }
    Ok(())
}

/// The counters that were asked for, by their row's id.
pub fn definitions(tables: &Tables) -> Result<BTreeMap<i64, RecordedCounter>> {
    let mut wanted = vec![Required("id")];
    wanted.extend(["name", "agent_id", "block", "expression", "description"].map(Optional));
    let mut counters = BTreeMap::new();
    tables.scan("info_pmc", &wanted)?.for_each(&tables.workers, |row| {
        let text = |name| row.text(row.column(name));
        let counter = RecordedCounter {
            name: text("name").map(Arc::from),
            agent_id: row.integer(row.column("agent_id"))?,
            block: text("block").map(String::from),
            expression: text("expression").map(String::from),
            description: text("description").map(String::from),
        };
        counters.insert(row.required(row.column("id"))?, counter);
        Ok(())
    })?;
    Ok(counters)
}

/// rocprof-sys keeps its readings of power and the like in the same tables. Those are samples,
/// and have neither a block nor a formula.
pub fn exist(tables: &Tables, events: Events) -> Result<bool> {
    let has_rows = |table, column| tables.scan(table, &[Optional(column)])?.has_rows();
    if !has_rows("pmc_event", "value")? {
        return Ok(false);
    }
    let is_hardware = |counter: &RecordedCounter| {
        [&counter.block, &counter.expression].into_iter().flatten().any(|text| !text.is_empty())
            || counter.name.as_deref().and_then(counter_samples::parse_track).is_some()
    };
    Ok(!has_rows("sample", "id")?
        || definitions(tables)?.values().any(is_hardware)
        || !counter_samples::sample_events(events)?.is_empty())
}

pub fn values(
    tables: &Tables,
    events: Events,
    dispatches: &dyn Fn() -> Result<Dispatches>,
) -> Result<CounterValues> {
    let parts = Runs::read(tables)?;
    if parts.iter().flat_map(Runs::iter).next().is_none() {
        return Ok(CounterValues::default());
    }
    let (dispatches, counters) = (dispatches()?, definitions(tables)?);
    let mut names: Vec<_> =
        counters.values().map(|counter| counter.name.clone()).chain([None]).collect();
    names.sort();
    names.dedup();
    let place = |counter: &RecordedCounter| names.binary_search(&counter.name).unwrap_or(0);
    let by_pmc_id: HashMap<i64, usize> =
        counters.iter().map(|(id, counter)| (*id, place(counter))).collect();

    let mut order = Vec::new();
    for (run, values) in parts.iter().flat_map(Runs::iter) {
        // Power and temperature samples belong to no dispatch.
        let Some(&dispatch) = dispatches.by_key.get(&run.event_id) else { continue };
        let name = run.pmc_id.and_then(|id| by_pmc_id.get(&id).copied()).unwrap_or(0);
        let counter = (name, run.pmc_id.filter(|_| name == 0));
        order.try_push(Placed { dispatch, counter, run, values })?;
    }
    if order.is_empty() {
        return counter_samples::values(events, &parts, &counters, dispatches);
    }
    let key = |placed: &Placed| (placed.dispatch, placed.run.rowids.start);
    tables.workers.sort(&mut order, &|a, b| key(a).cmp(&key(b)))?;
    let room = order.iter().map(|placed| placed.values.len()).sum();
    let listed = replay::groups(tables)?;
    let by_name: Vec<_> = names.iter().map(|name| listed.get(name.as_deref()?).copied()).collect();
    let groups = Groups { counters: by_name.iter().flatten().count(), by_name };
    let mut collected = CounterValues::new(names, dispatches.all, room)?;
    for runs in order.chunk_by(|a, b| a.dispatch == b.dispatch) {
        add_dispatch(&mut collected, runs, &counters, &groups)?;
    }
    Ok(collected)
}
