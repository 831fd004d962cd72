//! Why a GPU waits for its host. Each idle span counts for one cause, and so for one finding.

mod blame;
mod blockers;
mod blocking;
mod messages;
mod places;
mod rules;
mod stalls;
mod start;

use self::blame::{Blame, Cause};
use self::places::Places;
use self::rules::Case;
pub use self::start::{profiler_overhead, slow_start};
use super::evidence::Evidence;
use super::rule::Finding;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::execution::tree::Tree;
use crate::trace::Reader;

/// What a range is called in which a program waits for its input, in lower case.
const LOADERS: [&str; 6] =
    ["dataloader", "data_load", "load_data", "load_batch", "next_batch", "get_batch"];

pub fn findings(reader: &Reader, evidence: &Evidence) -> Result<Vec<Finding>> {
    let (tree, mut found) = (Tree::regions(reader)?, Vec::new());
    if evidence.launches.all().is_empty() || evidence.wall.span.is_none() {
        return Ok(found);
    }
    let loads = tree.select(|label| {
        let name = label.name.as_deref().filter(|name| label.is_marker() && name.len() < 100);
        name.map(str::to_lowercase).is_some_and(|name| LOADERS.iter().any(|it| name.contains(it)))
    })?;
    let loading =
        try_collect(tree.iter().filter(|(_, it)| loads[it.label as usize]).map(|(id, _)| id))?;
    for (gpu, ..) in evidence.wall.gpus() {
        let gaps = &evidence.idleness.host_gaps;
        let gaps = &gaps
            [gaps.partition_point(|it| it.owner < gpu)..gaps.partition_point(|it| it.owner <= gpu)];
        let stall = stalls::find(evidence, &tree, gpu, gaps, &loads)?;
        let mut claims = try_collect(loading.iter().map(|id| (tree[*id].span, Cause::Loading)))?;
        claims.extend(stall.iter().flat_map(|it| &it.spans).map(|span| (*span, Cause::Stall)));
        claims.try_append(messages::calls(&tree)?)?;
        let blockers = blockers::find(evidence, gpu, &claims)?;
        let calls =
            blockers.iter().flat_map(|(cause, it)| it.calls.iter().map(|call| (call.span, *cause)));
        let blame = Blame::of(gaps, claims, calls, evidence.focus.span)?;
        let mut case = Case { reader, evidence, gpu, blame, places: Places::new(reader, &tree) };
        found.extend(case.data_loading(&tree, &loading)?);
        found.extend(stall.map(|stall| case.periodic_stall(&stall)).transpose()?);
        found.extend(case.host_communication()?);
        found.extend(case.blocking(&blockers)?);
        found.extend(case.launch_bound());
        found.extend(case.waiting_for_host(&tree)?);
    }
    Ok(found)
}
