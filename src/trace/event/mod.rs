//! What an event is: its name, its times and its fields.

pub mod batch;
pub mod intervals;
pub mod labels;
pub mod pauses;
pub mod runtime_calls;
pub mod total;

pub use crate::base::span;
