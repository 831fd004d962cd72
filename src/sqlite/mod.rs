//! The only code that touches SQLite's C API. What it exports is safe to use.

mod allocator;
mod api;
mod database;
mod descriptors;
mod entry;
mod file;
mod function;
mod read_lock;
mod shared_locks;
mod statement;
pub mod table;
mod value;
mod vfs;

pub use api::glob_matches;
pub use database::Db;
pub use descriptors::{FileId, apart, close_unused, file_id};
pub(crate) use entry::entry_point;
pub use entry::initialise;
pub use file::{RawFile, read_text_file};
pub use function::{Aggregate, Body, Call, Effect, Function};
pub use read_lock::{HostFile, ReadLock};
pub use statement::Statement;
pub use value::Value;
