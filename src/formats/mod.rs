//! The formats of trace files, and finding them at the paths that a user gives.

mod cache;
pub mod csv;
mod discover;
pub mod export;
mod file;
mod format;
mod json;
mod list;
mod lookalikes;
mod open;
mod others;
mod parsed;
mod pc_samples;
mod pytorch;
pub mod rocpd;
mod rocprof_csv;
mod rocprofv3;
mod rpd;
mod sets;
pub mod store;

pub use cache::FileCache;
pub use list::formats;
pub use open::Files;
