//! The kernels and copies of each GPU in order of time, which several tables share.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::num::NonZeroI64;
use std::sync::Arc;

use foldhash::quality::FixedState;

use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::event::intervals;
use crate::trace::reader::agents::gpu_fields;
use crate::trace::{Batch, Kind, Label, LabelId, Process, Query, Reader, Span};

/// Activities that share one entry of `Timeline::reaches`.
const BLOCK: usize = 64;

/// A kernel or a copy.
#[derive(Clone, Copy)]
pub struct Activity {
    pub span: Span,
    pub label: LabelId,
    pub launch_id: Option<NonZeroI64>,
}

/// Each class is hidden by those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Class {
    Compute,
    Collective,
    Copy,
}

/// All the GPU work of a process, whatever the window, less what has no place in time.
#[derive(Default)]
pub struct Timeline {
    /// By GPU index. Each list is sorted by start, and none is empty.
    pub by_gpu: BTreeMap<i64, Vec<Activity>>,
    /// For each GPU and block of its activities, the latest end up to there.
    reaches: BTreeMap<i64, Vec<i64>>,
    /// When recording was paused and no GPU worked, in order. This time does not count.
    pub paused: Vec<Span>,
    pub labels: Vec<Arc<Label>>,
    pub classes: Vec<Class>,
    /// Whether each label is that of a kernel of the category `copy`.
    pub is_copy_kernel: Vec<bool>,
}

impl Weigh for Timeline {
    fn bytes(&self) -> usize {
        let activities = self.by_gpu.values().map(|all| size_of_val(&all[..]));
        activities.sum::<usize>() + self.labels.bytes() + self.paused.bytes()
    }
}

impl Timeline {
    pub fn read(reader: &Reader, with_launch_ids: bool) -> Result<Arc<Self>> {
        let variant = |has_ids| Self::variant(&reader.process, has_ids);
        match reader.known(variant(true)) {
            Some(known) => Ok(known),
            None => reader.shared(variant(with_launch_ids), || Self::new(reader, with_launch_ids)),
        }
    }

    /// The one that an earlier scan left, if any.
    pub fn known(process: &Process) -> Result<Option<Arc<Self>>> {
        let known = |has_ids| process.known(Self::variant(process, has_ids));
        known(false)?.map_or_else(|| known(true), |known| Ok(Some(known)))
    }

    fn variant(process: &Process, has_launch_ids: bool) -> u64 {
        FixedState::default().hash_one((has_launch_ids, &process.settings.categories))
    }

    fn new(reader: &Reader, with_launch_ids: bool) -> Result<Self> {
        let (mut by_gpu, labels) = (activities(reader, with_launch_ids)?, reader.labels.all());
        // Label ids depend on the threads, so ties go by name.
        let tiebreak = |work: &Activity| (&labels[work.label as usize].name, work.launch_id);
        let order = |a: &Activity, b: &Activity| {
            a.span.cmp(&b.span).then_with(|| tiebreak(a).cmp(&tiebreak(b)))
        };
        let (mut reaches, mut paused) = (BTreeMap::new(), reader.pauses()?.to_vec());
        for (gpu, activities) in &mut by_gpu {
            reader.workers.sort(activities, &order)?;
            let mut reach = i64::MIN;
            let blocks = activities.chunks(BLOCK).map(|block| {
                reach = block.iter().fold(reach, |reach, work| reach.max(work.span.end));
                reach
            });
            reaches.insert(*gpu, try_collect(blocks)?);
            // Work that was launched before a pause runs on into it.
            if !paused.is_empty() {
                let busy = try_collect(intervals::union(activities.iter().map(|work| work.span)))?;
                paused =
                    try_collect(paused.iter().flat_map(|part| intervals::outside(*part, &busy)))?;
            }
        }
        let settings = &reader.process.settings;
        let class = |label: &Arc<Label>| match label.kind {
            Kind::Copy => Class::Copy,
            _ if settings.is_collective(label) => Class::Collective,
            _ => Class::Compute,
        };
        let is_copy_kernel = |label: &Arc<Label>| settings.category(label) == Some("copy");
        Ok(Self {
            by_gpu,
            reaches,
            paused,
            classes: try_collect(labels.iter().map(class))?,
            is_copy_kernel: try_collect(labels.iter().map(is_copy_kernel))?,
            labels,
        })
    }

    /// From the first start to the last end.
    pub fn extent(&self) -> Option<Span> {
        let of_gpu = |(all, reaches): (&Vec<Activity>, &Vec<i64>)| {
            Some(Span { start: all.first()?.span.start, end: *reaches.last()? })
        };
        Span::around(self.by_gpu.values().zip(self.reaches.values()).filter_map(of_gpu))
    }

    /// A GPU's activities that touch a span, and perhaps some that ended before it.
    pub fn near(&self, gpu: i64, span: Span) -> &[Activity] {
        let all = &self.by_gpu[&gpu];
        let end = all.partition_point(|work| work.span.start <= span.end);
        let first = BLOCK * self.reaches[&gpu].partition_point(|reach| *reach < span.start);
        &all[first.min(end)..end]
    }
}

/// By GPU, in the order of recording.
fn activities(reader: &Reader, with_launch_ids: bool) -> Result<BTreeMap<i64, Vec<Activity>>> {
    let (agents, mut by_gpu) = (reader.agents()?, BTreeMap::<i64, Vec<Activity>>::new());
    for kind in Kind::GPU_WORK {
        let visit = |own: &mut Vec<(i64, Vec<Activity>)>, batch: &mut Batch| {
            let mut place = 0;
            for event in batch.events().filter(|event| event.is_placed()) {
                let Some(gpu) = agents.gpu_of(reader.events(), kind, &event)? else { continue };
                if own.get(place).is_none_or(|(last, _)| *last != gpu) {
                    place = own.iter().position(|(other, _)| *other == gpu).unwrap_or_else(|| {
                        own.push((gpu, Vec::new()));
                        own.len() - 1
                    });
                }
                let launch_id = event.launch_id().and_then(NonZeroI64::new);
                own[place].1.try_push(Activity {
                    span: event.span,
                    label: event.label,
                    launch_id,
                })?;
            }
            Ok(())
        };
        let query = Query::of(kind).with(gpu_fields(kind)).with_launch_id(with_launch_ids);
        reader.events().fold_in_order(&query, &visit, &mut |own| {
            own.iter_mut()
                .try_for_each(|(gpu, more)| by_gpu.entry(*gpu).or_default().try_drain(more))
        })?;
    }
    Ok(by_gpu)
}
