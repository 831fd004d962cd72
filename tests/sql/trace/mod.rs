//! The model of a trace: names, windows, runs and totals.

mod attribution;
mod calls;
mod categories;
mod kernel_names;
mod labels;
mod memory;
mod properties;
pub mod runs;
mod summary;
mod windows;
