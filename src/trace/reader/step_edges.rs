//! Which step some GPU work is in, and windows that go by that.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::launches::{Launches, LaunchingRanges};
use crate::base::budget::Weigh;
use crate::trace::window::Window;

/// Each list of edges ascends, and step `n` is from edge `n - 1` up to edge `n`.
pub enum StepEdges {
    /// By when the work started, with edges for each GPU.
    Started(BTreeMap<i64, Vec<i64>>),
    /// By when any thread launched it.
    Launched { edges: Vec<i64>, calls: Arc<Launches>, ranges: Option<Arc<LaunchingRanges>> },
}

impl Weigh for StepEdges {
    fn bytes(&self) -> usize {
        match self {
            Self::Started(by_gpu) => by_gpu.values().map(Weigh::bytes).sum(),
            Self::Launched { edges, calls, .. } => edges.bytes() + calls.bytes(),
        }
    }
}

impl StepEdges {
    /// The number of steps on a GPU.
    pub fn count(&self, gpu: Option<i64>) -> usize {
        self.edges(gpu).map_or(0, |edges| edges.len().saturating_sub(1))
    }

    fn edges(&self, gpu: Option<i64>) -> Option<&[i64]> {
        match self {
            Self::Started(by_gpu) => by_gpu.get(&gpu?).map(Vec::as_slice),
            Self::Launched { edges, .. } => Some(edges),
        }
    }

    /// As `place` for work that goes by its launch, which is most likely in the same as the last.
    #[inline]
    pub fn place_near(&self, last: Option<usize>, launch_id: Option<i64>) -> Option<usize> {
        if let Self::Launched { edges, calls, .. } = self
            && let Some((before, call)) =
                last.and_then(|it| it.checked_sub(1)).zip(calls.find(launch_id))
            && let Some(&[from, to]) = edges[before..].first_chunk()
            && (from..to).contains(&call.span.start)
        {
            return last;
        }
        self.place(None, 0, launch_id)
    }

    /// The step's number; 0 before the first, and one more than the count after the last.
    /// None if the trace does not say.
    #[inline]
    pub fn place(&self, gpu: Option<i64>, start: i64, launch_id: Option<i64>) -> Option<usize> {
        let edges = self.edges(gpu)?;
        let place = |time: i64| edges.partition_point(|edge| *edge <= time);
        let Self::Launched { calls, ranges, .. } = self else { return Some(place(start)) };
        if let Some(call) = calls.find(launch_id) {
            return Some(place(call.span.start));
        }
        // A range that reaches over several steps does not tell them apart.
        let range = ranges.as_ref()?.find(launch_id?)?.span;
        Some(place(range.start)).filter(|at| edges.get(*at).is_none_or(|next| range.end <= *next))
    }
}

/// The steps that a window is bounded by. None is an end that a time sets.
pub struct StepRange {
    pub edges: Arc<StepEdges>,
    pub first: Option<usize>,
    pub last: Option<usize>,
}

impl StepRange {
    pub fn holds(&self, gpu: Option<i64>, start: i64, launch_id: Option<i64>) -> bool {
        let count = self.edges.count(gpu);
        self.edges.place(gpu, start, launch_id).is_some_and(|place| {
            self.first.is_none_or(|first| first <= place)
                && self.last.is_none_or(|last| place <= last.min(count))
        })
    }
}

/// All that limits the events of one process.
#[derive(Clone)]
pub struct Scope {
    pub window: Window,
    /// Under `launched`, these decide about GPU work: one call may launch the work of two steps.
    pub steps: Option<Arc<StepRange>>,
}
