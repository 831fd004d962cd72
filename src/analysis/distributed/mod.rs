//! The ranks of a job beside each other.

pub mod collectives;
pub mod imbalance;
