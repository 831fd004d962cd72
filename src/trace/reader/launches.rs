//! The host calls that may have launched GPU work, and the ranges that stand in for untraced ones.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;

use super::events::Events;
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::id_index::IdIndex;
use crate::base::memory::{Grow, try_collect};
use crate::base::workers::Workers;
use crate::trace::event::batch::Field;
use crate::trace::event::labels::{Kind, LabelId, domain};
use crate::trace::event::span::Span;
use crate::trace::source::query::{Domains, Naming, Query};
use crate::trace::window::{Mode, Window};

#[derive(Clone, Copy)]
pub struct Launch {
    pub id: i64,
    pub span: Span,
    /// A value of `Field::Thread`.
    pub thread: Option<i64>,
    pub label: LabelId,
}

/// Every host call that has a launch id, in order of that id.
pub struct Launches(Vec<Launch>, IdIndex);

impl Weigh for Launches {
    fn bytes(&self) -> usize {
        self.0.bytes() + 4 * self.0.len()
    }
}

/// With no calls traced, GPU work has the launch id of the innermost range that was open.
#[derive(Clone, Copy)]
pub struct LaunchingRange {
    launch_id: i64,
    pub range_id: i64,
    pub span: Span,
    pub thread: Option<i64>,
}

pub struct LaunchingRanges {
    /// In order of launch id.
    all: Vec<LaunchingRange>,
    /// The shortest one that holds the reader's whole window.
    around_window: Option<LaunchingRange>,
    /// The starts of the work that names no range, though its thread was in one from the window's
    /// start until then. So it was launched before the window. In order.
    launched_before: Vec<i64>,
}

impl LaunchingRanges {
    pub fn read(events: Events, window: Option<Window>, has_calls: bool) -> Result<Self> {
        let query = Query::of(Kind::Region).in_domain(Some(domain::MARKERS));
        let query = query.with(&[Field::Id, Field::Thread, Field::Launch]);
        let mut all = events.collect(&query, |range| {
            Ok(range.launch_id().map(|launch_id| LaunchingRange {
                launch_id,
                range_id: range.get(Field::Id).unwrap_or(range.row),
                span: range.span,
                thread: range.get(Field::Thread),
            }))
        })?;
        let key = |range: &LaunchingRange| (range.launch_id, range.span, range.range_id);
        events.workers.sort(&mut all, &|a, b| key(a).cmp(&key(b)))?;
        let holds_window =
            |range: &&LaunchingRange| window.is_some_and(|window| range.span.holds(window.span));
        let around = all.iter().filter(holds_window).min_by_key(|range| range.span.length());
        let mut ranges = Self { around_window: around.copied(), all, launched_before: Vec::new() };
        if let Some(window) = window.filter(|it| it.mode == Mode::Launched && !has_calls) {
            ranges.launched_before = ranges.unranged_work(events, window.span.start)?;
        }
        Ok(ranges)
    }

    fn unranged_work(&self, events: Events, since: i64) -> Result<Vec<i64>> {
        let mut spans = try_collect(self.all.iter().map(|range| (range.span, range.thread)))?;
        events.workers.sort(&mut spans, &Ord::cmp)?;
        let mut in_ranges_until = HashMap::default();
        for (span, thread) in spans {
            let until = in_ranges_until.entry(thread).or_insert(since);
            *until = if span.start <= *until { span.end.max(*until) } else { *until };
        }
        let (mut starts, names_ranges) = (Vec::new(), AtomicBool::new(false));
        for kind in Kind::GPU_WORK.into_iter().filter(|_| !self.all.is_empty()) {
            let query =
                Query::of(kind).with(&[Field::Launch, Field::Thread]).naming(Naming::Unused);
            starts.try_append(events.collect(&query, |work| {
                if work.launch_id().is_some_and(|id| self.position(id).is_some()) {
                    names_ranges.store(true, Relaxed);
                    return Ok(None);
                }
                let until = match work.get(Field::Thread) {
                    None => in_ranges_until.values().min(),
                    thread => in_ranges_until.get(&thread),
                };
                Ok(Some(work.span.start).filter(|start| until.is_some_and(|until| start < until)))
            })?)?;
        }
        // If no work names a range, the profiler does not link them.
        starts.retain(|_| names_ranges.load(Relaxed));
        events.workers.sort(&mut starts, &Ord::cmp).map(|()| starts)
    }

    /// Whether work that starts at this time, and names no range, was launched before the window.
    pub fn was_launched_before(&self, start: i64, id: Option<i64>) -> bool {
        self.launched_before.binary_search(&start).is_ok()
            && id.is_none_or(|id| self.position(id).is_none())
    }

    /// The range in which some work was launched, if that decides whether it is in the window.
    pub fn decisive(&self, id: i64, window: Span) -> Option<Span> {
        let range = self.find(id)?;
        let span = range.span;
        // Work that names the outer of two ranges was not launched inside the inner one.
        let is_outer = self.around_window.is_some_and(|inner| {
            inner.thread == range.thread && inner.span != span && span.holds(inner.span)
        });
        let is_apart = span.end <= window.start || window.end <= span.start;
        (window.holds(span) || is_apart || is_outer).then_some(span)
    }

    pub fn position(&self, id: i64) -> Option<usize> {
        let position = self.all.partition_point(|range| range.launch_id < id);
        (self.all.get(position)?.launch_id == id).then_some(position)
    }

    pub fn find(&self, id: i64) -> Option<&LaunchingRange> {
        self.position(id).map(|position| &self.all[position])
    }
}

impl Launches {
    pub fn read(events: Events) -> Result<Self> {
        let query = Query::of(Kind::Region).in_domains(Domains::Calls);
        let query = query.with(&[Field::Thread, Field::Launch]).naming(Naming::WithoutMessages);
        let launches = events.collect(&query, |call| {
            let (span, thread, label) = (call.span, call.get(Field::Thread), call.label);
            Ok(call.launch_id().map(|id| Launch { id, span, thread, label }))
        })?;
        Self::new(launches, events.workers)
    }

    pub fn new(mut launches: Vec<Launch>, workers: &Workers) -> Result<Self> {
        let key = |launch: &Launch| (launch.id, launch.span, launch.thread);
        workers.sort(&mut launches, &|a, b| key(a).cmp(&key(b)))?;
        let index = IdIndex::new(&launches, |launch| launch.id)?;
        Ok(Self(launches, index))
    }

    pub fn all(&self) -> &[Launch] {
        &self.0
    }

    /// The position of the call with a launch id. Of several, the earliest.
    #[inline]
    pub fn position(&self, id: Option<i64>) -> Option<usize> {
        let id = id?;
        let position = self.1.position(&self.0, |launch| launch.id, id);
        (self.0.get(position)?.id == id).then_some(position)
    }

    #[inline]
    pub fn find(&self, id: Option<i64>) -> Option<&Launch> {
        self.position(id).map(|position| &self.0[position])
    }
}
