//! Launches that blocked because the host was as far ahead as the driver lets it be.
//!
//! That is waiting and not work. Taken for work, it makes a loop that the GPU limits look host-bound.

use foldhash::HashMap;

use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::execution::edges::{CallId, Edges, NONE};
use crate::execution::gpu_work::WorkId;
use crate::trace::event::intervals;
use crate::trace::{Reader, Span};

/// No driver's queue is shorter.
const LEAST_DEPTH: usize = 64;

pub struct Blocked {
    pub call: CallId,
    /// The work whose end made room.
    pub on: WorkId,
    /// When the call could go on.
    pub until: i64,
    pub is_inferred: bool,
}

/// By call. Where the trace does not record them, they are the launches that took twice their usual
/// time while the queue was at least three quarters as deep as it ever was, and some work ended.
pub fn find(reader: &Reader, edges: &Edges) -> Result<Vec<Blocked>> {
    let (recorded, work) = (reader.source.full_queue()?, &edges.work);
    let recorded = try_collect(intervals::union(recorded.into_iter()))?;
    let (mut ends, end) =
        (try_collect(0..work.all.len() as WorkId)?, |id: &WorkId| work[*id].span.end);
    reader.workers.sort(&mut ends, &|a, b| (end(a), a).cmp(&(end(b), b)))?;
    let ended = |time: i64| &ends[..ends.partition_point(|id| end(id) <= time)];
    let mut counts = try_collect(edges.calls.iter().map(|_| 0u32))?;
    edges
        .launched_by
        .iter()
        .filter(|call| **call != NONE)
        .for_each(|call| counts[*call as usize] += 1);
    let (mut launched, mut done) =
        (edges.launched_by.iter().filter(|call| **call == NONE).count(), 0);
    let depths = try_collect(edges.calls.iter().zip(&counts).map(|(call, count)| {
        done += ends[done..].iter().take_while(|id| end(id) <= call.span.start).count();
        let depth = launched.saturating_sub(done);
        launched += *count as usize;
        depth
    }))?;
    let deep = LEAST_DEPTH.max(depths.iter().max().map_or(0, |most| most / 4 * 3));
    let usual = usual_lengths(edges)?;
    let mut found = Vec::new();
    for ((call, depth), id) in
        edges.calls.iter().zip(depths).zip(0..).filter(|it| !it.0.0.effect.blocks())
    {
        let usual = usual[&edges.tree[call.node].label];
        let blocked = match recorded.is_empty() {
            false => {
                call.span.length()
                    - intervals::outside(call.span, &recorded).map(Span::length).sum::<i128>()
            }
            true if depth >= deep && call.span.length() > 2 * usual => call.span.length() - usual,
            true => continue,
        };
        let is_earlier = |it: &&WorkId| edges.launched_by[**it as usize].wrapping_add(1) <= id;
        let on = ended(call.span.end).iter().rev().take(16).find(is_earlier);
        if let Some(on) =
            on.filter(|on| blocked > 0 && (!recorded.is_empty() || end(on) > call.span.start))
        {
            let until = (i128::from(call.span.start) + blocked) as i64;
            found.try_push(Blocked {
                call: id,
                on: *on,
                until,
                is_inferred: recorded.is_empty(),
            })?;
        }
    }
    Ok(found)
}

/// By label, the length that a tenth of the calls stay under, since most may have blocked.
fn usual_lengths(edges: &Edges) -> Result<HashMap<u32, i128>> {
    let mut lengths = HashMap::<_, Vec<u64>>::default();
    for call in &edges.calls {
        lengths
            .entry(edges.tree[call.node].label)
            .or_default()
            .try_push(call.span.end.abs_diff(call.span.start))?;
    }
    let tenth = |mut all: Vec<u64>| {
        let place = all.len() / 10;
        i128::from(*all.select_nth_unstable(place).1)
    };
    Ok(lengths.into_iter().map(|(label, all)| (label, tenth(all))).collect())
}
