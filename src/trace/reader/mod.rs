//! One process, open for reading through a window.

pub mod agents;
pub mod captures;
pub mod dispatches;
pub mod duplicates;
pub mod events;
pub mod extent;
pub mod launches;
mod outline;
pub mod passes;
pub mod placeholders;
pub mod process;
pub mod recording;
pub mod runs;
pub mod selection;
pub mod shared;
pub mod step_edges;
pub mod timing;

use std::sync::Arc;

use foldhash::HashMap;

use self::agents::{Agents, gpu_fields};
use self::events::{Events, Stream};
use self::launches::{Launch, Launches, LaunchingRanges};
use self::process::Process;
use self::shared::Shared;
use self::step_edges::{Scope, StepRange};
use super::event::batch::{Batch, Event};
use super::event::labels::{Kind, Labels};
use super::event::pauses;
use super::event::runtime_calls::Effect;
use super::event::span::Span;
use super::source::Source;
use super::source::query::Query;
use super::source::readings::Sample;
use super::window::{Mode, Window};
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::sync::Lazy;
use crate::base::workers::Workers;

/// It may hold a read transaction, so it lives only as long as the work on its process.
pub struct Reader {
    pub process: Arc<Process>,
    /// None for the whole trace.
    pub window: Option<Window>,
    pub labels: Arc<Labels>,
    pub source: Box<dyn Source>,
    pub workers: Arc<Workers>,
    steps: Option<Arc<StepRange>>,
    shared: Arc<Shared>,
    agents: Lazy<Agents>,
    launches: Lazy<Launches>,
    launching_ranges: Lazy<LaunchingRanges>,
    threads: Lazy<HashMap<i64, Option<i64>>>,
}

impl Reader {
    pub(super) fn open(
        process: &Arc<Process>,
        scope: Option<Scope>,
        workers: &Arc<Workers>,
    ) -> Result<Self> {
        let (source, shared) = process.recording.open(workers)?;
        Ok(Self {
            process: process.clone(),
            window: scope.as_ref().map(|scope| scope.window),
            steps: scope.and_then(|scope| scope.steps),
            labels: source.labels().clone(),
            source,
            workers: workers.clone(),
            shared,
            agents: Lazy::default(),
            launches: Lazy::default(),
            launching_ranges: Lazy::default(),
            threads: Lazy::default(),
        })
    }

    /// Does some work on the whole of one process. An error names its file.
    pub fn with<T>(
        process: &Arc<Process>,
        workers: &Arc<Workers>,
        work: impl FnOnce(&Reader) -> Result<T>,
    ) -> Result<T> {
        Self::through(process, None, workers, work)
    }

    pub(super) fn through<T>(
        process: &Arc<Process>,
        scope: Option<Scope>,
        workers: &Arc<Workers>,
        work: impl FnOnce(&Reader) -> Result<T>,
    ) -> Result<T> {
        let run = || {
            let reader = Self::open(process, scope, workers)?;
            let result = work(&reader);
            reader.source.verify().and(result)
        };
        run().map_err(|error| process.recording.blame(error))
    }

    /// All of its events, whatever the window.
    #[inline]
    pub fn events(&self) -> Events<'_> {
        Events::new(&*self.source, &self.workers)
    }

    /// Something that is made once for the whole recording, whatever the window, and kept for later
    /// queries. `variant` stands for all else that it depends on.
    pub fn shared<T: Weigh + Send + Sync + 'static>(
        &self,
        variant: u64,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        if let Some(known) = self.shared.peek(variant) {
            return Ok(known);
        }
        let made = self.shared.get(variant, make)?;
        if self.source.is_unchanged() {
            self.process.recording.shared.put(&self.shared)?;
        }
        Ok(made)
    }

    /// The same, if it was made before.
    pub fn known<T: Send + Sync + 'static>(&self, variant: u64) -> Option<Arc<T>> {
        self.shared.peek(variant)
    }

    pub fn agents(&self) -> Result<&Arc<Agents>> {
        self.agents.get(|| Agents::read(self.events()))
    }

    /// The operating system's number for each value of `Field::Thread`.
    pub fn threads(&self) -> Result<&Arc<HashMap<i64, Option<i64>>>> {
        self.threads.get(|| self.source.threads())
    }

    /// The launch calls of the whole process, whatever the window.
    #[inline]
    pub fn launches(&self) -> Result<&Arc<Launches>> {
        self.launches.get_shared(|| self.shared(0, || Launches::read(self.events())))
    }

    /// The marker ranges by launch id. Ask only for work that has no launch call: they are many.
    pub fn launching_ranges(&self) -> Result<&Arc<LaunchingRanges>> {
        self.launching_ranges.get(|| {
            let (calls, labels) = (self.launches()?, self.labels.all());
            let launches = |call: &Launch| {
                Effect::of(&labels[call.label as usize]).is_some_and(Effect::launches_kernels)
            };
            LaunchingRanges::read(self.events(), self.window, calls.all().iter().any(launches))
        })
    }

    /// From the first event to the last, whatever the window. With no events, PC samples count.
    pub fn extent(&self) -> Result<Option<Span>> {
        let of_events = **self.process.recording.extent.get(|| extent::extent(self.events()))?;
        match &self.process.pc_samples {
            Some(files) if of_events.is_none() && !files.is_beside => files.extent(&self.workers),
            _ => Ok(of_events),
        }
    }

    /// The spans in which recording was paused, whatever the window.
    pub fn pauses(&self) -> Result<&[Span]> {
        Ok(self.process.recording.pauses.get(|| self.source.pause_calls().map(pauses::between))?)
    }

    /// The readings in the window, in time order.
    pub fn samples(&self) -> Result<Vec<Sample>> {
        let mut samples = self.source.samples()?;
        if let Some(window) = self.window {
            let moment = |sample: &Sample| Span { start: sample.time, end: sample.time };
            samples.retain(|sample| window.admit(moment(sample), None).is_some());
        }
        self.workers.sort(&mut samples, &|a, b| (a.time, a.row).cmp(&(b.time, b.row)))?;
        Ok(samples)
    }

    /// Whether GPU work is in the window by when it was launched. If so, this reads the launch
    /// calls, which the threads of a scan should not wait for.
    pub fn goes_by_launch(&self) -> Result<bool> {
        let is_so = self.window.is_some_and(|window| window.mode == Mode::Launched);
        Ok(is_so && self.launches().map(|_| true)?)
    }

    /// Some GPU work's span as it counts in the window, or None if it does not count. It must have
    /// the fields of [`with_window_fields`](Self::with_window_fields).
    #[inline]
    pub fn admit_work(&self, kind: Kind, work: &Event) -> Result<Option<Span>> {
        let gpu = match self.steps {
            Some(_) => self.agents()?.gpu_of(self.events(), kind, work)?,
            None => None,
        };
        self.admit(gpu, work.span, work.launch_id())
    }

    /// Adds what the window needs to know to a query for GPU work.
    pub fn with_window_fields(&self, query: Query) -> Result<Query> {
        let fields = if self.steps.is_some() { gpu_fields(query.kind) } else { &[] };
        Ok(query.with(fields).with_launch_id(self.goes_by_launch()?))
    }

    /// As `admit_work`, for work whose GPU is known.
    #[inline]
    pub fn admit(
        &self,
        gpu: Option<i64>,
        work: Span,
        launch_id: Option<i64>,
    ) -> Result<Option<Span>> {
        let Some(mut window) = self.window else { return Ok(Some(work)) };
        if let Some(steps) = &self.steps {
            if work == Span::UNTIMED || !steps.holds(gpu, work.start, launch_id) {
                return Ok(None);
            }
            window.span.start = steps.first.map_or(window.span.start, |_| i64::MIN);
            window.span.end = steps.last.map_or(window.span.end, |_| i64::MAX);
        }
        if window.mode != Mode::Launched {
            return Ok(window.admit(work, None));
        }
        let launch = match self.launches()?.find(launch_id) {
            Some(call) => Some(call.span),
            None => {
                let ranges = self.launching_ranges()?;
                if ranges.was_launched_before(work.start, launch_id) {
                    return Ok(None);
                }
                launch_id.and_then(|id| ranges.decisive(id, window.span))
            }
        };
        Ok(window.admit(work, launch))
    }

    /// The query to give the source.
    fn narrow(&self, query: &Query) -> Result<Query> {
        Ok(match query.clone() {
            query if !query.is_windowed => query,
            query if query.kind.is_gpu_work() && self.goes_by_launch()? => {
                self.with_window_fields(query)?
            }
            query => Query { window: self.window, ..query },
        })
    }

    fn cut_to_window(&self, query: &Query, batch: &mut Batch) -> Result<()> {
        match self.window.filter(|_| query.is_windowed) {
            None => Ok(()),
            Some(_) if query.kind.is_gpu_work() => {
                batch.cut(|work| self.admit_work(query.kind, work))
            }
            Some(window) => batch.cut(|event| Ok(window.admit(event.span, None))),
        }
    }

    /// Visits the events in the window on several threads, and gives each thread's state.
    pub fn fold<S: Send>(
        &self,
        query: &Query,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &Event) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        self.events().fold_batches(&self.narrow(query)?, &start, &|state, batch| {
            self.cut_to_window(query, batch)?;
            batch.events().try_for_each(|event| visit(state, &event))
        })
    }

    /// What `pick` makes of the events that it wants, in the order of recording, a batch at a time.
    pub fn stream<T, F>(
        self: Arc<Self>,
        query: Query,
        mut pick: F,
    ) -> Result<impl Iterator<Item = Result<Vec<T>>> + use<T, F>>
    where
        F: FnMut(&Reader, &Event) -> Result<Option<T>>,
    {
        let mut stream = Stream::open(self.events(), self.narrow(&query)?)?;
        let mut next = move || {
            let Some(batch) = stream.next(self.events())? else { return Ok(None) };
            self.cut_to_window(&query, batch)?;
            let mut items = Vec::with_capacity(batch.events().size_hint().0);
            for event in batch.events() {
                if let Some(item) = pick(&self, &event)? {
                    items.push(item);
                }
            }
            Ok(Some(items))
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }
}
