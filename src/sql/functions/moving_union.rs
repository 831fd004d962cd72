//! The length of a union of spans that come and go in any order, each in logarithmic time.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;

use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::trace::Span;

const NONE: usize = usize::MAX;

/// Neighbouring points in time, at each of which the depth, the number of open spans, changes.
#[derive(Clone, Copy)]
struct Stretch {
    span: Span,
    change: i64,
    /// The least depth between the points, counted from that before the first.
    least: i64,
    time_at_least: u64,
}

impl Stretch {
    fn point(time: i64, change: i64) -> Self {
        Self { span: Span { start: time, end: time }, change, least: i64::MAX, time_at_least: 0 }
    }

    fn then(self, next: Self) -> Self {
        let parts = [
            (self.least, self.time_at_least),
            (self.change, next.span.start.abs_diff(self.span.end)),
            (next.least.saturating_add(self.change), next.time_at_least),
        ];
        let least = parts[0].0.min(parts[1].0).min(parts[2].0);
        Self {
            span: Span { start: self.span.start, end: next.span.end },
            change: self.change + next.change,
            least,
            time_at_least: parts.iter().filter(|part| part.0 == least).map(|part| part.1).sum(),
        }
    }
}

struct Node {
    time: i64,
    change: i64,
    /// The earlier and the later points.
    children: [usize; 2],
    subtree: Stretch,
}

/// A treap of the spans' ends: ordered by time, and a heap by the hash of the time.
pub struct MovingUnion {
    nodes: Vec<Node>,
    unused: Vec<usize>,
    root: usize,
    hasher: RandomState,
}

impl Default for MovingUnion {
    fn default() -> Self {
        Self { nodes: Vec::new(), unused: Vec::new(), root: NONE, hasher: RandomState::default() }
    }
}

impl MovingUnion {
    /// Adds a span that is not reversed, or with a weight of -1 removes one that was added.
    pub fn weigh(&mut self, span: Span, weight: i64) -> Result<()> {
        self.root = self.change(self.root, span.start, weight)?;
        self.root = self.change(self.root, span.end, -weight)?;
        Ok(())
    }

    pub fn length(&self) -> i128 {
        self.nodes.get(self.root).map_or(0, |Node { subtree: all, .. }| {
            all.span.length() - i128::from(if all.least == 0 { all.time_at_least } else { 0 })
        })
    }

    /// Changes the depth from a time on. Gives the subtree's new root.
    fn change(&mut self, root: usize, time: i64, change: i64) -> Result<usize> {
        let Some(node) = self.nodes.get_mut(root) else { return self.leaf(time, change) };
        let children = node.children;
        if node.time == time {
            node.change += change;
            if node.change == 0 {
                self.unused.try_push(root)?;
                return Ok(self.merge(children));
            }
            return Ok(self.link(root, 0, children[0]));
        }
        let side = usize::from(time > node.time);
        let child = self.change(children[side], time, change)?;
        if child == NONE || !self.is_above(child, root) {
            return Ok(self.link(root, side, child));
        }
        self.link(root, side, self.nodes[child].children[1 - side]);
        Ok(self.link(child, 1 - side, root))
    }

    fn leaf(&mut self, time: i64, change: i64) -> Result<usize> {
        let node =
            Node { time, change, children: [NONE; 2], subtree: Stretch::point(time, change) };
        let Some(place) = self.unused.pop() else {
            return self.nodes.try_push(node).map(|()| self.nodes.len() - 1);
        };
        self.nodes[place] = node;
        Ok(place)
    }

    fn merge(&mut self, [earlier, later]: [usize; 2]) -> usize {
        if earlier == NONE || later == NONE {
            earlier.min(later)
        } else if self.is_above(earlier, later) {
            let rest = self.merge([self.nodes[earlier].children[1], later]);
            self.link(earlier, 1, rest)
        } else {
            let rest = self.merge([earlier, self.nodes[later].children[0]]);
            self.link(later, 0, rest)
        }
    }

    fn is_above(&self, one: usize, other: usize) -> bool {
        self.hasher.hash_one(self.nodes[one].time) > self.hasher.hash_one(self.nodes[other].time)
    }

    /// Sets a node's child, sums its subtree up again, and gives the node.
    fn link(&mut self, parent: usize, side: usize, child: usize) -> usize {
        self.nodes[parent].children[side] = child;
        let Node { time, change, children: [earlier, later], .. } = self.nodes[parent];
        let own = Stretch::point(time, change);
        let head = self.nodes.get(earlier).map_or(own, |node| node.subtree.then(own));
        self.nodes[parent].subtree =
            self.nodes.get(later).map_or(head, |node| head.then(node.subtree));
        parent
    }
}
