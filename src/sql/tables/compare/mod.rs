//! What changed between two runs.

pub mod diff;
pub mod operators;
mod sides;
pub mod verdict;
