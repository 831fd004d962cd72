//! What each step took on each GPU.

use std::sync::Arc;

use foldhash::HashMap;

use super::Steps;
use crate::analysis::time::utilization::Unions;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::execution::gpu_work::{Activity, Class, GpuWork};
use crate::trace::event::span::nanoseconds;
use crate::trace::reader::step_edges::StepEdges;
use crate::trace::window::Mode;
use crate::trace::window::anchor::Target;
use crate::trace::{Reader, Span};

/// Activities between two looks for Ctrl-C.
pub const CHUNK: usize = 1 << 16;

#[derive(Clone)]
pub struct Step {
    pub agent: i64,
    pub step_number: i64,
    pub start_ns: i64,
    pub end_ns: i64,
    pub duration_ns: i64,
    pub kernels: i64,
    pub busy_ns: i64,
    pub compute_ns: i64,
    pub idle_ns: i64,
    pub exposed_comm_ns: i64,
    /// Whether it has the most common number of kernels among the steps of its GPU.
    pub steady: bool,
    pub found_by: Arc<str>,
}

/// The work of one step on one GPU.
#[derive(Clone, Copy, Default)]
struct StepWork {
    extent: Option<Span>,
    kernels: i64,
    /// Its kernels and copies that were launched in the window, less those that were not.
    launched_inside: i64,
}

/// The steps in the window, each whole, by GPU and number. Their times need a timeline.
pub fn rows(reader: &Reader, anchor: Option<&str>) -> Result<Vec<Step>> {
    if !reader.has_timeline()? {
        return Ok(Vec::new());
    }
    let (steps, work) = Steps::with_work(reader, anchor, reader.goes_by_launch()?)?;
    all(reader, &steps, &work)
}

pub fn all(reader: &Reader, steps: &Steps, work: &GpuWork) -> Result<Vec<Step>> {
    let Some(anchor) = &steps.anchor else { return Ok(Vec::new()) };
    let found_by: Arc<str> = anchor.to_string().into();
    let mut rows = Vec::new();
    for (gpu, activities) in work.by_gpu() {
        let count = steps.numbering.count(Some(gpu));
        let mut tallies = tally(reader, &steps.numbering, gpu, activities, &work.classes)?;
        if anchor.target == Target::Marker {
            // The last marker ends its step, whatever runs later.
            tallies[count + 1].extent = None;
        }
        let spans = try_collect((1..=count).filter_map(|number| {
            let own = tallies[number].extent?;
            let end = tallies[number + 1].extent.map_or(own.end, |next| next.start.max(own.start));
            Some((number, Span { end, ..own }))
        }))?;
        let mut times = try_collect(spans.iter().flat_map(|(_, span)| [span.start, span.end]))?;
        times.sort_unstable();
        times.dedup();
        let covered = unions_until(&times, activities, work)?;
        let until = |time| covered[times.partition_point(|other| *other < time)];
        let usual = most_common(spans.iter().map(|(number, _)| tallies[*number].kernels))?;
        for (number, span) in spans {
            let tally = tallies[number];
            if !is_in_window(reader, span, &tally) {
                continue;
            }
            let (before, after) = (until(span.start), until(span.end));
            let duration_ns = nanoseconds(span.length())?;
            let busy = after.since(before);
            rows.try_push(Step {
                agent: gpu,
                step_number: number as i64,
                start_ns: span.start,
                end_ns: span.end,
                duration_ns,
                kernels: tally.kernels,
                busy_ns: busy.all,
                compute_ns: busy.compute,
                idle_ns: duration_ns - busy.all,
                exposed_comm_ns: busy.communication,
                steady: Some(tally.kernels) == usual,
                found_by: found_by.clone(),
            })?;
        }
    }
    Ok(rows)
}

fn is_in_window(reader: &Reader, step: Span, tally: &StepWork) -> bool {
    reader.window.is_none_or(|window| match window.mode {
        Mode::Launched => tally.launched_inside > 0,
        Mode::Contained => window.span.holds(step),
        // A step that only touches the window is the neighbour of one that is in it.
        Mode::Overlapping | Mode::Clipped => {
            !window.span.is_reversed()
                && step.start < window.span.end
                && window.span.start < step.end
        }
    })
}

/// One for each place that `StepEdges::place` gives.
fn tally(
    reader: &Reader,
    step_edges: &StepEdges,
    gpu: i64,
    activities: &[Activity],
    classes: &[Class],
) -> Result<Vec<StepWork>> {
    let mut tallies =
        try_collect((0..step_edges.count(Some(gpu)) + 2).map(|_| StepWork::default()))?;
    let goes_by_launch = reader.goes_by_launch()?;
    let edges = match step_edges {
        StepEdges::Started(by_gpu) => by_gpu.get(&gpu),
        StepEdges::Launched { .. } => None,
    };
    let mut passed = 0;
    for chunk in activities.chunks(CHUNK) {
        reader.workers.advance(0)?;
        for activity in chunk {
            let (span, launch_id) = (activity.span, activity.launch_id());
            // Activities are in order of start, so edges on the GPU's clock need no search.
            let place = match edges {
                Some(edges) => {
                    passed += edges[passed..].iter().take_while(|at| **at <= span.start).count();
                    Some(passed)
                }
                None => step_edges.place(Some(gpu), span.start, launch_id),
            };
            let Some(place) = place else { continue };
            let tally = &mut tallies[place];
            span.widen(&mut tally.extent);
            tally.kernels += i64::from(classes[activity.label as usize] != Class::Copy);
            if goes_by_launch {
                tally.launched_inside +=
                    reader.admit(Some(gpu), span, launch_id)?.map_or(-1, |_| 1);
            }
        }
    }
    Ok(tallies)
}

/// For each of some ascending times, how long the work has run until then.
fn unions_until(times: &[i64], mut rest: &[Activity], work: &GpuWork) -> Result<Vec<Unions>> {
    let mut unions = Unions::EMPTY;
    try_collect(times.iter().map(|&time| {
        while let Some(next) = rest.first().filter(|next| next.span.start < time) {
            unions.add(work.class(next), next.span);
            rest = &rest[1..];
        }
        unions.until(time)
    }))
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
