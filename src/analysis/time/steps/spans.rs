//! Where each step lies in time over all the GPUs of its process, as the bound of a window.

use std::sync::Arc;

use super::anchors::{Steps, require_match};
use super::measure;
use crate::analysis::time::matches;
use crate::base::error::{Error, Result, error};
use crate::base::memory::try_collect;
use crate::execution::gpu_work::GpuWork;
use crate::trace::reader::step_edges::StepEdges;
use crate::trace::window::Mode;
use crate::trace::{Reader, Selection, Span};

pub struct StepSpans {
    pub steps: Arc<Steps>,
    spans: Vec<Option<Span>>,
}

impl StepSpans {
    /// Of the steps by the setting or the default, for a window in this mode.
    pub fn read(reader: &Reader, mode: Mode) -> Result<Self> {
        let steps = Steps::read(reader, None)?;
        let spans = if mode == Mode::Launched {
            on_host(reader, &steps)?
        } else {
            on_gpus(reader, &steps)?
        };
        Ok(Self { steps, spans })
    }

    /// The number of step 1, 2, ... or -1, -2, ..., if there is such a step.
    pub fn resolve(&self, nth: i64) -> Option<usize> {
        matches::index_of(nth, self.steps.count()).map(|index| index + 1)
    }

    pub fn span(&self, number: usize) -> Option<Span> {
        *self.spans.get(number.checked_sub(1)?)?
    }
}

/// As in the table of steps.
fn on_gpus(reader: &Reader, steps: &Steps) -> Result<Vec<Option<Span>>> {
    let mut spans = try_collect((0..steps.count()).map(|_| None))?;
    for step in measure::measure(&*GpuWork::read(reader, false)?, steps, &reader.workers)? {
        step.span.widen(&mut spans[step.number - 1]);
    }
    Ok(spans)
}

/// From a step's first launch to the next step's. Work with no traced launch stands for its own.
fn on_host(reader: &Reader, steps: &Steps) -> Result<Vec<Option<Span>>> {
    if let StepEdges::Launched { edges, .. } = &*steps.edges {
        return try_collect(
            edges.windows(2).map(|pair| Some(Span { start: pair[0], end: pair[1] })),
        );
    }
    let (calls, work) = (reader.launches()?, GpuWork::read(reader, true)?);
    // For each place, the extent of the traced launches, and that of the other work.
    let mut extents = try_collect((0..steps.count() + 2).map(|_| [None; 2]))?;
    for (gpu, activities) in work.by_gpu() {
        reader.workers.advance(0)?;
        for (activity, place) in steps.places(gpu, activities) {
            let Some(place) = place else { continue };
            match calls.find(activity.launch_id()) {
                Some(call) => call.span.widen(&mut extents[place][0]),
                None => activity.span.widen(&mut extents[place][1]),
            }
        }
    }
    let extent = |[launches, others]: [Option<Span>; 2]| launches.or(others);
    try_collect(extents[1..].windows(2).map(|pair| {
        let own = extent(pair[0])?;
        Some(Span { end: extent(pair[1]).map_or(own.end, |next| next.start.max(own.end)), ..own })
    }))
}

/// The error for a step that no process has.
pub fn missing(nth: i64, all: &[StepSpans], whole: &Selection) -> Error {
    match all.iter().map(|it| it.steps.count()).max() {
        Some(most) if matches::index_of(nth, most).is_some() => {
            error!("step {nth} has no GPU work in any process; rocprof_steps lists those that do")
        }
        Some(most @ 1..) => error!("no process has step {nth}; the most is {most}"),
        _ => require_match(whole, None).err().unwrap_or_else(|| {
            error!("no steps were found; say what begins one, as in rocprof_anchor('marker:NAME')")
        }),
    }
}
