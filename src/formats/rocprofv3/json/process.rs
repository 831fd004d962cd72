//! One element of `rocprofiler-sdk-tool`. Its keys come in any order, so they are joined at its end.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::pc_samples::method_of;
use super::records::{Array, Measurement, Part, RecordReader};
use super::tables::{self, Symbol, number, text};
use crate::base::error::{Fault, Result};
use crate::base::workers::Workers;
use crate::formats::rocprofv3::replay::drop_replays;
use crate::formats::store::{EventTables, EventWriter, Names, Recorded};
use crate::storage::json::Document;
use crate::trace::event::labels::category_domain;
use crate::trace::event::runtime_calls::Effect;
use crate::trace::reader::recording::ProcessInfo;
use crate::trace::source::counters::RecordedCounter;
use crate::trace::{Field, Kind, Label, LabelId, Span, domain};

#[derive(Default)]
pub struct Process {
    recorded: Recorded,
    symbols: HashMap<i64, Symbol>,
    counters: HashMap<i64, RecordedCounter>,
    messages: HashMap<i64, String>,
    /// The names that the user gave to dispatches.
    regions: HashMap<i64, String>,
    kinds: Vec<Value>,
    /// Sorted, so that the order of keys does not change that of events.
    arrays: BTreeMap<(Array, Vec<u8>), Vec<Part>>,
}

fn info(metadata: &Value) -> ProcessInfo {
    let words = metadata["command"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let times = number(&metadata["init_time"]).zip(number(&metadata["fini_time"]));
    let times = times.filter(|&(start, end)| 0 < start && start <= end);
    ProcessInfo {
        pid: number(&metadata["pid"]),
        hostname: text(&metadata["node"]["hostname"]).map(String::from),
        command: Some(Vec::from_iter(words).join(" ")).filter(|command| !command.is_empty()),
        lifetime: times.map(|(start, end)| Span { start, end }),
        ..ProcessInfo::default()
    }
}

/// Adds the dispatches that only their counters tell of, and counts them.
fn add_missing(counted: &EventTables, events: &mut EventTables) -> Result<u64> {
    let (mut known, mut writer, mut count) = (HashSet::default(), EventWriter::default(), 0);
    events.for_each(Kind::Kernel, |kernel| {
        known.try_reserve(1)?;
        known.insert(kernel.get(Field::DispatchId));
        Ok(())
    })?;
    use Field::*;
    let ids = [Id, Launch, Agent, Queue, Stream, Thread, DispatchId, CounterKey, RegionLabel];
    let fields = [&ids[..], &Field::GRID, &Field::WORKGROUP, &[LdsBytes, ScratchBytes]].concat();
    counted.for_each(Kind::Kernel, |kernel| {
        known.try_reserve(1)?;
        if known.insert(kernel.get(DispatchId)) {
            let mut added = writer.push(Kind::Kernel, 0, kernel.span())?;
            fields.iter().for_each(|field| added.set(*field, kernel.get(*field)));
            count += 1;
        }
        Ok(())
    })?;
    events.append(writer.finish()?).map(|()| count)
}

impl Process {
    pub fn read(document: &mut Document, names: &Names) -> Result<Self> {
        let mut process = Self::default();
        document.object(|document, key| process.read_member(document, key, names))?;
        Ok(process)
    }

    fn read_member(&mut self, document: &mut Document, key: &[u8], names: &Names) -> Result<()> {
        match key {
            b"metadata" => self.recorded.info = info(&document.small(|cursor| cursor.value())?),
            b"agents" => self.recorded.agents.extend(tables::agents(document)?),
            b"kernel_symbols" => self.symbols.extend(tables::symbols(document)?),
            // Each GPU lists its counters again, and the first counts.
            b"counters" => self.counters.extend(tables::counters(document)?.into_iter().rev()),
            b"strings" => document.object(|document, key| match key {
                b"buffer_records" => tables::kinds(document).map(|kinds| self.kinds = kinds),
                b"marker_api" => tables::messages(document).map(|all| self.messages.extend(all)),
                b"correlation_id" => document.object(|document, key| match key {
                    b"external" => tables::messages(document).map(|all| self.regions.extend(all)),
                    _ => document.skip(),
                }),
                _ => document.skip(),
            })?,
            b"buffer_records" | b"callback_records" => document.object(|document, name| {
                if method_of(name).is_some() && document.peek()? == Some(b'[') {
                    return document.array(|document| {
                        self.recorded.has_pc_samples = true;
                        document.skip()
                    });
                }
                let is_here =
                    |array: &Array| (*array == Array::Counted) == (key != b"buffer_records");
                let Some(array) = Array::named(name).filter(is_here) else {
                    return document.skip();
                };
                let parts = document.elements(|| RecordReader::new(array, names))?;
                self.arrays.entry((array, name.into())).or_default().extend(parts);
                Ok(())
            })?,
            _ => document.skip()?,
        }
        Ok(())
    }

    pub fn finish(mut self, names: &Names, workers: &Workers) -> Result<Recorded> {
        let (mut events, mut counted, mut untimed) = (EventTables::default(), None, 0);
        let (mut ids, mut records) = (HashMap::default(), 0);
        for ((array, _), parts) in std::mem::take(&mut self.arrays) {
            for part in parts {
                workers.advance(0)?;
                untimed += part.untimed;
                match array {
                    Array::Counted => counted.get_or_insert_with(EventTables::default),
                    _ => &mut events,
                }
                .append(part.events)?;
                for Measurement { dispatch, replay_pass, values } in part.measurements {
                    // Each record is a replay of its own, even if it has no number.
                    let replay = replay_pass.clamp(0, u16::MAX.into()) << 40 | records;
                    records += 1;
                    for &(handle, value) in &part.values[values] {
                        let id = *ids.entry(handle).or_insert_with(|| self.define(handle));
                        self.recorded.counters.add_to_replay(dispatch, replay, id, value)?;
                    }
                }
            }
        }
        let added = counted.map_or(Ok(0), |counted| add_missing(&counted, &mut events))?;
        if added > 0 && untimed > 0 {
            self.recorded.faults.push(Fault {
                rule: "no_times",
                subject: None,
                detail: "Kernels were recorded with counters but no times, so they last 0 ns."
                    .into(),
                advice: "Record again with --kernel-trace.",
            });
        }
        self.name_kernels(&mut events, names)?;
        for Symbol { registers: [vector, accumulation, _], .. } in self.symbols.values() {
            self.recorded.registers.add_symbol(*vector, *accumulation);
        }
        for kind in Kind::ALL.into_iter().filter(|kind| *kind != Kind::Kernel) {
            workers.advance(0)?;
            self.name_others(kind, &mut events, names)?;
        }
        let mut recorded = Recorded { events, ..self.recorded };
        drop_replays(&mut recorded).map(|()| recorded)
    }

    fn define(&mut self, handle: i64) -> u32 {
        self.recorded.counters.define(self.counters.remove(&handle).unwrap_or_default(), false)
    }

    fn name_kernels(&self, events: &mut EventTables, names: &Names) -> Result<()> {
        let spellings = self.symbols.values().flat_map(|it| it.name.iter().chain(&it.mangled_name));
        spellings.map(|name| name.as_bytes()).try_for_each(Names::check)?;
        self.regions.values().map(String::as_bytes).try_for_each(Names::check)?;
        let mut known = HashMap::default();
        events.edit(Kind::Kernel, |kernel| {
            let (id, key) = (kernel.get(Field::Id), kernel.get(Field::RegionLabel));
            let key = key.filter(|key| self.regions.contains_key(key));
            let found = known.entry((id, key)).or_insert_with(|| -> Result<_> {
                let symbol = id.and_then(|id| self.symbols.get(&id));
                let label = |region: Option<&str>| {
                    let (name, mangled) = symbol
                        .map_or((None, None), |it| (it.name.clone(), it.mangled_name.clone()));
                    let label =
                        Label::new(Kind::Kernel, Some(domain::KERNELS.into()), name, mangled);
                    names.labels.add(label.in_region(region.map(Into::into)))
                };
                let renamed = key.map(|key| label(Some(&self.regions[&key]))).transpose()?;
                let registers = symbol.map_or([None; 3], |symbol| symbol.registers);
                Ok((label(None)?, renamed.map(i64::from), registers))
            });
            let (label, renamed, registers) = found.clone()?;
            kernel.set(Field::RegionLabel, renamed);
            kernel.set_label(label);
            kernel.set(Field::Id, None);
            (0..3).for_each(|at| kernel.set(Field::REGISTERS[at], registers[at]));
            Ok(())
        })
    }

    /// The label of a record's kind and operation, whether a message can replace it, and whether
    /// its stream is true. A call that takes none is recorded with the default stream.
    fn label(&self, kind: Kind, id: Option<i64>, names: &Names) -> Result<(LabelId, bool, bool)> {
        let entry = id.and_then(|id| self.kinds.get((id >> 32) as usize)).unwrap_or(&Value::Null);
        let operation = id.and_then(|id| entry["operations"][id as u32 as usize].as_str());
        let name = match (kind, operation.unwrap_or_default()) {
            // As in rocpd, where `MEMORY_ALLOCATION_VMEM_ALLOCATE` has the type `ALLOC`.
            (Kind::Allocation | Kind::Scratch, name) => {
                let last = name.rsplit('_').next().unwrap_or_default();
                last.strip_suffix("ATE").unwrap_or(last)
            }
            (_, name) => name,
        };
        let category = entry["kind"].as_str().unwrap_or_default();
        let label = names.label(kind, category_domain(category).as_deref(), name.as_bytes())?;
        let has_stream = kind != Kind::Region
            || Effect::of(&names.labels.get(label)).is_some_and(Effect::has_stream);
        Ok((label, category.starts_with("MARKER_CORE"), has_stream))
    }

    fn name_others(&self, kind: Kind, events: &mut EventTables, names: &Names) -> Result<()> {
        let mut known = HashMap::default();
        events.edit(kind, |event| {
            let id = event.get(Field::Id);
            let (label, has_message, has_stream) = match known.get(&id) {
                Some(named) => *named,
                None => *known.entry(id).or_insert(self.label(kind, id, names)?),
            };
            let key = event.get(Field::Launch).filter(|_| has_message);
            event.set_label(match key.and_then(|key| self.messages.get(&key)) {
                Some(message) => names.label(kind, Some(domain::MARKERS), message.as_bytes())?,
                None => label,
            });
            event.set(Field::Id, None);
            event.set(Field::Stream, event.get(Field::Stream).filter(|_| has_stream));
            // A free has the handle 0.
            event.set(Field::Agent, event.get(Field::Agent).filter(|handle| *handle != 0));
            Ok(())
        })
    }
}
