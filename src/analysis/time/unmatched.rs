//! Launch calls whose kernels the trace lacks, and kernels whose launch came before the recording.

use std::collections::BTreeSet;

use super::utilization::Wall;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::execution::captures;
use crate::execution::gpu_work::Class;
use crate::trace::event::runtime_calls::Effect;
use crate::trace::reader::launches::Launch;
use crate::trace::source::query::Naming;
use crate::trace::{Kind, Query, Reader, Span};

/// Of the launches of kernels, or those of graphs, this percentage must be lost to matter.
const LEAST_PERCENT: u64 = 5;

#[derive(Clone, Copy, Default)]
pub struct Count {
    pub lost: u64,
    pub all: u64,
}

#[derive(Default)]
pub struct Unmatched {
    pub kernel_launches: Count,
    pub graph_launches: Count,
    /// When each call with no kernels ended, in order.
    lost_at: Vec<i64>,
    /// The kernels that ran ahead of all whose launch is recorded, and their time in the window.
    pub earlier_kernels: u64,
    pub earlier_time: i128,
}

impl Unmatched {
    pub fn read(reader: &Reader, wall: &Wall) -> Result<Self> {
        let (launches, labels) = (reader.launches()?, reader.labels.all());
        let effects = Effect::by_label(&labels)?;
        let (calls, mut found) = (launches.all(), Self::default());
        let effect = |call: &Launch| effects[call.label as usize];
        if !calls.iter().any(|call| effect(call).is_some_and(Effect::launches_kernels)) {
            return Ok(found);
        }
        let mut has_work = try_collect(calls.iter().map(|_| false))?;
        let mut of_other_calls = 0;
        for (_, activities) in wall.work.by_gpu() {
            let (mut is_early, mut earlier, mut last) = (true, (0, 0), (None, None));
            for activity in activities {
                let is_kernel = wall.work.class(activity) != Class::Copy;
                if last.0 != activity.launch_id() {
                    last = (activity.launch_id(), launches.position(activity.launch_id()));
                }
                match last.1 {
                    Some(call) => (has_work[call], is_early) = (true, is_early && !is_kernel),
                    None if is_kernel && is_early => {
                        let time = wall.span.map_or(0, |wall| activity.span.clip(wall).length());
                        earlier = (earlier.0 + u64::from(time > 0), earlier.1 + time);
                    }
                    None => of_other_calls += u64::from(is_kernel),
                }
            }
            if is_early {
                of_other_calls += earlier.0;
            } else {
                found.earlier_kernels += earlier.0;
                found.earlier_time += earlier.1;
            }
        }
        let mut idle = Vec::new();
        for (call, has_work) in calls.iter().zip(&has_work) {
            let is_inside = reader.window.is_none_or(|it| it.admit(call.span, None).is_some());
            if let Some(count) = effect(call).filter(|_| is_inside).and_then(|it| found.of(it)) {
                count.all += 1;
                if !has_work {
                    idle.try_push(call)?;
                }
            }
        }
        if idle.is_empty() {
            return Ok(found);
        }
        let (untimed, captures) = (untimed(reader)?, captures::spans(reader)?);
        // With HSA traced, work names the innermost call, which lies inside the launch.
        let working = calls.iter().zip(&has_work).filter(|(_, has_work)| **has_work);
        let mut working = try_collect(working.map(|(call, _)| (call.thread, call.span.start)))?;
        reader.workers.sort(&mut working, &Ord::cmp)?;
        for call in idle {
            let Span { start, end } = call.span;
            let inner = working.get(working.partition_point(|it| *it < (call.thread, start)));

            let is_explained = inner.is_some_and(|inner| *inner < (call.thread, end))
                || captures::find(&captures, start).is_some()
                || untimed.contains(&call.id);
            if let Some(count) = effect(call).filter(|_| !is_explained).and_then(|it| found.of(it))
            {
                count.lost += 1;
                found.lost_at.try_push(end)?;
            }
        }
        // As many kernels with no call: they are there, and only their ids do not match.
        if of_other_calls >= found.lost_at.len() as u64 {
            (found.kernel_launches.lost, found.graph_launches.lost) = (0, 0);
            found.lost_at.clear();
        }
        reader.workers.sort(&mut found.lost_at, &Ord::cmp)?;
        Ok(found)
    }

    fn of(&mut self, effect: Effect) -> Option<&mut Count> {
        match effect {
            Effect::LaunchesKernel => Some(&mut self.kernel_launches),
            Effect::LaunchesGraph => Some(&mut self.graph_launches),
            _ => None,
        }
    }

    pub fn is_any_lost(&self) -> bool {
        !self.lost_at.is_empty()
    }

    /// Whether so much is lost that the GPU's times are not those of the run.
    pub fn is_much_lost(&self) -> bool {
        let is_much = |it: &Count| it.lost > 0 && 100 * it.lost >= LEAST_PERCENT * it.all;
        [self.kernel_launches, self.graph_launches].iter().any(is_much)
    }

    /// Whether a kernel that the trace lacks was launched during a span.
    pub fn is_lost_in(&self, span: Span) -> bool {
        let next = self.lost_at.get(self.lost_at.partition_point(|time| *time < span.start));
        next.is_some_and(|time| *time <= span.end)
    }
}

/// The launch ids of kernels that are recorded, but have no place on a GPU's timeline.
fn untimed(reader: &Reader) -> Result<BTreeSet<i64>> {
    let query = Query::of(Kind::Kernel).with_launch_id(true).naming(Naming::Unused);
    let pick = |kernel: &crate::trace::event::batch::Event| {
        Ok(kernel.launch_id().filter(|_| !kernel.is_placed()))
    };
    Ok(reader.events().collect(&query, pick)?.into_iter().collect())
}
