//! The counters that a process collected, and their values for each dispatch.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::{Label, Span};

/// A counter that was asked for, as the trace defines it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RecordedCounter {
    pub name: Option<Arc<str>>,
    /// The id of the first agent that has it.
    pub agent_id: Option<i64>,
    pub block: Option<String>,
    pub expression: Option<String>,
    pub description: Option<String>,
}

impl RecordedCounter {
    /// For a format that records no definition.
    pub fn named(name: Option<Arc<str>>, agent_id: Option<i64>) -> Self {
        Self { name, agent_id, ..Self::default() }
    }
}

pub struct Dispatch {
    pub rowid: i64,
    pub dispatch_id: Option<i64>,
    pub label: Arc<Label>,
    pub agent_id: Option<i64>,
    pub gpu: Option<i64>,
    /// The grid's extents, then the workgroup's. 0 where one was not recorded.
    pub shape: [i64; 6],
    pub duration: i64,
    pub is_in_window: bool,
    /// Its part of [`CounterValues::readings`].
    pub readings: Range<usize>,
}

/// The dispatches of a process in the order of their launch, and what ties counters to them.
pub struct Dispatches {
    pub all: Vec<Dispatch>,
    pub spans: Vec<Span>,
    /// The position of each value of `Field::CounterKey`.
    pub by_key: HashMap<i64, usize>,
}

impl Dispatches {
    pub fn new(mut found: Vec<(Dispatch, Span, Option<i64>)>) -> Result<Self> {
        found.sort_unstable_by_key(|(dispatch, span, _)| {
            (dispatch.dispatch_id, *span, dispatch.rowid)
        });
        let mut by_key = HashMap::default();
        by_key.try_reserve(found.len())?;
        by_key.extend(
            found.iter().zip(0..).filter_map(|((.., key), position)| Some(((*key)?, position))),
        );
        let spans = try_collect(found.iter().map(|(_, span, _)| *span))?;
        Ok(Self { all: found.into_iter().map(|(dispatch, ..)| dispatch).collect(), spans, by_key })
    }
}

/// One counter of one dispatch.
pub struct Reading {
    /// A position in [`CounterValues::names`].
    pub counter: usize,
    values: Range<usize>,
}

/// All the dispatches of a process, in the order of their launch, with what was counted.
#[derive(Default)]
pub struct CounterValues {
    /// Sorted. None stands for counters whose definition is missing.
    pub names: Vec<Option<Arc<str>>>,
    pub dispatches: Vec<Dispatch>,
    pub readings: Vec<Reading>,
    /// For each name, whether the profiler kept only the sum over its hardware instances.
    pub summed: Vec<bool>,
    values: Vec<f64>,
}

impl CounterValues {
    /// With room for a number of values, which are then added one reading at a time.
    pub fn new(
        names: Vec<Option<Arc<str>>>,
        dispatches: Vec<Dispatch>,
        room: usize,
    ) -> Result<Self> {
        let mut values = Vec::new();
        values.try_reserve_exact(room)?;
        Ok(Self { summed: vec![false; names.len()], names, dispatches, values, ..Self::default() })
    }

    /// The value of each hardware instance, in the order in which they were recorded.
    pub fn values(&self, reading: &Reading) -> &[f64] {
        &self.values[reading.values.clone()]
    }

    /// Readings must be added in order of dispatch, and then of counter.
    pub fn add(&mut self, dispatch: usize, counter: usize, values: &[f64]) -> Result<()> {
        let (first, next) = (self.values.len(), self.readings.len());
        self.values.try_reserve(values.len())?;
        self.values.extend_from_slice(values);
        let readings = &mut self.dispatches[dispatch].readings;
        *readings = (if Range::is_empty(readings) { next } else { readings.start })..next + 1;
        self.readings.try_push(Reading { counter, values: first..self.values.len() })
    }
}
