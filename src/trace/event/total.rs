//! What an export keeps of the events of one name.

use super::labels::Label;

pub struct Total {
    pub label: Label,
    /// At least 1.
    pub calls: u64,
    pub sum: i64,
    /// The sample standard deviation, or 0 for one call.
    pub deviation: f64,
}
