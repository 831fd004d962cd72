//! The model of a trace, whatever its format.
//!
//! A format gives a [`Source`](source::Source) for each [`Process`]. A [`Selection`] is a
//! [`Trace`] with a window, and hands out a [`Reader`] for each process, on several threads.

pub mod event;
pub mod figures;
pub mod kernel_names;
pub mod peers;
pub mod reader;
pub mod settings;
pub mod source;
pub mod store;
pub mod window;

pub use reader::Reader;

pub use self::event::batch::{Batch, Event, Field, FlawCounts};
pub use self::event::labels::{Kind, Label, LabelId, domain};
pub use self::event::span::Span;
pub use self::kernel_names::parts::short_name;
pub use self::reader::process::{Process, Trace, TraceKey};
pub use self::reader::runs::Repeats;
pub use self::reader::selection::{OfProcess, Selection, flatten};
pub use self::source::query::Query;
pub use self::source::timing::Timing;
