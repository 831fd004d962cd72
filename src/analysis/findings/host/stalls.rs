//! A stall in every few steps, and the range in which the host spends it.

use std::sync::Arc;

use crate::analysis::findings::evidence::Evidence;
use crate::analysis::findings::rule::reaches;
use crate::analysis::time::host_activity::{HostGap, is_vague, stem};
use crate::analysis::time::steps::Step;
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::execution::tree::{NodeId, Tree};
use crate::trace::Span;

const LEAST_STALL_NS: i64 = 500_000;

pub struct Stall {
    pub steps: usize,
    pub among: usize,
    /// By how much they are slower than the median step, together.
    pub excess: i128,
    pub usual: i64,
    /// One of the ranges that run only in these steps, if there are such.
    pub range: Option<NodeId>,
    /// Those ranges, or else each step's longest gap.
    pub spans: Vec<Span>,
    pub longest: HostGap<i64>,
}

fn median(steps: &[&Step], figure: fn(&Step) -> i64) -> i64 {
    let mut all = Vec::from_iter(steps.iter().map(|step| figure(step)));
    *all.select_nth_unstable((steps.len() - 1) / 2).1
}

/// At least 2 and at most half of the steps idle or copy for half a usual step longer than the rest,
/// for 5% of the time. `loads` says which labels are a data loader's, whose stalls are its own.
pub fn find(
    evidence: &Evidence,
    tree: &Arc<Tree>,
    gpu: i64,
    gaps: &[HostGap<i64>],
    loads: &[bool],
) -> Result<Option<Stall>> {
    let steps = try_collect(evidence.steps.iter().filter(|step| step.gpu == gpu))?;
    if steps.len() < 4 {
        return Ok(None);
    }
    let lost: fn(&Step) -> i64 = |step| step.idle() + step.busy.copies;
    let (usual, usually_lost) = (median(&steps, |it| it.duration), median(&steps, lost));
    let compute = median(&steps, |it| it.busy.compute);
    // A step with much more compute is of another kind.
    let is_slow = |it: &&&Step| {
        lost(it) - usually_lost >= LEAST_STALL_NS.max(usual / 2) && it.busy.compute / 2 <= compute
    };
    let longest_gap = |step: &&Step| {
        let later = &gaps[gaps.partition_point(|gap| gap.span.end <= step.span.start)..];
        let inside = later.iter().take_while(|gap| gap.span.start < step.span.end);
        let inside = inside.map(|gap| HostGap { span: gap.span.clip(step.span), ..*gap });
        Some((i128::from(lost(step) - usually_lost), inside.max_by_key(|gap| gap.span.length())?))
    };
    let slow = Vec::from_iter(steps.iter().filter(is_slow).filter_map(longest_gap));
    let excess = slow.iter().map(|(excess, _)| excess).sum();
    let Some(&(_, longest)) = slow.iter().max_by_key(|(_, gap)| gap.span.length()) else {
        return Ok(None);
    };
    let is_warm_up = steps[..slow.len()].iter().all(|step| is_slow(&step));
    if is_warm_up
        || slow.len() < 2
        || 2 * slow.len() > steps.len()
        || !reaches(excess, 5, evidence.focus.length)
    {
        return Ok(None);
    }
    let ranges = tree.nesting(tree.select(|label| label.is_range() && !is_vague(label))?)?;
    let middle = longest.span.start.midpoint(longest.span.end);
    let open = Vec::from_iter(ranges.at(longest.thread, middle).take(16));
    if open.iter().any(|id| loads[tree[*id].label as usize]) {
        return Ok(None);
    }
    let stems = try_collect(tree.labels.iter().map(|label| stem(label)))?;
    let alike = |range: NodeId| {
        let is_alike =
            try_collect(stems.iter().map(|it| *it == stems[tree[range].label as usize]))?;
        try_collect(tree.nodes().iter().filter(|it| is_alike[it.label as usize]).map(|it| it.span))
    };
    let spans = Vec::from_iter(slow.iter().map(|(_, gap)| gap.span));
    let mut stall =
        Stall { steps: slow.len(), among: steps.len(), excess, usual, range: None, spans, longest };
    for range in open.into_iter().rev() {
        let spans = try_collect(
            alike(range)?.into_iter().filter(|it| it.clip(evidence.focus.span).length() > 0),
        )?;
        if (2..=slow.len() + 1).contains(&spans.len()) {
            (stall.range, stall.spans) = (Some(range), spans);
            break;
        }
    }
    Ok(Some(stall))
}
