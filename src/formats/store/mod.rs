//! The column store: what a text format is parsed into, once, and queries then read.

mod counters;
mod names;
mod opener;
mod pc_samples;
mod recorded;
mod source;

pub use counters::Counters;
pub use names::{NameCache, Names};
pub use pc_samples::{SampleChunk, SampleTable, SampleWriter, Sites};
pub use recorded::Recorded;
pub use source::Store;

pub use crate::trace::store::tables::{EventTables, EventWriter, Record};
