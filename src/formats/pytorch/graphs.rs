//! Whether a process launches graphs, or did nothing but capture them.

use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::formats::store::{EventTables, Names};
use crate::trace::Kind;
use crate::trace::event::runtime_calls::Effect;
use crate::trace::reader::recording::GraphUse;

/// PyTorch launches a few kernels around each capture, to seed its generators.
const LEAST_CAPTURED_PERCENT: usize = 90;

/// For a process that begins a capture and launches no graph.
pub fn use_of_captures(events: &EventTables, names: &Names) -> Result<GraphUse> {
    let effects = Vec::from_iter(names.labels.all().iter().map(|label| Effect::of(label)));
    // Each with its change to the number of open captures. Any thread may launch into one.
    let mut calls = Vec::new();
    events.for_each(Kind::Region, |call| {
        let change = match effects[call.label() as usize] {
            Some(Effect::BeginsCapture) => 1,
            Some(Effect::EndsCapture) => -1,
            Some(Effect::LaunchesKernel) => 0,
            _ => return Ok(()),
        };
        calls.try_push((call.span().start, change))
    })?;
    calls.sort_unstable();
    let (mut open, mut launches, mut captured) = (0_i64, 0, 0);
    for (_, change) in calls {
        open = (open + change).max(0);
        launches += usize::from(change == 0);
        captured += usize::from(change == 0 && open > 0);
    }
    let is_only = captured > 0 && 100 * captured >= LEAST_CAPTURED_PERCENT * launches;
    Ok(if is_only { GraphUse::OnlyCaptures } else { GraphUse::Other })
}
