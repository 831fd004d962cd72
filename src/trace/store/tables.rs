//! The events of one process in packed chunks, and how a parser adds to them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::packed::Packed;
use crate::base::error::{Result, bail};
use crate::base::memory::Grow;
use crate::trace::event::batch::{Field, NULL};
use crate::trace::{Kind, LabelId, Span};

const CHUNK_ROWS: usize = 2048;

/// Events of one kind that were recorded one after another.
#[derive(Serialize, Deserialize)]
pub struct Chunk {
    pub rows: usize,
    /// Around all of their times.
    pub extent: Span,
    pub labels: Packed,
    pub starts: Packed,
    pub durations: Packed,
    /// By the number of their field. One that no event has is left out.
    pub fields: Vec<(usize, Packed)>,
}

/// A chunk's columns, unpacked. That of a field may be shorter than the others.
#[derive(Default)]
struct Columns {
    labels: Vec<i64>,
    starts: Vec<i64>,
    durations: Vec<i64>,
    fields: [Vec<i64>; Field::COUNT],
}

impl Columns {
    fn unpack(&mut self, chunk: &Chunk) {
        chunk.labels.unpack(&mut self.labels);
        chunk.starts.unpack(&mut self.starts);
        chunk.durations.unpack(&mut self.durations);
        self.fields.iter_mut().for_each(Vec::clear);
        chunk.fields.iter().for_each(|(field, values)| values.unpack(&mut self.fields[*field]));
    }

    /// It leaves them empty.
    fn pack(&mut self) -> Result<Chunk> {
        let (rows, mut fields) = (self.labels.len(), Vec::new());
        for (field, values) in self.fields.iter_mut().enumerate() {
            if !values.is_empty() {
                values.resize(rows, NULL);
                fields.push((field, Packed::new(values)?));
                values.clear();
            }
        }
        let mut extent = Span { start: i64::MAX, end: i64::MIN };
        for (start, duration) in self.starts.iter().zip(&self.durations) {
            extent.start = extent.start.min(start + duration.min(&0));
            extent.end = extent.end.max(start + duration.max(&0));
        }
        let heads = [&mut self.labels, &mut self.starts, &mut self.durations];
        let [labels, starts, durations] = heads.map(|values| {
            let packed = Packed::new(values);
            values.clear();
            packed
        });
        Ok(Chunk { rows, extent, labels: labels?, starts: starts?, durations: durations?, fields })
    }
}

/// One event, to read or to change.
pub struct Record<'a> {
    columns: &'a mut Columns,
    row: usize,
}

impl Record<'_> {
    pub fn label(&self) -> LabelId {
        self.columns.labels[self.row] as LabelId
    }

    pub fn set_label(&mut self, label: LabelId) {
        self.columns.labels[self.row] = label.into();
    }

    pub fn span(&self) -> Span {
        let start = self.columns.starts[self.row];
        Span { start, end: start + self.columns.durations[self.row] }
    }

    #[inline]
    pub fn get(&self, field: Field) -> Option<i64> {
        self.columns.fields[field as usize].get(self.row).copied().filter(|value| *value != NULL)
    }

    #[inline(always)]
    pub fn set(&mut self, field: Field, value: impl Into<Option<i64>>) {
        let (column, value) = (&mut self.columns.fields[field as usize], value.into());
        match (column.get_mut(self.row), value) {
            (Some(slot), _) => *slot = value.unwrap_or(NULL),
            (None, None) => {}
            (None, Some(value)) => {
                if column.len() < self.row {
                    column.resize(self.row, NULL);
                }
                column.push(value);
            }
        }
    }
}

/// It can be used again after each `finish`.
#[derive(Default)]
pub struct EventWriter {
    open: Vec<(Kind, Columns)>,
    tables: EventTables,
}

impl EventWriter {
    /// Adds an event, whose fields are NULL until they are set. `Field::Thread` is the operating
    /// system's number, or negative for a thread that has none. Add scratch memory as an
    /// allocation too.
    #[inline]
    pub fn push(&mut self, kind: Kind, label: LabelId, span: Span) -> Result<Record<'_>> {
        let span = Span::recorded(span.start, span.end);
        let duration = span.end.checked_sub(span.start);
        let Some(duration) = duration.filter(|duration| *duration != NULL && span.start != NULL)
        else {
            bail!("its times do not fit in 64 bits");
        };
        let place = self.open.iter().position(|(open, _)| *open == kind).unwrap_or_else(|| {
            self.open.push((kind, Columns::default()));
            self.open.len() - 1
        });
        let columns = &mut self.open[place].1;
        if columns.labels.len() == CHUNK_ROWS {
            self.tables.0.entry(kind).or_default().try_push(columns.pack()?)?;
        }
        columns.labels.push(label.into());
        columns.starts.push(span.start);
        columns.durations.push(duration);
        Ok(Record { row: columns.labels.len() - 1, columns })
    }

    /// What was added since the last time.
    pub fn finish(&mut self) -> Result<EventTables> {
        for (kind, columns) in self.open.iter_mut().filter(|(_, open)| !open.labels.is_empty()) {
            self.tables.0.entry(*kind).or_default().try_push(columns.pack()?)?;
        }
        Ok(std::mem::take(&mut self.tables))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct EventTables(BTreeMap<Kind, Vec<Chunk>>);

impl EventTables {
    pub fn chunks(&self, kind: Kind) -> &[Chunk] {
        self.0.get(&kind).map_or(&[], |chunks| chunks)
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.chunks(kind).iter().map(|chunk| chunk.rows).sum()
    }

    pub fn append(&mut self, later: Self) -> Result<()> {
        let mut kinds = later.0.into_iter();
        kinds.try_for_each(|(kind, chunks)| self.0.entry(kind).or_default().try_append(chunks))
    }

    /// The latest end.
    pub fn last_end(&self) -> Option<i64> {
        self.0.values().flatten().map(|chunk| chunk.extent.end).max()
    }

    /// The earliest start that is not 0.
    pub fn first_start(&self) -> Option<i64> {
        let mut starts = Vec::new();
        let first = |chunk: &Chunk| {
            chunk.starts.unpack(&mut starts);
            starts.iter().copied().filter(|start| *start != 0).min()
        };
        self.0.values().flatten().filter_map(first).min()
    }

    /// Moves every event in time. Of those that start at 0, `is_lost` is given the kind and the
    /// duration, and picks those that become untimed instead.
    pub fn shift(&mut self, nanoseconds: i64, is_lost: impl Fn(Kind, i64) -> bool) -> Result<()> {
        let moved = |time: i64| time.checked_add(nanoseconds).filter(|time| *time != NULL);
        let mut columns = Columns::default();
        for (kind, chunks) in &mut self.0 {
            for chunk in chunks {
                let Span { start, end } = chunk.extent;
                let Some(extent) = moved(start).zip(moved(end)) else {
                    bail!("its times do not fit in 64 bits");
                };
                if !(start..=end).contains(&0) {
                    chunk.extent = Span { start: extent.0, end: extent.1 };
                    chunk.starts.shift(nanoseconds);
                    continue;
                }
                columns.unpack(chunk);
                for (start, duration) in columns.starts.iter_mut().zip(&mut columns.durations) {
                    if *start == 0 && is_lost(*kind, *duration) {
                        *duration = 0;
                    } else {
                        *start += nanoseconds;
                    }
                }
                *chunk = columns.pack()?;
            }
        }
        Ok(())
    }

    /// Visits the events of one kind in order.
    pub fn for_each(&self, kind: Kind, mut visit: impl FnMut(&Record) -> Result<()>) -> Result<()> {
        let mut columns = Columns::default();
        for chunk in self.chunks(kind) {
            columns.unpack(chunk);
            (0..chunk.rows).try_for_each(|row| visit(&Record { columns: &mut columns, row }))?;
        }
        Ok(())
    }

    /// The same, to set what is known only once the whole file is read.
    pub fn edit(
        &mut self,
        kind: Kind,
        mut edit: impl FnMut(&mut Record) -> Result<()>,
    ) -> Result<()> {
        let mut columns = Columns::default();
        for chunk in self.0.get_mut(&kind).into_iter().flatten() {
            columns.unpack(chunk);
            (0..chunk.rows).try_for_each(|row| edit(&mut Record { columns: &mut columns, row }))?;
            *chunk = columns.pack()?;
        }
        Ok(())
    }

    /// Gives GPU work that has no thread that of the call which launched it.
    pub fn take_threads_from_launches(&mut self) -> Result<()> {
        let mut threads = Vec::new();
        self.for_each(Kind::Region, |call| {
            let both = call.get(Field::Launch).zip(call.get(Field::Thread));
            both.map_or(Ok(()), |both| threads.try_push(both))
        })?;
        threads.sort_unstable();
        let thread_of =
            |id: i64| Some(threads[threads.binary_search_by_key(&id, |it| it.0).ok()?].1);
        Kind::GPU_WORK.into_iter().filter(|_| !threads.is_empty()).try_for_each(|kind| {
            self.edit(kind, |work| {
                let launcher = || thread_of(work.get(Field::Launch)?);
                work.set(Field::Thread, work.get(Field::Thread).or_else(launcher));
                Ok(())
            })
        })
    }

    /// Drops the events of one kind that fail a test.
    pub fn retain(&mut self, kind: Kind, mut is_kept: impl FnMut(&Record) -> bool) -> Result<()> {
        let mut writer = EventWriter::default();
        self.for_each(kind, |event| {
            if is_kept(event) {
                let kept = writer.push(kind, event.label(), event.span())?;
                for (column, from) in kept.columns.fields.iter_mut().zip(&event.columns.fields) {
                    if let Some(value) = from.get(event.row) {
                        column.resize(kept.row, NULL);
                        column.push(*value);
                    }
                }
            }
            Ok(())
        })?;
        self.0.remove(&kind);
        self.append(writer.finish()?)
    }

    pub fn bytes(&self) -> usize {
        let of_chunk = |chunk: &Chunk| {
            let fields = chunk.fields.iter().map(|(_, values)| values);
            let all = fields.chain([&chunk.labels, &chunk.starts, &chunk.durations]);
            size_of::<Chunk>() + all.map(Packed::bytes).sum::<usize>()
        };
        self.0.values().flatten().map(of_chunk).sum()
    }
}
