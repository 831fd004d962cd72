//! The formats of trace files, and finding them at the paths that a user gives.

mod call_arguments;
pub mod discover;
pub mod export;
pub mod format;
mod gpu_numbers;
mod perfetto;
mod pytorch;
pub mod rocpd;
mod rocprof_csv;
mod rocprof_db;
mod rocprofv3;
mod rpd;
pub mod store;
mod thread_trace;
mod xplane;

pub use self::discover::cache::FileCache;
pub use self::discover::list::formats;
pub use self::discover::open::Files;
