//! What each step took on each GPU.
//!
//! A step is complete when its marker and all of its work have ended, and lasts from the completion
//! of the one before. Its first work would be no boundary: that can be a prefetch for the next.

use std::sync::Arc;

use foldhash::HashMap;

use super::anchors::Steps;
use crate::analysis::time::gaps::LEAST_QUEUED_NS;
use crate::analysis::time::utilization::{Busy, Unions};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::base::workers::Workers;
use crate::execution::gpu_work::{Activity, Class, GpuWork};
use crate::trace::event::span::nanoseconds;
use crate::trace::reader::step_edges::StepEdges;
use crate::trace::window::Mode;
use crate::trace::{Reader, Span};

#[derive(Clone)]
pub struct Step {
    pub gpu: i64,
    pub number: usize,
    pub span: Span,
    /// Less any pause in the recording.
    pub duration: i64,
    pub kernels: i64,
    pub busy: Busy,
    /// Whether it has the most common number of kernels among the steps of its GPU.
    pub is_steady: bool,
}

impl Step {
    pub fn idle(&self) -> i64 {
        self.duration - self.busy.all
    }
}

/// The work of one step on one GPU.
#[derive(Clone, Copy, Default)]
struct Own {
    extent: Option<Span>,
    kernels: i64,
}

/// The steps in the window, each whole, by GPU and number.
pub fn rows(reader: &Reader, steps: &Steps) -> Result<Vec<Step>> {
    in_window(reader, steps, &all(reader, steps)?)
}

pub fn in_window(reader: &Reader, steps: &Steps, all: &[Step]) -> Result<Vec<Step>> {
    let Some(window) = reader.window else { return try_collect(all.iter().cloned()) };
    // For each step, its work that was launched in the window less that which was not.
    let mut inside = HashMap::<_, i64>::default();
    if window.mode == Mode::Launched {
        let work = GpuWork::read(reader, true)?;
        for (gpu, activities) in work.by_gpu() {
            reader.workers.advance(0)?;
            for (work, place) in steps.places(gpu, activities) {
                inside.try_reserve(1)?;
                let is_inside = reader.admit(Some(gpu), work.span, work.launch_id())?.is_some();
                *inside.entry((gpu, place)).or_default() += if is_inside { 1 } else { -1 };
            }
        }
    }
    let is_in_window = |step: &&Step| match window.mode {
        Mode::Launched => inside[&(step.gpu, Some(step.number))] > 0,
        Mode::Contained => window.span.holds(step.span),
        // A step that only touches the window is the neighbour of one that is in it.
        Mode::Overlapping | Mode::Clipped => {
            !window.span.is_reversed() && step.span.overlaps(window.span)
        }
    };
    try_collect(all.iter().filter(is_in_window).cloned())
}

/// All of them. Their times need a timeline.
pub fn all(reader: &Reader, steps: &Steps) -> Result<Arc<Vec<Step>>> {
    if steps.anchor.is_none() || !reader.has_timeline()? {
        return Ok(Arc::default());
    }
    reader
        .shared(steps.variant, || measure(&*GpuWork::read(reader, false)?, steps, &reader.workers))
}

pub fn measure(work: &GpuWork, steps: &Steps, workers: &Workers) -> Result<Vec<Step>> {
    let mut rows = Vec::new();
    for (gpu, activities) in work.by_gpu() {
        workers.advance(0)?;
        let count = steps.edges.count(Some(gpu));
        let mut owns = try_collect((0..count + 2).map(|_| Own::default()))?;
        for (activity, place) in steps.places(gpu, activities) {
            if let Some(own) = place.map(|place| &mut owns[place]) {
                activity.span.widen(&mut own.extent);
                own.kernels += i64::from(work.class(activity) != Class::Copy);
            }
        }
        let (mut spans, mut completed) = (Vec::new(), None);
        for (number, own) in owns.iter().enumerate().take(count + 1).skip(1) {
            let marker_end = steps.marker_ends.get(number - 1).copied();
            let Some(extent) = own.extent else {
                completed = completed.map(|time: i64| marker_end.map_or(time, |end| time.max(end)));
                continue;
            };
            let mut start =
                completed.unwrap_or_else(|| first_start(steps, work, gpu, number, extent));
            // Time in which nothing was recorded belongs to no step.
            let before = work.paused.partition_point(|pause| pause.end <= extent.start);
            start = work.paused[..before].last().map_or(start, |pause| start.max(pause.end));
            let end = extent.end.max(marker_end.unwrap_or(start)).max(start);
            spans.try_push((number, Span { start, end }))?;
            completed = Some(end);
        }
        let usual = most_common(spans.iter().map(|(number, _)| owns[*number].kernels))?;
        let (mut unions, mut later) = (Unions::EMPTY, activities);
        let mut until = |time: i64| {
            while let Some(next) = later.first().filter(|next| next.span.start < time) {
                unions.add(work.class(next), next.span);
                later = &later[1..];
            }
            unions.until(time)
        };
        for (number, span) in spans {
            let (before, kernels) = (until(span.start), owns[number].kernels);
            nanoseconds(span.length())?;
            let (duration, busy) = (work.recorded(span) as i64, until(span.end).since(before));
            rows.try_push(Step {
                gpu,
                number,
                span,
                duration,
                kernels,
                busy,
                is_steady: Some(kernels) == usual,
            })?;
        }
    }
    Ok(rows)
}

/// Where the first step with work on a GPU begins: with its anchor, or when earlier work has ended.
fn first_start(steps: &Steps, work: &GpuWork, gpu: i64, number: usize, own: Span) -> i64 {
    let activities = work.near(gpu, Span { start: i64::MIN, end: own.end });
    let StepEdges::Launched { edges, calls, .. } = &*steps.edges else {
        let earlier = activities.iter().take_while(|it| it.span.start < own.start);
        return earlier
            .map(|it| it.span.end)
            .filter(|end| *end < own.end)
            .fold(own.start, i64::max);
    };
    let places = || steps.places(gpu, activities);
    let first_kernel =
        places().find(|(it, place)| place.is_some() && work.class(it) != Class::Copy);
    // Work with no launch was queued before the recording if it is ahead of all that has one.
    let mut first_launched = HashMap::default();
    for (it, _) in places().filter(|(_, place)| place.is_some()) {
        first_launched.entry(it.stream).or_insert(it.span.start);
    }
    let is_earlier = |(it, place): &(&Activity, Option<usize>)| match place {
        Some(place) => *place < number,
        None => {
            let first = first_launched.get(&it.stream).copied();
            it.span.start < first.or(first_kernel.map(|it| it.0.span.start)).unwrap_or(own.start)
        }
    };
    let earlier =
        places().filter(is_earlier).map(|(it, _)| it.span.end).filter(|end| *end < own.end);
    let start = earlier.fold(edges[number - 1], i64::max);

    // Work that was launched and long did not start waited behind work that was not recorded.
    let (mut reached, mut busy) = (start, 0);
    for (it, _) in places().filter(|(_, place)| *place == Some(number)) {
        let launched = calls.find(it.launch_id()).map_or(it.span.start, |call| call.span.end);
        let before = Span { start, end: reached.max(launched) };
        let wait = Span { start: before.end, end: it.span.start }.length();
        if wait >= LEAST_QUEUED_NS && wait > before.length() && wait > 10 * busy {
            return it.span.start;
        }
        (reached, busy) = (reached.max(it.span.end), busy + it.span.length());
    }
    start
}

/// Of equally common values, the one that came last: a program warms up first.
fn most_common(values: impl Iterator<Item = i64>) -> Result<Option<i64>> {
    let mut seen = HashMap::<i64, (usize, usize)>::default();
    for (index, value) in values.enumerate() {
        seen.try_reserve(1)?;
        let (count, last) = seen.entry(value).or_default();
        (*count, *last) = (*count + 1, index);
    }
    Ok(seen.into_iter().max_by_key(|(_, rank)| *rank).map(|(value, _)| value))
}
