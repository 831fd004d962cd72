//! The databases of rocmProfileData, schemas 2 and 3. One file holds every process of a run.
//!
//! An operation finds its process, shape and size only through joins, so the tables are read once
//! into the column store.

mod arguments;
mod calls;
mod format;
mod launches;
mod monitor;
mod operations;
mod parts;
mod read;
mod strings;

pub use format::Rpd;
