//! What each piece of GPU work came after: its launch call, and the work before it on its stream.

use std::sync::Arc;

use super::gpu_work::{Activity, GpuWork, WorkId};
use super::launchers::Launchers;
use super::tree::{NodeId, Tree};
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::event::runtime_calls::{Effect, waited_for_copy};
use crate::trace::{Kind, Reader, Span};

/// Work that runs side by side on one stream, as a graph's branches do, is kept in so many chains.
const MOST_BRANCHES: usize = 16;

/// A position in `Edges::calls`.
pub type CallId = u32;
/// Stands for no call or no work, in the lists that have an entry for each piece of work.
pub const NONE: u32 = u32::MAX;

/// A call that launches, orders or waits for GPU work.
#[derive(Clone, Copy)]
pub struct Call {
    pub node: NodeId,
    pub span: Span,
    /// An asynchronous copy that blocked counts as a synchronous one, and one that did not as a fill.
    pub effect: Effect,
}

pub struct Edges {
    pub tree: Arc<Tree>,
    pub work: Arc<GpuWork>,
    /// Those of all threads, by start.
    pub calls: Vec<Call>,
    /// For each piece of work.
    pub launched_by: Vec<CallId>,
    pub previous: Vec<WorkId>,
}

impl Weigh for Edges {
    fn bytes(&self) -> usize {
        self.calls.bytes() + self.launched_by.bytes() + self.previous.bytes()
    }
}

impl Edges {
    pub fn read(reader: &Reader) -> Result<Arc<Self>> {
        let (launchers, work) = (Launchers::read(reader)?, GpuWork::read(reader, true)?);
        reader.shared(GpuWork::variant(&reader.process, true), || {
            let ((calls, launched_by), previous) = reader
                .workers
                .both(|| launches(reader, &launchers, &work), || stream_order(&work))?;
            Ok(Self { tree: launchers.tree.clone(), work, calls, launched_by, previous })
        })
    }

    pub fn call_of(&self, work: WorkId) -> Option<&Call> {
        self.calls.get(self.launched_by[work as usize] as usize)
    }

    /// By stream, the last work that was queued before the recording began.
    pub fn backlog(&self) -> Vec<Option<WorkId>> {
        let all = || self.work.all.iter().zip(0..);
        let launched = all().filter(|(_, id)| self.call_of(*id).is_some());
        let first = launched.map(|(work, _)| work.span.start).min();
        let (mut last, mut is_open) =
            (vec![None; self.work.streams.len()], vec![true; self.work.streams.len()]);
        for (work, id) in all() {
            let stream = work.stream as usize;
            let is_early = last[stream].is_some() || Some(work.span.start) < first;
            is_open[stream] &= is_early && self.call_of(id).is_none();
            last[stream] = if is_open[stream] { Some(id) } else { last[stream] };
        }
        // On a stream whose launches are never traced, nothing tells.
        last.into_iter().zip(is_open).map(|(last, is_open)| last.filter(|_| !is_open)).collect()
    }

    pub fn previous_of(&self, work: WorkId) -> Option<WorkId> {
        Some(self.previous[work as usize]).filter(|previous| *previous != NONE)
    }
}

/// The calls that matter, and the one that launched each piece of work.
fn launches(
    reader: &Reader,
    launchers: &Launchers,
    work: &GpuWork,
) -> Result<(Vec<Call>, Vec<CallId>)> {
    let tree = &launchers.tree;
    let effects = Effect::by_label(&tree.labels)?;
    let nesting = tree.nesting(try_collect(effects.iter().map(Option::is_some))?)?;
    // A runtime's call holds the driver's or HSA's, which the work may name.
    let outermost = |node: NodeId| nesting.around(node).take(8).last();
    let mut calls = Vec::new();
    for (node, call) in tree.iter().filter(|(_, call)| !call.span.is_reversed()) {
        if let Some(effect) = effects[call.label as usize].filter(|_| outermost(node) == Some(node))
        {
            calls.try_push(Call { node, span: call.span, effect })?;
        }
    }
    let (mut nodes, mut last) = (Vec::new(), (None, None));
    nodes.try_reserve_exact(work.all.len())?;
    for activity in &work.all {
        if activity.launch_id() != last.0 {
            let own =
                launchers.of(reader, activity.launch_id())?.filter(|it| tree.is_call(&tree[*it]));
            let call = own.and_then(outermost).or(own).filter(|it| !tree[*it].span.is_reversed());
            if let Some(node) = call.filter(|node| !nesting.has(&tree[*node])) {
                calls.try_push(Call {
                    node,
                    span: tree[node].span,
                    effect: Effect::LaunchesKernel,
                })?;
            }
            last = (activity.launch_id(), call);
        }
        nodes.push(last.1.unwrap_or(NodeId::NONE));
    }
    reader.workers.sort(&mut calls, &|a, b| (a.span, a.node).cmp(&(b.span, b.node)))?;
    calls.dedup_by_key(|call| call.node);
    let mut positions = try_collect(tree.nodes().iter().map(|_| NONE))?;
    calls.iter().zip(0..).for_each(|(call, position)| positions[call.node.index()] = position);
    let launched_by =
        try_collect(nodes.iter().map(|it| it.known().map_or(NONE, |it| positions[it.index()])))?;

    let mut blocked = try_collect(calls.iter().map(|_| false))?;
    for (activity, call) in work.all.iter().zip(&launched_by).filter(|(_, call)| **call != NONE) {
        let (label, own) = (&work.labels[activity.label as usize], &calls[*call as usize]);
        blocked[*call as usize] |= match own.effect {
            Effect::Copies => activity.span.start < own.span.end,
            Effect::CopiesAsync => {
                label.kind == Kind::Copy && waited_for_copy(own.span, activity.span, label)
            }
            _ => false,
        };
    }
    for (call, has_blocked) in calls.iter_mut().zip(blocked) {
        if matches!(call.effect, Effect::Copies | Effect::CopiesAsync) {
            call.effect = if has_blocked { Effect::Copies } else { Effect::CopiesAsync };
        }
    }
    Ok((calls, launched_by))
}

/// Neighbours on one stream overlap a little.
pub fn runs_after(earlier: &Activity, later: &Activity) -> bool {
    let shared = Span { start: later.span.start, end: earlier.span.end }.length();
    shared <= 0 || 4 * shared <= earlier.span.length().min(later.span.length())
}

fn stream_order(work: &GpuWork) -> Result<Vec<WorkId>> {
    let mut tails = try_collect(work.streams.iter().map(|_| Vec::<WorkId>::new()))?;
    try_collect(work.all.iter().zip(0..).map(|(activity, id)| {
        let tails = &mut tails[activity.stream as usize];
        let is_full = tails.len() == MOST_BRANCHES;
        let done = tails.iter_mut().filter(|tail| is_full || runs_after(&work[**tail], activity));
        match done.max_by_key(|tail| work[**tail].span.end) {
            Some(tail) => std::mem::replace(tail, id),
            None => {
                tails.push(id);
                NONE
            }
        }
    }))
}
