//! The steps of each kind on each GPU, with the kernels, operators and idling that they hold.

use std::sync::Arc;

use foldhash::HashMap;

use super::anchors::Steps;
use super::measure::Step;
use super::totals::OfGpu;
use crate::analysis::operators::calls::Calls;
use crate::analysis::operators::models::Family;
use crate::analysis::time::gaps::{Gap, Gaps};
use crate::analysis::time::host_activity::{self, HostGap};
use crate::analysis::time::utilization::Wall;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::execution::gpu_work::GpuWork;
use crate::trace::figures::{Part, Series, Share, StepTimes};
use crate::trace::{Kind, Reader, Span};

/// A series, and whether the step is a later one in it.
type Slot = (usize, bool);
type Sums<K> = HashMap<(Slot, K), (f64, f64)>;

pub fn of_process(reader: &Reader, gpus: &[OfGpu]) -> Result<Vec<Series>> {
    let (mut all, mut placed) = (Vec::<Series>::new(), Vec::new());
    for gpu in gpus.iter().filter(|gpu| !gpu.steps.is_empty()) {
        let (first, mut slots) = (all.len(), Vec::new());
        for (kind, step) in &gpu.steps {
            let known = all[first..].iter().position(|series| series.kind == *kind);
            if known.is_none() {
                let (process, rank) = (reader.process.index, reader.process.info().rank);
                let (gpu, kind) = (gpu.gpu, kind.clone());
                all.push(Series { process, rank, gpu, kind, ..Series::default() });
            }
            let index = known.map_or(all.len() - 1, |at| first + at);
            all[index].steps.try_push(times(step))?;
            slots.try_push((step, (index, known.is_some())))?;
        }
        placed.push((gpu.gpu, slots));
    }
    if !all.is_empty() {
        gpu_work(reader, &placed, &mut all)?;
        idling(reader, &placed, &mut all)?;
    }
    Ok(all)
}

fn times(step: &Step) -> StepTimes {
    let busy = step.busy;
    StepTimes {
        number: step.number as i64,
        kernels: step.kernels,
        compute: busy.compute,
        communication: busy.communication,
        copies: busy.copies,
        idle: step.idle(),
        copy_kernels: busy.copy_kernels,
        waiting: 0,
    }
}

/// Each GPU, with its steps in order.
type Placed<'a> = [(i64, Vec<(&'a Step, Slot)>)];

fn add(all: &mut [Series], (index, is_later): Slot, share: Share) -> Result<()> {
    all[index].work[usize::from(is_later)].try_push(share)
}

fn gpu_work(reader: &Reader, placed: &Placed, all: &mut [Series]) -> Result<()> {
    let (steps, work) = (Steps::read(reader, None)?, GpuWork::read(reader, true)?);
    let calls = Calls::read(reader)?;
    let (mut by_label, mut by_operator) = (Sums::default(), Sums::default());
    for (gpu, own) in placed {
        let mut slots = try_collect((0..steps.count() + 2).map(|_| None))?;
        own.iter().for_each(|(step, slot)| slots[step.number] = Some(*slot));
        for ((it, place), id) in steps.places(*gpu, work.on(*gpu)).zip(work.ids_on(*gpu)) {
            if id % 4096 == 0 {
                reader.workers.advance(0)?;
            }
            let Some(slot) = place.and_then(|place| slots[place]) else { continue };
            let time = it.span.end.abs_diff(it.span.start) as f64;
            count_in(&mut by_label, (slot, it.label), 1.0, time)?;
            if let Some(call) = calls.owner(id).map(|call| &calls.all[call]) {
                count_in(&mut by_operator, (slot, call.task), f64::from(call.main == id), time)?;
            }
        }
    }
    for ((slot, label), (calls, time)) in by_label {
        let label = &work.labels[label as usize];
        let part = if label.kind == Kind::Kernel { Part::Kernel } else { Part::Copy };
        let category = reader.process.settings.category(label).map(Arc::from);
        add(
            all,
            slot,
            Share { part, name: label.listed_name(), category, shapes: None, calls, time },
        )?;
    }
    for ((slot, task), (count, time)) in by_operator {
        let task = &calls.tasks[task as usize];
        if task.family != Family::Collective {
            let family = Some(task.family.name().into());
            add(
                all,
                slot,
                Share::of_operator(task.name.clone(), family, task.shapes.clone(), count, time),
            )?;
        }
    }
    Ok(())
}

fn count_in<K: Eq + std::hash::Hash>(
    sums: &mut Sums<K>,
    key: (Slot, K),
    count: f64,
    time: f64,
) -> Result<()> {
    sums.try_reserve(1)?;
    let (calls, total) = sums.entry(key).or_default();
    (*calls, *total) = (*calls + count, *total + time);
    Ok(())
}

/// What the host did while the GPU waited for it, if the steps idle for 2% of their time.
fn idling(reader: &Reader, placed: &Placed, all: &mut [Series]) -> Result<()> {
    let steps = || placed.iter().flat_map(|(_, steps)| steps).map(|(step, _)| step);
    if steps().map(|it| 50 * i128::from(it.idle()) - i128::from(it.duration)).sum::<i128>() < 0 {
        return Ok(());
    }
    let (wall, mut gaps) = (Wall::read(reader, true)?, Vec::new());
    let launches = reader.launches()?;
    // A step begins before its first work.
    let before_first = |(gpu, _): &(i64, _)| {
        let first = wall.work.on(*gpu)[0];
        let (launch, span) =
            (launches.find(first.launch_id())?, Span { start: i64::MIN, end: first.span.start });
        let (launched, thread) = (Some(launch.span.end), launch.thread);
        Some(Gap {
            gpu: *gpu,
            span,
            previous: first.label,
            next: first.label,
            is_hosts: None,
            launched,
            thread,
        })
    };
    for gap in placed
        .iter()
        .filter_map(before_first)
        .chain(Gaps::new(&wall, Some(launches.clone())).flatten())
    {
        let own = placed.iter().find(|(gpu, _)| *gpu == gap.gpu);
        let Some(((_, steps), [span, _])) = own.zip(gap.split()) else { continue };
        let later = &steps[steps.partition_point(|(step, _)| step.span.end <= span.start)..];
        for (step, slot) in later.iter().take_while(|(step, _)| step.span.start < span.end) {
            all[slot.0].host_wait += span.clip(step.span).length() as f64;
            gaps.try_push(HostGap {
                owner: *slot,
                span: span.clip(step.span),
                thread: gap.thread,
            })?;
        }
    }
    let activities = host_activity::totals(reader, &gaps)?.into_iter();
    activities.filter(|it| !host_activity::is_vague(&it.label)).try_for_each(|it| {
        let (name, calls, time) = (it.label.plain_name().into(), it.gaps as f64, it.time as f64);
        add(
            all,
            it.owner,
            Share { part: Part::Host, name, category: None, shapes: None, calls, time },
        )
    })
}
