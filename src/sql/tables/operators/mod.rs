//! Ranges and operators, with the GPU work that they launched.

pub mod efficiency;
pub mod ranges;
pub mod totals;
