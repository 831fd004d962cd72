//! Devices, counters and their plans.

mod built_in_counters;
mod counter_passes;
pub mod counter_sets;
mod devices;
pub mod expressions;
mod presets;
mod reference_counters;
mod replays;
