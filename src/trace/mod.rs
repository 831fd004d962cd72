//! The model of a trace, whatever its format.
//!
//! A format gives a [`Source`](source::Source) for each [`Process`]. A [`Selection`] is a
//! [`Trace`] with a window, and hands out a [`Reader`] for each process, on several threads.

pub mod agents;
pub mod anchor;
pub mod batch;
pub mod bound;
pub mod counters;
mod dispatches;
pub mod duplicates;
pub mod events;
mod extent;
pub mod fault;
pub mod id_index;
pub mod kernel_name;
pub mod labels;
pub mod launches;
mod naming;
pub mod numbering;
pub mod packed;
pub mod passes;
pub mod pauses;
pub mod pc_samples;
mod placeholders;
mod process;
pub mod program;
pub mod query;
mod reader;
pub mod recorded_agent;
pub mod recording;
pub mod registers;
mod retained;
mod runs;
pub mod runtime_calls;
pub mod samples;
mod selection;
pub mod settings;
mod shared;
pub mod source;
pub mod span;
pub mod timing;
pub mod total;
pub mod window;

pub use kernel_name::short_name;
pub use labels::{Kind, Label, LabelId, domain};
pub use process::{Process, Trace, TraceKey};
pub use reader::Reader;
pub use runs::Repeats;
pub use selection::{OfProcess, Selection, flatten};
