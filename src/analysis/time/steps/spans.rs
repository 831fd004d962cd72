//! Where each step lies in time, over all the GPUs of its process.

use super::{Steps, measure};
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::execution::gpu_work::GpuWork;
use crate::trace::reader::step_edges::Numbering;
use crate::trace::{Reader, Span};

/// As in the table of steps.
pub fn on_gpus(reader: &Reader, steps: &Steps, work: &GpuWork) -> Result<Vec<Option<Span>>> {
    let mut spans = try_collect((0..steps.count()).map(|_| None))?;
    for step in measure::all(reader, steps, work)? {
        let span = Span { start: step.start_ns, end: step.end_ns };
        span.widen(&mut spans[step.step_number as usize - 1]);
    }
    Ok(spans)
}

/// From a step's first launch to the next step's. Work with no traced launch stands for its own.
pub fn on_host(reader: &Reader, steps: &Steps, work: &GpuWork) -> Result<Vec<Option<Span>>> {
    if let Numbering::Launched { edges, .. } = &*steps.numbering {
        return try_collect(
            edges.windows(2).map(|pair| Some(Span { start: pair[0], end: pair[1] })),
        );
    }
    let calls = reader.launches()?;
    // For each place, the extent of the traced launches, and that of the other work.
    let mut extents = try_collect((0..steps.count() + 2).map(|_| [None; 2]))?;
    for (gpu, activities) in work.by_gpu() {
        for chunk in activities.chunks(measure::CHUNK) {
            reader.workers.advance(0)?;
            for activity in chunk {
                let place = steps.numbering.place(Some(gpu), activity.span.start, None);
                let Some(place) = place else { continue };
                match calls.find(activity.launch_id()) {
                    Some(call) => call.span.widen(&mut extents[place][0]),
                    None => activity.span.widen(&mut extents[place][1]),
                }
            }
        }
    }
    let extent = |[launches, others]: [Option<Span>; 2]| launches.or(others);
    try_collect(extents[1..].windows(2).map(|pair| {
        let own = extent(pair[0])?;
        Some(Span { end: extent(pair[1]).map_or(own.end, |next| next.start.max(own.end)), ..own })
    }))
}
