//! What an event is: its name, its times and its fields.

pub mod batch;
pub mod intervals;
pub mod labels;
pub mod pauses;
pub mod runtime_calls;

pub use crate::base::span;

/// What an export keeps of the events of one name.
pub struct Total {
    pub label: labels::Label,
    /// At least 1.
    pub calls: u64,
    pub sum: i64,
    /// The sample standard deviation, or 0 for one call.
    pub deviation: f64,
}
