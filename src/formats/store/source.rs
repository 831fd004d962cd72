//! The processes of some parsed files, as sources of events.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::names::Names;
use super::recorded::Recorded;
use crate::base::budget::{Spill, Weigh};
use crate::base::error::{Fault, Result};
use crate::base::memory::try_collect;
use crate::base::spill::Spilled;
use crate::trace::event::labels::Labels;
use crate::trace::event::pauses::is_pause;
use crate::trace::source::counters::{CounterValues, Dispatches, RecordedCounter};
use crate::trace::source::readings::Sample;
use crate::trace::source::recorded_agent::RecordedAgent;
use crate::trace::source::registers::RecordedRegisters;
use crate::trace::source::{BackwardLink, EventScan, Source};
use crate::trace::store::scan::ChunkScan;
use crate::trace::{Field, FlawCounts, Kind, Query, Span, Timing};

pub struct Store {
    names: Names,
    pub processes: Vec<Arc<Recorded>>,
}

impl Store {
    pub fn new(names: Names, processes: Vec<Recorded>) -> Self {
        Self { names, processes: processes.into_iter().map(Arc::new).collect() }
    }

    pub fn source(self: Arc<Self>, process: usize) -> Box<dyn Source> {
        Box::new(Opened { recorded: self.processes[process].clone(), store: self })
    }
}

impl Weigh for Store {
    fn bytes(&self) -> usize {
        self.names.bytes() + self.processes.iter().map(|process| process.bytes()).sum::<usize>()
    }
}

impl Spill for Store {
    type Saved = (Spilled, Vec<Vec<Fault>>);

    fn save(&self) -> Option<Self::Saved> {
        let faults = self.processes.iter().map(|process| process.faults.clone()).collect();
        Some((Spilled::new(&(&self.names, &self.processes))?, faults))
    }

    fn restore((spilled, faults): &Self::Saved) -> Option<Self> {
        let (names, mut processes): (_, Vec<Recorded>) = spilled.read()?;
        processes.iter_mut().zip(faults).for_each(|(process, own)| process.faults = own.clone());
        Some(Self::new(names, processes))
    }
}

struct Opened {
    store: Arc<Store>,
    recorded: Arc<Recorded>,
}

impl Source for Opened {
    fn labels(&self) -> &Arc<Labels> {
        &self.store.names.labels
    }

    fn events(&self, query: &Query) -> Result<Box<dyn EventScan>> {
        Ok(Box::new(ChunkScan::new(self.recorded.clone(), self.labels(), query)))
    }

    fn agents(&self, _with_properties: bool) -> Result<BTreeMap<i64, RecordedAgent>> {
        Ok(self.recorded.agents.clone())
    }

    fn threads(&self) -> Result<HashMap<i64, Option<i64>>> {
        let (mut threads, mut values) = (HashSet::default(), Vec::new());
        for chunk in Kind::ALL.into_iter().flat_map(|kind| self.recorded.events.chunks(kind)) {
            let stored = chunk.fields.iter().find(|(field, _)| *field == Field::Thread as usize);
            if let Some((_, packed)) = stored {
                packed.unpack(&mut values);
                values.dedup();
                threads.extend(&values);
            }
        }
        Ok(threads.into_iter().map(|tid: i64| (tid, (tid >= 0).then_some(tid))).collect())
    }

    fn arguments(&self, key: i64) -> Result<Option<Arc<str>>> {
        Ok(self.store.names.arguments(key))
    }

    fn pause_calls(&self) -> Result<Vec<(Span, bool)>> {
        let labels = self.labels().all();
        let pauses: Vec<_> =
            labels.iter().map(|label| is_pause(label.name.as_ref()?.as_bytes())).collect();
        let mut pause_calls = Vec::new();
        if pauses.iter().any(Option::is_some) {
            for kind in [Kind::Region, Kind::Instant] {
                self.recorded.events.for_each(kind, |call| {
                    pause_calls.extend(Some(call.span()).zip(pauses[call.label() as usize]));
                    Ok(())
                })?;
            }
        }
        Ok(pause_calls)
    }

    fn backward_links(&self) -> Result<Vec<BackwardLink>> {
        try_collect(self.recorded.backward_links.iter().copied())
    }

    fn full_queue(&self) -> Result<Vec<Span>> {
        try_collect(self.recorded.full_queue.iter().copied())
    }

    fn registers(&self) -> Result<RecordedRegisters> {
        let chunks = self.recorded.events.chunks(Kind::Kernel);
        let mut fields = chunks.iter().flat_map(|chunk| &chunk.fields);
        let has_counts = fields.any(|(field, _)| *field == Field::Vgprs as usize);
        Ok(RecordedRegisters { has_counts, ..self.recorded.registers.clone() })
    }

    fn counter_definitions(&self) -> Result<BTreeMap<i64, RecordedCounter>> {
        Ok(self.recorded.counters.definitions())
    }

    fn timing(&self) -> Result<Timing> {
        Ok(self.recorded.timing())
    }

    fn has_counters(&self) -> Result<bool> {
        Ok(!self.recorded.counters.is_empty())
    }

    fn counter_values(&self, dispatches: &dyn Fn() -> Result<Dispatches>) -> Result<CounterValues> {
        if self.recorded.counters.is_empty() {
            return Ok(CounterValues::default());
        }
        self.recorded.counters.of_dispatches(dispatches()?)
    }

    fn samples(&self) -> Result<Vec<Sample>> {
        try_collect(self.recorded.samples.iter().cloned())
    }

    fn faults(&self, _flaws: &FlawCounts) -> Vec<Fault> {
        self.recorded.faults.clone()
    }
}
