//! What begins a step, and so which step each piece of GPU work is in.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::main_loop::{self, MainLoop};
use crate::analysis::time::matches;
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::execution::gpu_work::{Activity, GpuWork};
use crate::execution::tree::Tree;
use crate::trace::event::runtime_calls::Effect;
use crate::trace::reader::step_edges::StepEdges;
use crate::trace::window::anchor::{Anchor, Target};
use crate::trace::{Label, LabelId, Reader, Selection, Span};

/// The markers that vLLM, SGLang and the PyTorch profiler put around their steps.
const MARKERS: [&str; 3] = ["execute_*", "step[[]*", "ProfilerStep#*"];

/// The steps of a whole process, whatever the window.
pub struct Steps {
    pub edges: Arc<StepEdges>,
    /// None if none was given and nothing repeats.
    pub anchor: Option<Anchor>,
    /// Under a marker, where that of each step ends.
    pub marker_ends: Vec<i64>,
    /// Stands for the anchor and the settings.
    pub variant: u64,
}

impl Weigh for Steps {
    fn bytes(&self) -> usize {
        2 * self.marker_ends.bytes() + size_of::<i64>() * self.count()
    }
}

impl Steps {
    /// With no anchor, it is that of the setting, or else the default.
    pub fn read(reader: &Reader, anchor: Option<&str>) -> Result<Arc<Self>> {
        let given = anchor.or(reader.process.settings.anchor.as_deref());
        let variant = FixedState::default().hash_one((given, &reader.process.settings.categories));
        reader.shared(variant, || {
            let steps = match given {
                Some(given) => Self::given(reader, Anchor::parse(given)?)?,
                None => Self::by_default(reader)?,
            };
            Ok(Self { variant, ..steps })
        })
    }

    fn given(reader: &Reader, anchor: Anchor) -> Result<Self> {
        if anchor.target == Target::Kernel {
            return Self::on_gpus(&*GpuWork::read(reader, false)?, Some(anchor));
        }
        let mut spans = matches::spans(reader, &anchor)?;
        if let Some(name) = anchor.literal().filter(|_| spans.is_empty()) {
            spans = matches::spans(reader, &name)?;
        }
        Self::on_host(reader, anchor, spans)
    }

    fn by_default(reader: &Reader) -> Result<Self> {
        let declared = reader
            .process
            .info()
            .step_marker
            .iter()
            .map(|name| Anchor::exactly(Target::Marker, name));
        let known =
            MARKERS.map(|pattern| Anchor { target: Target::Marker, pattern: pattern.into() });
        let anchors = Vec::from_iter(declared.chain(known));
        let which = |label: &Label| anchors.iter().position(|anchor| anchor.matches(label));
        let marked = matches::sorted_out(reader, Target::Marker, &which)?;
        let mut best = None::<(usize, Self)>;
        for (number, anchor) in anchors.into_iter().enumerate() {
            let spans = try_collect(marked.iter().filter(|it| it.1 == number).map(|it| it.0))?;
            if spans.is_empty() {
                continue;
            }
            let (steps, work) =
                (Self::on_host(reader, anchor, spans)?, GpuWork::read(reader, true)?);
            // Markers are of no use where no launch was traced, or around a small part of the work.
            let places = work.by_gpu().flat_map(|(gpu, all)| steps.places(gpu, all)).map(|it| it.1);
            let count = steps.count();
            let held = places.flatten().filter(|place| (1..=count).contains(place)).count();
            let is_better = |(most, best): &(usize, Self)| {
                held > 2 * most || (2 * held > *most && count > best.count())
            };
            if held > 0 && best.as_ref().is_none_or(is_better) {
                best = Some((held, steps));
            }
        }
        if let Some((_, steps)) = best {
            return Ok(steps);
        }
        let work = GpuWork::read(reader, false)?;
        match main_loop::find(reader, &work)? {
            MainLoop::Kernel(anchor) => Self::on_gpus(&work, Some(anchor)),
            MainLoop::Graph(call) => Self::given(reader, around_graphs(reader, &call)?),
            MainLoop::None => Self::on_gpus(&work, None),
        }
    }

    /// From the matching markers or calls. The last marker ends its step.
    fn on_host(reader: &Reader, anchor: Anchor, mut spans: Vec<Span>) -> Result<Self> {
        reader.workers.sort(&mut spans, &|a, b| (a.start, b.end).cmp(&(b.start, a.end)))?;
        spans.dedup_by_key(|span| span.start);
        let mut edges = try_collect(spans.iter().map(|span| span.start))?;
        let mut marker_ends = Vec::new();
        if anchor.target == Target::Marker {
            if let Some(last) = spans.last().filter(|last| last.start < last.end) {
                edges.try_push(last.end)?;
            }
            let ends = spans.iter().zip(edges.iter().skip(1));
            marker_ends = try_collect(ends.map(|(span, next)| span.end.clamp(span.start, *next)))?;
        }
        let (calls, work) = (reader.launches()?.clone(), GpuWork::read(reader, true)?);
        let launches = work.all.chunk_by(|a, b| a.launch_id() == b.launch_id());
        let names_range =
            launches.filter_map(|it| it[0].launch_id()).any(|id| calls.find(Some(id)).is_none());
        let ranges = names_range.then(|| reader.launching_ranges().cloned()).transpose()?;
        let edges = StepEdges::Launched { edges, calls, ranges }.into();
        Ok(Self { edges, anchor: Some(anchor), marker_ends, variant: 0 })
    }

    /// From the starts of the matching kernels, on each GPU that has some.
    fn on_gpus(work: &GpuWork, anchor: Option<Anchor>) -> Result<Self> {
        let verdicts =
            |anchor: &Anchor| try_collect(work.labels.iter().map(|label| anchor.matches(label)));
        let mut by_gpu = BTreeMap::new();
        if let Some(anchor) = &anchor {
            let mut is_match = verdicts(anchor)?;
            if let Some(name) = anchor.literal().filter(|_| !is_match.contains(&true)) {
                is_match = verdicts(&name)?;
            }
            for (gpu, activities) in work.by_gpu() {
                let matching = activities.iter().filter(|it| is_match[it.label as usize]);
                let mut edges = try_collect(matching.map(|it| it.span.start))?;
                edges.dedup();
                by_gpu.extend((!edges.is_empty()).then_some((gpu, edges)));
            }
        }
        let edges = StepEdges::Started(by_gpu).into();
        Ok(Self { edges, anchor, marker_ends: Vec::new(), variant: 0 })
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

    /// The place of each piece of a GPU's work, as `StepEdges::place` gives it, but with no search
    /// where it is that of the last.
    pub fn places<'a>(
        &'a self,
        gpu: i64,
        activities: &'a [Activity],
    ) -> impl Iterator<Item = (&'a Activity, Option<usize>)> {
        let edges = match &*self.edges {
            StepEdges::Started(by_gpu) => by_gpu.get(&gpu),
            StepEdges::Launched { .. } => None,
        };
        let (mut passed, mut last) = (0, (None, None));
        activities.iter().map(move |work| {
            if let Some(edges) = edges {
                passed += edges[passed..].iter().take_while(|at| **at <= work.span.start).count();
                return (work, Some(passed));
            }
            if last.0 != work.launch_id() {
                last = (work.launch_id(), self.edges.place_near(last.1, work.launch_id()));
            }
            (work, last.1)
        })
    }

    /// On the GPU that has the most.
    pub fn count(&self) -> usize {
        match &*self.edges {
            StepEdges::Started(by_gpu) => {
                by_gpu.values().map(|edges| edges.len() - 1).max().unwrap_or(0)
            }
            launched => launched.count(None),
        }
    }
}

/// The marker that is around each launch of a graph and no other, or else the call itself.
fn around_graphs(reader: &Reader, call: &Label) -> Result<Anchor> {
    let tree = Tree::regions(reader)?;
    let (markers, effects) = (tree.markers()?, Effect::by_label(&tree.labels)?);
    let (mut around, mut launches) = (HashMap::<LabelId, usize>::default(), 0);
    for (id, _) in
        tree.iter().filter(|(_, it)| effects[it.label as usize] == Some(Effect::LaunchesGraph))
    {
        launches += 1;
        for marker in markers.around(id).take(8) {
            around.try_reserve(1)?;
            *around.entry(tree[marker].label).or_default() += 1;
        }
    }
    // One launch may come with the capture.
    around.retain(|_, count| *count + 1 >= launches && *count > 1);
    let mut uses = HashMap::<LabelId, (usize, i128)>::default();
    for marker in tree.nodes().iter().filter(|node| around.contains_key(&node.label)) {
        let (count, time) = uses.entry(marker.label).or_default();
        (*count, *time) = (*count + 1, *time + marker.span.length());
    }
    let fitting = uses.iter().filter(|(label, (count, _))| around[label] == *count);
    let name = |label: &LabelId| tree.labels[*label as usize].name.as_deref();
    Ok(match fitting.min_by_key(|(label, (count, time))| (*count, -time, name(label))) {
        Some((label, _)) => Anchor::exactly(Target::Marker, name(label).unwrap_or_default()),
        None => Anchor::exactly(Target::Call, call.name.as_deref().unwrap_or_default()),
    })
}

/// Fails if the anchor, or else that of the setting, matches nothing in any process.
pub fn require_match(selection: &Selection, anchor: Option<&str>) -> Result<()> {
    let Some(process) = selection.processes().next() else { return Ok(()) };
    let anchor = anchor.or(process.settings.anchor.as_deref());
    anchor.map_or(Ok(()), |anchor| matches::require(selection, &Anchor::parse(anchor)?))
}
