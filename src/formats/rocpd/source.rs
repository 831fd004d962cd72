//! One recording of a rocpd file, open for reading.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::arguments::Arguments;
use super::events::TableScan;
use super::{audit, counters, metadata, pauses, readings, symbols};
use crate::base::error::{Fault, Result};
use crate::base::sync::lock;
use crate::base::workers::Workers;
use crate::storage::tables::{FoundTables, Tables};
use crate::trace::event::labels::Labels;
use crate::trace::reader::events::Events;
use crate::trace::reader::timing;
use crate::trace::source::counters::{CounterValues, Dispatches, RecordedCounter};
use crate::trace::source::readings::Sample;
use crate::trace::source::recorded_agent::RecordedAgent;
use crate::trace::source::registers::RecordedRegisters;
use crate::trace::source::{EventScan, Opener, Source};
use crate::trace::{FlawCounts, Query, Span, Timing};

pub struct Stored {
    pub tables: FoundTables,
    pub has_process_row: bool,
}

impl Opener for Stored {
    fn open(&self, workers: &Arc<Workers>, known: Option<&Arc<Labels>>) -> Result<Box<dyn Source>> {
        let (tables, has_process_row) = (self.tables.open(workers)?, self.has_process_row);
        Ok(Box::new(Opened {
            tables,
            has_process_row,
            labels: known.cloned().unwrap_or_default(),
            arguments: Mutex::default(),
        }))
    }
}

struct Opened {
    tables: Tables,
    has_process_row: bool,
    labels: Arc<Labels>,
    /// Read when they are first asked for.
    arguments: Mutex<Option<Arguments>>,
}

impl Source for Opened {
    fn labels(&self) -> &Arc<Labels> {
        &self.labels
    }

    fn events(&self, query: &Query) -> Result<Box<dyn EventScan>> {
        Ok(Box::new(TableScan::open(&self.tables, &self.labels, query)?))
    }

    fn agents(&self, with_properties: bool) -> Result<BTreeMap<i64, RecordedAgent>> {
        metadata::agents(&self.tables, with_properties)
    }

    fn threads(&self) -> Result<HashMap<i64, Option<i64>>> {
        metadata::by_id(&self.tables, "info_thread", "tid")
    }

    fn arguments(&self, key: i64) -> Result<Option<Arc<str>>> {
        let mut known = lock(&self.arguments);
        known.take_if(|known| known.was_rewritten != self.is_rewritten());
        match &mut *known {
            Some(known) => known.of_event(key),
            None => known.insert(Arguments::read(&self.tables)?).of_event(key),
        }
    }

    fn pause_calls(&self) -> Result<Vec<(Span, bool)>> {
        pauses::read(&self.tables)
    }

    fn registers(&self) -> Result<RecordedRegisters> {
        symbols::all_registers(&self.tables)
    }

    fn counter_definitions(&self) -> Result<BTreeMap<i64, RecordedCounter>> {
        counters::definitions(&self.tables)
    }

    fn demands_shapes(&self) -> bool {
        true
    }

    fn timing(&self) -> Result<Timing> {
        Ok(if timing::lacks_times(Events::new(self, &self.tables.workers))? {
            Timing::Missing
        } else if self.has_counters()? {
            Timing::UnderCounters
        } else {
            Timing::Normal
        })
    }

    fn has_counters(&self) -> Result<bool> {
        counters::exist(&self.tables, Events::new(self, &self.tables.workers))
    }

    fn counter_values(&self, dispatches: &dyn Fn() -> Result<Dispatches>) -> Result<CounterValues> {
        let events = Events::new(self, &self.tables.workers);
        counters::values(&self.tables, events, dispatches)
    }

    fn samples(&self) -> Result<Vec<Sample>> {
        readings::read(&self.tables, Events::new(self, &self.tables.workers))
    }

    fn faults(&self, flaws: &FlawCounts) -> Vec<Fault> {
        let anonymous = (!self.has_process_row).then(|| audit::missing_process(&self.tables));
        audit::missing_rows(&self.tables, flaws).into_iter().chain(anonymous).collect()
    }

    fn is_unchanged(&self) -> bool {
        !self.is_rewritten() && self.tables.found.version.is_current()
    }

    fn is_rewritten(&self) -> bool {
        self.tables.transaction.is_rewritten()
    }

    fn verify(&self) -> Result<()> {
        self.tables.verify()
    }
}
