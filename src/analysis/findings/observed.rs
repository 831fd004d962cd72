//! What one scan of all events finds, for the rules to go by.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Mutex;

use foldhash::HashMap;

use super::tally::CountAndTime;
use crate::analysis::events::by_label::ByLabel;
use crate::analysis::events::listing::Shape;
use crate::analysis::time::utilization::Wall;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::base::statistics::duration_percentile;
use crate::base::sync::lock;
use crate::device::Agent;
use crate::execution::gpu_work::GpuWork;
use crate::execution::scanning::Tap;
use crate::execution::tree::Tree;
use crate::trace::reader::agents::{Agents, gpu_fields};
use crate::trace::source::query::Naming;
use crate::trace::window::{Mode, Window};
use crate::trace::{Batch, Event, Field, FlawCounts, Kind, LabelId, Query, Reader, Span, domain};

type LaunchedOn = (Option<i64>, Shape);

/// The kernels, copies or host calls of one label.
#[derive(Default)]
pub struct Profile {
    pub all: CountAndTime,
    /// The earliest of the whole trace, and its length if it is in the window.
    pub first: Option<(Span, Option<i128>)>,
    pub median: Option<f64>,
    pub second_longest: i64,
    durations: Vec<i64>,
    /// The calls that take 20 times the median, the longest first.
    pub outliers: Vec<i64>,
    /// The least and the most workgroups of its dispatches, where they are known.
    pub workgroups: Option<Span>,
    /// Dispatches that leave a quarter of their GPU's CUs empty, and the most workgroups and CUs
    /// among them.
    pub small: CountAndTime,
    pub small_grid: (i64, i64),
    pub spilling: CountAndTime,
    pub scratch_bytes: i64,
    /// The agent and shape of its last dispatch, and its workgroups and CUs if it is small.
    last_shape: Option<(LaunchedOn, Option<(i64, i64)>)>,
}

impl Profile {
    /// `counted` is the event's span in the window.
    #[inline]
    fn add(&mut self, kind: Kind, event: &Event, counted: Option<Span>) -> Result<()> {
        if !event.span.is_reversed() && self.first.is_none_or(|(first, _)| event.span < first) {
            self.first = Some((event.span, counted.map(Span::length)));
        }
        let Some(span) = counted else { return Ok(()) };
        self.all.add(span.length().max(0));
        if kind != Kind::Copy && !event.span.is_reversed() {
            self.durations.try_push(event.duration())?;
        }
        Ok(())
    }

    pub fn finished(mut self) -> Self {
        self.outliers = take(&mut self.durations);
        let top_two = |(most, next): (i64, i64), it: &i64| (most.max(*it), next.max(most.min(*it)));
        self.second_longest = self.outliers.iter().fold((0, 0), top_two).1;
        self.median = duration_percentile(&mut self.outliers, 50.0);
        let least = 20.0 * self.median.unwrap_or(0.0);
        self.outliers.retain(|duration| *duration as f64 > least);
        self.outliers.sort_unstable_by_key(|duration| std::cmp::Reverse(*duration));
        self.outliers.shrink_to_fit();
        self
    }
}

/// What one scan finds. Each thread fills one, and they are merged.
#[derive(Default)]
pub struct Observed {
    pub profiles: ByLabel<Profile>,
    /// By label. Markers, of which there may be millions, have no profile.
    is_call: Vec<Option<bool>>,
    /// Whatever the window.
    pub kernels: u64,
    pub other_events: u64,
    pub reversed: CountAndTime,
    /// GPU work, calls and ranges with no times, whatever the window.
    pub untimed: u64,
    pub untimed_kernels: u64,
    pub flaws: FlawCounts,
    pub copies_without_gpu: CountAndTime,
    /// The largest copy of each kind of call.
    pub largest_copies: HashMap<LabelId, i64>,
    /// The kernels of each GPU and queue.
    pub queues: HashMap<(i64, i64), Vec<Span>>,
    /// Those of the last agent and queue, which are not yet in `queues`.
    latest: ((Option<i64>, Option<i64>), Vec<Span>),
}

/// What a scan checks events against, and what it has found.
struct Context<'a> {
    reader: &'a Reader,
    window: Option<Window>,
    agents: &'a Agents,
    advises: bool,
    has_true_shapes: bool,
    compute_units: BTreeMap<i64, Option<i64>>,
    /// One for each thread that has visited events.
    parts: Mutex<Vec<Observed>>,
    seen: Mutex<Vec<Kind>>,
}

impl Tap for Context<'_> {
    fn begin(&self, query: Query) -> Query {
        lock(&self.seen).push(query.kind);
        let query = query.with(&[Field::Flaws]);
        match query.kind {
            Kind::Copy => query.with(gpu_fields(Kind::Copy)).with(&[Field::Launch, Field::Bytes]),
            Kind::Kernel if !self.advises => query.with(&[Field::Agent, Field::Queue]),
            Kind::Kernel if !self.has_true_shapes => {
                query.with(&[Field::Agent, Field::Queue, Field::ScratchBytes])
            }
            Kind::Kernel => (query.with(&[Field::Agent, Field::Queue, Field::ScratchBytes]))
                .with(&Field::GRID)
                .with(&Field::WORKGROUP),
            _ => query,
        }
    }

    fn visit(&self, kind: Kind, batch: &Batch) -> Result<()> {
        let mut part = lock(&self.parts).pop().unwrap_or_default();
        batch.events().try_for_each(|event| part.observe(self, kind, &event))?;
        part.file_latest(self)?;
        lock(&self.parts).try_push(part)
    }
}

/// Looks at every event of a process.
pub fn scan(
    reader: &Reader,
    gpus: &BTreeMap<i64, Agent>,
    advises: bool,
    has_true_shapes: bool,
) -> Result<(Wall, Observed)> {
    let compute_units = gpus.iter().map(|(id, gpu)| (*id, gpu.integer("cu_count"))).collect();
    let (agents, (parts, seen)) = (reader.agents()?, Default::default());
    let mut context = Context {
        reader,
        window: None,
        agents,
        advises,
        has_true_shapes,
        compute_units,
        parts,
        seen,
    };
    // A window's span may follow from the GPU work, and is then not known while that is read.
    let tap: &dyn Tap = if reader.window.is_none() { &context } else { &() };
    if advises {
        Tree::regions_with(reader, tap)?;
    }
    reader.launches()?;
    GpuWork::read_with(reader, true, tap)?;
    let wall = Wall::read(reader, true)?;
    let clipped =
        |window: Window| Window { span: wall.extent.unwrap_or(window.span), mode: Mode::Clipped };
    context.window = reader.window.map(clipped);
    let has_frames =
        reader.labels.all().iter().any(|it| it.domain.as_deref() == Some(domain::PYTHON));
    let seen = lock(&context.seen).clone();
    for kind in Kind::DISJOINT {
        let query = match seen.contains(&kind) {
            false => Query::of(kind),
            true if kind == Kind::Region && has_frames => {
                Query::of(kind).in_domain(Some(domain::PYTHON))
            }
            true => continue,
        };
        let query = context.begin(query.naming(Naming::WithoutMessages));
        reader.events().fold_batches(&query, &|| (), &|(), batch| context.visit(kind, batch))?;
    }
    let mut observed = Observed::default();
    take(&mut *lock(&context.parts)).into_iter().try_for_each(|part| observed.merge(part))?;
    Ok((wall, observed))
}

impl Observed {
    #[inline]
    fn observe(&mut self, context: &Context, kind: Kind, event: &Event) -> Result<()> {
        *(if kind == Kind::Kernel { &mut self.kernels } else { &mut self.other_events }) += 1;
        if event.span == Span::UNTIMED && (kind.is_gpu_work() || kind == Kind::Region) {
            self.untimed += 1;
            self.untimed_kernels += u64::from(kind == Kind::Kernel);
            return Ok(());
        }
        let span = context.window.map_or(Some(event.span), |window| window.admit(event.span, None));
        let is_call = || context.reader.labels.get(event.label).is_call();
        if kind.is_gpu_work()
            || (context.advises && *event.slot(&mut self.is_call).get_or_insert_with(is_call))
        {
            self.profiles.slot(event.label)?.add(kind, event, span)?;
        }
        let Some(span) = span else { return Ok(()) };
        self.flaws.add(event.get(Field::Flaws));
        if event.span.is_reversed() {
            self.reversed.add(-event.span.length());
        } else if kind == Kind::Kernel {
            self.observe_kernel(context, event, span)?;
        } else if kind == Kind::Copy {
            if context.agents.gpu_of(context.reader.events(), kind, event)?.is_none() {
                self.copies_without_gpu.add(span.length());
            }
            let call = context.reader.launches()?.find(event.launch_id());
            if let Some((call, bytes)) = call.zip(event.get(Field::Bytes)) {
                let largest = self.largest_copies.entry(call.label).or_default();
                *largest = bytes.max(*largest);
            }
        }
        Ok(())
    }

    fn observe_kernel(&mut self, context: &Context, kernel: &Event, span: Span) -> Result<()> {
        let (agent_id, profile) = (kernel.get(Field::Agent), self.profiles.slot(kernel.label)?);
        if context.has_true_shapes {
            let launched = (agent_id, Shape::of(kernel));
            if profile.last_shape.is_none_or(|(last, _)| last != launched) {
                let units = agent_id.and_then(|id| *context.compute_units.get(&id)?);
                let workgroups = launched.1.workgroups().filter(|workgroups| *workgroups > 0);
                workgroups.inspect(|&end| Span { start: end, end }.widen(&mut profile.workgroups));
                let is_small =
                    |(groups, units): &(i64, i64)| groups < units && *groups <= units - units / 4;
                profile.last_shape = Some((launched, workgroups.zip(units).filter(is_small)));
            }
            if let Some((_, Some(grid))) = profile.last_shape {
                profile.small.add(span.length());
                profile.small_grid = profile.small_grid.max(grid);
            }
        }
        if let Some(bytes @ 1..) = kernel.get(Field::ScratchBytes) {
            profile.spilling.add(span.length());
            profile.scratch_bytes = profile.scratch_bytes.max(bytes);
        }
        if self.latest.0 != (agent_id, kernel.get(Field::Queue)) {
            self.file_latest(context)?;
            self.latest.0 = (agent_id, kernel.get(Field::Queue));
        }
        self.latest.1.try_push(span)
    }

    fn file_latest(&mut self, context: &Context) -> Result<()> {
        let ((agent_id, queue), spans) = &mut self.latest;
        if let Some(queue) = context.agents.gpu(*agent_id).zip(*queue).filter(|_| !spans.is_empty())
        {
            self.queues.entry(queue).or_default().try_drain(spans)?;
        }
        spans.clear();
        Ok(())
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        for (label, more) in other.profiles.into_entries() {
            let profile = self.profiles.slot(label)?;
            profile.all.merge(more.all);
            profile.first = profile.first.into_iter().chain(more.first).min();
            profile.durations.try_append(more.durations)?;
            more.workgroups.inspect(|more| more.widen(&mut profile.workgroups));
            profile.small.merge(more.small);
            profile.small_grid = profile.small_grid.max(more.small_grid);
            profile.spilling.merge(more.spilling);
            profile.scratch_bytes = profile.scratch_bytes.max(more.scratch_bytes);
        }
        self.kernels += other.kernels;
        self.other_events += other.other_events;
        self.reversed.merge(other.reversed);
        self.untimed += other.untimed;
        self.untimed_kernels += other.untimed_kernels;
        self.flaws.merge(other.flaws);
        self.copies_without_gpu.merge(other.copies_without_gpu);
        for (call, bytes) in other.largest_copies {
            let largest = self.largest_copies.entry(call).or_default();
            *largest = bytes.max(*largest);
        }
        other
            .queues
            .into_iter()
            .try_for_each(|(queue, spans)| self.queues.entry(queue).or_default().try_append(spans))
    }
}
