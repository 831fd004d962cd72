//! What a format finds wrong with a recording that can still be read.

/// It becomes a warning of `rocprof_findings`.
#[derive(Clone)]
pub struct Fault {
    pub rule: &'static str,
    pub subject: Option<String>,
    pub detail: String,
    pub advice: &'static str,
}

/// How many events have each bit of `Field::Flaws` set.
#[derive(Clone, Copy, Default)]
pub struct FlawCounts(pub [u64; 8]);

impl FlawCounts {
    #[inline]
    pub fn add(&mut self, flaws: Option<i64>) {
        if let Some(flaws @ 1..) = flaws {
            for (bit, count) in self.0.iter_mut().enumerate() {
                *count += flaws as u64 >> bit & 1;
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count += more);
    }
}
