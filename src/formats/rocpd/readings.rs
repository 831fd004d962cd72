//! rocprof-sys's readings: the rows of `pmc_event` whose event is a sample's.

use std::sync::Arc;

use foldhash::HashMap;

use super::counter_samples::parse_track;
use super::metadata;
use crate::base::error::Result;
use crate::base::memory::{Grow, concatenate};
use crate::storage::scan::Wanted::{Optional, Required};
use crate::storage::tables::Tables;
use crate::trace::reader::events::Events;
use crate::trace::source::query::Naming;
use crate::trace::source::readings::{Sample, Sensor};
use crate::trace::{Field, Kind, Query};

pub fn read(tables: &Tables, events: Events) -> Result<Vec<Sample>> {
    let sensors = sensors(tables)?;
    let times = if sensors.is_empty() { HashMap::default() } else { times(events)? };
    if times.is_empty() {
        return Ok(Vec::new());
    }
    let wanted =
        [Required("event_id"), Required("pmc_id"), Required("value"), Optional("sample_id")];
    let scan = tables.scan("pmc_event", &wanted)?;
    concatenate(scan.fold(&tables.workers, Vec::new, |samples, row| {
        let time = row.integer(0)?.and_then(|event| times.get(&event));
        let sensor = row.integer(1)?.and_then(|id| sensors.get(&id));
        // A row that names its sample is of a streamed hardware counter.
        let (Some(time), Some(sensor), None) = (time, sensor, row.integer(3)?) else {
            return Ok(());
        };
        let value = sensor.reading(row.real(2)?);
        samples.try_push(Sample { row: row.rowid, sensor: sensor.clone(), time: *time, value })
    })?)
}

/// By their row's id, without the counters of dispatches.
fn sensors(tables: &Tables) -> Result<HashMap<i64, Arc<Sensor>>> {
    let (agents, mut sensors) = (metadata::agents(tables, false)?, HashMap::default());
    let wanted = [Required("id"), Optional("name"), Optional("units"), Optional("agent_id")];
    tables.scan("info_pmc", &wanted)?.for_each(&tables.workers, |row| {
        let (name, unit) = (row.text(1), row.text(2));
        if name.as_deref().and_then(parse_track).is_some() {
            return Ok(());
        }
        let unit = match (name.as_deref(), unit.as_deref()) {
            // Some releases say GB, and write the same megabytes as the others.
            (Some("device_memory_usage"), Some("GB")) => Some("MB"),
            (_, Some("w")) => Some("W"),
            (_, Some("C")) => Some("°C"),
            (_, unit) => unit,
        };
        let gpu = row.integer(3)?.and_then(|id| agents.get(&id)?.gpu);
        let sensor = Sensor { gpu, unit: unit.map(String::from), name: name.map(String::from) };
        sensors.try_reserve(1)?;
        sensors.insert(row.required(0)?, Arc::new(sensor));
        Ok(())
    })?;
    Ok(sensors)
}

/// When each event was sampled, but for those on the track of a dispatch's counter.
fn times(events: Events) -> Result<HashMap<i64, i64>> {
    let query = Query::of(Kind::Instant).with(&[Field::CounterKey]).naming(Naming::WithoutMessages);
    let start = || (Vec::<Option<bool>>::new(), Vec::new());
    let parts = events.fold(&query, start, |(known, found), sample| {
        let is_reading = *sample.slot(known).get_or_insert_with(|| {
            events.source.labels().get(sample.label).name.as_deref().and_then(parse_track).is_none()
        });
        let event = sample.get(Field::CounterKey).filter(|_| is_reading);
        event.map_or(Ok(()), |event| found.try_push((event, sample.span.start)))
    })?;
    let mut times = HashMap::default();
    for (_, found) in parts {
        times.try_reserve(found.len())?;
        for (event, time) in found {
            times.entry(event).and_modify(|first| *first = time.min(*first)).or_insert(time);
        }
    }
    Ok(times)
}
