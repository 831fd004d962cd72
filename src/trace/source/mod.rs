//! What a format implements for each of its recordings.

pub mod counters;
pub mod pc_samples;
pub mod program;
pub mod query;
pub mod readings;
pub mod recorded_agent;
pub mod registers;
pub mod thread_traces;
pub mod timing;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use self::counters::{CounterValues, Dispatches, RecordedCounter};
use self::query::Query;
use self::readings::Sample;
use self::recorded_agent::RecordedAgent;
use self::registers::RecordedRegisters;
use self::timing::Timing;
use super::event::batch::{Batch, FlawCounts};
use super::event::labels::Labels;
use super::event::span::Span;
use crate::base::error::{Fault, Result};
use crate::base::workers::Workers;

/// A time on one of the host's threads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment {
    /// A value of `Field::Thread`.
    pub thread: i64,
    pub time: i64,
}

/// The starts of a forward operator, and of the node of autograd that is its backward.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct BackwardLink {
    pub forward: Moment,
    pub backward: Moment,
}

/// What is kept of a recording between queries.
pub trait Opener: Send + Sync {
    /// A source that adds labels as it scans should go on from `known`, those of an earlier query.
    fn open(&self, workers: &Arc<Workers>, known: Option<&Arc<Labels>>) -> Result<Box<dyn Source>>;
}

/// One recording, open for reading. What has a default counts as not recorded.
pub trait Source: Send + Sync {
    /// It has those of all events that a scan has given.
    fn labels(&self) -> &Arc<Labels>;

    fn events(&self, query: &Query) -> Result<Box<dyn EventScan>>;

    /// By the value of `Field::Agent`. Properties are large, and read only on request.
    fn agents(&self, with_properties: bool) -> Result<BTreeMap<i64, RecordedAgent>>;

    /// The operating system's number for each value of `Field::Thread`.
    fn threads(&self) -> Result<HashMap<i64, Option<i64>>>;

    /// The JSON object for a value of `Field::Arguments`.
    fn arguments(&self, _key: i64) -> Result<Option<Arc<str>>> {
        Ok(None)
    }

    /// The calls that paused or resumed recording, each with whether it paused.
    fn pause_calls(&self) -> Result<Vec<(Span, bool)>> {
        Ok(Vec::new())
    }

    /// In order of their backward ends.
    fn backward_links(&self) -> Result<Vec<BackwardLink>> {
        Ok(Vec::new())
    }

    /// The spans in which the driver's queue was full, so that launches blocked. In time order.
    fn full_queue(&self) -> Result<Vec<Span>> {
        Ok(Vec::new())
    }

    /// Much quicker than reading the dispatches.
    fn registers(&self) -> Result<RecordedRegisters> {
        Ok(RecordedRegisters::default())
    }

    fn counter_definitions(&self) -> Result<BTreeMap<i64, RecordedCounter>> {
        Ok(BTreeMap::new())
    }

    /// Whether its format has no way to say that a launch shape is not known.
    fn demands_shapes(&self) -> bool {
        false
    }

    /// Much quicker than reading the events.
    fn timing(&self) -> Result<Timing>;

    /// Whether any were collected for dispatches. Much quicker than reading the values.
    fn has_counters(&self) -> Result<bool> {
        Ok(false)
    }

    fn counter_values(
        &self,
        _dispatches: &dyn Fn() -> Result<Dispatches>,
    ) -> Result<CounterValues> {
        Ok(CounterValues::default())
    }

    /// Readings of power, clocks and the like, in any order.
    fn samples(&self) -> Result<Vec<Sample>> {
        Ok(Vec::new())
    }

    /// What is wrong with the recording, given the flaws of the events that were looked at.
    fn faults(&self, _flaws: &FlawCounts) -> Vec<Fault> {
        Vec::new()
    }

    /// Whether it surely holds what it did when it was found, so that work on it can be kept.
    fn is_unchanged(&self) -> bool {
        true
    }

    /// Whether the host has written to it since it was opened, so that scans must be resumed.
    fn is_rewritten(&self) -> bool {
        false
    }

    /// Fails if what was read so far cannot be trusted.
    fn verify(&self) -> Result<()> {
        Ok(())
    }
}

/// The events of one query, in parts that threads can read at the same time.
pub trait EventScan: Sync {
    fn parts(&self) -> usize;

    /// One for each thread.
    fn cursor(&self) -> Result<Box<dyn Cursor>>;
}

/// It has no events until it is moved to a part.
pub trait Cursor: Send {
    fn seek(&mut self, part: usize);

    /// Adds the next events to an empty batch, and counts the rows that it looked at. None at the
    /// end of the part.
    fn fill(&mut self, batch: &mut Batch) -> Result<Option<usize>>;
}
