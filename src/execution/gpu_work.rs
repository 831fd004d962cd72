//! The kernels and copies of each GPU in order of time, each with its stream.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use foldhash::quality::FixedState;

use super::scanning::{Met, Numbers, Tap};
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::event::batch::Nullable;
use crate::trace::event::intervals;
use crate::trace::reader::agents::gpu_fields;
use crate::trace::{Batch, Field, Kind, Label, LabelId, Process, Query, Reader, Span};

/// Activities that share one entry of `Gpu::reaches`.
const BLOCK: usize = 64;

/// A position in `GpuWork::all`.
pub type WorkId = u32;
/// A position in `GpuWork::streams`.
pub type StreamId = u32;

/// A kernel or a copy.
#[derive(Clone, Copy)]
pub struct Activity {
    pub span: Span,
    pub label: LabelId,
    pub stream: StreamId,
    launch_id: Nullable,
}

impl Activity {
    #[inline]
    pub fn launch_id(&self) -> Option<i64> {
        self.launch_id.get()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Stream {
    pub gpu: i64,
    pub id: Option<i64>,
    /// It stands in where no stream is recorded.
    queue: Option<i64>,
}

impl Stream {
    /// Such as `GPU 0 stream 7`.
    pub fn title(&self) -> String {
        let own = self
            .id
            .map(|id| format!(" stream {id}"))
            .or(self.queue.map(|id| format!(" queue {id}")));
        format!("GPU {}{}", self.gpu, own.unwrap_or_default())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Compute,
    /// A kernel of the category `copy`.
    CopyKernel,
    Collective,
    Copy,
}

struct Gpu {
    work: Range<usize>,
    /// For each block of its activities, the latest end up to there.
    reaches: Vec<i64>,
}

/// All the GPU work of a process, whatever the window, less what has no place in time.
pub struct GpuWork {
    /// By GPU and start.
    pub all: Vec<Activity>,
    /// Those that have some.
    gpus: BTreeMap<i64, Gpu>,
    pub streams: Vec<Stream>,
    /// When recording was paused and no GPU worked, in order. This time does not count.
    pub paused: Vec<Span>,
    pub labels: Vec<Arc<Label>>,
    pub classes: Vec<Class>,
}

impl Weigh for GpuWork {
    fn bytes(&self) -> usize {
        size_of_val(&self.all[..]) + self.labels.bytes() + self.paused.bytes()
    }
}

impl std::ops::Index<WorkId> for GpuWork {
    type Output = Activity;

    #[inline]
    fn index(&self, work: WorkId) -> &Activity {
        &self.all[work as usize]
    }
}

impl GpuWork {
    /// Without `with_origins`, launch ids and streams may be missing.
    pub fn read(reader: &Reader, with_origins: bool) -> Result<Arc<Self>> {
        Self::read_with(reader, with_origins, &())
    }

    /// The same. The tap sees the kernels and copies, unless an earlier query has read them.
    pub fn read_with(reader: &Reader, with_origins: bool, tap: &dyn Tap) -> Result<Arc<Self>> {
        let variant = |has_origins| Self::variant(&reader.process, has_origins);
        match reader.known(variant(true)) {
            Some(known) => Ok(known),
            None => reader.shared(variant(with_origins), || Self::new(reader, with_origins, tap)),
        }
    }

    /// The one that an earlier scan left, if any.
    pub fn known(process: &Process) -> Result<Option<Arc<Self>>> {
        let known = |has_origins| process.known(Self::variant(process, has_origins));
        known(false)?.map_or_else(|| known(true), |known| Ok(Some(known)))
    }

    pub fn variant(process: &Process, has_origins: bool) -> u64 {
        FixedState::default().hash_one((has_origins, &process.settings.categories))
    }

    fn new(reader: &Reader, with_origins: bool, tap: &dyn Tap) -> Result<Self> {
        let streams = Numbers::new();
        let (by_gpu, labels) =
            (activities(reader, with_origins, &streams, tap)?, reader.labels.all());
        // Label ids depend on the threads, so ties go by name.
        let tiebreak = |work: &Activity| (&labels[work.label as usize].name, work.launch_id());
        let order = |a: &Activity, b: &Activity| {
            a.span.cmp(&b.span).then_with(|| tiebreak(a).cmp(&tiebreak(b)))
        };
        let (mut all, mut gpus, mut paused) =
            (Vec::new(), BTreeMap::new(), reader.pauses()?.to_vec());
        for (gpu, mut activities) in by_gpu {
            reader.workers.sort(&mut activities, &order)?;
            let mut reach = i64::MIN;
            let reaches = try_collect(activities.chunks(BLOCK).map(|block| {
                reach = block.iter().fold(reach, |reach, work| reach.max(work.span.end));
                reach
            }))?;
            // Work that was launched before a pause runs on into it.
            if !paused.is_empty() {
                let busy = try_collect(intervals::union(activities.iter().map(|work| work.span)))?;
                paused =
                    try_collect(paused.iter().flat_map(|part| intervals::outside(*part, &busy)))?;
            }
            gpus.insert(gpu, Gpu { work: all.len()..all.len() + activities.len(), reaches });
            all.try_append(activities)?;
        }
        let class = |label: &Arc<Label>| match reader.process.settings.category(label) {
            _ if label.kind == Kind::Copy => Class::Copy,
            Some("collective") => Class::Collective,
            Some("copy") => Class::CopyKernel,
            _ => Class::Compute,
        };
        let classes = try_collect(labels.iter().map(class))?;
        Ok(Self { all, gpus, streams: streams.keys()?, paused, labels, classes })
    }

    /// Each GPU's index and its work.
    pub fn by_gpu(&self) -> impl DoubleEndedIterator<Item = (i64, &[Activity])> {
        self.gpus.iter().map(|(index, gpu)| (*index, &self.all[gpu.work.clone()]))
    }

    pub fn on(&self, gpu: i64) -> &[Activity] {
        &self.all[self.gpus[&gpu].work.clone()]
    }

    pub fn ids_on(&self, gpu: i64) -> Range<WorkId> {
        let Range { start, end } = self.gpus[&gpu].work;
        start as WorkId..end as WorkId
    }

    #[inline]
    pub fn class(&self, work: &Activity) -> Class {
        self.classes[work.label as usize]
    }

    #[inline]
    pub fn label(&self, work: &Activity) -> &Arc<Label> {
        &self.labels[work.label as usize]
    }

    /// From the first start to the last end.
    pub fn extent(&self) -> Option<Span> {
        let of_gpu = |gpu: &Gpu| {
            Some(Span { start: self.all[gpu.work.start].span.start, end: *gpu.reaches.last()? })
        };
        Span::around(self.gpus.values().filter_map(of_gpu))
    }

    /// The length of a span, less the pauses in it.
    pub fn recorded(&self, span: Span) -> i128 {
        intervals::outside(span, &self.paused).map(Span::length).sum()
    }

    /// A GPU's activities that touch a span, and perhaps some that ended before it.
    pub fn near(&self, gpu: i64, span: Span) -> &[Activity] {
        let all = self.on(gpu);
        let end = all.partition_point(|work| work.span.start <= span.end);
        let first = BLOCK * self.gpus[&gpu].reaches.partition_point(|reach| *reach < span.start);
        &all[first.min(end)..end]
    }
}

type ByGpu = Vec<(i64, Vec<Activity>)>;

/// By GPU, in the order of recording.
fn activities(
    reader: &Reader,
    with_origins: bool,
    streams: &Numbers<Stream>,
    tap: &dyn Tap,
) -> Result<BTreeMap<i64, Vec<Activity>>> {
    let (agents, mut by_gpu) = (reader.agents()?, BTreeMap::<i64, Vec<Activity>>::new());
    for kind in Kind::GPU_WORK {
        let visit = |(own, met): &mut (ByGpu, Met<Stream>), batch: &mut Batch| {
            let (mut place, mut stream) = (0, 0);
            for event in batch.events().filter(|event| event.is_placed()) {
                let Some(gpu) = agents.gpu_of(reader.events(), kind, &event)? else { continue };
                if own.get(place).is_none_or(|(last, _)| *last != gpu) {
                    place = own.iter().position(|(other, _)| *other == gpu).unwrap_or_else(|| {
                        own.push((gpu, Vec::new()));
                        own.len() - 1
                    });
                }
                if with_origins {
                    let id = event.get(Field::Stream);
                    let queue = event.get(Field::Queue).filter(|_| id.is_none());
                    stream = streams.of(Stream { gpu, id, queue }, met)?;
                }
                let (span, label, launch_id) = (event.span, event.label, event.launch_id().into());
                own[place].1.try_push(Activity { span, label, stream, launch_id })?;
            }
            tap.visit(kind, batch)
        };
        let origins = [Field::Launch, Field::Stream, Field::Queue];
        let query =
            Query::of(kind).with(gpu_fields(kind)).with(if with_origins { &origins } else { &[] });
        reader.events().fold_in_order(&tap.begin(query), &visit, &mut |(own, _)| {
            own.iter_mut()
                .try_for_each(|(gpu, more)| by_gpu.entry(*gpu).or_default().try_drain(more))
        })?;
    }
    Ok(by_gpu)
}
