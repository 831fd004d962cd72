//! What a thread of the host was doing during a span, such as a gap on its GPU.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use crate::base::error::Result;
use crate::execution::tree::{Nesting, NodeId, Tree};
use crate::trace::{Label, LabelId, Reader, Span};

/// Of the regions that are open when a span begins, only this many inner ones are looked at.
const MOST_OPEN: usize = 256;

/// The calls and ranges of a process, and its Python frames.
pub struct HostActivity([Nesting; 2]);

/// The part of a span that was spent under one name.
struct Share {
    time: i128,
    reached: i64,
    last: NodeId,
}

impl HostActivity {
    pub fn read(reader: &Reader) -> Result<Self> {
        let all = |tree: Arc<Tree>| tree.nesting(tree.select(|_| true)?);
        Ok(Self([all(Tree::regions(reader)?)?, all(Tree::frames(reader)?)?]))
    }

    /// The innermost call or range in which a thread, a value of `Field::Thread`, spent over half
    /// of a span. Those of one name count together. None if it was mostly in untraced code.
    pub fn during(&self, thread: Option<i64>, span: Span) -> Option<Arc<Label>> {
        thread.filter(|_| span.start < span.end)?;
        // A Python frame says less than a call or a range, but more than the profiler's own step.
        let region = most_of(&self.0[0], thread, span);
        let telling = region.filter(|label| vagueness(label) == 0);
        telling.or_else(|| most_of(&self.0[1], thread, span)).or(region).cloned()
    }
}

fn most_of(all: &Nesting, thread: Option<i64>, span: Span) -> Option<&Arc<Label>> {
    let (tree, mut shares) = (&all.tree, HashMap::<LabelId, Share>::default());
    let first = tree.count_before(thread, span.start + 1);
    let later = tree.iter_from(first);
    let later = later.take_while(|(_, it)| tree.thread(it) == thread && it.span.start < span.end);
    let open: Vec<_> = all.at(thread, span.start).take(MOST_OPEN).collect();
    for last in open.into_iter().rev().chain(later.map(|(id, _)| id)) {
        let region = &tree[last];
        if region.span.start < region.span.end {
            let unseen = Share { time: 0, reached: span.start, last };
            let share = shares.entry(region.label).or_insert(unseen);
            let added = region.span.clip(Span { start: share.reached, end: span.end });
            *share = Share { time: share.time + added.length(), reached: added.end, last };
        }
    }
    let most = shares.values().filter(|share| 2 * share.time > span.length());
    let order =
        |share: &&Share| (vagueness(tree.label(share.last)), share.time, Reverse(share.last));
    most.min_by_key(order).map(|share| tree.label(share.last))
}

fn vagueness(label: &Label) -> u8 {
    label.name.as_ref().map_or(2, |name| u8::from(name.starts_with("ProfilerStep#")))
}
