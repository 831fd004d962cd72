//! The counters that a process collected, and their values for each dispatch.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::events::{Field, Query};
use super::scan::Wanted::{Optional, Required};
use super::window::Span;
use super::{Kind, Label, Reader};
use crate::error::{Grow, Result};

/// A row of `rocpd_info_pmc`.
pub struct RecordedCounter {
    pub name: Option<Arc<str>>,
    /// The id of the first agent row that has it.
    pub agent_id: Option<i64>,
    pub block: Option<String>,
    pub expression: Option<String>,
    pub description: Option<String>,
}

pub struct Dispatch {
    pub rowid: i64,
    pub dispatch_id: Option<i64>,
    pub label: Arc<Label>,
    pub agent_id: Option<i64>,
    pub gpu: Option<i64>,
    pub duration: i64,
    pub is_in_window: bool,
    /// Its part of [`Collected::readings`].
    pub readings: Range<usize>,
}

/// One counter of one dispatch.
pub struct Reading {
    /// A position in [`Collected::names`].
    pub counter: usize,
    values: Range<usize>,
}

/// All the dispatches of a process, in the order of their launch, with what was counted.
#[derive(Default)]
pub struct Collected {
    /// Sorted. None stands for counters whose row is missing.
    pub names: Vec<Option<Arc<str>>>,
    pub dispatches: Vec<Dispatch>,
    pub readings: Vec<Reading>,
    values: Vec<f64>,
}

impl Collected {
    /// The value of each hardware instance, in the order in which they were recorded.
    pub fn values(&self, reading: &Reading) -> &[f64] {
        &self.values[reading.values.clone()]
    }
}

/// Neighbouring rows of one event and counter, as one thread met them.
struct Run {
    event_id: i64,
    pmc_id: Option<i64>,
    rowids: Range<i64>,
    first_value: usize,
}

#[derive(Default)]
struct Runs {
    runs: Vec<Run>,
    values: Vec<f64>,
}

impl Reader {
    /// The counters that were asked for, by their row's id.
    pub fn recorded_counters(&self) -> Result<BTreeMap<i64, RecordedCounter>> {
        let wanted = [
            &[Required("id")][..],
            &["name", "agent_id", "block", "expression", "description"].map(Optional),
        ]
        .concat();
        let mut counters = BTreeMap::new();
        self.tables.scan("info_pmc", &wanted)?.for_each(self.job(), |row| {
            let [block, expression, description] =
                [3, 4, 5].map(|column| row.text(column).map(String::from));
            let counter = RecordedCounter {
                name: row.text(1).map(Arc::from),
                agent_id: row.integer(2)?,
                block,
                expression,
                description,
            };
            counters.insert(row.required(0)?, counter);
            Ok(())
        })?;
        Ok(counters)
    }

    pub fn collected(&self) -> Result<Collected> {
        let parts = self.counter_runs()?;
        if parts.iter().all(|part| part.runs.is_empty()) {
            return Ok(Collected::default());
        }
        let (dispatches, by_event) = self.dispatches()?;
        let counters = self.recorded_counters()?;
        let mut names: Vec<_> =
            counters.values().map(|counter| counter.name.clone()).chain([None]).collect();
        names.sort();
        names.dedup();
        let place = |counter: &RecordedCounter| names.binary_search(&counter.name).unwrap_or(0);
        let by_pmc_id: HashMap<i64, usize> =
            counters.iter().map(|(id, counter)| (*id, place(counter))).collect();

        let mut order = Vec::new();
        for part in &parts {
            // Power and temperature samples belong to no dispatch.
            for (run, &dispatch) in
                part.runs.iter().filter_map(|run| Some((run, by_event.get(&run.event_id)?)))
            {
                let counter = run.pmc_id.and_then(|id| by_pmc_id.get(&id).copied()).unwrap_or(0);
                let values = &part.values[run.first_value..]
                    [..run.rowids.end.wrapping_sub(run.rowids.start) as usize];
                // Counters with no row have no name, but are still not added together.
                order.try_push((
                    (dispatch, counter, run.pmc_id.filter(|_| counter == 0)),
                    run.rowids.start,
                    values,
                ))?;
            }
        }
        self.job().sort(&mut order, &|a, b| (a.0, a.1).cmp(&(b.0, b.1)))?;
        let mut collected = Collected { names, dispatches, ..Collected::default() };
        collected.values.try_reserve_exact(order.iter().map(|(.., values)| values.len()).sum())?;
        for runs in order.chunk_by(|a, b| a.0 == b.0) {
            let ((dispatch, counter, _), first) = (runs[0].0, collected.values.len());
            runs.iter().for_each(|(.., values)| collected.values.extend_from_slice(values));
            let (readings, next) =
                (&mut collected.dispatches[dispatch].readings, collected.readings.len());
            *readings = (if Range::is_empty(readings) { next } else { readings.start })..next + 1;
            collected
                .readings
                .try_push(Reading { counter, values: first..collected.values.len() })?;
        }
        Ok(collected)
    }

    fn counter_runs(&self) -> Result<Vec<Runs>> {
        let wanted =
            [Required("event_id"), Required("pmc_id"), Required("value"), Optional("sample_id")];
        self.tables.scan("pmc_event", &wanted)?.fold(
            self.job(),
            || Ok(Runs::default()),
            |part, row| {
                // A row with a sample is a streamed sample, not a dispatch's value.
                let (Some(event_id), None) = (row.integer(0)?, row.integer(3)?) else {
                    return Ok(());
                };
                let (pmc_id, next_rowid) = (row.integer(1)?, row.rowid.wrapping_add(1));
                match part.runs.last_mut() {
                    Some(run)
                        if (run.event_id, run.pmc_id, run.rowids.end)
                            == (event_id, pmc_id, row.rowid) =>
                    {
                        run.rowids.end = next_rowid
                    }
                    _ => part.runs.try_push(Run {
                        event_id,
                        pmc_id,
                        rowids: row.rowid..next_rowid,
                        first_value: part.values.len(),
                    })?,
                }
                part.values.try_push(row.real(2)?)
            },
        )
    }

    /// The dispatches, and the position of each by its event's id.
    fn dispatches(&self) -> Result<(Vec<Dispatch>, HashMap<i64, usize>)> {
        let (agents, is_windowed) = (self.agents()?, self.window.is_some());
        let launches = self.launches_for_window()?;
        let query = Query::of(Kind::Kernel)
            .with(&[Field::EventId, Field::DispatchId, Field::Agent])
            .with_launch_id(launches.is_some());
        let mut found = self.collect(&query.unwindowed(), |kernel| {
            let launch = launches.as_ref().and_then(|launches| launches.find(kernel.launch_id));
            let admitted = self
                .window
                .and_then(|window| window.admit(kernel.span, launch.map(|launch| launch.span)));
            let agent_id = kernel.get(Field::Agent)?;
            let dispatch = Dispatch {
                rowid: kernel.rowid(),
                dispatch_id: kernel.get(Field::DispatchId)?,
                label: self.labels.get(kernel.label),
                agent_id,
                gpu: agents.gpu(agent_id),
                duration: kernel.duration,
                is_in_window: !is_windowed || admitted.is_some(),
                readings: 0..0,
            };
            Ok(Some((dispatch, kernel.span, kernel.get(Field::EventId)?)))
        })?;
        found.sort_unstable_by_key(|(dispatch, span, _): &(Dispatch, Span, _)| {
            (dispatch.dispatch_id, *span, dispatch.rowid)
        });
        let mut by_event = HashMap::default();
        by_event.try_reserve(found.len())?;
        by_event.extend(
            found
                .iter()
                .enumerate()
                .filter_map(|(position, (.., event_id))| Some(((*event_id)?, position))),
        );
        Ok((found.into_iter().map(|(dispatch, ..)| dispatch).collect(), by_event))
    }
}
