//! Counters as rocprof-sys stores them in rocpd: samples on a track such as `GPU SQ_WAVES [0]`.
//!
//! A dispatch has two, its sum over all instances at its start and 0 at its end. Only those
//! times and the GPU tie them to it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::runs::Runs;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::trace::reader::events::Events;
use crate::trace::source::counters::{CounterValues, Dispatches, RecordedCounter};
use crate::trace::source::query::Naming;
use crate::trace::{Field, Kind, Label, Query};

struct Sample<'a> {
    /// The counter and the GPU.
    track: (&'a str, i64),
    rowid: i64,
    time: i64,
    value: f64,
}

pub fn parse_track(name: &str) -> Option<(&str, i64)> {
    let (counter, gpu) = name.strip_prefix("GPU ")?.strip_suffix(']')?.split_once(" [")?;
    Some((counter, gpu.parse().ok()?)).filter(|_| !counter.contains(' '))
}

fn track_of(label: &Label) -> Option<(&str, i64)> {
    parse_track(label.name.as_deref()?)
}

/// The time and the track of each sample of a counter, by its event's id.
pub fn sample_events(events: Events) -> Result<HashMap<i64, (i64, Arc<Label>)>> {
    let query = Query::of(Kind::Instant).with(&[Field::CounterKey]).naming(Naming::WithoutMessages);
    let found = events.collect(&query, |sample| {
        let label = events.source.labels().get(sample.label);
        let event_id = sample.get(Field::CounterKey).filter(|_| track_of(&label).is_some());
        Ok(event_id.map(|id| (id, (sample.span.start, label))))
    })?;
    let mut by_event = HashMap::default();
    by_event.try_reserve(found.len())?;
    by_event.extend(found);
    Ok(by_event)
}

pub fn values(
    events: Events,
    parts: &[Runs],
    counters: &BTreeMap<i64, RecordedCounter>,
    dispatches: Dispatches,
) -> Result<CounterValues> {
    let (by_event, mut samples) = (sample_events(events)?, Vec::new());
    for (run, values) in parts.iter().flat_map(Runs::iter) {
        let Some((time, label)) = by_event.get(&run.event_id) else { continue };
        // Samples of several tracks can share an event, so the counter's own name goes first.
        let own = run.pmc_id.and_then(|id| parse_track(counters.get(&id)?.name.as_deref()?));
        if let Some(track) = own.or(track_of(label)) {
            let (rowid, value) = (run.rowids.start, values.iter().sum());
            samples.try_push(Sample { track, rowid, time: *time, value })?;
        }
    }
    if samples.is_empty() {
        return Ok(CounterValues::default());
    }
    events.workers.sort(&mut samples, &|a, b| (a.track, a.rowid).cmp(&(b.track, b.rowid)))?;
    let mut readings = attribute(&samples, &dispatches)?;
    events.workers.sort(&mut readings, &|a, b| (a.0, a.1).cmp(&(b.0, b.1)))?;

    let names = Vec::from_iter(BTreeSet::from_iter(readings.iter().map(|(_, name, _)| *name)));
    let known = names.iter().map(|name| Some(Arc::from(*name))).collect();
    let mut collected = CounterValues::new(known, dispatches.all, readings.len())?;
    collected.summed.fill(true);
    for same in readings.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let (dispatch, name, _) = same[0];
        let sum = same.iter().map(|(.., value)| value).sum();
        collected.add(dispatch, names.partition_point(|other| *other < name), &[sum])?;
    }
    Ok(collected)
}

/// The dispatch, counter and value of each sample that starts a dispatch.
fn attribute<'a>(
    samples: &[Sample<'a>],
    dispatches: &Dispatches,
) -> Result<Vec<(usize, &'a str, f64)>> {
    let mut by_time = Vec::new();
    for (position, (dispatch, span)) in dispatches.all.iter().zip(&dispatches.spans).enumerate() {
        by_time.try_push(((dispatch.gpu, span.start), span.end, position))?;
    }
    by_time.sort_unstable();
    let mut readings = Vec::new();
    for (index, sample) in samples.iter().enumerate() {
        let (name, gpu) = sample.track;
        let start = (Some(gpu), sample.time);
        let later = &by_time[by_time.partition_point(|(other, ..)| *other < start)..];
        let starting = &later[..later.partition_point(|(other, ..)| *other == start)];
        let next = samples.get(index + 1).filter(|next| next.track == sample.track);
        let closed = next
            .and_then(|next| starting.binary_search_by_key(&next.time, |(_, end, _)| *end).ok());
        // A 0 may be the end of the dispatch before, unless this one's end follows it.
        let only = (starting.len() == 1 && sample.value != 0.0).then_some(0);
        if let Some(found) = closed.or(only) {
            readings.try_push((starting[found].2, name, sample.value))?;
        }
    }
    Ok(readings)
}
