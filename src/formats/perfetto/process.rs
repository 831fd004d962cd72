//! The events, readings and counters of one process.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::categories::Meaning;
use super::tracks::{Track, Tracks};
use crate::base::error::{Fault, Result};
use crate::base::memory::Grow;
use crate::base::text;
use crate::formats::gpu_numbers::{self, FIRST_GPU};
use crate::formats::store::{Counters, EventWriter, NameCache, Recorded};
use crate::trace::reader::recording::{Excerpt, ProcessInfo};
use crate::trace::source::counters::RecordedCounter;
use crate::trace::source::readings::Sample;
use crate::trace::{Field, Kind, LabelId, Span};

pub struct Slice<Fields> {
    pub meaning: Meaning,
    pub span: Span,
    pub fields: Fields,
}

#[derive(Default)]
pub struct Process {
    events: EventWriter,
    /// The keys of agents that must be GPUs.
    gpus: BTreeSet<i64>,
    /// The index of a node, where a track's name gives it.
    indexes: BTreeMap<i64, i64>,
    lacks_threads: bool,
    /// Each is a track, a time and a value.
    pub readings: Vec<(u64, i64, f64)>,
    pub counted: Counted,
}

impl Process {
    #[inline]
    pub fn add(
        &mut self,
        slice: &Slice<impl AsRef<[(Field, i64)]>>,
        track: Option<&Track>,
    ) -> Result<()> {
        let Meaning { kind, label, has_stream, gpu_sides } = slice.meaning;
        let mut event = self.events.push(kind, label, slice.span)?;
        for &(field, value) in slice.fields.as_ref() {
            match (field, value) {
                (Field::Launch, 0) => {}
                (Field::Stream, _) if !has_stream => {}
                // A range of the whole process has the thread 0.
                (Field::Thread, 0) => event.set(field, -1),
                _ => event.set(field, value),
            }
        }
        let mut fill = |field, value: Option<i64>| {
            if value.is_some() && event.get(field).is_none() {
                event.set(field, value);
            }
        };
        let of_track = |get: fn(&Track) -> Option<i64>| track.and_then(get);
        if !kind.is_gpu_work() {
            fill(Field::Thread, of_track(|it| it.tid));
            return Ok(());
        }
        fill(Field::Agent, of_track(|it| it.gpu?.checked_add(FIRST_GPU)));
        fill(Field::Queue, of_track(|it| it.queue));
        fill(Field::Stream, of_track(|it| it.stream));
        self.lacks_threads |= event.get(Field::Thread).is_none();
        for (side, is_gpu) in [Field::SourceAgent, Field::Agent].into_iter().zip(gpu_sides) {
            self.gpus.extend(event.get(side).filter(|_| is_gpu));
        }
        self.indexes.extend(event.get(Field::Agent).zip(of_track(|it| it.gpu)));
        Ok(())
    }

    pub fn finish(mut self, uuid: u64, tracks: &Tracks) -> Result<Recorded> {
        let mut events = self.events.finish()?;
        if self.lacks_threads {
            events.take_threads_from_launches()?;
        }
        let agents = gpu_numbers::unlisted(&self.gpus, |node| self.indexes.get(&node).copied());
        let (mut sensors, mut samples) = (HashMap::default(), Vec::new());
        for ((track, time, value), row) in self.readings.into_iter().zip(1..) {
            let Some(gauge) = tracks.get(track).and_then(|it| it.gauge.as_ref()) else { continue };
            sensors.try_reserve(1)?;
            let new = || Arc::new(gauge.sensor(|node| agents.get(&node)?.gpu));
            let sensor = sensors.entry(track).or_insert_with(new).clone();
            samples.try_push(Sample {
                row,
                time,
                value: sensor.reading(value * gauge.multiplier),
                sensor,
            })?;
        }
        let span =
            events.first_start().zip(events.last_end()).map(|(start, end)| Span { start, end });
        let count = Kind::DISJOINT.iter().map(|kind| events.count(*kind)).sum();
        let info = ProcessInfo {
            pid: tracks.get(uuid).and_then(|it| it.pid),
            command: tracks.get(uuid).and_then(|it| it.command.clone()),
            excerpt: span.map(|span| Excerpt { span, events: count, is_merged: false }),
            ..ProcessInfo::default()
        };
        let (counters, faults) = self.counted.finish();
        Ok(Recorded {
            name: format!("perfetto {uuid}"),
            info,
            events,
            agents,
            samples,
            counters,
            faults,
            ..Recorded::default()
        })
    }
}

/// The counters that are written as kernels' annotations.
#[derive(Default)]
pub struct Counted {
    counters: Counters,
    ids: NameCache<u32>,
    kernels: i64,
    /// The first kernel and its values.
    first: Option<(LabelId, Vec<f64>)>,
    have_values_differed: bool,
    may_be_sums: bool,
}

impl Counted {
    /// Gives the kernel's `Field::CounterKey`.
    pub fn add<'a>(
        &mut self,
        values: impl Iterator<Item = (&'a [u8], f64)> + Clone,
        kernel: LabelId,
        is_converted: bool,
    ) -> Result<i64> {
        self.kernels += 1;
        let own = values.clone().map(|(_, value)| value);
        let (label, first) = self.first.get_or_insert_with(|| (kernel, own.clone().collect()));
        self.have_values_differed |= !own.eq(first.iter().copied());
        self.may_be_sums |= *label != kernel || (is_converted && self.kernels > 1);
        for (name, value) in values {
            let counter = || RecordedCounter::named(Some(text::escape_invalid(name).into()), None);
            let id = self.ids.get(name, || Ok(self.counters.define(counter(), true)))?;
            self.counters.add(self.kernels, id, value)?;
        }
        Ok(self.kernels)
    }

    /// Some versions give every kernel the sums of the whole process.
    fn finish(self) -> (Counters, Vec<Fault>) {
        if self.have_values_differed || !self.may_be_sums {
            return (self.counters, Vec::new());
        }
        let fault = Fault {
            rule: "summed_counters",
            subject: None,
            detail: "left out the counters, since every kernel has the sums of the whole process"
                .into(),
            advice: "Open the run's rocpd or CSV files, which have each kernel's own values.",
        };
        (Counters::default(), vec![fault])
    }
}
