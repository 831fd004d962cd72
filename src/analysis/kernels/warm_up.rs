//! Telling a first call that loads code or touches memory from one that is merely slow.

/// With fewer calls than this, the others say little about what is usual.
pub const MANY_CALLS: u64 = 5;

/// By how much the first of some like calls exceeds the usual time, if that is clearly warm-up.
pub fn excess(first: i128, usual: i128, calls: u64) -> Option<i128> {
    let factor = if calls < MANY_CALLS { 100 } else { 10 };
    (calls > 1 && first >= factor * usual && first - usual >= 1_000_000).then_some(first - usual)
}

pub fn mean_of_others(first: i128, total: i128, calls: u64) -> i128 {
    (total - first) / i128::from(calls.max(2) - 1)
}
