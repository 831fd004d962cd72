//! What changed between two runs.

mod cause;
pub mod diff;
mod kinds;
pub mod measured;
mod scatter;
pub mod verdict;
