//! The targets that stand for a known remedy: graphs, and copies that overlap.

use foldhash::HashMap;

use super::table::{Changes, Fate};
use crate::analysis::replay::graph::{Graph, Id, Link, Role};
use crate::base::error::Result;
use crate::execution::gpu_work::Class;
use crate::trace::event::runtime_calls::{Effect, HostSide};

/// The host's time from a step's first launch of a kernel to its last goes. Its waits stay.
pub fn launch_graphs(
    graph: &Graph,
    factor: f64,
    changes: &mut Changes,
    count: &mut dyn FnMut(i64),
) -> Result<()> {
    let (recorded, mut ranges) = (&graph.recorded, HashMap::<_, (Id, Id)>::default());
    for (work, id) in
        recorded.work.all.iter().zip(0..).filter(|it| recorded.work.class(it.0) != Class::Copy)
    {
        if let Some(&issue) = graph.issues.get(recorded.launched_by[id as usize] as usize) {
            ranges.try_reserve(1)?;
            let range =
                ranges.entry((graph[issue].queue, graph[issue].place)).or_insert((issue, issue));
            *range = (range.0.min(issue), range.1.max(issue));
            changes.scale(id, 1.0, (factor == 0.0).then_some(Fate::InGraph));
            count(work.span.end);
        }
    }
    // Steps that no marker bounds begin anywhere in the loop, so the host's own work may lie inside.
    let mut longest = HashMap::<_, Id>::default();
    let inside = graph.nodes.iter().zip(0..).filter(|(node, id)| {
        node.is_host()
            && ranges.get(&(node.queue, node.place)).is_some_and(|it| it.0 < *id && *id <= it.1)
    });
    for (node, id) in inside.clone().filter(|_| graph.marker_ends.is_empty()) {
        let known = longest.entry((node.queue, node.place)).or_insert(id);
        *known = if graph[*known].own < node.own { id } else { *known };
    }
    for (node, id) in inside {
        if longest.get(&(node.queue, node.place)) != Some(&id) || node.own < LEAST_OWN_WORK_NS {
            changes.scale(id, factor, None);
        }
    }
    Ok(())
}

/// No launch takes so long.
const LEAST_OWN_WORK_NS: i64 = 200_000;

/// Copies between host and GPU leave their streams, and their calls block no more. Nor does the wait
/// that follows one at once, as PyTorch's does.
pub fn overlap_copies(
    graph: &Graph,
    factor: f64,
    changes: &mut Changes,
    count: &mut dyn FnMut(i64),
) {
    let (recorded, fate) = (&graph.recorded, (factor == 0.0).then_some(Fate::Gone));
    let crosses = |id: Id| {
        let (work, has_blocked) = (
            &recorded.work[id],
            recorded.call_of(id).is_some_and(|it| it.effect == Effect::Copies),
        );
        // ROCm copies with kernels too.
        has_blocked
            || (recorded.work.class(work) == Class::Copy
                && HostSide::of(recorded.work.label(work)).is_some())
    };
    for id in (0..recorded.work.all.len() as Id).filter(|id| crosses(*id)) {
        count(graph[id].at);
        changes.scale(id, factor, fate);
    }
    for (node, id) in graph.nodes.iter().zip(0..) {
        let Role::Return(call) = node.role else { continue };
        let is_for_copy =
            |from: Id| crosses(from) && call.wrapping_sub(recorded.launched_by[from as usize]) <= 1;
        let waits_for_stream =
            matches!(recorded.calls[call as usize].effect, Effect::Copies | Effect::WaitsForStream);
        if waits_for_stream
            && graph.edges_of(node).iter().any(|it| it.link == Link::Wait && is_for_copy(it.from))
        {
            changes.scale(id, factor, fate);
        }
    }
}
