//! The turns of a program's main loop.

mod main_loop;
mod measure;
mod spans;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::measure::{Step, rows};
use crate::analysis::events::matches;
use crate::base::error::{Error, Result, error};
use crate::base::memory::{Grow, try_collect};
use crate::execution::gpu_work::{Activity, GpuWork};
use crate::trace::reader::step_edges::Numbering;
use crate::trace::window::Mode;
use crate::trace::window::anchor::{Anchor, Target};
use crate::trace::{Reader, Selection, Span};

/// The ranges that the PyTorch profiler puts around its steps.
const PROFILER_STEPS: &str = "ProfilerStep#*";

/// The steps of a whole process, whatever the window.
pub struct Steps {
    pub edges: Arc<StepEdges>,
    /// None if none was given and nothing repeats.
    anchor: Option<Anchor>,
    /// Where each step lies, if that was asked for.
    spans: Vec<Option<Span>>,
}

impl Steps {
    /// With no anchor, it is that of the setting, or else the default.
    pub fn read(reader: &Reader, anchor: Option<&str>) -> Result<Self> {
        Ok(Self::with_work(reader, anchor, false)?.0)
    }

    /// The step of a kernel or a copy.
    #[inline]
    pub fn number_of(
        &self,
        gpu: Option<i64>,
        recorded_start: i64,
        launch_id: Option<i64>,
    ) -> Option<i64> {
        let place = self.edges.place(gpu, recorded_start, launch_id)?;
        (1..=self.edges.count(gpu)).contains(&place).then_some(place as i64)
    }

    /// The steps by the setting or the default, ready to be the bounds of a window in this mode.
    pub fn with_spans(reader: &Reader, mode: Mode) -> Result<Self> {
        let (steps, work) = Self::with_work(reader, None, mode == Mode::Launched)?;
        let spans = match mode {
            Mode::Launched => spans::on_host(reader, &steps, &work)?,
            _ => spans::on_gpus(reader, &steps, &work)?,
        };
        Ok(Self { spans, ..steps })
    }

    /// The number of step 1, 2, ... or -1, -2, ..., if there is such a step.
    pub fn resolve(&self, nth: i64) -> Option<usize> {
        matches::index_of(nth, self.count()).map(|index| index + 1)
    }

    pub fn span(&self, number: usize) -> Option<Span> {
        *self.spans.get(number.checked_sub(1)?)?
    }

    /// On the GPU that has the most.
    fn count(&self) -> usize {
        match &*self.edges {
            StepEdges::Started(by_gpu) => {
                by_gpu.keys().map(|gpu| self.edges.count(Some(*gpu))).max().unwrap_or(0)
            }
            launched => launched.count(None),
        }
    }

    fn with_work(
        reader: &Reader,
        anchor: Option<&str>,
        with_launch_ids: bool,
    ) -> Result<(Self, Arc<GpuWork>)> {
        let given = anchor.or(reader.process.settings.anchor.as_deref());
        let given = given.map(Anchor::parse).transpose()?;
        let on_host = given.clone().unwrap_or(Anchor::new(Target::Marker, PROFILER_STEPS)?);
        let edges = host_edges(reader, &on_host, given.is_some())?;
        let work = GpuWork::read(reader, with_launch_ids || !edges.is_empty())?;
        let new =
            |numbering, anchor| Self { numbering: Arc::new(numbering), anchor, spans: vec![] };
        if !edges.is_empty() {
            let calls = reader.launches()?.clone();
            let mut ids = work.all.iter().filter_map(Activity::launch_id);
            let names_range = ids.any(|id| calls.find(Some(id)).is_none());
            let ranges = names_range.then(|| reader.launching_ranges().cloned()).transpose()?;
            let steps = new(Numbering::Launched { edges, calls, ranges }, Some(on_host));
            let has_step = |work: &Activity| steps.number_of(None, 0, work.launch_id()).is_some();
            // The profiler's ranges are of no use where no launch was traced.
            if given.is_some() || work.all.iter().any(has_step) {
                return Ok((steps, work));
            }
        }
        let anchor =
            given.map_or_else(|| main_loop::anchor(reader, &work), |given| Ok(Some(given)))?;
        let edges = anchor.as_ref().map(|anchor| kernel_edges(&work, anchor)).transpose()?;
        Ok((new(StepEdges::Started(edges.unwrap_or_default()), anchor), work))
    }
}

/// The starts of the matching markers or calls, and the end of the last marker.
fn host_edges(reader: &Reader, anchor: &Anchor, may_be_name: bool) -> Result<Vec<i64>> {
    if anchor.target == Target::Kernel {
        return Ok(Vec::new());
    }
    let mut spans = matches::spans(reader, anchor)?;
    if let Some(name) = anchor.literal().filter(|_| may_be_name && spans.is_empty()) {
        spans = matches::spans(reader, &name)?;
    }
    reader.workers.sort(&mut spans, &Span::cmp)?;
    let mut edges = try_collect(spans.iter().map(|span| span.start))?;
    if let Some(last) = spans.last().filter(|_| anchor.target == Target::Marker) {
        edges.try_push(last.end.max(last.start))?;
    }
    edges.dedup();
    Ok(edges)
}

/// The starts of the matching kernels, on each GPU that has some.
fn kernel_edges(work: &GpuWork, anchor: &Anchor) -> Result<BTreeMap<i64, Vec<i64>>> {
    let verdicts = |anchor: &Anchor| -> Vec<bool> {
        let is_kernel = anchor.target == Target::Kernel;
        work.labels.iter().map(|label| is_kernel && anchor.matches(label)).collect()
    };
    let mut is_match = verdicts(anchor);
    if let Some(name) = anchor.literal().filter(|_| !is_match.contains(&true)) {
        is_match = verdicts(&name);
    }
    let mut by_gpu = BTreeMap::new();
    for (gpu, activities) in work.by_gpu() {
        let matching = activities.iter().filter(|activity| is_match[activity.label as usize]);
        let mut edges = try_collect(matching.map(|activity| activity.span.start))?;
        edges.dedup();
        by_gpu.extend((!edges.is_empty()).then_some((gpu, edges)));
    }
    Ok(by_gpu)
}

/// Fails if the anchor, or else that of the setting, matches nothing in any process.
pub fn require_match(selection: &Selection, anchor: Option<&str>) -> Result<()> {
    let Some(process) = selection.processes().next() else { return Ok(()) };
    let anchor = anchor.or(process.settings.anchor.as_deref());
    anchor.map_or(Ok(()), |anchor| matches::require(selection, &Anchor::parse(anchor)?))
}

/// The error for a step that no process has.
pub fn missing(nth: i64, steps: &[Steps], whole: &Selection) -> Error {
    match steps.iter().map(Steps::count).max() {
        Some(most) if matches::index_of(nth, most).is_some() => {
            error!("step {nth} has no GPU work in any process; rocprof_steps lists those that do")
        }
        Some(most @ 1..) => error!("no process has step {nth}; the most is {most}"),
        _ => require_match(whole, None).err().unwrap_or_else(|| {
            error!("no steps were found; say what begins one, as in rocprof_anchor('marker:NAME')")
        }),
    }
}
