//! What limits a kernel, from its launch, its counters and its samples.

pub mod hotspots;
pub mod instructions;
pub mod metrics;
pub mod occupancy;
pub mod pc_samples;
pub mod roofline;
pub mod warm_up;
