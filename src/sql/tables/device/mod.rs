//! GPUs, and what they can count.

pub mod agents;
pub mod counters;
pub mod pc_sampling;
pub mod peaks;
pub mod pmc;
pub mod status;
