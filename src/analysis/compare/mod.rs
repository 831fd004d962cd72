//! What changed between two runs.

mod cause;
pub mod diff;
mod kinds;
pub mod measured;
pub mod operators;
mod scatter;
pub mod verdict;
