//! From rows to events and counter values.

use super::agents;
use super::files::Content;
use super::layout::Layout;
use super::process::Part;
use crate::base::error::{Error, Result, error};
use crate::base::memory::Grow;
use crate::base::text;
use crate::formats::store::{EventWriter, NameCache, Names, Record};
use crate::storage::csv::{Column, Row};
use crate::trace::event::labels::{category_domain, domain};
use crate::trace::source::counters::RecordedCounter;
use crate::trace::{Field, Kind, LabelId, Span};

/// One thread's work on one file.
pub struct Reader<'a> {
    layout: &'a Layout,
    names: &'a Names,
    /// Each label, with whether it is a marker's.
    labels: NameCache<(LabelId, bool)>,
    /// A call's domain and name, joined.
    call: Vec<u8>,
    writer: EventWriter,
    /// The process of the last row, and what was read of it.
    guid: Vec<u8>,
    part: Part,
    counter_ids: NameCache<u32>,
    last_key: Option<i64>,
    /// The agent and thread of the last kernel.
    last_launcher: [Option<i64>; 2],
    done: Vec<(Vec<u8>, Part)>,
}

impl<'a> Reader<'a> {
    pub fn new(layout: &'a Layout, names: &'a Names) -> Self {
        Self {
            layout,
            names,
            labels: NameCache::default(),
            call: Vec::new(),
            writer: EventWriter::default(),
            guid: Vec::new(),
            part: Part::default(),
            counter_ids: NameCache::default(),
            last_key: None,
            last_launcher: [None; 2],
            done: Vec::new(),
        }
    }

    #[inline]
    pub fn visit(&mut self, row: &Row) -> Result<()> {
        if let Some(guid) = self.layout.guid.map(|guid| row.text(guid))
            && *guid != *self.guid
        {
            self.close_part()?;
            self.guid = guid.into();
        }
        if self.part.pid.is_none() {
            self.part.pid = row.integer(self.layout.pid)?;
        }
        match self.layout.content {
            Content::Kernels => self.kernel(row),
            Content::Counters => self.counter(row),
            Content::Calls => self.call(row),
            _ if row.text(self.layout.name).is_empty() => Err(no_event()),
            Content::Copies => self.copy(row),
            _ => self.allocation(row),
        }
    }

    /// What was read since the last time, by `Guid`.
    pub fn finish(&mut self) -> Result<Vec<(Vec<u8>, Part)>> {
        self.close_part()?;
        Ok(std::mem::take(&mut self.done))
    }

    fn close_part(&mut self) -> Result<()> {
        let part = Part { events: self.writer.finish()?, ..std::mem::take(&mut self.part) };
        self.counter_ids = NameCache::default();
        (self.last_key, self.last_launcher) = (None, [None; 2]);
        if part.is_empty() { Ok(()) } else { self.done.try_push((self.guid.clone(), part)) }
    }

    #[inline]
    fn label(&mut self, kind: Kind, name: &[u8]) -> Result<LabelId> {
        Ok(self.labels.get(name, || Ok((self.names.label(kind, None, name)?, false)))?.0)
    }

    #[inline]
    fn kernel(&mut self, row: &Row) -> Result<()> {
        let layout = self.layout;
        let label = self.label(Kind::Kernel, &row.text(layout.name))?;
        let mut kernel = push(&mut self.writer, layout, Kind::Kernel, label, row)?;
        let agent = agents::key(row, layout.agent)?;
        if agent.is_none() {
            return Err(no_event());
        }
        kernel.set(Field::Agent, agent);
        kernel.set(Field::CounterKey, row.integer(layout.key)?);
        if layout.counter.is_some() {
            [Field::GridY, Field::GridZ, Field::WorkgroupY, Field::WorkgroupZ]
                .into_iter()
                .for_each(|axis| kernel.set(axis, 1));
        }
        let launcher = [agent, kernel.get(Field::Thread)];
        if self.last_launcher != launcher {
            self.last_launcher = launcher;
            self.part.gpus.extend(agent);
            self.part.threads.extend(launcher[1]);
        }
        Ok(())
    }

    fn counter(&mut self, row: &Row) -> Result<()> {
        let Layout { key: Some(key), counter: Some([name, value]), .. } = *self.layout else {
            return Ok(());
        };
        let key = row.integer(key)?.ok_or_else(|| row.unexpected(key, "a whole number"))?;
        if self.last_key.replace(key) != Some(key) {
            self.kernel(row)?;
        }
        let (column, name) = (name, row.text(name));
        let counter = self.counter_ids.get(&name, || {
            if name.trim_ascii().is_empty() {
                return Err(row.unexpected(column, "a counter's name"));
            }
            let name = Some(text::escape_invalid(name.trim_ascii()).into());
            let counter = RecordedCounter::named(name, agents::key(row, self.layout.agent)?);
            Ok(self.part.counters.define(counter, true))
        })?;
        row.real(value)?.map_or(Ok(()), |value| self.part.counters.add(key, counter, value))
    }

    fn call(&mut self, row: &Row) -> Result<()> {
        let category = self.layout.domain.map(|domain| row.text(domain)).unwrap_or_default();
        let name = row.text(self.layout.name);
        self.call.clear();
        [&*category, b"\n", &*name].iter().for_each(|part| self.call.extend_from_slice(part));
        let (label, is_marker) = self.labels.get(&self.call, || {
            let domain = category_domain(String::from_utf8_lossy(&category).trim());
            let is_marker = domain.as_deref() == Some(domain::MARKERS);
            if name.is_empty() && !is_marker {
                return Err(no_event());
            }
            Ok((self.names.label(Kind::Region, domain.as_deref(), &name)?, is_marker))
        })?;
        let (kind, label) = if is_marker && span(self.layout, row)?.length() == 0 {
            (Kind::Instant, self.names.label(Kind::Instant, Some(domain::MARKERS), &name)?)
        } else {
            (Kind::Region, label)
        };
        push(&mut self.writer, self.layout, kind, label, row).map(drop)
    }

    fn copy(&mut self, row: &Row) -> Result<()> {
        let (layout, direction) = (self.layout, row.text(self.layout.name));
        let label = self.label(Kind::Copy, &direction)?;
        let (from, to) = (agents::key(row, layout.source_agent)?, agents::key(row, layout.agent)?);
        let mut copy = push(&mut self.writer, layout, Kind::Copy, label, row)?;
        copy.set(Field::SourceAgent, from);
        copy.set(Field::Agent, to);
        let is_from_gpu =
            direction.ends_with(b"DEVICE_TO_HOST") || direction.ends_with(b"DEVICE_TO_DEVICE");
        self.part.gpus.extend(from.filter(|_| is_from_gpu));
        self.part.gpus.extend(to.filter(|_| direction.ends_with(b"TO_DEVICE")));
        Ok(())
    }

    fn allocation(&mut self, row: &Row) -> Result<()> {
        let (layout, operation) = (self.layout, row.text(self.layout.name));
        // As rocpd names them: `MEMORY_ALLOCATION_VMEM_ALLOCATE` is `ALLOC`.
        let name = match operation.rsplit(|letter| *letter == b'_').next().unwrap_or_default() {
            b"ALLOCATE" => b"ALLOC",
            name => name,
        };
        let is_scratch = layout.content == Content::Scratch || operation.starts_with(b"SCRATCH");
        // What stands for the agent of a freed allocation is none.
        let has_agent = layout.content == Content::Scratch || name != b"FREE";
        let agent = agents::key(row, layout.agent.filter(|_| has_agent))?;
        let address = layout.address.map(|column| address(row, column)).transpose()?.flatten();
        self.part.gpus.extend(agent.filter(|_| is_scratch));
        for kind in [Kind::Allocation].into_iter().chain(is_scratch.then_some(Kind::Scratch)) {
            let label = self.names.label(kind, None, name)?;
            let mut allocation = push(&mut self.writer, layout, kind, label, row)?;
            allocation.set(Field::Agent, agent);
            allocation.set(Field::Address, address);
        }
        Ok(())
    }
}

#[inline(always)]
fn span(layout: &Layout, row: &Row) -> Result<Span> {
    layout.times.map_or(Ok(Span { start: 0, end: 0 }), |[start, end]| row.span(start, end))
}

/// Adds an event, with the fields that all kinds write alike.
#[inline(always)]
fn push<'w>(
    writer: &'w mut EventWriter,
    layout: &Layout,
    kind: Kind,
    label: LabelId,
    row: &Row,
) -> Result<Record<'w>> {
    let mut event = writer.push(kind, label, span(layout, row)?)?;
    for &(field, column) in &layout.numbers {
        event.set(field, row.integer(column)?);
    }
    event.set(Field::Launch, row.integer(layout.launch)?.filter(|id| *id != 0));
    // A range of the whole process has the thread 0.
    event
        .set(Field::Thread, row.integer(layout.thread)?.map(|tid| if tid == 0 { -1 } else { tid }));
    Ok(event)
}

fn no_event() -> Error {
    error!("expected an event, but found a row with no name or agent, such as a total; remove it")
}

fn address(row: &Row, column: Column) -> Result<Option<i64>> {
    let text = row.text(column);
    let Some(digits) = text.trim_ascii().strip_prefix(b"0x") else { return row.integer(column) };
    let address = str::from_utf8(digits).ok().and_then(|at| u64::from_str_radix(at, 16).ok());
    address.map(|at| Some(at as i64)).ok_or_else(|| row.unexpected(column, "an address"))
}
