//! Walks back from a process's end, always along the edge that held each node.

use crate::analysis::replay::graph::{Id, Link, Role};
use crate::analysis::replay::subject::Subject;
use crate::analysis::time::gaps::LEAST_QUEUED_NS;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::base::workers::Workers;
use crate::execution::gpu_work::Class;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Kernel,
    Collective,
    Copy,
    Host,
    Launch,
    Queue,
    Rank,
}

impl Part {
    pub fn name(self) -> &'static str {
        ["kernel", "collective", "copy", "host", "launch", "queue", "rank"][self as usize]
    }
}

/// It lasts until the next begins.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub start: i64,
    pub part: Part,
    /// The node that it leads to.
    pub node: Id,
    pub is_inferred: bool,
}

/// The last first.
pub fn back(subject: &Subject, workers: &Workers) -> Result<Vec<Stretch>> {
    let (graph, extent, recorded) = (&*subject.graph, subject.extent, &subject.graph.recorded);
    let ends = 0..recorded.work.all.len() as Id;
    // What runs when a window ends, or else what comes next, and with neither the last.
    let nearness = |id: &Id| match graph[*id] {
        node if node.at < extent.end => (0, node.at),
        node => (1, (extent.end - 1).saturating_sub(node.ready()).min(0)),
    };
    let (mut next, mut is_inferred) = (ends.rev().max_by_key(nearness), false);
    let (mut path, mut reached) = (Vec::new(), extent.end);
    while let Some(id) = next.filter(|_| reached > extent.start) {
        if path.len() % 4096 == 0 {
            workers.advance(0)?;
        }
        let (node, edge) = (&graph[id], graph.edges_of(&graph[id]).first());
        let work = graph.work_of(id);
        let mut add = |start: i64, part, is_inferred| {
            let (start, end) = (start.clamp(extent.start, reached), reached);
            reached = start;
            if start < end {
                path.try_push(Stretch { start, part, node: id, is_inferred })
            } else {
                Ok(())
            }
        };
        let part =
            work.map_or(Part::Host, |work| match recorded.work.class(&recorded.work[work]) {
                Class::Compute | Class::CopyKernel => Part::Kernel,
                Class::Collective => Part::Collective,
                Class::Copy => Part::Copy,
            });
        if let Some(join) = subject.join_of(id) {
            add(node.ready() + join.wait, part, is_inferred)?;
            add(node.ready(), Part::Rank, is_inferred)?;
        }
        add(node.ready(), part, is_inferred)?;
        next = edge.filter(|edge| edge.link != Link::Fixed).map(|edge| edge.from);
        let between = match edge.map(|edge| edge.link) {
            _ if work.is_none() => Part::Host,
            Some(Link::Launch) if edge.is_some_and(|it| i128::from(it.lag) < LEAST_QUEUED_NS) => {
                Part::Launch
            }
            _ => Part::Queue,
        };
        is_inferred = edge.is_some_and(|edge| edge.is_inferred)
            || (is_inferred && next.is_some_and(|it| graph[it].role == Role::Arrival(id)));
        add(next.map_or(extent.start, |from| graph[from].at), between, is_inferred)?;
    }

    Ok(path)
}
