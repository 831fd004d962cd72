//! What changed between two runs.

mod changes;
mod export_diff;
pub mod loops;
mod verdict;
