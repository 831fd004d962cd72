//! Shares the spans in which a GPU waited for its host out among their causes.
//!
//! A wait empties the GPU's queue. Without it the host would have been ahead by the wait's length, so
//! the gaps that follow are its fault up to that length.

use std::collections::BTreeMap;

use crate::analysis::time::host_activity::HostGap;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::{LabelId, Span};

/// A longer gap is not that of launching one kernel.
pub const LONGEST_LAUNCH_NS: i128 = 250_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Loading,
    Stall,
    /// MPI's calls.
    Messages,
    Allocator,
    Call(LabelId),
    /// Short gaps that nothing else explains.
    Launching,
    Other,
}

/// The parts of gaps by cause. A rule takes those that it reports, and the rest are left to the last.
#[derive(Default)]
pub struct Blame(BTreeMap<Cause, Vec<HostGap<i64>>>);

impl Blame {
    pub fn of(
        gaps: &[HostGap<i64>],
        mut claims: Vec<(Span, Cause)>,
        calls: impl Iterator<Item = (Span, Cause)>,
        focus: Span,
    ) -> Result<Self> {
        claims.try_append(try_collect(calls)?)?;
        claims.sort_unstable();
        let (mut blame, mut later, mut lead) = (Self::default(), &claims[..], (Cause::Other, 0));
        for gap in gaps {
            let mut add = |cause, span: Span| match span.start < span.end {
                true => blame.0.entry(cause).or_default().try_push(HostGap { span, ..*gap }),
                false => Ok(()),
            };
            if gap.span.end <= focus.start || focus.end <= gap.span.start {
                add(Cause::Other, gap.span)?;
                continue;
            }
            let usual = if gap.span.length() <= LONGEST_LAUNCH_NS {
                Cause::Launching
            } else {
                Cause::Other
            };
            later =
                &later[later.iter().take_while(|(span, _)| span.end < gap.span.start).count()..];
            let open = later.iter().take_while(|(span, _)| span.start < gap.span.end).take(64);
            let (mut reached, end) = (gap.span.start, Span { start: gap.span.end, ..gap.span });
            for (span, cause) in
                open.filter(|(span, _)| span.end >= gap.span.start).chain(&[(end, Cause::Other)])
            {
                let between = Span { start: reached, end: span.start.max(reached) };
                let owed = reached + between.length().min(lead.1) as i64;
                add(lead.0, Span { end: owed, ..between })?;
                add(usual, Span { start: owed, ..between })?;
                lead.1 -= i128::from(owed - reached);
                let inside = span.clip(Span { start: between.end, ..gap.span });
                add(*cause, inside)?;
                reached = between.end.max(inside.end);
                // The host could have run ahead while it waited for a busy GPU, or for its input.
                let lost = match cause {
                    Cause::Loading | Cause::Stall => span.length(),
                    _ => Span { start: span.start, end: gap.span.start }.length(),
                };
                if lost > lead.1 {
                    lead = (*cause, lost);
                }
            }
        }
        Ok(blame)
    }

    pub fn gaps(&self, cause: Cause) -> &[HostGap<i64>] {
        self.0.get(&cause).map_or(&[], Vec::as_slice)
    }

    pub fn time(&self, cause: Cause) -> i128 {
        self.gaps(cause).iter().map(|gap| gap.span.length()).sum()
    }

    pub fn take(&mut self, cause: Cause) -> Vec<HostGap<i64>> {
        self.0.remove(&cause).unwrap_or_default()
    }

    /// What no rule has taken, with the parts of one gap joined again.
    pub fn rest(&mut self) -> Result<Vec<HostGap<i64>>> {
        let mut all = try_collect(std::mem::take(&mut self.0).into_values().flatten())?;
        all.sort_unstable_by_key(|gap| gap.span);
        all.dedup_by(|next, last| {
            let touches = next.span.start == last.span.end;
            last.span.end = if touches { next.span.end } else { last.span.end };
            touches
        });
        Ok(all)
    }
}
