//! The moments of one process, and what each had to wait for.

use std::sync::Arc;

use super::lanes::Lanes;
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::execution::edges::{CallId, Edges};
use crate::execution::gpu_work::{Class, WorkId};
use crate::execution::tree::ThreadId;

/// A position in `Graph::nodes`. That of some work's end is its `WorkId`.
pub type Id = u32;

/// The end of something that begins once all of its edges allow.
#[derive(Clone, Copy)]
pub struct Node {
    pub at: i64,
    /// How long it took once it could begin.
    pub own: i64,
    first_edge: u32,
    edges: u32,
    /// The number of its step; 0 before the first, and one more than the count after the last.
    pub place: u32,
    /// A stream, or after all streams a lane of the host.
    pub queue: u32,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Work,
    /// The start of a collective, from which it waits for the other ranks.
    Arrival(WorkId),
    /// A thread has run up to here.
    Host(ThreadId),
    /// A call that waited has returned.
    Return(CallId),
}

/// A node can begin so long after another. The first edge of a node is the one that held it.
#[derive(Clone, Copy)]
pub struct Edge {
    pub from: Id,
    pub link: Link,
    pub is_inferred: bool,
    pub lag: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Thread,
    Launch,
    Stream,
    Wait,
    /// A launch blocked until the driver's queue had room.
    Room,
    /// Work that the trace lacks held it until a fixed time, which is the lag.
    Fixed,
}

pub struct Graph {
    pub recorded: Arc<Edges>,
    pub lanes: Lanes,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// Each node after those that it waits for.
    pub order: Vec<Id>,
    /// For each call, the node at which its work is handed to the GPU.
    pub issues: Vec<Id>,
    /// Under a marker, the node at which that of each step ends.
    pub marker_ends: Vec<Id>,
    /// The usual gap between two kernels of one graph launch.
    pub graph_gap: i64,
}

impl Weigh for Graph {
    fn bytes(&self) -> usize {
        self.nodes.bytes() + self.edges.bytes() + self.order.bytes() + self.issues.bytes()
    }
}

impl Node {
    pub fn new(at: i64, place: u32, queue: u32, role: Role) -> Self {
        Self { at, own: 0, first_edge: 0, edges: 0, place, queue, role }
    }

    pub fn is_host(&self) -> bool {
        matches!(self.role, Role::Host(_) | Role::Return(_))
    }

    /// When it began.
    pub fn ready(&self) -> i64 {
        self.at - self.own
    }
}

impl Edge {
    pub fn new(from: Id, link: Link, is_inferred: bool, lag: i64) -> Self {
        Self { from, link, is_inferred, lag }
    }
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    #[inline]
    fn index(&self, id: Id) -> &Node {
        &self.nodes[id as usize]
    }
}

impl Graph {
    #[inline]
    pub fn edges_of(&self, node: &Node) -> &[Edge] {
        &self.edges[node.first_edge as usize..][..node.edges as usize]
    }

    pub fn has_calls(&self) -> bool {
        self.lanes.count > 0
    }

    #[inline]
    pub fn is_collective(&self, id: Id) -> bool {
        let work = &self.recorded.work;
        work.all.get(id as usize).is_some_and(|it| work.class(it) == Class::Collective)
    }

    /// The work that starts or ends at a node.
    pub fn work_of(&self, id: Id) -> Option<WorkId> {
        match self[id].role {
            Role::Work => Some(id),
            Role::Arrival(work) => Some(work),
            Role::Host(_) | Role::Return(_) => None,
        }
    }

    pub fn thread_of(&self, id: Id) -> Option<ThreadId> {
        match self[id].role {
            Role::Host(thread) => Some(thread),
            Role::Return(call) => {
                Some(self.recorded.tree[self.recorded.calls[call as usize].node].thread)
            }
            Role::Work | Role::Arrival(_) => None,
        }
    }

    pub fn gpu_of(&self, work: WorkId) -> i64 {
        self.recorded.work.streams[self[work].queue as usize].gpu
    }

    pub fn lane_queue(&self, lane: u32) -> u32 {
        self.recorded.work.streams.len() as u32 + lane
    }

    /// Ties a node that began at `ready` to its edges, whose lags are the usual ones. The one that
    /// would have held it longest gets the recorded lag, and no other more than was recorded.
    pub fn tie(&mut self, node: Node, ready: i64, edges: &mut [Edge]) -> Result<Node> {
        let since = |edge: &Edge| if edge.link == Link::Fixed { 0 } else { self[edge.from].at };
        let held = (0..edges.len())
            .rev()
            .max_by_key(|it| since(&edges[*it]).saturating_add(edges[*it].lag));
        held.inspect(|held| edges.swap(0, *held));
        for (position, edge) in edges.iter_mut().enumerate() {
            let recorded = ready.saturating_sub(since(edge));
            edge.lag = if position == 0 { recorded } else { edge.lag.min(recorded) };
        }
        let (first_edge, own) = (self.edges.len() as u32, node.at - ready);
        self.edges.try_reserve(edges.len())?;
        self.edges.extend_from_slice(edges);
        Ok(Node { own, first_edge, edges: edges.len() as u32, ..node })
    }

    pub fn push(&mut self, node: Node) -> Result<Id> {
        self.nodes.try_push(node)?;
        Ok(self.nodes.len() as Id - 1)
    }

    /// Takes out an edge that closes a circle, as clocks that disagree can give.
    pub fn cut(&mut self, id: Id, position: usize) {
        let node = &mut self.nodes[id as usize];
        self.edges[node.first_edge as usize..][position..node.edges as usize].rotate_left(1);
        node.edges -= 1;
    }
}
