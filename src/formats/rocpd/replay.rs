//! Telling a counter's hardware instances from its repeats under kernel replay.
//!
//! rocprofv3 writes the rows of all replays on one event, and does not number them. Within a
//! replay a counter's rows are adjacent, so one that returns after another was measured again.
//! Where its repeat follows directly, only the groups that rocprofv3 was given tell.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde_json::Value;

use crate::base::error::Result;
use crate::base::memory::room_for_tree;
use crate::storage::scan::Wanted::Optional;
use crate::storage::tables::Tables;
use crate::trace::source::counters::RecordedCounter;

/// The number of groups that each counter is in. Empty unless kernels were replayed.
pub fn groups(tables: &Tables) -> Result<HashMap<String, usize>> {
    let mut environment = Value::Null;
    tables.scan("info_process", &[Optional("environment")])?.for_each(&tables.workers, |row| {
        room_for_tree(row.bytes(0))?;
        environment =
            serde_json::from_str(&String::from_utf8_lossy(row.bytes(0))).unwrap_or_default();
        Ok(())
    })?;
    let variable = |name: &str| environment[name].as_str().unwrap_or_default();
    let mut counts = HashMap::default();
    if ["1", "true", "on", "yes"].contains(&&*variable("ROCPROF_KERNEL_REPLAY").to_lowercase()) {
        // A line for each group, such as `pmc: SQ_WAVES GRBM_COUNT`.
        for group in variable("ROCPROF_COUNTER_GROUPS").lines() {
            for name in BTreeSet::from_iter(group.split([' ', ','])) {
                *counts.entry(name.into()).or_default() += 1;
            }
        }
    }
    Ok(counts)
}

/// The blocks that have a single instance on a GPU of one die.
const SINGLE_BLOCKS: [&str; 3] = ["GRBM", "CPC", "CPF"];

/// The rows that one dispatch has of one counter.
pub struct Rows<'a> {
    block: Option<&'a str>,
    /// The stretches of rows with no other counter's between, and what divides all their lengths.
    stretches: usize,
    divisor: usize,
    total: usize,
}

fn common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

impl<'a> Rows<'a> {
    pub fn new(counter: Option<&'a RecordedCounter>) -> Self {
        let basic = counter.filter(|counter| counter.expression.is_none());
        let block = basic.and_then(|counter| counter.block.as_deref());
        Self { block, stretches: 0, divisor: 0, total: 0 }
    }

    pub fn add_stretch(&mut self, length: usize) {
        self.stretches += 1;
        self.divisor = common_divisor(self.divisor, length);
        self.total += length;
    }

    fn is_repeated(&self) -> bool {
        let may_be_single = self.block.is_none_or(|block| SINGLE_BLOCKS.contains(&block));
        self.stretches > 1 && (self.divisor > 1 || may_be_single)
    }

    /// How many of the rows are the first measurement, given all counters of the dispatch, and
    /// the number of groups that measured this one if that is known.
    ///
    /// A counter that ends one replay and begins the next makes a single stretch of twice the
    /// length. Its block's other counters give that away, since they have the same instances.
    pub fn instances(&self, all: &[Rows], is_replayed: bool, groups: Option<usize>) -> usize {
        if let Some(groups) = groups.filter(|groups| self.total.is_multiple_of(*groups)) {
            return self.total / groups;
        }
        if !is_replayed {
            return self.total;
        }
        let own = if self.is_repeated() { self.divisor } else { self.total };
        let siblings = all.iter().filter(|other| self.block.is_some() && other.block == self.block);
        let lengths = siblings.map(|other| other.divisor);
        lengths.filter(|length| *length > 1 && own.is_multiple_of(*length)).min().unwrap_or(own)
    }
}

pub fn is_replayed(all: &[Rows]) -> bool {
    all.iter().any(Rows::is_repeated)
}
