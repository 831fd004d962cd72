//! From the arrays of records to events. Names may come later in the file, so until the end of
//! the process `Field::Id` holds what an event will be named by, and `Field::RegionLabel` the key
//! of a dispatch's own name.

use std::ops::Range;

use super::arguments::Arguments;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::formats::store::{EventTables, EventWriter, Names};
use crate::storage::json::scalar::{bits, integer, real, unreadable};
use crate::storage::json::{Cursor, Elements};
use crate::trace::{Field, Kind, Span};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Array {
    Of(Kind),
    Markers,
    /// Dispatches with their counters.
    Counted,
}

impl Array {
    pub fn named(key: &[u8]) -> Option<Self> {
        Some(match key {
            b"kernel_dispatch" => Self::Of(Kind::Kernel),
            b"memory_copy" => Self::Of(Kind::Copy),
            b"memory_allocation" => Self::Of(Kind::Allocation),
            b"scratch_memory" => Self::Of(Kind::Scratch),
            b"marker_api" => Self::Markers,
            b"counter_collection" => Self::Counted,
            _ if key.ends_with(b"_api") || key == b"ompt" => Self::Of(Kind::Region),
            _ => return None,
        })
    }
}

/// A number, or the one under a key of an object.
pub fn number_in(cursor: &mut Cursor, inner: &[u8]) -> Result<Option<i64>> {
    if cursor.peek() != Some(b'{') {
        return cursor.raw().map(bits);
    }
    let mut number = None;
    cursor.object(|cursor, key| {
        let raw = cursor.raw()?;
        number = if key == inner { bits(raw) } else { number };
        Ok(())
    })?;
    Ok(number)
}

/// One record of counters.
pub struct Measurement {
    pub dispatch: i64,
    pub replay_pass: i64,
    /// Its part of [`Part::values`].
    pub values: Range<usize>,
}

#[derive(Default)]
pub struct Part {
    pub events: EventTables,
    /// Each with its counter's handle.
    pub values: Vec<(i64, f64)>,
    pub measurements: Vec<Measurement>,
    pub untimed: u64,
}

/// What one record says.
#[derive(Default)]
struct Found<'a> {
    start: &'a [u8],
    end: &'a [u8],
    kind: Option<i64>,
    operation: Option<i64>,
    kernel: Option<i64>,
    dispatch: Option<i64>,
    replay_pass: Option<i64>,
}

pub struct RecordReader<'n> {
    names: &'n Names,
    arguments: Arguments,
    array: Array,
    writer: EventWriter,
    part: Part,
    fields: Vec<(Field, Option<i64>)>,
}

impl<'n> RecordReader<'n> {
    pub fn new(array: Array, names: &'n Names) -> Self {
        let (arguments, writer, part, fields) = Default::default();
        Self { names, arguments, array, writer, part, fields }
    }

    fn members<'a>(&mut self, cursor: &mut Cursor<'a>, found: &mut Found<'a>) -> Result<()> {
        cursor.object(|cursor, key| {
            match key {
                b"start_timestamp" => found.start = cursor.raw()?,
                b"end_timestamp" => found.end = cursor.raw()?,
                b"kind" => found.kind = integer(cursor.raw()?),
                b"operation" => found.operation = integer(cursor.raw()?),
                b"kernel_id" => found.kernel = bits(cursor.raw()?),
                b"dispatch_id" => found.dispatch = bits(cursor.raw()?),
                b"replay_pass" => found.replay_pass = integer(cursor.raw()?),
                b"dispatch_data" | b"dispatch_info" => self.members(cursor, found)?,
                b"grid_size" => self.axes(cursor, Field::GRID)?,
                b"workgroup_size" => self.axes(cursor, Field::WORKGROUP)?,
                b"records" if self.array == Array::Counted => cursor.array(|it| self.value(it))?,
                b"args" if cursor.peek() == Some(b'[') => {
                    self.fields.push((Field::Arguments, self.arguments.read(cursor, self.names)?))
                }
                b"correlation_id" => self.correlation(cursor)?,
                _ => match field_of(key) {
                    Some(field) => self.fields.push((field, number_in(cursor, b"handle")?)),
                    None => cursor.skip()?,
                },
            }
            Ok(())
        })
    }

    /// A renamed dispatch has the key of its name as its external id.
    fn correlation(&mut self, cursor: &mut Cursor) -> Result<()> {
        let id = |raw| bits(raw).filter(|id| *id != 0);
        if cursor.peek() != Some(b'{') {
            return cursor.raw().map(|raw| self.fields.push((Field::Launch, id(raw))));
        }
        let is_kernel = matches!(self.array, Array::Of(Kind::Kernel) | Array::Counted);
        cursor.object(|cursor, key| {
            let raw = cursor.raw()?;
            match key {
                b"internal" => self.fields.push((Field::Launch, id(raw))),
                b"external" if is_kernel => self.fields.push((Field::RegionLabel, id(raw))),
                _ => {}
            }
            Ok(())
        })
    }

    fn axes(&mut self, cursor: &mut Cursor, fields: [Field; 3]) -> Result<()> {
        cursor.object(|cursor, key| {
            let extent = integer(cursor.raw()?);
            if let [axis @ b'x'..=b'z'] = key {
                self.fields.push((fields[usize::from(axis - b'x')], extent));
            }
            Ok(())
        })
    }

    fn value(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (mut counter, mut raw) = (None, &[][..]);
        cursor.object(|cursor, key| {
            match key {
                b"counter_id" => counter = number_in(cursor, b"handle")?,
                b"value" => raw = cursor.raw()?,
                _ => cursor.skip()?,
            }
            Ok(())
        })?;
        let counter = counter.ok_or_else(|| unreadable("a handle", "counter_id", b""))?;
        let value = real(raw).ok_or_else(|| unreadable("a number", "value", raw))?;
        self.part.values.try_push((counter, value))
    }

    fn add(&mut self, found: &Found, first_value: usize) -> Result<()> {
        let time = |key, raw| integer(raw).ok_or_else(|| unreadable("a time", key, raw));
        let span = if self.array == Array::Counted && found.start.is_empty() {
            self.part.untimed += 1;
            Span { start: 0, end: 0 }
        } else {
            let start = time("start_timestamp", found.start)?;
            Span { start, end: time("end_timestamp", found.end)? }
        };
        if self.array == Array::Counted {
            let id = found.dispatch.ok_or_else(|| unreadable("a number", "dispatch_id", b""))?;
            self.part.measurements.try_push(Measurement {
                dispatch: id,
                replay_pass: found.replay_pass.unwrap_or(0),
                values: first_value..self.part.values.len(),
            })?;
        }
        let kinds: &[Kind] = match &self.array {
            Array::Of(Kind::Scratch) => &[Kind::Scratch, Kind::Allocation],
            Array::Of(kind) => std::slice::from_ref(kind),
            Array::Markers if span.start == span.end => &[Kind::Instant],
            Array::Markers => &[Kind::Region],
            Array::Counted => &[Kind::Kernel],
        };
        for &kind in kinds {
            let mut record = self.writer.push(kind, 0, span)?;
            self.fields.iter().for_each(|(field, value)| record.set(*field, *value));
            if kind == Kind::Kernel {
                record.set(Field::Id, found.kernel);
                record.set(Field::DispatchId, found.dispatch);
                record.set(Field::CounterKey, found.dispatch);
            } else {
                let small = |number: Option<i64>| number.filter(|it| (0..1 << 31).contains(it));
                let both = small(found.kind).zip(small(found.operation));
                record.set(Field::Id, both.map(|(kind, operation)| kind << 32 | operation));
            }
        }
        Ok(())
    }
}

fn field_of(key: &[u8]) -> Option<Field> {
    Some(match key {
        b"thread_id" => Field::Thread,
        b"agent_id" | b"dst_agent_id" => Field::Agent,
        b"src_agent_id" => Field::SourceAgent,
        b"queue_id" => Field::Queue,
        b"stream_id" => Field::Stream,
        b"bytes" | b"allocation_size" => Field::Bytes,
        b"address" | b"starting_address" => Field::Address,
        b"group_segment_size" => Field::LdsBytes,
        b"private_segment_size" => Field::ScratchBytes,
        _ => return None,
    })
}

impl Elements for RecordReader<'_> {
    type Part = Part;

    fn read(&mut self, cursor: &mut Cursor) -> Result<()> {
        cursor.peek();
        let (start, first_value, mut found) = (cursor.at, self.part.values.len(), Found::default());
        self.fields.clear();
        self.members(cursor, &mut found)?;
        self.add(&found, first_value).inspect_err(|_| cursor.at = start)
    }

    fn finish(&mut self) -> Result<Part> {
        Ok(Part { events: self.writer.finish()?, ..std::mem::take(&mut self.part) })
    }
}
