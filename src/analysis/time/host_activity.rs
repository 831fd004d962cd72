//! What a thread of the host was doing during a span, such as a gap on its GPU.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::execution::tree::{Nesting, NodeId, Tree};
use crate::trace::{Label, LabelId, Reader, Span};

/// Of the regions that are open when a span begins, only this many inner ones are looked at.
const MOST_OPEN: usize = 256;

/// Totals are of this many of the longest gaps.
const MOST_EXPLAINED: usize = 4096;

/// A span in which a GPU waited for a thread's next launch.
#[derive(Clone, Copy)]
pub struct HostGap<K> {
    /// What it counts for.
    pub owner: K,
    pub span: Span,
    pub thread: Option<i64>,
}

/// The gaps of one owner in which the host did one thing.
pub struct Spent<K> {
    pub owner: K,
    pub label: Arc<Label>,
    pub gaps: u64,
    pub time: i128,
}

/// The most time first.
pub fn totals<K: Copy + Ord>(reader: &Reader, gaps: &[HostGap<K>]) -> Result<Vec<Spent<K>>> {
    let mut longest = try_collect(gaps)?;
    if longest.len() > MOST_EXPLAINED {
        let order = |gap: &&HostGap<K>| (Reverse(gap.span.length()), gap.span, gap.owner);
        longest.select_nth_unstable_by_key(MOST_EXPLAINED, order);
        longest.truncate(MOST_EXPLAINED);
    }
    let (host, mut totals) = (HostActivity::read(reader)?, BTreeMap::new());
    for &HostGap { owner, span, thread } in longest {
        if let Some(label) = host.during(thread, span) {
            let new = || Spent { owner, label: label.clone(), gaps: 0, time: 0 };
            let spent = totals.entry((owner, stem(&label))).or_insert_with(new);
            (spent.gaps, spent.time) = (spent.gaps + 1, spent.time + span.length());
            if label.name < spent.label.name {
                spent.label = label;
            }
        }
    }
    let mut totals = Vec::from_iter(totals.into_values());
    totals.sort_by(|a, b| (b.time, &a.label.name).cmp(&(a.time, &b.label.name)));
    Ok(totals)
}

/// What messages such as `step 7` have in common.
pub fn stem(label: &Label) -> String {
    let name = label.name.as_deref().unwrap_or_default();
    name.split(',').next().unwrap_or(name).replace(char::is_numeric, "")
}

/// Whether its name says nothing of what the host did.
pub fn is_vague(label: &Label) -> bool {
    vagueness(label) > 0
}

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
