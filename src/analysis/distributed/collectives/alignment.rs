//! Pairs the collectives of two ranks by when they end.
//!
//! True partners end together. So their ends agree where the ranks share a clock, and differ by a
//! steady offset where they do not.

use super::description::Operation;
use super::recorded::Kernel;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::Span;

/// Partners' ends differ by up to this, or by an eighth of the shorter kernel if that is more.
const SLACK_NS: i128 = 30_000;
/// The percentage of pairs that must hold for an offset to be believed.
const LEAST_HOLDING: usize = 60;
/// An offset is the median of so many pairs.
const SAMPLED: usize = 9;

#[derive(Clone, Copy)]
pub struct Trust {
    /// Whether the trace says that both ranks are in the group, or that is only supposed.
    pub is_named: bool,
    /// None if no host is recorded.
    pub is_one_host: Option<bool>,
}

/// Positions among the kernels of the two ranks, and how far the second rank's clock is ahead.
#[derive(Clone, Copy)]
pub struct Pair {
    pub own: usize,
    pub theirs: usize,
    pub offset: i128,
}

type Agree<'a> = &'a dyn Fn(&Kernel, &Kernel) -> bool;

struct Ranks<'a> {
    own: &'a [&'a Kernel],
    theirs: &'a [&'a Kernel],
    /// The positions of the kernels that must end with their partners.
    checked: [Vec<usize>; 2],
    trust: Trust,
}

/// The pairs that hold, in order. Both lists are in order of time.
pub fn pairs(own: &[&Kernel], theirs: &[&Kernel], trust: Trust, agree: Agree) -> Result<Vec<Pair>> {
    let has_root = |kernel: &Kernel| kernel.description.operation.is_some_and(Operation::has_root);
    let are_all_rooted = own.iter().chain(theirs).all(|kernel| has_root(kernel));
    let checked = |all: &[&Kernel]| {
        try_collect((0..all.len()).filter(|at| are_all_rooted || !has_root(all[*at])))
    };
    let ranks = Ranks { own, theirs, checked: [checked(own)?, checked(theirs)?], trust };
    let fewest = ranks.checked[0].len().min(ranks.checked[1].len());
    if fewest == 0 {
        return Ok(Vec::new());
    }
    let score =
        |pairs: &[Pair]| pairs.iter().filter(|it| agree(own[it.own], theirs[it.theirs])).count();
    let holds = |pairs: &[Pair]| 100 * pairs.len() >= LEAST_HOLDING * fewest;
    let is_sure = trust.is_named && trust.is_one_host == Some(true);
    let mut best = ranks.at_offset(None)?;
    if !holds(&best) && ranks.may_be_offset() {
        let [early, late] = [false, true].map(|from_end| {
            let pairs = ranks.at_offset(Some(ranks.offset(fewest, from_end)))?;
            Ok::<_, crate::base::error::Error>(if holds(&pairs) { pairs } else { Vec::new() })
        });
        let (early, late) = (early?, late?);
        let differ = early.iter().zip(&late).any(|(a, b)| (a.own, a.theirs) != (b.own, b.theirs));
        // One rank lacks some at its start or at its end, and a regular loop does not show which.
        best = match score(&early).cmp(&score(&late)) {
            std::cmp::Ordering::Equal if differ => Vec::new(),
            std::cmp::Ordering::Less => late,
            _ => early,
        };
    } else if !(holds(&best) || is_sure) {
        best.clear();
    }
    ranks.with_those_between(best)
}

impl Ranks<'_> {
    /// Kernels that run at the same time on what may be one clock, but end apart, are no partners.
    fn may_be_offset(&self) -> bool {
        let extent = |all: &[&Kernel]| Span::around(all.iter().map(|kernel| kernel.span));
        let are_apart = (extent(self.own).zip(extent(self.theirs)))
            .is_some_and(|(a, b)| a.end < b.start || b.end < a.start);
        let overlap = |(a, b): (&&Kernel, &&Kernel)| shared(a.span, b.span, 0) > 0;
        match self.trust.is_one_host {
            Some(true) => are_apart,
            Some(false) => true,
            None => self.trust.is_named || !self.own.iter().zip(self.theirs).any(overlap),
        }
    }

    /// How much later the second rank's first or last kernels end.
    fn offset(&self, fewest: usize, from_end: bool) -> i128 {
        let nth = |side: usize, n: usize| {
            let checked = &self.checked[side];
            checked[if from_end { checked.len() - 1 - n } else { n }]
        };
        let apart = |n| {
            i128::from(self.theirs[nth(1, n)].span.end) - i128::from(self.own[nth(0, n)].span.end)
        };
        let mut offsets: Vec<_> = (0..fewest.min(SAMPLED)).map(apart).collect();
        offsets.sort_unstable();
        offsets[offsets.len() / 2]
    }

    /// The pairs that end together, on one clock or from an offset on that may drift.
    fn at_offset(&self, offset: Option<i128>) -> Result<Vec<Pair>> {
        let by_time = self.walk(offset, true)?;
        if self.checked[0].len() != self.checked[1].len() {
            return Ok(by_time);
        }
        // Short collectives can follow each other more closely than partners' ends agree.
        let in_order = self.walk(offset, false)?;
        Ok(if in_order.len() >= by_time.len() { in_order } else { by_time })
    }

    fn walk(&self, start: Option<i128>, may_skip: bool) -> Result<Vec<Pair>> {
        let (mut offset, mut pairs) = (start.unwrap_or(0), Vec::new());
        let (mut own, mut theirs) = (&self.checked[0][..], &self.checked[1][..]);
        while let ([a, later_own @ ..], [b, later_theirs @ ..]) = (own, theirs) {
            let apart = |a: &usize, b: &usize| {
                i128::from(self.theirs[*b].span.end) - offset - i128::from(self.own[*a].span.end)
            };
            let (here, spans) = (apart(a, b), [self.own[*a].span, self.theirs[*b].span]);
            let shorter = spans[0].length().min(spans[1].length());
            let are_together = here.abs() <= SLACK_NS.max(shorter / 8);
            let holds = are_together
                || (self.trust.is_named && 2 * shared(spans[0], spans[1], offset) >= shorter);
            let is_nearer = |other: Option<i128>| other.is_some_and(|it| it.abs() < here.abs());
            if may_skip && (is_nearer(later_own.first().map(|a| apart(a, b))) || !holds && here > 0)
            {
                own = later_own;
            } else if may_skip && (is_nearer(later_theirs.first().map(|b| apart(a, b))) || !holds) {
                theirs = later_theirs;
            } else {
                if holds {
                    pairs.try_push(Pair { own: *a, theirs: *b, offset })?;
                }
                offset += if start.is_some() && are_together { here / 4 } else { 0 };
                (own, theirs) = (later_own, later_theirs);
            }
        }
        Ok(pairs)
    }

    /// Adds broadcasts and reductions, which a rank may finish early, where as many of them and
    /// nothing else lie between two pairs that hold, or beside one at either end.
    fn with_those_between(&self, checked: Vec<Pair>) -> Result<Vec<Pair>> {
        let Some(last) = checked.last() else { return Ok(checked) };
        let end = Pair { own: self.own.len(), theirs: self.theirs.len(), ..*last };
        let (mut all, mut next) = (Vec::new(), (0, 0));
        for pair in checked.iter().chain([&end]) {
            let (own, theirs) = (next.0..pair.own, next.1..pair.theirs);
            let is_unchecked = |at: usize| self.checked[0].binary_search(&at).is_err();
            if own.len() == theirs.len() && own.clone().all(is_unchecked) {
                for (own, theirs) in own.zip(theirs) {
                    all.try_push(Pair { own, theirs, ..*pair })?;
                }
            }
            all.try_push(*pair)?;
            next = (pair.own + 1, pair.theirs + 1);
        }
        all.pop();
        Ok(all)
    }
}

/// How long two kernels run together, which is negative if they do not.
fn shared(own: Span, theirs: Span, offset: i128) -> i128 {
    let [start, end] = [theirs.start, theirs.end].map(|time| i128::from(time) - offset);
    end.min(own.end.into()) - start.max(own.start.into())
}
