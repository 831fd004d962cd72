//! rocpd, the SQLite format of rocprofv3 and rocprof-sys.

mod arguments;
mod audit;
mod columns;
mod counter_samples;
mod counters;
mod events;
mod format;
mod metadata;
mod naming;
mod pauses;
mod readings;
mod replay;
mod runs;
mod source;
mod symbols;

pub use format::{Rocpd, is_anchor_table};
