//! The counter values of one process, in the order in which they were parsed.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::trace::source::counters::{CounterValues, Dispatches, RecordedCounter};

/// Neighbouring values of one measurement of a kernel.
#[derive(Serialize, Deserialize)]
struct Run {
    /// The kernel's `Field::CounterKey`.
    key: i64,
    replay: i64,
    first_value: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Counters {
    /// Each with whether its values are sums over its instances.
    definitions: Vec<(RecordedCounter, bool)>,
    ids: HashMap<Option<Arc<str>>, u32>,
    runs: Vec<Run>,
    #[serde(with = "crate::base::spill::numbers")]
    counters: Vec<u32>,
    #[serde(with = "crate::base::spill::numbers")]
    values: Vec<f64>,
}

impl Counters {
    /// The id of a counter. Of several definitions of one name, the first counts.
    pub fn define(&mut self, counter: RecordedCounter, is_summed: bool) -> u32 {
        *self.ids.entry(counter.name.clone()).or_insert_with(|| {
            self.definitions.push((counter, is_summed));
            self.definitions.len() as u32 - 1
        })
    }

    /// Adds a value to the kernel that has this `Field::CounterKey`. Several of one counter are
    /// its instances, or if it is summed, its replays.
    #[inline]
    pub fn add(&mut self, key: i64, counter: u32, value: f64) -> Result<()> {
        self.add_to_replay(key, 0, counter, value)
    }

    /// Of the replays of a kernel that measured a counter, the one with the least number counts.
    #[inline]
    pub fn add_to_replay(&mut self, key: i64, replay: i64, counter: u32, value: f64) -> Result<()> {
        if self.runs.last().is_none_or(|last| (last.key, last.replay) != (key, replay)) {
            self.runs.try_push(Run { key, replay, first_value: self.values.len() })?;
        }
        self.counters.try_push(counter)?;
        self.values.try_push(value)
    }

    /// Its ids need not be the same.
    pub fn append(&mut self, mut later: Self) -> Result<()> {
        let definitions = later.definitions.into_iter();
        let ids: Vec<_> = definitions.map(|(counter, sum)| self.define(counter, sum)).collect();
        later.counters.iter_mut().for_each(|counter| *counter = ids[*counter as usize]);
        later.runs.iter_mut().for_each(|run| run.first_value += self.values.len());
        self.runs.try_append(later.runs)?;
        self.counters.try_append(later.counters)?;
        self.values.try_append(later.values)
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub(super) fn definitions(&self) -> BTreeMap<i64, RecordedCounter> {
        (0..).zip(self.definitions.iter().map(|(counter, _)| counter.clone())).collect()
    }

    pub(super) fn of_dispatches(&self, dispatches: Dispatches) -> Result<CounterValues> {
        let mut by_name: Vec<_> = self.definitions.iter().collect();
        by_name.sort_by_key(|(counter, _)| &counter.name);
        let names: Vec<_> = by_name.iter().map(|(counter, _)| counter.name.clone()).collect();
        let place = |(counter, _): &(RecordedCounter, _)| names.binary_search(&counter.name).ok();
        let places: Vec<_> = self.definitions.iter().filter_map(place).collect();

        let ends = self.runs.iter().skip(1).map(|run| run.first_value).chain([self.values.len()]);
        let mut runs = Vec::new();
        for (run, end) in self.runs.iter().zip(ends) {
            if let Some(dispatch) = dispatches.by_key.get(&run.key) {
                runs.try_push((*dispatch, run.replay, run.first_value, end))?;
            }
        }
        runs.sort_unstable();

        let mut collected = CounterValues::new(names, dispatches.all, self.values.len())?;
        collected.summed = by_name.iter().map(|(_, is_summed)| *is_summed).collect();
        let (mut order, mut values) = (Vec::new(), Vec::new());
        for own in runs.chunk_by(|a, b| a.0 == b.0) {
            order.clear();
            for &(_, replay, first, end) in own {
                order.try_reserve(end - first)?;
                order.extend(
                    (first..end).map(|at| (places[self.counters[at] as usize], replay, at)),
                );
            }
            order.sort_unstable();
            for all in order.chunk_by(|a, b| a.0 == b.0) {
                let (counter, replay, _) = all[0];
                let instances = if collected.summed[counter] {
                    1
                } else {
                    all.partition_point(|it| it.1 == replay)
                };
                values.clear();
                values.extend(all[..instances].iter().map(|(.., at)| self.values[*at]));
                collected.add(own[0].0, counter, &values)?;
            }
        }
        Ok(collected)
    }

    pub(super) fn bytes(&self) -> usize {
        24 * self.runs.capacity() + 12 * self.values.capacity() + 256 * self.definitions.len()
    }
}
