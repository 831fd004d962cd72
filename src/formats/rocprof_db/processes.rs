//! From rows to processes.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::arguments;
use super::row::{FIELDS, Row, Table};
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::formats::gpu_numbers;
use crate::formats::rocprof_csv::split_instance;
use crate::formats::store::{Counters, EventTables, EventWriter, NameCache, Names, Recorded};
use crate::trace::event::runtime_calls::Effect;
use crate::trace::reader::recording::ProcessInfo;
use crate::trace::source::counters::RecordedCounter;
use crate::trace::source::recorded_agent::RecordedAgent;
use crate::trace::source::registers::RecordedRegisters;
use crate::trace::{Field, Kind, LabelId, Span, domain};

#[derive(Default)]
pub struct Process {
    events: EventWriter,
    /// Apart, since they repeat the operations where both were recorded.
    dispatches: EventWriter,
    gpus: BTreeSet<i64>,
    counters: Counters,
    /// What each call says of its work, by the call's id.
    requests: Vec<(i64, [Option<i64>; arguments::FIELDS.len()])>,
}

pub struct Processes<'a> {
    names: &'a Names,
    /// By table. Each label is with whether its events have a stream.
    labels: [NameCache<(LabelId, bool)>; Table::Markers as usize + 1],
    by_pid: BTreeMap<Option<i64>, Process>,
    /// The JSON does not have their ids, which count up from 0.
    dispatches: i64,
    calls: i64,
}

/// Under rocprofv3's names, so that a diff pairs them.
fn copy_name(name: &[u8]) -> &[u8] {
    match name {
        b"CopyHostToDevice" => b"MEMORY_COPY_HOST_TO_DEVICE",
        b"CopyDeviceToHost" => b"MEMORY_COPY_DEVICE_TO_HOST",
        b"CopyDeviceToDevice" => b"MEMORY_COPY_DEVICE_TO_DEVICE",
        _ if name.starts_with(b"async-copy") => b"async-copy",
        other => other,
    }
}

impl<'a> Processes<'a> {
    pub fn new(names: &'a Names) -> Self {
        Self { names, labels: Default::default(), by_pid: BTreeMap::new(), dispatches: 0, calls: 0 }
    }

    pub fn add(&mut self, row: &Row) -> Result<()> {
        let name =
            row.name.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\"")).unwrap_or(&row.name);
        let (kind, domain, name) = match (row.table, name) {
            // A barrier is no work, and rocprof makes up a call for each dispatch.
            (Table::Operations, b"<barrier packet>") | (Table::Hsa, b"hsa_dispatch") => {
                return Ok(());
            }
            (Table::Dispatches | Table::Operations, _) => (Kind::Kernel, None, name),
            (Table::Copies, _) => (Kind::Copy, None, copy_name(name)),
            (Table::Hip, _) => (Kind::Region, Some("hip"), name),
            (Table::Hsa, _) => (Kind::Region, Some("hsa"), name),
            (Table::Markers, _) => (Kind::Region, Some(domain::MARKERS), name),
        };
        let (label, has_stream) = self.labels[row.table as usize].get(name, || {
            let label = self.names.label(kind, domain, name)?;
            Ok((label, Effect::of(&self.names.labels.get(label)).is_some_and(Effect::has_stream)))
        })?;
        let process = self.by_pid.entry(row.pid).or_default();
        // rocprof gives a mark one nanosecond.
        if row.table == Table::Markers && row.span.length() == 1 {
            let (label, span) = (
                self.names.label(Kind::Instant, domain, name)?,
                Span { end: row.span.start, ..row.span },
            );
            return process
                .events
                .push(Kind::Instant, label, span)
                .map(|mut it| it.set(Field::Thread, row.get(Field::Thread)));
        }
        let writer = if row.table == Table::Dispatches {
            &mut process.dispatches
        } else {
            &mut process.events
        };
        let mut event = writer.push(kind, label, row.span)?;
        for ((_, field), value) in FIELDS.iter().zip(row.fields).skip(1).filter(|it| it.1.is_some())
        {
            event.set(*field, value);
        }
        let (index, gpu) = (row.fields[0], event.get(Field::Agent));
        process.gpus.extend(gpu);
        match row.table {
            Table::Dispatches => {
                for [product, y, z] in [Field::GRID, Field::WORKGROUP] {
                    let one = event.get(product).map(|_| 1);
                    [y, z].into_iter().for_each(|axis| event.set(axis, one));
                }
                event.set(Field::DispatchId, index.unwrap_or(self.dispatches));
                event.set(Field::CounterKey, self.dispatches);
                process.add_counters(row, self.dispatches)?;
                self.dispatches += 1;
            }
            Table::Hip => {
                self.calls += 1;
                let id = index.unwrap_or(self.calls);
                event.set(Field::Launch, id);
                let stream = || {
                    ["stream", "hStream"].iter().find_map(|it| arguments::number(row.arguments, it))
                };
                event.set(Field::Stream, has_stream.then(stream).flatten());
                let request = has_stream.then(|| arguments::of_work(row.arguments)).flatten();
                request.map_or(Ok(()), |request| process.requests.try_push((id, request)))?;
            }
            // A copy with no GPU is HSA's, whose calls are numbered apart from HIP's.
            Table::Operations | Table::Copies if gpu.is_some() => {
                event.set(Field::Launch, index);
                if name.ends_with(b"DEVICE_TO_HOST") {
                    event.set(Field::SourceAgent, gpu);
                    event.set(Field::Agent, None);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// `link` may tie a process's work to its calls. `listed` are the GPUs by their nodes.
    pub fn finish(
        mut self,
        listed: &BTreeMap<i64, RecordedAgent>,
        link: impl Fn(&mut EventTables) -> Result<()>,
    ) -> Result<Vec<Recorded>> {
        if self.by_pid.is_empty() {
            self.by_pid.insert(None, Process::default());
        }
        let finish = |(pid, mut process): (Option<i64>, Process)| {
            let mut events = process.events.finish()?;
            link(&mut events)?;
            describe_work(&mut events, process.requests)?;
            if events.count(Kind::Kernel) == 0 {
                events.append(process.dispatches.finish()?)?;
            }
            let are_listed = process.gpus.iter().all(|node| listed.contains_key(node));
            Ok(Recorded {
                name: format!("rocprof {pid:?}"),
                info: ProcessInfo { pid, ..ProcessInfo::default() },
                events,
                agents: if are_listed {
                    listed.clone()
                } else {
                    gpu_numbers::unlisted(&process.gpus, |_| None)
                },
                registers: RecordedRegisters { counts_blocks_as_four: true, ..Default::default() },
                counters: process.counters,
                ..Recorded::default()
            })
        };
        self.by_pid.into_iter().map(finish).collect()
    }
}

impl Process {
    fn add_counters(&mut self, row: &Row, key: i64) -> Result<()> {
        row.counters.iter().try_for_each(|(column, value)| {
            let (name, instance) = split_instance(column);
            let counter = RecordedCounter::named(Some(name.into()), row.get(Field::Agent));
            let id = self.counters.define(counter, instance.is_none());
            self.counters.add(key, id, *value)
        })
    }
}

fn describe_work(
    events: &mut EventTables,
    mut requests: Vec<(i64, [Option<i64>; arguments::FIELDS.len()])>,
) -> Result<()> {
    requests.sort_unstable_by_key(|(id, _)| *id);
    let mut copies = HashMap::<_, u64>::default();
    events.for_each(Kind::Copy, |copy| {
        copies.try_reserve(1)?;
        *copies.entry(copy.get(Field::Launch)).or_default() += 1;
        Ok(())
    })?;
    Kind::GPU_WORK.into_iter().try_for_each(|kind| {
        events.edit(kind, |work| {
            let id = work.get(Field::Launch);
            let place = id.and_then(|id| requests.binary_search_by_key(&id, |it| it.0).ok());
            for (field, value) in
                arguments::FIELDS.into_iter().zip(place.iter().flat_map(|at| requests[*at].1))
            {
                // A call's size is that of all of its copies together.
                let is_own = if kind == Kind::Copy {
                    field == Field::Bytes && copies[&id] == 1
                } else {
                    field != Field::Bytes
                };
                work.set(field, value.filter(|_| is_own));
            }
            Ok(())
        })
    })
}
