//! rocprofv3's `results.json`.

mod arguments;
mod format;
mod pc_samples;
mod process;
mod records;
mod tables;

pub use format::{Rocprofv3Json, prefix};
