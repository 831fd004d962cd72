//! Dispatches that have the same counters.

use std::sync::Arc;

use crate::device::Agent;
use crate::trace::Label;

/// A collected counter.
#[derive(Clone)]
pub struct Column {
    /// Without the `_sum` of a derived sum.
    pub name: Box<str>,
    pub pass: usize,
    /// How many values a dispatch has.
    pub instances: usize,
}

/// The dispatches of one kernel and shape on one GPU that have the same counters.
pub struct Group {
    pub label: Arc<Label>,
    /// A position in [`Rank::layouts`].
    pub layout: usize,
    pub calls: u64,
    pub time: i128,
    /// The part of that by which a slow first call exceeds the others.
    pub warm_up: i128,
    /// For each column.
    pub sums: Vec<f64>,
}

/// Their calls and their time.
pub fn totals(groups: &[Group]) -> (u64, i128) {
    (groups.iter().map(|group| group.calls).sum(), groups.iter().map(|group| group.time).sum())
}

/// A GPU, and the counters that some of its dispatches have.
pub struct Layout {
    pub agent: Agent,
    pub columns: Vec<Column>,
}
