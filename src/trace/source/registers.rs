//! What a recording says about registers, apart from the counts of each dispatch.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RecordedRegisters {
    /// Whether any kernel has a count.
    pub has_counts: bool,
    /// The vector and accumulation counts of every kernel that was loaded, if they are listed.
    pub symbols: BTreeSet<(i64, Option<i64>)>,
    /// Whether a vector count that comes alone is four for each block of the kernel's descriptor,
    /// whatever a block holds. Otherwise it leaves the accumulation registers out.
    pub counts_blocks_as_four: bool,
}

impl RecordedRegisters {
    pub fn add_symbol(&mut self, vector: Option<i64>, accumulation: Option<i64>) {
        if let Some(vector @ 1..) = vector {
            self.has_counts = true;
            self.symbols.insert((vector, accumulation));
        }
    }
}
