//! What changed between two runs.

mod cause;
pub mod counters;
pub mod diff;
mod kinds;
pub mod measured;
pub mod operators;
mod scatter;
pub mod verdict;
