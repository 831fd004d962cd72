//! GPU work by the thread and time of its launch, so that any span of a thread can be added up.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use crate::base::error::Result;
use crate::base::memory::{Grow, concatenate, try_collect};
use crate::base::workers::Workers;
use crate::trace::reader::launches::{Launch, Launches, LaunchingRange, LaunchingRanges};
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
    /// A position among the launch calls, or past their end, among the launching ranges.
    call: u32,
    kernels: u32,
    time: i64,
    extent: Span,
}

impl Run {
    /// None if the other is of another call, or the sums would not fit.
    fn joined(self, other: Self) -> Option<Self> {
        (self.call == other.call).then_some(Self {
            call: self.call,
            kernels: self.kernels.checked_add(other.kernels)?,
            time: self.time.checked_add(other.time)?,
            extent: Span::around([self.extent, other.extent])?,
        })
    }
}

/// A thread and a time on it. Among ranges that start together, the outer ones come first.
pub type Moment = (Option<i64>, i64, Reverse<i64>, i64);

#[inline]
pub fn moment_of_call(call: &Launch) -> Moment {
    (call.thread, call.span.start, Reverse(i64::MIN), i64::MAX)
}

/// Work that names a range as its launch counts as launched when that range opened.
#[inline]
pub fn moment_of_range(range: &LaunchingRange) -> Moment {
    (range.thread, range.span.start, Reverse(range.span.end), range.range_id)
}

/// What runs refer to.
struct Launchers {
    calls: Arc<Launches>,
    ranges: Option<Arc<LaunchingRanges>>,
}

impl Launchers {
    #[inline]
    fn moment(&self, run: &Run) -> Moment {
        let (calls, position) = (self.calls.all(), run.call as usize);
        match (calls.get(position), &self.ranges) {
            (None, Some(ranges)) => moment_of_range(&ranges.all[position - calls.len()]),
            _ => moment_of_call(&calls[position]),
        }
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
    launchers: Launchers,
    /// In the order of their moments.
    runs: Vec<Run>,
    /// Node `i` is the sum of nodes `2i` and `2i + 1`. The second half is the leaves.
    tree: Vec<Work>,
    /// The runs before the start of the last span that was asked for.
    passed: usize,
}

impl Launched {
    pub fn read(reader: &Reader) -> Result<Self> {
        let launches = reader.launches()?;
        let mut parts = Vec::new();
        for kind in Kind::GPU_WORK {
            let query = Query::of(kind).with_launch_id(true).unwindowed();
            parts.extend(reader.fold(&query, Vec::new, |runs: &mut Vec<Run>, event| {
                let call = match (launches.position(event.launch_id()), event.launch_id()) {
                    (None, Some(id)) => (reader.launching_ranges()?.position(id))
                        .map(|range| launches.all().len() + range),
                    (call, _) => call,
                };
                let Some(call) = call else { return Ok(()) };
                let run = Run {
                    call: u32::try_from(call).expect("no memory holds 2^32 launch calls"),
                    kernels: u32::from(kind == Kind::Kernel),
                    time: event.duration(),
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
        let names_range = runs.iter().any(|run| run.call as usize >= launches.all().len());
        let ranges = names_range.then(|| reader.launching_ranges().cloned()).transpose()?;
        let launchers = Launchers { calls: launches.clone(), ranges };
        reader.workers.sort(&mut runs, &|a, b| launchers.moment(a).cmp(&launchers.moment(b)))?;
        let (mut tree, leaves) = (Vec::new(), runs.len() / RUNS_PER_LEAF);
        tree.try_reserve_exact(2 * leaves)?;
        tree.resize(leaves, Work::NONE);
        tree.extend(runs.chunks_exact(RUNS_PER_LEAF).map(total));
        (1..leaves).rev().for_each(|node| tree[node] = tree[2 * node].plus(tree[2 * node + 1]));
        Ok(Self { launchers, runs, tree, passed: 0 })
    }

    /// The work that was launched in the range that opens at a moment. Ask in their order.
    pub fn inside(&mut self, opening: Moment) -> Work {
        let (launchers, (thread, _, Reverse(end), _)) = (&self.launchers, opening);
        let is_before = |moment| move |run: &Run| launchers.moment(run) < moment;
        let closing = (thread, end, Reverse(i64::MAX), i64::MIN);
        while self.runs.get(self.passed).is_some_and(is_before(opening)) {
            self.passed += 1;
        }
        let later = &self.runs[self.passed..];
        // Most spans launch little, so the search widens from the start.
        let mut reach = 1;
        while later.get(reach - 1).is_some_and(is_before(closing)) {
            reach *= 2;
        }
        let count = later[..later.len().min(reach - 1)].partition_point(is_before(closing));
        self.sum(self.passed..self.passed + count)
    }

    /// The work of each launch, in order. One launch may come in several parts.
    pub fn each(&self) -> impl Iterator<Item = (Moment, Work)> {
        self.runs.iter().map(|run| (self.launchers.moment(run), total(&[*run])))
    }

    fn sum(&self, runs: Range<usize>) -> Work {
        let (first, end) = (runs.start.div_ceil(RUNS_PER_LEAF), runs.end / RUNS_PER_LEAF);
        if first >= end {
            return total(&self.runs[runs]);
        }
        let before = total(&self.runs[runs.start..first * RUNS_PER_LEAF]);
        let mut sum = before.plus(total(&self.runs[end * RUNS_PER_LEAF..runs.end]));
        let (mut low, mut high) = (self.tree.len() / 2 + first, self.tree.len() / 2 + end);
        while low < high {
            if low % 2 == 1 {
                sum = sum.plus(self.tree[low]);
            }
            if high % 2 == 1 {
                sum = sum.plus(self.tree[high - 1]);
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
        sum
    }
}

/// A moment, on whichever thread.
type Time = (i64, Reverse<i64>, i64);

/// The launches of all threads in order of time, each with the kernels and GPU time up to it.
pub struct AnyThread(Vec<(Time, u64, i128)>);

impl AnyThread {
    pub fn new(launched: &Launched, workers: &Workers) -> Result<Self> {
        let each = launched.each();
        let mut all = try_collect(
            each.map(|((_, start, end, id), work)| ((start, end, id), work.kernels, work.time)),
        )?;
        workers.sort(&mut all, &|a, b| a.0.cmp(&b.0))?;
        for index in 1..all.len() {
            all[index].1 += all[index - 1].1;
            all[index].2 += all[index - 1].2;
        }
        Ok(Self(all))
    }

    /// The kernels and the GPU time that were launched during the range that opens at a moment.
    pub fn during(&self, (_, start, end, id): Moment) -> (u64, i128) {
        let before = |time: Time| {
            let earlier = &self.0[..self.0.partition_point(|launch| launch.0 < time)];
            earlier.last().map_or((0, 0), |(_, kernels, time)| (*kernels, *time))
        };
        let opening = (start, end, id);
        let (first, last) =
            (before(opening), before(opening.max((end.0, Reverse(i64::MAX), i64::MIN))));
        (last.0 - first.0, last.1 - first.1)
    }
}
