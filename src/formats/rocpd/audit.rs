//! Rows and tables that are missing, as when the profiler was killed.

use foldhash::HashMap;

use super::metadata::by_id;
use crate::base::error::{Fault, Result};
use crate::base::text;
use crate::storage::tables::Tables;
use crate::trace::FlawCounts;

/// The rows that an event may refer to, in the order of their bits in `Field::Flaws`.
const REFERENCES: [&str; 5] = ["agent", "event", "queue", "thread", "name or symbol"];

/// What one event refers to.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct References {
    pub agent: Option<i64>,
    pub queue: Option<i64>,
    pub thread: Option<i64>,
    pub lacks_event: bool,
    pub lacks_name: bool,
}

/// The rows that are there.
pub struct Audit {
    agents: HashMap<i64, Option<i64>>,
    queues: HashMap<i64, Option<i64>>,
    threads: HashMap<i64, Option<i64>>,
}

impl Audit {
    pub fn read(tables: &Tables) -> Result<Self> {
        let ids = |table| by_id(tables, table, "id");
        Ok(Self {
            agents: ids("info_agent")?,
            queues: ids("info_queue")?,
            threads: ids("info_thread")?,
        })
    }

    #[inline]
    pub fn flaws(&self, event: References) -> i64 {
        let lacks =
            |rows: &HashMap<_, _>, id: Option<i64>| id.is_some_and(|id| !rows.contains_key(&id));
        let missing = [
            lacks(&self.agents, event.agent),
            event.lacks_event,
            lacks(&self.queues, event.queue),
            lacks(&self.threads, event.thread),
            event.lacks_name,
        ];
        missing.into_iter().zip(0..).map(|(is_missing, bit)| i64::from(is_missing) << bit).sum()
    }
}

/// Any event that refers to a row that is not there, and any table of events that is absent.
pub fn missing_rows(tables: &Tables, flaws: &FlawCounts) -> Option<Fault> {
    let rows = REFERENCES.iter().zip(flaws.0).filter(|(_, count)| *count > 0);
    let rows =
        rows.map(|(row, count)| format!("no {row} row for {}", text::counted(count, "event")));
    let absent =
        ["kernel_dispatch", "memory_copy", "region"].into_iter().filter(|table| !tables.has(table));
    let faults: Vec<_> =
        rows.chain(absent.map(|table| format!("there is no table rocpd_{table}"))).collect();
    (!faults.is_empty()).then(|| Fault {
        rule: "missing_rows",
        subject: None,
        detail: text::list(faults),
        advice: "The profiler was probably cut off. The events that are there are counted, with \
                 NULL for what is missing; ROCm's own views drop them.",
    })
}

/// For a file that does not say whose it is.
pub fn missing_process(tables: &Tables) -> Fault {
    let path = tables.found.version.path.as_deref().unwrap_or("memory".as_ref());
    Fault {
        rule: "missing_process",
        subject: Some(path.to_string_lossy().into()),
        detail: format!(
            "{} has no process row, so its rank, machine and pid are unknown",
            text::quote_path(path)
        ),
        advice: "The profiler was probably cut off, so events may be missing too. Those that are \
                 there are counted.",
    }
}
