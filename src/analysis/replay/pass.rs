//! One pass of the replay over the graphs of some ranks.

use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::changes::{Changes, Fate};
use super::graph::{Graph, Id, Link, Node, Role};
use super::joins::Join;
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::base::workers::Workers;

/// The nodes that are replayed. Those before keep their recorded times, moved as their queue is.
#[derive(Clone)]
pub enum Range {
    Steps(RangeInclusive<u32>),
    /// By when they end.
    Times(RangeInclusive<i64>),
}

impl Range {
    #[inline]
    pub fn is_before(&self, node: &Node) -> bool {
        match self {
            Self::Steps(steps) => node.place < *steps.start(),
            Self::Times(times) => node.at < *times.start(),
        }
    }

    pub fn is_after(&self, node: &Node) -> bool {
        match self {
            Self::Steps(steps) => node.place > *steps.end(),
            Self::Times(times) => node.at > *times.end(),
        }
    }
}

pub struct Rank<'a> {
    pub graph: &'a Graph,
    /// None for no change.
    pub changes: Option<&'a Changes>,
    /// By the collective's work.
    pub joins: &'a HashMap<Id, Join>,
    pub range: Range,
    /// By queue.
    pub shifts: Vec<i64>,
    /// A call that only ends the recording, and so is no part of a loop.
    pub last_wait: Option<Id>,
    /// By node, on the rank's own clock.
    pub times: Vec<i64>,
}

/// For a collective, the ranks that have yet to arrive, and how much later than recorded the last did.
type Meeting = (u32, i64);

pub fn run(ranks: &mut [Rank], sizes: &[u32], workers: &Workers) -> Result<()> {
    let mut meetings = try_collect(sizes.iter().map(|size| (*size, i64::MIN)))?;
    let mut unfinished = Vec::from_iter(ranks.iter_mut().map(|rank| (rank, 0)));
    // Ranks that were paired wrongly can wait for each other. One of them then goes on alone.
    let mut is_stuck = false;
    while !unfinished.is_empty() {
        let mut has_moved = false;
        for (rank, done) in &mut unfinished {
            workers.advance(0)?;
            let more = rank.advance(*done, &mut meetings, std::mem::take(&mut is_stuck));
            (*done, has_moved) = (*done + more, has_moved || more > 0);
        }
        unfinished.retain(|(rank, done)| *done < rank.graph.order.len());
        is_stuck = !has_moved;
    }
    Ok(())
}

impl Rank<'_> {
    /// Goes on until a collective lacks another rank, and gives the number of nodes that it timed.
    fn advance(&mut self, done: usize, meetings: &mut [Meeting], is_forced: bool) -> usize {
        let graph = self.graph;
        for (count, &id) in graph.order[done..].iter().enumerate() {
            let node = &graph[id];
            let work = if let Role::Arrival(work) = node.role { work } else { id };
            let factor = self.changes.map_or(1.0, |it| it.factors[id as usize]);
            let fate = self.changes.map_or(Fate::Kept, |it| it.fates[work as usize]);
            let is_collective = !self.joins.is_empty() && graph.is_collective(work);
            let join = if is_collective { self.joins.get(&work) } else { None };
            let time = if self.range.is_before(node) {
                node.at.saturating_add(self.shifts[node.queue as usize])
            } else {
                let (mut ready, mut own) = (self.ready(id, node, fate), node.own);
                if let Some(join) = join.filter(|_| id == work && fate != Fate::Gone) {
                    let (missing, delay) = meetings[join.collective];
                    if missing > 0 && !(is_forced && count == 0) {
                        return count;
                    }
                    ready = ready.max((node.ready() + join.wait).saturating_add(delay));
                    own -= join.wait;
                }
                ready.saturating_add(if factor == 1.0 {
                    own
                } else {
                    (own as f64 * factor).round() as i64
                })
            };
            if let Some(join) = join.filter(|_| id != work) {
                let (missing, delay) = &mut meetings[join.collective];
                (*missing, *delay) = (
                    missing.saturating_sub(1),
                    time.saturating_sub(node.at + join.wait).max(*delay),
                );
            }
            self.times[id as usize] = time;
        }
        graph.order.len() - done
    }

    #[inline]
    fn ready(&self, id: Id, node: &Node, fate: Fate) -> i64 {
        let fate = if self.last_wait == Some(id) { Fate::Gone } else { fate };
        let mut ready = None;
        for edge in self.graph.edges_of(node) {
            let lag = match (fate, edge.link) {
                (_, Link::Fixed) => {
                    ready = ready.max(Some(edge.lag));
                    continue;
                }
                (Fate::Gone, Link::Wait | Link::Room) if node.is_host() => continue,
                (Fate::Gone, _) => edge.lag.min(0),
                (Fate::InGraph, Link::Stream) => edge.lag.min(self.graph.graph_gap),
                _ => edge.lag,
            };
            ready = ready.max(Some(self.times[edge.from as usize].saturating_add(lag)));
        }
        ready.unwrap_or_else(|| node.ready().saturating_add(self.shifts[node.queue as usize]))
    }
}
