//! Spans of time, in nanoseconds.

use serde::{Deserialize, Serialize};

use super::error::{Result, error};

/// From one timestamp to another.
#[derive(
    Clone, Copy, Default, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Span {
    pub start: i64,
    pub end: i64,
}

impl Span {
    /// What a profiler records for GPU work that it did not time.
    pub const UNTIMED: Span = Span { start: 0, end: 0 };

    /// No profiler's clock is this close to its zero while a program runs.
    pub const EARLIEST: i64 = 60_000_000_000;

    /// As a profiler meant it. One that lost only the start writes 0 there, which would make the
    /// event as long as the machine's uptime.
    #[inline(always)]
    pub fn recorded(start: i64, end: i64) -> Self {
        // No clock reaches 2^62 either, and such an end stays as it is, to be refused.
        if start == 0 && (Self::EARLIEST..1 << 62).contains(&end) {
            Self::UNTIMED
        } else {
            Self { start, end }
        }
    }

    pub fn is_reversed(self) -> bool {
        self.end < self.start
    }

    /// The length, which is never too large for this type.
    pub fn length(self) -> i128 {
        i128::from(self.end) - i128::from(self.start)
    }

    pub fn holds(self, inner: Span) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }

    /// Spans that only touch do not.
    #[inline]
    pub fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// Each end moved into `limits`, which must not be reversed.
    pub fn clip(self, limits: Span) -> Span {
        Span {
            start: self.start.clamp(limits.start, limits.end),
            end: self.end.clamp(limits.start, limits.end),
        }
    }

    /// Makes `extent` reach around this span too.
    #[inline]
    pub fn widen(self, extent: &mut Option<Span>) {
        let known = extent.unwrap_or(self);
        *extent = Some(Span { start: known.start.min(self.start), end: known.end.max(self.end) });
    }

    /// From the earliest start to the latest end.
    pub fn around(spans: impl IntoIterator<Item = Span>) -> Option<Span> {
        let mut extent = None;
        spans.into_iter().for_each(|span| span.widen(&mut extent));
        extent
    }
}

/// A sum of times as an SQL integer.
pub fn nanoseconds(total: i128) -> Result<i64> {
    i64::try_from(total).map_err(|_| {
        error!(
            "a total of {total} ns does not fit in 64 bits, so the trace's timestamps are \
        wrong; leave them out with a window"
        )
    })
}
