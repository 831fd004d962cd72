//! Statistics of durations. Sums are exact, so the order of the events does not matter.

use super::error::{Result, bail};
use super::span::nanoseconds;

#[derive(Clone, Copy)]
pub struct Moments {
    pub count: u64,
    pub sum: i128,
    squares: u128,
    min: i64,
    max: i64,
}

impl Default for Moments {
    fn default() -> Self {
        Self { count: 0, sum: 0, squares: 0, min: i64::MAX, max: i64::MIN }
    }
}

/// What the moments of at least one duration come to.
#[derive(Clone, Copy)]
pub struct Figures {
    pub calls: u64,
    pub total: i64,
    pub average: f64,
    pub min: i64,
    pub max: i64,
    /// Divided by n - 1, so None for one call.
    pub variance: Option<f64>,
}

impl Moments {
    #[inline]
    pub fn add(&mut self, duration: i64) {
        // Neither the count nor the sum can wrap with fewer than 2^64 events.
        self.count = self.count.wrapping_add(1);
        self.sum = self.sum.wrapping_add(duration.into());
        let size = u128::from(duration.unsigned_abs());
        self.squares = self.squares.saturating_add(size.wrapping_mul(size));
        self.min = self.min.min(duration);
        self.max = self.max.max(duration);
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares = self.squares.saturating_add(other.squares);
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    pub fn figures(&self) -> Result<Figures> {
        let total = nanoseconds(self.sum)?;
        if self.squares == u128::MAX {
            bail!(
                "durations near 2^63 ns have no deviation that fits, so the trace's \
                    timestamps are wrong; leave them out with a window"
            );
        }
        // With sum = q * n + r, the squared distances from the mean add up to
        // squares - q * (sum + r) - r^2 / n, in which only the last term is no integer.
        let count = i128::from(self.count);
        let (quotient, remainder) = (self.sum / count, self.sum % count);
        let whole = self.squares - (quotient * (self.sum + remainder)) as u128;
        let distances = whole as f64 - (remainder as f64).powi(2) / count as f64;
        Ok(Figures {
            calls: self.count,
            total,
            average: total as f64 / count as f64,
            min: self.min,
            max: self.max,
            variance: (count > 1).then(|| distances.max(0.0) / (count - 1) as f64),
        })
    }
}

/// `part` as a percentage of `whole`, unless that is 0.
pub fn percent(part: i128, whole: i128) -> Option<f64> {
    (whole != 0).then(|| part as f64 * 100.0 / whole as f64)
}

/// A percentile of `count` values, interpolated between the two nearest, as SQLite's is.
/// `nth` gives the value at a position in ascending order.
pub fn percentile(count: usize, percent: f64, mut nth: impl FnMut(usize) -> f64) -> Option<f64> {
    let position = percent * count.checked_sub(1)? as f64 / 100.0;
    let (below, fraction) = (nth(position as usize), position.fract());
    Some(if fraction == 0.0 {
        below
    } else {
        below + (nth(position as usize + 1) - below) * fraction
    })
}

/// A percentile of durations in any order.
pub fn duration_percentile(durations: &mut [i64], percent: f64) -> Option<f64> {
    percentile(durations.len(), percent, |nth| *durations.select_nth_unstable(nth).1 as f64)
}
