//! One kind of step of a run over all its GPUs, and which kind of another run it is.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::scatter::mean;
use crate::trace::figures::{self, Part, RunFigures, Series, Share, StepTimes};

/// The share of their kernels that two kinds have in common if they are one.
const LEAST_ALIKE: f64 = 0.5;

pub struct Kind<'a> {
    pub run: &'a RunFigures,
    pub name: &'a Arc<str>,
    pub series: Vec<&'a Series>,
}

/// The first of three or more may be a warm-up, or cut short by the start of the recording.
pub fn judged(series: &Series) -> &[StepTimes] {
    &series.steps[usize::from(series.steps.len() >= 3)..]
}

/// The mean work of a judged step on the average of some GPUs.
pub fn work_of(all: &[&Series]) -> Vec<Share> {
    let skipped = |it: &Series| it.steps.len() - judged(it).len();
    let shares = all.iter().flat_map(|it| it.work[skipped(it)..].iter().flatten());
    figures::add_up(shares, 1.0 / all.iter().map(|it| judged(it).len()).sum::<usize>() as f64)
}

impl<'a> Kind<'a> {
    /// Largest total first.
    pub fn all(run: &'a RunFigures) -> Vec<Self> {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        run.series.iter().for_each(|series| by_name.entry(&series.kind).or_default().push(series));
        let mut all =
            Vec::from_iter(by_name.into_iter().map(|(name, series)| Self { run, name, series }));
        all.sort_by_cached_key(|kind| -kind.steps().map(StepTimes::duration).sum::<f64>() as i128);
        all
    }

    fn steps(&self) -> impl Iterator<Item = &StepTimes> {
        self.series.iter().flat_map(|series| &series.steps)
    }

    /// On the GPU that has the most.
    pub fn count(&self) -> usize {
        self.series.iter().map(|series| series.steps.len()).max().unwrap_or(0)
    }

    /// In a mean step.
    pub fn kernels(&self) -> f64 {
        let steps = self.series.iter().flat_map(|series| judged(series));
        mean(&Vec::from_iter(steps.map(|step| step.kernels as f64)))
    }

    /// The GPU on which a figure is greatest, and that of each of its judged steps.
    pub fn greatest(&self, figure: impl Fn(&StepTimes) -> f64) -> (&'a Series, Vec<f64>) {
        let all =
            self.series.iter().rev().map(|it| (*it, judged(it).iter().map(&figure).collect()));
        let order = |a: &(_, Vec<f64>), b: &(_, Vec<f64>)| mean(&a.1).total_cmp(&mean(&b.1));
        all.max_by(order).expect("a kind has steps")
    }

    /// Whether a server named it. The other names only give an order.
    pub fn is_named(&self) -> bool {
        !self.name.starts_with("step ")
    }

    /// From 0 to 1. Where a side's kernels are not kept, their number stands for them.
    pub fn likeness(&self, other: &Self) -> f64 {
        let calls = |kind: &Self| -> BTreeMap<_, _> {
            let kernels = work_of(&kind.series).into_iter().filter(|it| it.part == Part::Kernel);
            kernels.map(|it| (it.name, it.calls)).collect()
        };
        let ([own, others], counts) = ([self, other].map(calls), [self, other].map(Self::kernels));
        let shared = match own.is_empty() || others.is_empty() {
            true => counts[0].min(counts[1]),
            false => {
                own.iter().filter_map(|(name, calls)| Some(calls.min(*others.get(name)?))).sum()
            }
        };
        shared / counts[0].max(counts[1]).max(1.0)
    }
}

/// Positions in the two lists, in the order of the second. A server's kinds pair by name, the others
/// by their kernels, and what is then left in the order of its time, since kernels get renamed.
pub fn pairs(base: &[Kind], other: &[Kind]) -> Vec<(usize, usize)> {
    let mut candidates = Vec::new();
    for (a, before) in base.iter().enumerate() {
        for (b, after) in other.iter().enumerate() {
            let score = match before.is_named() && after.is_named() {
                true if before.name == after.name => 2.0,
                true => continue,
                false => before.likeness(after),
            };
            candidates.push((if score < LEAST_ALIKE { 0.0 } else { score }, a, b));
        }
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut pairs = Vec::<(usize, usize)>::new();
    for (score, a, b) in candidates {
        let is_free = pairs.iter().all(|pair| pair.0 != a && pair.1 != b);
        if is_free && (score > 0.0 || pairs.is_empty() || base.len() == other.len()) {
            pairs.push((a, b));
        }
    }
    pairs.sort_by_key(|(_, b)| *b);
    pairs
}
