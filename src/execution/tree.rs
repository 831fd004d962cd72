//! The regions of each thread in order, and which were open around which.

use std::cmp::Reverse;
use std::sync::Arc;

use super::scanning::{Met, Numbers, Tap};
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::memory::{self, Grow, join_around_longest, try_collect};
use crate::trace::reader::launches::{Launch, Launches};
use crate::trace::source::query::{Domains, Naming};
use crate::trace::{Batch, Event, Field, Kind, Label, LabelId, Query, Reader, Span, domain};

/// A position in a tree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

impl NodeId {
    pub(super) const NONE: Self = Self(u32::MAX);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub(super) fn known(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ThreadId(u32);

#[derive(Clone, Copy)]
pub struct Node {
    pub span: Span,
    /// The number under which users know a range, or a call's launch id.
    pub id: i64,
    pub label: LabelId,
    pub thread: ThreadId,
}

/// By thread and start, with each region before those that it holds. Whatever the window.
#[derive(Default)]
pub struct Tree {
    nodes: Vec<Node>,
    /// The value of `Field::Thread` of each thread.
    threads: Vec<Option<i64>>,
    pub labels: Vec<Arc<Label>>,
    is_call: Vec<bool>,
}

impl Weigh for Tree {
    fn bytes(&self) -> usize {
        size_of_val(&self.nodes[..]) + self.labels.bytes()
    }
}

const REGIONS: u64 = 0;
const FRAMES: u64 = 1;

/// The id of a call that has no launch id.
const NO_ID: i64 = i64::MIN;

fn id_of(region: &Event, is_call: bool) -> i64 {
    match is_call {
        true => region.launch_id().unwrap_or(NO_ID),
        false => region.get(Field::Id).unwrap_or(region.row),
    }
}

impl Tree {
    /// The calls, markers and operators of a process.
    pub fn regions(reader: &Reader) -> Result<Arc<Self>> {
        Self::regions_with(reader, &())
    }

    /// The same. The tap sees them, unless an earlier query has read them.
    pub fn regions_with(reader: &Reader, tap: &dyn Tap) -> Result<Arc<Self>> {
        let tree = reader.shared(REGIONS, || Self::read(reader, Domains::CallsAndRanges, tap))?;
        // They are among its nodes, which saves a scan.
        reader.shared(0, || Launches::new(tree.launch_calls()?, &reader.workers))?;
        Ok(tree)
    }

    /// The same, if an earlier query needed them.
    pub fn known(reader: &Reader) -> Option<Arc<Self>> {
        reader.known(REGIONS)
    }

    /// Its Python frames, which outnumber all other regions and which few queries need.
    pub fn frames(reader: &Reader) -> Result<Arc<Self>> {
        let is_frame = |label: &Arc<Label>| label.domain.as_deref() == Some(domain::PYTHON);
        // A scan of any regions meets the labels of all.
        let has_frames = Self::regions(reader)?.labels.iter().any(is_frame);
        let read = || Self::read(reader, Domains::Only(domain::PYTHON.into()), &());
        reader.shared(FRAMES, || if has_frames { read() } else { Ok(Self::default()) })
    }

    fn read(reader: &Reader, domains: Domains, tap: &dyn Tap) -> Result<Self> {
        let query = Query::of(Kind::Region).in_domains(domains);
        let (mut by_thread, threads) = (Vec::<Vec<Node>>::new(), Numbers::new());
        type Part = (Vec<Node>, Vec<Option<bool>>, Met<Option<i64>>);
        let visit = |(own, is_call, met): &mut Part, batch: &mut Batch| {
            for region in batch.events() {
                let thread = ThreadId(threads.of(region.get(Field::Thread), met)?);
                let find = || reader.labels.get(region.label).is_call();
                let id = id_of(&region, *region.slot(is_call).get_or_insert_with(find));
                own.try_push(Node { span: region.span, id, label: region.label, thread })?;
            }
            tap.visit(Kind::Region, batch)
        };
        let query = tap.begin(query.with(&[Field::Id, Field::Thread, Field::Launch]));
        // Each thread's are recorded nearly in order, so apart they need little sorting.
        reader.events().fold_in_order(&query, &visit, &mut |(own, ..)| {
            for run in own.chunk_by(|a, b| a.thread == b.thread) {
                let thread = run[0].thread.0 as usize;
                by_thread.try_reserve((thread + 1).saturating_sub(by_thread.len()))?;
                by_thread.resize_with(by_thread.len().max(thread + 1), Vec::new);
                by_thread[thread].try_reserve(run.len())?;
                by_thread[thread].extend_from_slice(run);
            }
            own.clear();
            memory::check()
        })?;
        let threads = threads.keys()?;
        let labels = reader.labels.all();
        let is_call = try_collect(labels.iter().map(|label| label.is_call()))?;
        // A call that begins with a range is inside it, even if it ends later.
        let rest = |node: &Node| (is_call[node.label as usize], Reverse(node.span.end), node.id);
        let order = |a: &Node, b: &Node| {
            a.span.start.cmp(&b.span.start).then_with(|| rest(a).cmp(&rest(b)))
        };
        by_thread.iter_mut().try_for_each(|own| reader.workers.sort(own, &order))?;
        by_thread.sort_unstable_by_key(|own| threads[own[0].thread.0 as usize]);
        let nodes = join_around_longest(by_thread)?;
        Ok(Self { nodes, threads, labels, is_call })
    }

    fn launch_calls(&self) -> Result<Vec<Launch>> {
        let calls = self.nodes.iter().filter(|node| self.is_call(node) && node.id != NO_ID);
        try_collect(calls.map(|call| Launch {
            id: call.id,
            span: call.span,
            thread: self.thread(call),
            label: call.label,
        }))
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The nodes from a position on, with their ids.
    pub fn iter_from(&self, first: usize) -> impl Iterator<Item = (NodeId, &Node)> + Clone {
        (first as u32..).map(NodeId).zip(&self.nodes[first..])
    }

    pub fn iter(&self) -> impl Iterator<Item = (NodeId, &Node)> + Clone {
        self.iter_from(0)
    }

    #[inline]
    pub fn is_call(&self, node: &Node) -> bool {
        self.is_call[node.label as usize]
    }

    pub fn label(&self, node: NodeId) -> &Arc<Label> {
        &self.labels[self[node].label as usize]
    }

    /// A value of `Field::Thread`.
    #[inline]
    pub fn thread(&self, node: &Node) -> Option<i64> {
        self.thread_of(node.thread)
    }

    #[inline]
    pub fn thread_of(&self, thread: ThreadId) -> Option<i64> {
        self.threads[thread.0 as usize]
    }

    /// How many nodes are of earlier threads, or of this one and begin before a time.
    pub fn count_before(&self, thread: Option<i64>, time: i64) -> usize {
        self.nodes.partition_point(|node| (self.thread(node), node.span.start) < (thread, time))
    }

    /// The region of a thread that began last, up to a time.
    pub fn last_begun(&self, thread: Option<i64>, time: i64) -> Option<NodeId> {
        let last = self.count_before(thread, time.saturating_add(1)).checked_sub(1)?;
        (self.thread(&self.nodes[last]) == thread).then_some(NodeId(last as u32))
    }

    /// The names of regions that are given from the inside out, with the outermost first.
    pub fn path(&self, outwards: impl Iterator<Item = NodeId>) -> Result<Option<String>> {
        path(outwards.map(|node| self.label(node).name.as_deref().unwrap_or_default()))
    }

    /// Whether each label passes a test.
    pub fn select(&self, is_wanted: impl Fn(&Label) -> bool) -> Result<Vec<bool>> {
        try_collect(self.labels.iter().map(|label| is_wanted(label)))
    }

    /// How the regions whose labels are selected lie around all others.
    pub fn nesting(self: &Arc<Self>, is_wanted: Vec<bool>) -> Result<Nesting> {
        let (mut outer, mut open) = (Vec::new(), Vec::<(NodeId, &Node)>::new());
        outer.try_reserve_exact(self.nodes.len())?;
        for (id, node) in self.iter() {
            let is_over = |it: &Node| it.thread != node.thread || it.span.end <= node.span.start;
            while open.pop_if(|(_, other)| is_over(other)).is_some() {}
            outer.push(open.last().map_or(NodeId::NONE, |(id, _)| *id));
            if is_wanted[node.label as usize] {
                open.try_push((id, node))?;
            }
        }
        Ok(Nesting { tree: self.clone(), is_wanted, outer })
    }

    pub fn markers(self: &Arc<Self>) -> Result<Nesting> {
        self.nesting(self.select(Label::is_marker)?)
    }

    /// A field that the tree does not keep, for the calls or for the ranges.
    pub fn field(reader: &Reader, field: Field, of_calls: bool) -> Result<Values> {
        let domains = if of_calls { Domains::Calls } else { Domains::Ranges };
        let query = Query::of(Kind::Region).in_domains(domains).naming(Naming::WithoutMessages);
        let query = query.with(&[field, if of_calls { Field::Launch } else { Field::Id }]);
        let pick = |it: &Event| Ok(it.get(field).map(|value| (id_of(it, of_calls), value)));
        let mut values = reader.events().collect(&query, pick)?;
        reader.workers.sort(&mut values, &Ord::cmp)?;
        Ok(Values(values))
    }
}

impl std::ops::Index<NodeId> for Tree {
    type Output = Node;

    #[inline]
    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }
}

/// The values of a field, by the ids of their nodes.
#[derive(Default)]
pub struct Values(Vec<(i64, i64)>);

impl Values {
    pub fn of(&self, id: i64) -> Option<i64> {
        let (own, value) = self.0.get(self.0.partition_point(|(own, _)| *own < id))?;
        (*own == id && id != NO_ID).then_some(*value)
    }
}

/// Some of a tree's regions, such as its markers. They may overlap without nesting.
pub struct Nesting {
    pub tree: Arc<Tree>,
    is_wanted: Vec<bool>,
    /// For every node, the last begun of those that were open when it began.
    outer: Vec<NodeId>,
}

impl Nesting {
    #[inline]
    pub fn has(&self, node: &Node) -> bool {
        self.is_wanted[node.label as usize]
    }

    fn outwards(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let own = Some(node).filter(|node| self.has(&self.tree[*node]));
        let outer = |node: &NodeId| self.outer[node.index()].known();
        std::iter::successors(own.or_else(|| outer(&node)), outer)
    }

    /// Those that were open when a node began, from the inside out. It may be the first itself.
    #[inline]
    pub fn around(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let time = self.tree[node].span.start;
        self.outwards(node).filter(move |it| *it == node || time < self.tree[*it].span.end)
    }

    /// Those that were open on a thread at a time, from the inside out.
    pub fn at(&self, thread: Option<i64>, time: i64) -> impl Iterator<Item = NodeId> {
        let all = self.tree.last_begun(thread, time).into_iter().flat_map(|it| self.outwards(it));
        all.filter(move |node| time < self.tree[*node].span.end)
    }
}

/// Names that are given from the inside out, with the outermost first. None if there are none.
pub fn path<'a>(outwards: impl Iterator<Item = &'a str>) -> Result<Option<String>> {
    const SEPARATOR: &str = " > ";
    let (names, mut path) = (try_collect(outwards)?, String::new());
    path.try_reserve_exact(names.iter().map(|name| name.len() + SEPARATOR.len()).sum())?;
    path.extend(names.iter().rev().flat_map(|name| [SEPARATOR, name]).skip(1));
    Ok((!names.is_empty()).then_some(path))
}
