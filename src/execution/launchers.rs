//! The edge from each piece of GPU work to the region that launched it.

use std::sync::Arc;

use super::tree::{NodeId, Tree};
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::trace::Reader;
use crate::trace::reader::launches::Launches;

pub struct Launchers {
    pub tree: Arc<Tree>,
    calls: Arc<Launches>,
    /// By position among those calls.
    nodes: Vec<NodeId>,
}

impl Weigh for Launchers {
    fn bytes(&self) -> usize {
        self.nodes.bytes()
    }
}

impl Launchers {
    pub fn read(reader: &Reader) -> Result<Arc<Self>> {
        let (tree, calls) = (Tree::regions(reader)?, reader.launches()?.clone());
        reader.shared(0, || {
            let mut nodes = try_collect(calls.all().iter().map(|_| NodeId::NONE))?;
            for (id, call) in tree.iter().filter(|(_, node)| tree.is_call(node)) {
                let is_it = |position: &usize| {
                    let first = &calls.all()[*position];
                    (first.span, first.thread) == (call.span, tree.thread(call))
                };
                if let Some(position) = calls.position(Some(call.id)).filter(is_it) {
                    nodes[position] = id;
                }
            }
            Ok(Self { tree, calls, nodes })
        })
    }

    /// The call, or with no calls traced, the innermost range that was open.
    #[inline]
    pub fn of(&self, reader: &Reader, launch_id: Option<i64>) -> Result<Option<NodeId>> {
        match (self.calls.position(launch_id), launch_id) {
            (Some(position), _) => Ok(self.nodes[position].known()),
            (None, Some(id)) => self.range(reader, id),
            (None, None) => Ok(None),
        }
    }

    fn range(&self, reader: &Reader, launch_id: i64) -> Result<Option<NodeId>> {
        let Some(range) = reader.launching_ranges()?.find(launch_id) else { return Ok(None) };
        let later = self.tree.iter_from(self.tree.count_before(range.thread, range.span.start));
        let mut together = later.take_while(|(_, node)| node.span.start == range.span.start);
        Ok(together.find(|(_, node)| node.id == range.range_id).map(|(id, _)| id))
    }
}
