//! What changed between two runs.

pub mod counters;
pub mod diff;
pub mod operators;
mod sides;
pub mod verdict;
