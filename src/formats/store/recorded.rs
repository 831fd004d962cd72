//! What a parser found out about one process.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::counters::Counters;
use crate::base::error::Fault;
use crate::trace::reader::recording::ProcessInfo;
use crate::trace::source::BackwardLink;
use crate::trace::source::readings::Sample;
use crate::trace::source::recorded_agent::RecordedAgent;
use crate::trace::source::registers::RecordedRegisters;
use crate::trace::store::tables::EventTables;
use crate::trace::{Kind, Span, Timing};

#[derive(Default, Serialize, Deserialize)]
pub struct Recorded {
    /// Tells it from the other processes of the same files.
    pub name: String,
    /// The position of the file that stands for it, among those that were parsed together.
    pub file: usize,
    pub info: ProcessInfo,
    /// Its counter pass, if its files hold several.
    pub pass: Option<i64>,
    pub events: EventTables,
    /// By the value of `Field::Agent`.
    pub agents: BTreeMap<i64, RecordedAgent>,
    pub registers: RecordedRegisters,
    pub counters: Counters,
    #[serde(with = "crate::trace::source::readings::sharing_sensors")]
    pub samples: Vec<Sample>,
    pub backward_links: Vec<BackwardLink>,
    pub full_queue: Vec<Span>,
    /// They are parsed apart, when they are asked for.
    pub has_pc_samples: bool,
    /// They refer to the library's own text, so they stay in memory when the rest is spilled.
    #[serde(skip)]
    pub faults: Vec<Fault>,
}

impl Recorded {
    pub fn timing(&self) -> Timing {
        let has_fault = |rule: &str| self.faults.iter().any(|fault| fault.rule == rule);
        let kernels = self.events.chunks(Kind::Kernel);
        if !kernels.is_empty() && kernels.iter().all(|chunk| chunk.extent == Span::UNTIMED) {
            Timing::Missing
        } else if has_fault("rounded_times") {
            Timing::Rounded
        } else if has_fault("mean_times") {
            Timing::Means
        } else if !self.counters.is_empty() || has_fault("summed_counters") {
            Timing::UnderCounters
        } else {
            Timing::Normal
        }
    }

    pub(super) fn bytes(&self) -> usize {
        let properties: usize = self.agents.values().map(|agent| agent.properties.len()).sum();
        size_of::<Self>()
            + size_of_val(&self.samples[..])
            + size_of_val(&self.backward_links[..])
            + size_of_val(&self.full_queue[..])
            + self.events.bytes()
            + self.counters.bytes()
            + 128 * properties
    }
}

impl AsRef<EventTables> for Recorded {
    fn as_ref(&self) -> &EventTables {
        &self.events
    }
}
