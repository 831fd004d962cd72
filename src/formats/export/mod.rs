//! Files from `rocprof_export`, in every format version.

pub mod counters;
pub mod figures;
mod file;

pub use self::file::{APPLICATION_ID, Export, FORMAT_VERSION, read};
