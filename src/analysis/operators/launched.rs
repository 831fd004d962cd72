//! GPU work by the thread and time of its launch, so that any span of a thread can be added up.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use crate::base::error::Result;
use crate::base::memory::{Grow, concatenate, try_collect};
use crate::base::workers::Workers;
use crate::execution::launchers::Launchers;
use crate::execution::tree::{Node, NodeId, Tree};
use crate::trace::event::span::nanoseconds;
use crate::trace::source::query::Naming;
use crate::trace::{Kind, Query, Reader, Span};

/// Runs under one leaf of the tree, which then takes little memory beside them.
const RUNS_PER_LEAF: usize = 8;

const NO_EXTENT: Span = Span { start: i64::MAX, end: i64::MIN };

/// Some GPU work, added up.
#[derive(Clone, Copy)]
pub struct Work {
    pub kernels: u64,
    pub time: i128,
    first_start: i64,
    last_end: i64,
}

impl Work {
    pub const NONE: Self = Self { kernels: 0, time: 0, first_start: i64::MAX, last_end: i64::MIN };

    pub fn extent(&self) -> Option<Span> {
        let is_some =
            (self.first_start, self.last_end) != (Self::NONE.first_start, Self::NONE.last_end);
        is_some.then_some(Span { start: self.first_start, end: self.last_end })
    }

    fn plus(self, other: Self) -> Self {
        Self {
            kernels: self.kernels + other.kernels,
            time: self.time + other.time,
            first_start: self.first_start.min(other.first_start),
            last_end: self.last_end.max(other.last_end),
        }
    }
}

/// Neighbouring events of one launch call, as from a graph. Kept small: most calls have their own.
#[derive(Clone, Copy)]
struct Run {
    launcher: NodeId,
    kernels: u32,
    time: i64,
    extent: Span,
}

impl Run {
    /// None if the other is of another call, or the sums would not fit.
    fn joined(self, other: Self) -> Option<Self> {
        (self.launcher == other.launcher).then_some(Self {
            launcher: self.launcher,
            kernels: self.kernels.checked_add(other.kernels)?,
            time: self.time.checked_add(other.time)?,
            extent: Span::around([self.extent, other.extent])?,
        })
    }
}

fn total(runs: &[Run]) -> Work {
    let work = |run: &Run| Work {
        kernels: run.kernels.into(),
        time: run.time.into(),
        first_start: run.extent.start,
        last_end: run.extent.end,
    };
    runs.iter().map(work).fold(Work::NONE, Work::plus)
}

/// The sums are in a segment tree, so that ranges may nest and overlap at no extra cost.
pub struct Launched {
    tree: Arc<Tree>,
    /// In the order of their launchers.
    runs: Vec<Run>,
    /// Node `i` is the sum of nodes `2i` and `2i + 1`. The second half is the leaves.
    sums: Vec<Work>,
    /// The runs before the last range that was asked for.
    passed: usize,
}

impl Launched {
    pub fn read(reader: &Reader) -> Result<Self> {
        let (launchers, mut parts) = (Launchers::read(reader)?, Vec::new());
        for kind in Kind::GPU_WORK {
            let query = Query::of(kind).with_launch_id(true).naming(Naming::Unused).unwindowed();
            parts.extend(reader.fold(&query, Vec::new, |runs: &mut Vec<Run>, event| {
                let Some(launcher) = launchers.of(reader, event.launch_id())? else {
                    return Ok(());
                };
                let run = Run {
                    launcher,
                    kernels: u32::from(kind == Kind::Kernel),
                    time: nanoseconds(event.span.length())?,
                    extent: if event.span == Span::UNTIMED { NO_EXTENT } else { event.span },
                };
                match runs.last_mut().and_then(|last| Some((last.joined(run)?, last))) {
                    Some((joined, last)) => *last = joined,
                    None => runs.try_push(run)?,
                }
                Ok(())
            })?);
        }
        let mut runs = concatenate(parts)?;
        reader.workers.sort(&mut runs, &|a, b| a.launcher.cmp(&b.launcher))?;
        let (mut sums, leaves) = (Vec::new(), runs.len() / RUNS_PER_LEAF);
        sums.try_reserve_exact(2 * leaves)?;
        sums.resize(leaves, Work::NONE);
        sums.extend(runs.chunks_exact(RUNS_PER_LEAF).map(total));
        (1..leaves).rev().for_each(|node| sums[node] = sums[2 * node].plus(sums[2 * node + 1]));
        Ok(Self { tree: launchers.tree.clone(), runs, sums, passed: 0 })
    }

    /// The work that was launched in a range. Ask in their order.
    #[inline]
    pub fn inside(&mut self, range: NodeId) -> Work {
        while self.runs.get(self.passed).is_some_and(|run| run.launcher < range) {
            self.passed += 1;
        }
        let (later, own) = (&self.runs[self.passed..], &self.tree[range]);
        let is_inside = |run: &Run| {
            let launcher = &self.tree[run.launcher];
            launcher.thread == own.thread && launcher.span.start < own.span.end
        };
        // Most ranges launch little, so the search widens from the start.
        let mut reach = 1;
        while later.get(reach - 1).is_some_and(is_inside) {
            reach *= 2;
        }
        let count = later[..later.len().min(reach - 1)].partition_point(is_inside);
        self.sum(self.passed..self.passed + count)
    }

    /// The work of each launcher, in order. It may come in several parts.
    pub fn each(&self) -> impl Iterator<Item = (NodeId, Work)> {
        self.runs.iter().map(|run| (run.launcher, total(&[*run])))
    }

    fn sum(&self, runs: Range<usize>) -> Work {
        let (first, end) = (runs.start.div_ceil(RUNS_PER_LEAF), runs.end / RUNS_PER_LEAF);
        if first >= end {
            return total(&self.runs[runs]);
        }
        let before = total(&self.runs[runs.start..first * RUNS_PER_LEAF]);
        let mut sum = before.plus(total(&self.runs[end * RUNS_PER_LEAF..runs.end]));
        let (mut low, mut high) = (self.sums.len() / 2 + first, self.sums.len() / 2 + end);
        while low < high {
            if low % 2 == 1 {
                sum = sum.plus(self.sums[low]);
            }
            if high % 2 == 1 {
                sum = sum.plus(self.sums[high - 1]);
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
        sum
    }
}

/// When a region began, on whichever thread. Of those that begin together, the outer come first.
type Moment = (i64, bool, Reverse<i64>, i64);

fn moment(tree: &Tree, node: &Node) -> Moment {
    (node.span.start, tree.is_call(node), Reverse(node.span.end), node.id)
}

/// The launches of all threads in order of time, each with the kernels and GPU time up to it.
pub struct AnyThread(Vec<(Moment, u64, i128)>);

impl AnyThread {
    pub fn new(launched: &Launched, workers: &Workers) -> Result<Self> {
        let tree = &launched.tree;
        let each =
            launched.each().map(|(it, work)| (moment(tree, &tree[it]), work.kernels, work.time));
        let mut all = try_collect(each)?;
        workers.sort(&mut all, &|a, b| a.0.cmp(&b.0))?;
        for index in 1..all.len() {
            all[index].1 += all[index - 1].1;
            all[index].2 += all[index - 1].2;
        }
        Ok(Self(all))
    }

    /// The kernels and the GPU time that were launched during a range.
    pub fn during(&self, tree: &Tree, range: &Node) -> (u64, i128) {
        let before = |moment: Moment| {
            let earlier = &self.0[..self.0.partition_point(|launch| launch.0 < moment)];
            earlier.last().map_or((0, 0), |(_, kernels, time)| (*kernels, *time))
        };
        let (opening, closing) =
            (moment(tree, range), (range.span.end, false, Reverse(i64::MAX), i64::MIN));
        let (first, last) = (before(opening), before(opening.max(closing)));
        (last.0 - first.0, last.1 - first.1)
    }
}
