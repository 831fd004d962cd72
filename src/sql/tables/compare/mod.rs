//! What changed between two runs.

pub mod diff;
mod sides;
pub mod verdict;
