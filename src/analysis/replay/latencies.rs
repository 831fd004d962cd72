//! How soon work starts in this trace once nothing holds it.

use crate::execution::edges::Edges;
use crate::execution::waits::{self, Waits};

/// Fewer clear cases give way to figures that were measured on an H100.
const LEAST_CASES: usize = 8;
const MOST_CASES: usize = 1 << 12;
/// Work that was launched so long before its stream was free did not wait for its launch.
const WELL_AHEAD_NS: i64 = 50_000;

pub struct Latencies {
    /// From the launch, on an idle stream.
    pub launch: i64,
    /// From the work before it, on a busy stream.
    pub gap: i64,
    /// The same within a graph.
    pub graph_gap: i64,
}

impl Latencies {
    pub fn of(edges: &Edges, waits: &Waits) -> Self {
        let mut cases: [Vec<i64>; 3] = Default::default();
        // An odd stride does not follow a step's period.
        for (work, id) in
            edges.work.all.iter().zip(0..).step_by((edges.work.all.len() / MOST_CASES) | 1)
        {
            let Some((call, previous)) = edges.call_of(id).zip(edges.previous_of(id)) else {
                continue;
            };
            if !waits::of(&waits.of_work, id).is_empty() {
                continue;
            }
            let (free, start) = (edges.work[previous].span.end, work.span.start);
            if edges.launched_by[previous as usize] == edges.launched_by[id as usize] {
                cases[2].push(start.saturating_sub(free));
            } else if free <= call.span.start {
                cases[0].push(start.saturating_sub(call.span.end));
            } else if call.span.end.saturating_add(WELL_AHEAD_NS) <= free {
                cases[1].push(start.saturating_sub(free));
            }
        }
        // Gaps add up, so it is their mean that counts.
        let usual = |case: usize, default: i64| match cases[case].len() {
            ..LEAST_CASES => default,
            count => {
                cases[case].iter().map(|it| it.clamp(&0, &WELL_AHEAD_NS)).sum::<i64>()
                    / count as i64
            }
        };
        Self { launch: usual(0, 8000), gap: usual(1, 1500), graph_gap: usual(2, 300) }
    }
}
