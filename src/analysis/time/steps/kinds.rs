//! Kinds of step: the steps of one GPU that run much the same kernels.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::anchors::Steps;
use super::serving::{Sign, Stage};
use crate::analysis::time::matches;
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::execution::gpu_work::{Activity, Class, GpuWork};
use crate::trace::window::anchor::Target;
use crate::trace::{LabelId, Reader, Span};

/// Further steps join the kind that they are most like.
const MOST_UNNAMED: usize = 12;
/// The share of their kernels, by number or by time, that two steps of a kind have in common.
const LEAST_ALIKE: f64 = 2.0 / 3.0;

pub struct Kinds {
    pub names: Vec<Arc<str>>,
    /// For each GPU and step number, a position in `names`.
    by_gpu: BTreeMap<i64, Vec<Option<u8>>>,
}

impl Weigh for Kinds {
    fn bytes(&self) -> usize {
        self.by_gpu.values().map(Weigh::bytes).sum()
    }
}

/// What one step ran, in brief.
#[derive(Clone, Copy, Default)]
struct Outline {
    time: i128,
    /// Equal for steps with the same compute kernels.
    hash: u64,
    /// The length and the launch id of its longest compute kernel.
    longest: Option<(i128, Option<i64>)>,
    signs: [bool; 3],
}

/// Steps with the same compute kernels.
#[derive(Default)]
struct Variant {
    first: usize,
    steps: usize,
    time: i128,
    /// How often each kernel runs in one of them.
    calls: HashMap<LabelId, f64>,
}

impl Kinds {
    pub fn read(reader: &Reader, steps: &Steps) -> Result<Arc<Self>> {
        reader.shared(steps.variant, || {
            let (work, mut kinds) =
                (GpuWork::read(reader, true)?, Self { names: Vec::new(), by_gpu: BTreeMap::new() });
            if steps.count() > 0 {
                let markers = StageMarkers::read(reader)?;
                for (gpu, activities) in work.by_gpu() {
                    reader.workers.advance(0)?;
                    kinds.add(Gpu { reader, steps, work: &work, gpu, activities }, &markers)?;
                }
            }
            Ok(kinds)
        })
    }

    /// A position in `names`. None for what is no step with work on that GPU.
    #[inline]
    pub fn of(&self, gpu: i64, number: usize) -> Option<usize> {
        self.by_gpu.get(&gpu)?.get(number).copied()?.map(usize::from)
    }

    pub fn name(&self, gpu: i64, number: usize) -> Option<&Arc<str>> {
        Some(&self.names[self.of(gpu, number)?])
    }

    fn position(&mut self, name: &str) -> u8 {
        let known = self.names.iter().position(|other| **other == *name);
        known.unwrap_or_else(|| (self.names.len(), self.names.push(name.into())).0) as u8
    }

    fn add(&mut self, gpu: Gpu, markers: &StageMarkers) -> Result<()> {
        let outlines = gpu.outlines()?;
        let decodes = outlines.iter().flatten().any(|it| it.signs[Sign::Decodes as usize]);
        let mut stages = Vec::new();
        for outline in &outlines {
            let [decoding, prefilling, attending] = outline.map_or([false; 3], |it| it.signs);
            let launch_id = outline.and_then(|it| it.longest?.1);
            let marked = markers.around(gpu.reader, launch_id)?;
            stages
                .try_push(marked.or(Stage::of(prefilling || (attending && decodes), decoding)))?;
        }
        let unnamed = |number: usize| outlines[number].filter(|_| stages[number].is_none());
        let ranks = rank_by_likeness(gpu.variants(outlines.len(), unnamed)?, &gpu.mean_times()?);
        let mut known = HashMap::default();
        let kinds = outlines.iter().zip(&stages).map(|(outline, stage)| {
            let key = stage.ok_or(ranks.get(&outline.as_ref()?.hash).copied().unwrap_or(0));
            let name =
                || key.map_or_else(|rank| format!("step {}", rank + 1), |it| it.name().into());
            Some(*known.entry(key).or_insert_with(|| self.position(&name())))
        });
        let kinds = try_collect(kinds)?;
        self.by_gpu.insert(gpu.gpu, kinds);
        Ok(())
    }
}

struct Gpu<'a> {
    reader: &'a Reader,
    steps: &'a Steps,
    work: &'a GpuWork,
    gpu: i64,
    activities: &'a [Activity],
}

impl Gpu<'_> {
    /// By step number. None for a step with no work.
    fn outlines(&self) -> Result<Vec<Option<Outline>>> {
        let settings = &self.reader.process.settings;
        let facts =
            try_collect(self.work.labels.iter().zip(&self.work.classes).map(|(label, class)| {
                let hash = || FixedState::default().hash_one(&label.name);
                (*class == Class::Compute && label.kind.is_gpu_work())
                    .then(|| (hash(), Sign::of(label, settings.category(label))))
            }))?;
        let mut outlines = try_collect((0..=self.steps.edges.count(Some(self.gpu))).map(|_| None))?;
        for (activity, place) in self.steps.places(self.gpu, self.activities) {
            let Some(outline) = place.filter(|it| *it > 0).and_then(|it| outlines.get_mut(it))
            else {
                continue;
            };
            let (outline, time): (&mut Outline, _) =
                (outline.get_or_insert_default(), activity.span.length());
            outline.time += time;
            if let Some((hash, sign)) = facts[activity.label as usize] {
                outline.hash = outline.hash.wrapping_add(hash);
                if outline.longest.is_none_or(|(longest, _)| longest < time) {
                    outline.longest = Some((time, activity.launch_id()));
                }
                sign.inspect(|sign| outline.signs[*sign as usize] = true);
            }
        }
        Ok(outlines)
    }

    /// By their hashes.
    fn variants(
        &self,
        count: usize,
        outline: impl Fn(usize) -> Option<Outline>,
    ) -> Result<HashMap<u64, Variant>> {
        let mut variants = HashMap::<u64, Variant>::default();
        for (first, outline) in (0..count).filter_map(|number| Some((number, outline(number)?))) {
            variants.try_reserve(1)?;
            let variant = variants
                .entry(outline.hash)
                .or_insert_with(|| Variant { first, ..Variant::default() });
            (variant.steps, variant.time) = (variant.steps + 1, variant.time + outline.time);
        }
        if variants.len() > 1 {
            for (activity, place) in self.steps.places(self.gpu, self.activities) {
                if let Some(number) =
                    place.filter(|it| *it < count && self.work.class(activity) == Class::Compute)
                    && let Some(variant) = outline(number).and_then(|it| variants.get_mut(&it.hash))
                    && variant.first == number
                {
                    variant.calls.try_reserve(1)?;
                    *variant.calls.entry(activity.label).or_default() += 1.0;
                }
            }
        }
        Ok(variants)
    }

    /// By label. They are the same for all steps, so that a slow step is no other kind.
    fn mean_times(&self) -> Result<Vec<f64>> {
        let mut sums = try_collect(self.work.labels.iter().map(|_| (0.0, 0.0)))?;
        for activity in self.activities {
            let (time, calls) = &mut sums[activity.label as usize];
            (*time, *calls) =
                (*time + activity.span.end.abs_diff(activity.span.start) as f64, *calls + 1.0);
        }
        try_collect(sums.into_iter().map(|(time, calls): (f64, f64)| time / calls.max(1.0)))
    }
}

impl Variant {
    /// From 0 to 1, against a variant that is at least as common.
    fn likeness(&self, usual: &Self, mean_times: &[f64]) -> f64 {
        let measure = |weight: &dyn Fn(LabelId) -> f64| {
            let sum = |it: &Self| {
                it.calls.iter().map(|(label, calls)| calls * weight(*label)).sum::<f64>()
            };
            let in_both = |(label, calls): (&LabelId, &f64)| {
                Some(calls.min(*usual.calls.get(label)?) * weight(*label))
            };
            (self.calls.iter().filter_map(in_both).sum::<f64>(), sum(self), sum(usual))
        };
        let (shared, own, usuals) = measure(&|_| 1.0);
        // A usual step that also logs, saves or warms up.
        if own == 0.0
            || (shared >= 0.95 * usuals
                && (own <= 2.0 * usuals || (self.first, self.steps) == (1, 1)))
        {
            return 1.0;
        }
        let (time, own_time, usual_time) = measure(&|label| mean_times[label as usize]);
        (shared / own.max(usuals)).max(time / own_time.max(usual_time).max(1.0))
    }
}

/// For each variant, the place of its kind when the kinds are in order of their time.
fn rank_by_likeness(variants: HashMap<u64, Variant>, mean_times: &[f64]) -> HashMap<u64, usize> {
    let mut variants = Vec::from_iter(variants);
    variants
        .sort_by_key(|(_, it)| (it.calls.is_empty(), Reverse(it.steps), it.calls.len(), it.first));
    let mut kinds = Vec::<(&Variant, i128, Vec<u64>)>::new();
    for (hash, variant) in &variants {
        let is_full = kinds.len() == MOST_UNNAMED;
        let alike = kinds.iter_mut().rev().map(|kind| (variant.likeness(kind.0, mean_times), kind));
        match alike.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|it| it.0 >= LEAST_ALIKE || is_full) {
            Some((_, (_, time, members))) => {
                *time += variant.time;
                members.push(*hash);
            }
            None => kinds.push((variant, variant.time, vec![*hash])),
        }
    }
    kinds.sort_by_key(|(first, time, _)| (Reverse(*time), first.first));
    kinds
        .iter()
        .zip(0..)
        .flat_map(|(kind, rank)| kind.2.iter().map(move |hash| (*hash, rank)))
        .collect()
}

/// The markers that name a stage, by start.
struct StageMarkers(Vec<(Span, Stage)>);

impl StageMarkers {
    fn read(reader: &Reader) -> Result<Self> {
        let mut markers = matches::sorted_out(reader, Target::Marker, &Stage::of_marker)?;
        reader
            .workers
            .sort(&mut markers, &|a, b| (a.0.start, b.0.end).cmp(&(b.0.start, a.0.end)))?;
        Ok(Self(markers))
    }

    fn around(&self, reader: &Reader, launch_id: Option<i64>) -> Result<Option<Stage>> {
        let Some(id) = launch_id.filter(|_| !self.0.is_empty()) else { return Ok(None) };
        let launch = match reader.launches()?.find(launch_id) {
            Some(call) => Some(call.span),
            None => reader.launching_ranges()?.find(id).map(|range| range.span),
        };
        Ok(launch.and_then(|Span { start, .. }| {
            let begun = &self.0[..self.0.partition_point(|(span, _)| span.start <= start)];
            begun.iter().rev().take(4).find(|(span, _)| start < span.end).map(|(_, stage)| *stage)
        }))
    }
}
