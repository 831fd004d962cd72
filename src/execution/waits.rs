//! The work that each call waited for, and that work on one stream waited for on another.
//!
//! Few traces record which stream or event a call names. Without that, a wait is inferred from the
//! order of the calls and from what had ended when.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;

use super::edges::{Call, CallId, Edges, NONE};
use super::gpu_work::{GpuWork, StreamId, WorkId};
use super::tree::{Tree, Values};
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::event::runtime_calls::Effect;
use crate::trace::{Field, Reader};

/// Work starts within this time of its launch, or of the end of what it waited for.
const LATENCY_NS: i64 = 20_000;
/// By so much the GPU's clock may be ahead of the host's.
const SKEW_NS: i64 = 5_000;
/// The same, where a call is known to have waited for the work.
const KNOWN_SKEW_NS: i64 = 50_000;
/// Only the streams that were used last are looked at, and the last waits that name no stream.
const MOST_RECENT: usize = 16;

#[derive(Clone, Copy)]
pub struct Wait {
    /// A call or a piece of work.
    pub waiter: u32,
    pub on: WorkId,
    pub is_inferred: bool,
}

/// Each list is by waiter.
#[derive(Default)]
pub struct Waits {
    pub of_calls: Vec<Wait>,
    pub of_work: Vec<Wait>,
}

impl Waits {
    pub fn read(reader: &Reader) -> Result<Arc<Self>> {
        let edges = Edges::read(reader)?;
        reader.shared(GpuWork::variant(&reader.process, true), || find(reader, &edges))
    }
}

impl Weigh for Waits {
    fn bytes(&self) -> usize {
        self.of_calls.bytes() + self.of_work.bytes()
    }
}

/// Those of one waiter.
pub fn of(waits: &[Wait], waiter: u32) -> &[Wait] {
    let later = &waits[waits.partition_point(|wait| wait.waiter < waiter)..];
    &later[..later.iter().take_while(|wait| wait.waiter == waiter).count()]
}

/// The stream and the event that calls name, where that is recorded.
struct Handles<'a> {
    reader: &'a Reader,
    edges: &'a Edges,
    arguments: Values,
    stream_ids: Values,
    /// The streams that work ran on, by their handles.
    streams: Option<HashMap<String, Vec<StreamId>>>,
}

impl Handles<'_> {
    fn argument(&self, call: &Call, name: &str) -> Result<Option<String>> {
        let Some(key) = self.arguments.of(self.edges.tree[call.node].id) else { return Ok(None) };
        let text = self.reader.source.arguments(key)?.unwrap_or_default();
        let all: Value = serde_json::from_str(&text).unwrap_or_default();
        Ok(all.get(name).filter(|handle| !handle.is_null()).map(Value::to_string))
    }

    /// None if the call does not say, and none if no work ran there.
    fn streams(&mut self, call: &Call) -> Result<Option<Vec<StreamId>>> {
        let work = &self.edges.work;
        if let Some(id) = self.stream_ids.of(self.edges.tree[call.node].id) {
            let all = work.streams.iter().zip(0..).filter(|(stream, _)| stream.id == Some(id));
            return Ok(Some(all.map(|(_, stream)| stream).collect()));
        }
        let Some(handle) = self.argument(call, "stream")? else { return Ok(None) };
        if self.streams.is_none() {
            let (mut streams, mut seen) =
                (HashMap::<_, Vec<_>>::default(), vec![false; work.streams.len()]);
            for (activity, id) in work.all.iter().zip(0..) {
                if let Some(call) = self.edges.call_of(id)
                    && !std::mem::replace(&mut seen[activity.stream as usize], true)
                    && let Some(handle) = self.argument(call, "stream")?
                {
                    streams.entry(handle).or_default().push(activity.stream);
                }
            }
            self.streams = Some(streams);
        }
        let known = self.streams.as_ref().filter(|streams| !streams.is_empty());
        Ok(known.map(|streams| streams.get(&handle).cloned().unwrap_or_default()))
    }
}

/// What the host had queued, as of some call.
struct Queues<'a> {
    edges: &'a Edges,
    /// The last work of each stream, the most recent first.
    tails: Vec<WorkId>,
    /// What the next work of a stream must wait for, and whether that is inferred.
    ahead: HashMap<StreamId, Vec<(WorkId, bool)>>,
    /// The work before the last record of each event, and of one that is not named.
    events: HashMap<Option<String>, Vec<WorkId>>,
    /// What some stream, which is not named, was told to wait for.
    unplaced: Vec<Vec<WorkId>>,
    /// The last work of the second stream that the first has waited for.
    seen: HashMap<(StreamId, StreamId), WorkId>,
    by_thread: HashMap<Option<i64>, WorkId>,
    waits: Waits,
}

fn find(reader: &Reader, edges: &Edges) -> Result<Waits> {
    let launched = edges.launched_by.iter().zip(0..).filter(|(call, _)| **call != NONE);
    let mut launched = try_collect(launched.map(|(call, work)| (*call, work)))?;
    reader.workers.sort(&mut launched, &Ord::cmp)?;
    let names_handles = |call: &Call| {
        matches!(call.effect, Effect::OrdersStream | Effect::WaitsForStream | Effect::WaitsForEvent)
    };
    let are_needed = edges.work.streams.len() > 1 && edges.calls.iter().any(names_handles);
    let read =
        |field| if are_needed { Tree::field(reader, field, true) } else { Ok(Values::default()) };
    let (arguments, stream_ids) = (read(Field::Arguments)?, read(Field::Stream)?);
    let mut handles = Handles { reader, edges, arguments, stream_ids, streams: None };
    let (tails, ahead, events, unplaced, seen, by_thread, waits) = Default::default();
    let mut queues = Queues { edges, tails, ahead, events, unplaced, seen, by_thread, waits };
    edges.backlog().into_iter().flatten().try_for_each(|work| queues.launch(work))?;
    let mut later = &launched[..];
    for (call, id) in edges.calls.iter().zip(0..) {
        if id % 4096 == 0 {
            reader.workers.advance(0)?;
        }
        let own;
        (own, later) = later.split_at(later.iter().take_while(|(call, _)| *call == id).count());
        own.iter().try_for_each(|(_, work)| queues.launch(*work))?;
        if let Some((_, last)) = own.last() {
            queues.by_thread.insert(edges.tree.thread(&edges.tree[call.node]), *last);
            if call.effect == Effect::Copies {
                let last = own.iter().map(|it| it.1).max_by_key(|it| edges.work[*it].span.end);
                queues.block(id, last, false)?;
            }
        }
        queues.follow(id, call, &mut handles)?;
    }
    let mut waits = queues.waits;
    reader.workers.sort(&mut waits.of_work, &|a, b| a.waiter.cmp(&b.waiter))?;
    let unexplained = from_times(reader, edges, &waits.of_work)?;
    waits.of_work.try_append(unexplained)?;
    reader.workers.sort(&mut waits.of_work, &|a, b| a.waiter.cmp(&b.waiter))?;
    Ok(waits)
}

impl Queues<'_> {
    fn stream(&self, work: WorkId) -> StreamId {
        self.edges.work[work].stream
    }

    fn has_ended(&self, work: WorkId, time: i64) -> bool {
        self.edges.work[work].span.end <= time.saturating_add(SKEW_NS)
    }

    fn launch(&mut self, work: WorkId) -> Result<()> {
        let stream = self.stream(work);
        if !self.ahead.is_empty() {
            for (on, is_inferred) in self.ahead.remove(&stream).unwrap_or_default() {
                self.order(work, on, is_inferred)?;
            }
        }
        // It was for the first stream whose next work began after something new of it had ended.
        for position in (0..self.unplaced.len()).rev() {
            let sources = std::mem::take(&mut self.unplaced[position]);
            let mut is_placed = false;
            for on in &sources {
                is_placed |= self.order(work, *on, true)?;
            }
            if is_placed {
                drop(self.unplaced.remove(position))
            } else {
                self.unplaced[position] = sources
            }
        }
        match self.tails.iter().position(|tail| self.stream(*tail) == stream) {
            Some(0) => self.tails[0] = work,
            found => {
                self.tails.truncate(found.map_or(4 * MOST_RECENT, |_| usize::MAX));
                found.inspect(|at| _ = self.tails.remove(*at));
                self.tails.insert(0, work);
            }
        }
        Ok(())
    }

    /// Adds a wait between two streams, unless it says nothing new or the times refute it.
    fn order(&mut self, waiter: WorkId, on: WorkId, is_inferred: bool) -> Result<bool> {
        let (streams, work) = ((self.stream(waiter), self.stream(on)), &self.edges.work);
        let holds = streams.0 != streams.1
            && super::edges::runs_after(&work[on], &work[waiter])
            && self.seen.get(&streams).is_none_or(|seen| *seen < on);
        if holds {
            self.seen.try_reserve(1)?;
            self.seen.insert(streams, on);
            self.waits.of_work.try_push(Wait { waiter, on, is_inferred })?;
        }
        Ok(holds)
    }

    fn block(
        &mut self,
        waiter: CallId,
        work: impl IntoIterator<Item = WorkId>,
        is_inferred: bool,
    ) -> Result<()> {
        work.into_iter()
            .try_for_each(|on| self.waits.of_calls.try_push(Wait { waiter, on, is_inferred }))
    }

    /// All that must end before some streams are done.
    fn queued_on(&self, streams: &[StreamId]) -> Vec<WorkId> {
        let tails = self.tails.iter().filter(|tail| streams.contains(&self.stream(**tail)));
        let ahead = streams.iter().filter_map(|stream| self.ahead.get(stream)).flatten();
        tails.chain(ahead.map(|(work, _)| work)).copied().collect()
    }

    fn recent(&self) -> Vec<WorkId> {
        self.tails.iter().take(MOST_RECENT).copied().collect()
    }

    fn follow(&mut self, id: CallId, call: &Call, handles: &mut Handles) -> Result<()> {
        let (waited, is_inferred) = match call.effect {
            Effect::RecordsEvent => {
                let event = handles.argument(call, "event")?;
                let streams = handles.streams(call)?.filter(|_| event.is_some());
                let work = streams.as_ref().map_or_else(|| self.recent(), |it| self.queued_on(it));
                self.events.try_reserve(1)?;
                self.events.insert(event.filter(|_| streams.is_some()), work);
                return Ok(());
            }
            Effect::OrdersStream => {
                let recorded = self.recorded_event(call, handles)?;
                let is_inferred = recorded.is_none();
                let work =
                    recorded.or_else(|| self.events.remove(&None)).unwrap_or_else(|| self.recent());
                match handles.streams(call)? {
                    Some(streams) => streams.into_iter().for_each(|stream| {
                        let ahead = self.ahead.entry(stream).or_default();
                        ahead.truncate(4 * MOST_RECENT);
                        ahead.extend(work.iter().map(|work| (*work, is_inferred)));
                    }),
                    None if self.unplaced.last() == Some(&work) => {}
                    None => {
                        self.unplaced.drain(..self.unplaced.len().saturating_sub(1));
                        self.unplaced.push(work);
                    }
                }
                return Ok(());
            }
            Effect::WaitsForDevice | Effect::Frees => (self.tails.clone(), false),
            Effect::WaitsForStream => match handles.streams(call)? {
                Some(streams) => (self.queued_on(&streams), false),
                None => (self.awaited(call), self.edges.work.streams.len() > 1),
            },
            Effect::WaitsForEvent => match self.recorded_event(call, handles)? {
                Some(work) => (work, false),
                None => (Vec::from_iter(self.ended_during(call)), true),
            },
            _ => return Ok(()),
        };
        let slack = if is_inferred { 0 } else { KNOWN_SKEW_NS - SKEW_NS };
        let returned = call.span.end.saturating_add(slack);
        let ended: Vec<_> = waited.into_iter().filter(|it| self.has_ended(*it, returned)).collect();
        self.block(id, ended, is_inferred)
    }

    fn recorded_event(&self, call: &Call, handles: &Handles) -> Result<Option<Vec<WorkId>>> {
        let event = handles.argument(call, "event")?;
        Ok(self.events.get(&event).filter(|_| event.is_some()).cloned())
    }

    /// For a call that names no stream: its thread's last, or else the one that ended with it.
    fn awaited(&self, call: &Call) -> Vec<WorkId> {
        let tree = &self.edges.tree;
        let own = self.by_thread.get(&tree.thread(&tree[call.node])).copied();
        let own = own.filter(|own| self.has_ended(*own, call.span.end));
        let end = |work: &WorkId| self.edges.work[*work].span.end;
        let ended = self.tails.iter().copied().filter(|tail| self.has_ended(*tail, call.span.end));
        let last = ended.max_by_key(end).filter(|last| {
            let is_long_after =
                |own: WorkId| end(last) > end(&own).max(call.span.start).saturating_add(LATENCY_NS);
            own.map_or(end(last) > call.span.start, is_long_after)
        });
        own.into_iter().chain(last).collect()
    }

    /// The work that was launched before a call and ended last during it.
    fn ended_during(&self, call: &Call) -> Option<WorkId> {
        let ended = |tail: &WorkId| {
            let mut earlier = std::iter::successors(Some(*tail), |it| self.edges.previous_of(*it));
            // No queue is deeper.
            earlier
                .by_ref()
                .take(1 << 14)
                .find(|work| self.edges.work[*work].span.end <= call.span.end)
        };
        let end = |work: &WorkId| self.edges.work[*work].span.end;
        let last = self.tails.iter().take(MOST_RECENT).filter_map(ended).max_by_key(end);
        last.filter(|work| end(work) > call.span.start)
    }
}

/// Work that starts long after all that is known to hold it, and soon after other work has ended,
/// waited for that. So do streams that share a queue, the null stream, and all work with no calls.
fn from_times(reader: &Reader, edges: &Edges, known: &[Wait]) -> Result<Vec<Wait>> {
    let (work, mut found) = (&edges.work, Vec::new());
    if work.streams.len() < 2 && !edges.previous.iter().skip(1).any(|it| *it == NONE) {
        return Ok(found);
    }
    let mut by_end = try_collect((0..).take(work.all.len()))?;
    reader
        .workers
        .sort(&mut by_end, &|a: &WorkId, b| (work[*a].span.end, a).cmp(&(work[*b].span.end, b)))?;
    for (activity, id) in work.all.iter().zip(0..) {
        let (start, call) = (activity.span.start, edges.call_of(id));
        let held = edges.previous_of(id).map(|it| work[it].span.end);
        let held = held.max(
            call.map(|it| if it.effect == Effect::Copies { it.span.start } else { it.span.end }),
        );
        if held.is_some_and(|held| start.saturating_sub(held) <= LATENCY_NS) {
            continue;
        }
        let held = held.max(of(known, id).iter().map(|wait| work[wait.on].span.end).max());
        let ended = &by_end[..by_end.partition_point(|other| work[*other].span.end <= start)];
        let was_queued = |other: &&WorkId| {
            work[**other].span.start < start
                && (call.is_none()
                    || edges.launched_by[**other as usize].wrapping_add(1)
                        <= edges.launched_by[id as usize])
        };
        let Some(&on) = ended.iter().rev().take(MOST_RECENT).find(was_queued) else { continue };
        let (end, idle) = (work[on].span.end, start.saturating_sub(held.unwrap_or(i64::MIN)));
        let is_near = start.saturating_sub(end) <= (idle / 4).clamp(LATENCY_NS, 10 * LATENCY_NS);
        if Some(end) > held && idle > LATENCY_NS && (is_near || call.is_none()) {
            found.try_push(Wait { waiter: id, on, is_inferred: true })?;
        }
    }
    Ok(found)
}
