//! Which ranges hold the whole of which others. Even if they cross, it takes about linear time.

use super::tree::{NodeId, Tree};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::base::workers::Workers;
use crate::trace::Span;

/// A range, as it lies among the others.
#[derive(Clone, Copy)]
pub struct Held {
    pub node: NodeId,
    /// The position of the innermost range that holds the whole of it, or past the end.
    pub parent: u32,
    pub depth: u32,
    /// The length of the union of the ranges that it holds.
    pub nested: u64,
}

/// The markers and operators of a tree, in order. Only time inside `limits` counts as nested.
pub fn of_ranges(tree: &Tree, limits: Span, workers: &Workers) -> Result<Vec<Held>> {
    let ranges = tree.iter().filter(|(_, node)| !tree.is_call(node));
    let mut all =
        try_collect(ranges.map(|(node, _)| Held { node, parent: u32::MAX, depth: 0, nested: 0 }))?;
    let mut first = 0;
    for of_thread in all.chunk_by_mut(|a, b| tree[a.node].thread == tree[b.node].thread) {
        // Each holds the next.
        let (mut chain, mut do_some_cross) = (Vec::<(usize, i64)>::new(), false);
        for index in 0..of_thread.len() {
            let span = tree[of_thread[index].node].span;
            while let Some((_, end)) = chain.pop_if(|(_, end)| *end < span.start.max(span.end)) {
                do_some_cross |= span.start < end;
            }
            of_thread[index].depth = chain.len() as u32;
            if let Some(&(parent, _)) = chain.last() {
                of_thread[index].parent = (first + parent) as u32;
                let time = span.clip(limits).length().max(0) as u64;
                of_thread[parent].nested = of_thread[parent].nested.saturating_add(time);
            }
            chain.try_push((index, span.end))?;
        }
        if do_some_cross {
            let spans = try_collect(of_thread.iter().map(|range| tree[range.node].span))?;
            for (range, measured) in of_thread.iter_mut().zip(measure(&spans, limits, workers)?) {
                (range.depth, range.nested) = measured;
            }
        }
        first += of_thread.len();
    }
    Ok(all)
}

/// For each range, how many hold it, and the length of the union of those that it holds.
///
/// The ranges are by start, each before those that it holds. Only time inside `limits` counts.
fn measure(spans: &[Span], limits: Span, workers: &Workers) -> Result<Vec<(u32, u64)>> {
    // By end, so that the ranges that can hold one are a suffix.
    let mut by_end = try_collect(0..spans.len())?;
    workers.sort(&mut by_end, &|a, b| (spans[*a].end, *b).cmp(&(spans[*b].end, *a)))?;
    let mut places = try_collect(spans.iter().map(|_| 0))?;
    by_end.iter().enumerate().for_each(|(place, range)| places[*range] = place);
    let leaves = spans.len().next_power_of_two();
    let mut tree = Reaches { nodes: try_collect((0..2 * leaves).map(|_| Node::EMPTY))?, leaves };
    let mut found = try_collect(spans.iter().map(|_| (0, 0)))?;
    for (index, span) in spans.iter().enumerate() {
        if index % 1024 == 0 {
            workers.advance(0)?;
        }
        let inside = Span { end: span.end.max(span.start), ..*span }.clip(limits);
        found[index].0 = tree.cover(1, places[index], inside);
        tree.open(places[index], inside.start);
    }
    (1..leaves).for_each(|node| tree.push_down(node));
    for (range, place) in places.into_iter().enumerate() {
        found[range].1 = tree.nodes[leaves + place].covered;
    }
    Ok(found)
}

/// Some open ranges, each of which is covered up to a time that it has reached.
#[derive(Clone, Copy)]
struct Node {
    open: u32,
    least: i64,
    most: i64,
    /// The time that all of them have gained, and that the nodes below do not yet have.
    covered: u64,
}

impl Node {
    const EMPTY: Self = Self { open: 0, least: i64::MAX, most: i64::MIN, covered: 0 };
}

/// Node `i` is above nodes `2i` and `2i + 1`. The second half is the leaves.
struct Reaches {
    nodes: Vec<Node>,
    leaves: usize,
}

impl Reaches {
    /// Covers a span in all open ranges from a place on, and counts them.
    fn cover(&mut self, node: usize, from: usize, span: Span) -> u32 {
        let width = self.leaves >> node.ilog2();
        let (first, own) = (node * width - self.leaves, &mut self.nodes[node]);
        if own.open == 0 || first + width <= from {
            return 0;
        }
        if from <= first
            && (own.least >= span.end || own.least == own.most || own.most <= span.start)
        {
            if own.least < span.end {
                own.covered += span.end.abs_diff(span.start.max(own.least));
                (own.least, own.most) = (span.end, span.end);
            }
            return own.open;
        }
        self.push_down(node);
        let count = self.cover(2 * node, from, span) + self.cover(2 * node + 1, from, span);
        self.pull_up(node);
        count
    }

    fn open(&mut self, place: usize, start: i64) {
        let (leaf, levels) = (self.leaves + place, 1..=self.leaves.ilog2());
        levels.clone().rev().for_each(|level| self.push_down(leaf >> level));
        self.nodes[leaf] = Node { open: 1, least: start, most: start, covered: 0 };
        levels.for_each(|level| self.pull_up(leaf >> level));
    }

    fn push_down(&mut self, node: usize) {
        let Node { least, most, covered, .. } = self.nodes[node];
        for child in self.nodes[2 * node..][..2].iter_mut().filter(|child| child.open > 0) {
            child.covered += covered;
            if least == most {
                (child.least, child.most) = (least, most);
            }
        }
        self.nodes[node].covered = 0;
    }

    fn pull_up(&mut self, node: usize) {
        let (a, b) = (self.nodes[2 * node], self.nodes[2 * node + 1]);
        let (least, most) = (a.least.min(b.least), a.most.max(b.most));
        self.nodes[node] = Node { open: a.open + b.open, least, most, covered: 0 };
    }
}
