//! Scales the host's time in some regions, and finds what they launched and waited for.

use foldhash::HashMap;

use super::table::{Changes, Fate};
use crate::analysis::replay::graph::{Graph, Role};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::base::workers::Workers;
use crate::execution::edges::Call;
use crate::trace::Span;
use crate::trace::event::intervals;

/// The regions of one target. On a lane, they also hold what its other threads did meanwhile.
pub struct Regions {
    /// By lane, in order and apart.
    spans: Vec<Vec<Span>>,
    factor: f64,
}

impl Regions {
    pub fn new(
        graph: &Graph,
        regions: Vec<(Option<i64>, Span)>,
        factor: f64,
        workers: &Workers,
    ) -> Result<Self> {
        let tree = &graph.recorded.tree;
        let lanes = HashMap::from_iter(
            graph.lanes.of.iter().map(|(it, lane)| (tree.thread_of(*it), lane.number)),
        );
        let mut spans = vec![Vec::new(); graph.lanes.count as usize];
        for (thread, span) in regions {
            lanes.get(&thread).map_or(Ok(()), |lane| spans[*lane as usize].try_push(span))?;
        }
        for own in &mut spans {
            workers.sort(own, &Span::cmp)?;
            *own = try_collect(intervals::union(own.iter().copied()))?;
        }
        Ok(Self { spans, factor })
    }

    fn holds(&self, lane: u32, call: &Call) -> bool {
        let spans = &self.spans[lane as usize];
        let begun = &spans[..spans.partition_point(|span| span.start <= call.span.start)];
        begun.last().is_some_and(|span| call.span.start < span.end || call.span == *span)
    }

    /// By work, whether they launched it.
    pub fn launched(&self, graph: &Graph) -> impl Iterator<Item = bool> {
        graph.recorded.launched_by.chunk_by(PartialEq::eq).flat_map(move |of_call| {
            let call = of_call[0] as usize;
            let lane =
                graph.issues.get(call).map(|issue| graph[*issue].queue - graph.lane_queue(0));
            let is_held = lane.is_some_and(|lane| self.holds(lane, &graph.recorded.calls[call]));
            std::iter::repeat_n(is_held, of_call.len())
        })
    }
}

/// From each time on, the product of the factors of the regions that are open.
fn factors_over_time(all: &[Regions], lane: usize, workers: &Workers) -> Result<Vec<(i64, f64)>> {
    let edges = all.iter().zip(0..).flat_map(|(regions, number)| {
        regions.spans[lane].iter().flat_map(move |span| [(span.start, number), (span.end, number)])
    });
    let (mut edges, mut is_open) = (try_collect(edges)?, vec![false; all.len()]);
    workers.sort(&mut edges, &<(i64, usize)>::cmp)?;
    try_collect(edges.into_iter().map(|(time, number)| {
        is_open[number] ^= true;
        (time, all.iter().zip(&is_open).filter(|it| *it.1).map(|it| it.0.factor).product())
    }))
}

pub fn scale(
    graph: &Graph,
    all: &[Regions],
    changes: &mut Changes,
    workers: &Workers,
) -> Result<()> {
    let lanes = (0..graph.lanes.count as usize).map(|lane| factors_over_time(all, lane, workers));
    let lanes = lanes.collect::<Result<Vec<_>>>()?;
    for (node, id) in graph.nodes.iter().zip(0..).filter(|(node, _)| node.is_host()) {
        let lane = node.queue - graph.lane_queue(0);
        let factors = &lanes[lane as usize];
        let (before, after) = factors.split_at(factors.partition_point(|it| it.0 <= node.ready()));
        let (mut since, mut factor, mut sum) =
            (node.ready(), before.last().map_or(1.0, |it| it.1), 0.0);
        for (time, next) in after.iter().take_while(|(time, _)| *time < node.at) {
            sum += factor * (time - since) as f64;
            (since, factor) = (*time, *next);
        }
        let is_removed = |regions: &Regions| match node.role {
            Role::Return(call) => {
                regions.factor == 0.0 && regions.holds(lane, &graph.recorded.calls[call as usize])
            }
            _ => false,
        };
        let mean = (sum + factor * (node.at - since) as f64) / node.own.max(1) as f64;
        changes.scale(id, mean, all.iter().any(is_removed).then_some(Fate::Gone));
    }
    Ok(())
}
