//! The host's nodes: one where a call hands work over, and one at each end of a wait.

use foldhash::HashMap;

use super::full_queue;
use super::graph::{Edge, Graph, Id, Link, Node, Role};
use crate::analysis::time::steps::Steps;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::execution::edges::{Call, CallId, NONE};
use crate::execution::tree::ThreadId;
use crate::execution::waits::{self, Waits};
use crate::trace::Reader;
use crate::trace::event::runtime_calls::Effect;
use crate::trace::reader::step_edges::StepEdges;

struct Builder<'a> {
    graph: &'a mut Graph,
    /// The last node of each thread, and the latest of each lane.
    by_thread: HashMap<ThreadId, Id>,
    by_lane: Vec<Option<Id>>,
    /// The latest of any thread that launches kernels, and of any such lane that has finished.
    latest: Option<Id>,
    finished: Option<Id>,
    places: Vec<u32>,
}

/// `places` has the step of each piece of work, or `NONE`.
pub fn add(
    graph: &mut Graph,
    reader: &Reader,
    steps: &Steps,
    waits: &Waits,
    places: &[u32],
) -> Result<()> {
    let recorded = graph.recorded.clone();
    let Some(main) = graph.lanes.main else { return Ok(()) };
    // For each call, when its first work began, and the step of that.
    let mut firsts = try_collect(recorded.calls.iter().map(|_| (i64::MAX, NONE)))?;
    for ((work, call), place) in recorded.work.all.iter().zip(&recorded.launched_by).zip(places) {
        if let Some(first) = firsts.get_mut(*call as usize) {
            *first = (*first).min((work.span.start, *place));
        }
    }
    let lanes = graph.lanes.count as usize;
    let lane_of = |graph: &Graph, call: &Call| graph.lanes.of[&recorded.tree[call.node].thread];
    let mut last_calls = vec![0; lanes];
    recorded
        .calls
        .iter()
        .zip(0..)
        .for_each(|(call, id)| last_calls[lane_of(graph, call).number as usize] = id);
    let (by_lane, places) = (vec![None; lanes], vec![0; lanes]);
    let mut it = Builder {
        graph,
        by_thread: HashMap::default(),
        by_lane,
        latest: None,
        finished: None,
        places,
    };
    let (mut borders, blocked) = (borders(steps).peekable(), full_queue::find(reader, &recorded)?);
    let mut blocked = blocked.iter().peekable();
    for ((call, (first_start, place)), id) in recorded.calls.iter().zip(firsts).zip(0..) {
        if id % 4096 == 0 {
            reader.workers.advance(0)?;
        }
        while let Some(border) = borders.next_if(|border| border.time <= call.span.start) {
            it.border(main, border)?;
        }
        let (thread, lane) = (recorded.tree[call.node].thread, lane_of(it.graph, call));
        let own_place = &mut it.places[lane.number as usize];
        *own_place = match &*steps.edges {
            StepEdges::Launched { edges, .. } => {
                edges.partition_point(|edge| *edge <= call.span.start) as u32
            }
            StepEdges::Started(_) if place == NONE => *own_place,
            StepEdges::Started(_) => place.max(*own_place),
        };
        let waited = waits::of(&waits.of_calls, id)
            .iter()
            .map(|it| Edge::new(it.on, Link::Wait, it.is_inferred, 0));
        let (mut edges, work) = (Vec::from_iter(waited), &recorded.work);
        let mut until = edges.iter().map(|edge| work[edge.from].span.end).max();
        if let Some(full) = blocked.next_if(|full| full.call == id).filter(|_| edges.is_empty()) {
            edges.push(Edge::new(
                full.on,
                Link::Room,
                full.is_inferred,
                full.until.saturating_sub(work[full.on].span.end),
            ));
            until = Some(full.until);
        }
        let issue = match until {
            None => it.mark(thread, first_start.clamp(call.span.start, call.span.end))?,
            Some(until) => it.wait(thread, id, call, until, edges)?,
        };
        it.graph.issues.try_push(issue)?;
        if !lane.is_follower && last_calls[lane.number as usize] == id {
            it.finished = it.by_lane[lane.number as usize];
        }
    }
    borders.try_for_each(|border| it.border(main, border))
}

/// Where a step's marker begins or ends.
struct Border {
    time: i64,
    place: u32,
    is_end: bool,
}

fn borders(steps: &Steps) -> impl Iterator<Item = Border> {
    let starts = match &*steps.edges {
        StepEdges::Launched { edges, .. } => &edges[..],
        StepEdges::Started(_) => &[],
    };
    starts.iter().zip(&steps.marker_ends).zip(1..).flat_map(|((start, end), place)| {
        [(*start, false), (*end, true)].map(|(time, is_end)| Border { time, place, is_end })
    })
}

impl Builder<'_> {
    fn border(&mut self, thread: ThreadId, border: Border) -> Result<()> {
        self.places[self.graph.lanes.of[&thread].number as usize] = border.place;
        let id = self.mark(thread, border.time)?;
        if border.is_end { self.graph.marker_ends.try_push(id) } else { Ok(()) }
    }

    fn mark(&mut self, thread: ThreadId, at: i64) -> Result<Id> {
        let (graph, lane) = (&*self.graph, self.graph.lanes.of[&thread]);
        let is_past = |id: &Id| graph[*id].at <= at;
        let (own, of_lane) =
            (self.by_thread.get(&thread).copied(), self.by_lane[lane.number as usize]);
        // A thread may have waited for another of its lane, for one that has finished, or to be started.
        let other = if lane.is_follower || of_lane.is_none() { self.latest } else { self.finished };
        let all = [own, of_lane.filter(is_past), other.filter(is_past)].into_iter().flatten();
        let mut edges =
            Vec::from_iter(all.map(|from| Edge::new(from, Link::Thread, Some(from) != own, 0)));
        edges.dedup_by_key(|edge| edge.from);
        let ready =
            edges.iter().map(|edge| graph[edge.from].at).max().map_or(at, |ready| ready.min(at));
        // Waiting for a thread that finished before this one's last node says nothing new.
        edges.retain(|edge| {
            !edge.is_inferred || own.is_none_or(|own| graph[own].at < graph[edge.from].at)
        });
        self.put(thread, Role::Host(thread), ready, at, &mut edges)
    }

    /// Gives the node at which the call hands its work over.
    fn wait(
        &mut self,
        thread: ThreadId,
        id: CallId,
        call: &Call,
        until: i64,
        mut edges: Vec<Edge>,
    ) -> Result<Id> {
        let start = self.mark(thread, call.span.start)?;
        edges.insert(0, Edge::new(start, Link::Thread, false, 0));
        let ready = until.clamp(call.span.start, call.span.end);
        let end = self.put(thread, Role::Return(id), ready, call.span.end, &mut edges)?;
        Ok(if call.effect == Effect::Copies { start } else { end })
    }

    fn put(
        &mut self,
        thread: ThreadId,
        role: Role,
        ready: i64,
        at: i64,
        edges: &mut [Edge],
    ) -> Result<Id> {
        let lane = self.graph.lanes.of[&thread];
        let node = Node::new(
            at,
            self.places[lane.number as usize],
            self.graph.lane_queue(lane.number),
            role,
        );
        let node = self.graph.tie(node, ready, edges)?;
        let id = self.graph.push(node)?;
        self.by_thread.insert(thread, id);
        let latest = (!lane.is_follower).then_some(&mut self.latest);
        for last in latest.into_iter().chain([&mut self.by_lane[lane.number as usize]]) {
            if last.is_none_or(|last| self.graph[last].at <= at) {
                *last = Some(id);
            }
        }
        Ok(id)
    }
}
