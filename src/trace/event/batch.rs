//! Events by column, about a thousand at a time: what a format hands to the analyses.

use serde::{Deserialize, Serialize};

use super::labels::LabelId;
use super::span::Span;

/// What an event may record beside its name and its times.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Field {
    /// The number under which users know a range.
    Id,
    /// What a call shares with the GPU work that it launched.
    Launch,
    /// A key of the source's agents. For a copy, the destination.
    Agent,
    SourceAgent,
    Queue,
    /// A call that waits for a stream, or puts something on one, may have it too.
    Stream,
    /// A key of the source's threads.
    Thread,
    Bytes,
    DispatchId,
    GridX,
    GridY,
    GridZ,
    WorkgroupX,
    WorkgroupY,
    WorkgroupZ,
    LdsBytes,
    ScratchBytes,
    Vgprs,
    AccumVgprs,
    Sgprs,
    /// Of an allocation. The bits are those of an unsigned number.
    Address,
    /// A key of the source's recorded arguments.
    Arguments,
    /// What the source's counter values refer to a dispatch by.
    CounterKey,
    /// In the column store, the label that a renamed kernel has under `Naming::Regions`.
    RegionLabel,
    /// Of a launch call, the label of the kernel that it names. Only a recording that captures a
    /// graph has it, and no kernel need have that label.
    KernelLabel,
    /// Of GPU work, the label of its operator, where the compiler names one.
    OperatorLabel,
    /// One bit for each thing that is wrong with the event. The source knows what they mean.
    Flaws,
}

impl Field {
    /// `Flaws` is the last.
    pub const COUNT: usize = Field::Flaws as usize + 1;
    pub const GRID: [Field; 3] = [Field::GridX, Field::GridY, Field::GridZ];
    pub const WORKGROUP: [Field; 3] = [Field::WorkgroupX, Field::WorkgroupY, Field::WorkgroupZ];
    pub const REGISTERS: [Field; 3] = [Field::Vgprs, Field::AccumVgprs, Field::Sgprs];
}

/// Stands in a column for a value that was not recorded.
pub const NULL: i64 = i64::MIN;

/// What every event has.
#[derive(Clone, Copy)]
struct Head {
    span: Span,
    row: i64,
    label: LabelId,
    /// Its place in the columns, which stay as they are when a window drops events.
    position: u32,
}

#[derive(Default)]
pub struct Batch {
    heads: Vec<Head>,
    /// Empty for a field that was not asked for, or that these events lack.
    columns: [Vec<i64>; Field::COUNT],
    /// Empty unless the events were clipped.
    recorded_starts: Vec<i64>,
}

impl Batch {
    pub fn clear(&mut self) {
        self.heads.clear();
        self.columns.iter_mut().for_each(Vec::clear);
        self.recorded_starts.clear();
    }

    /// Adds an event. `row` tells it from the others of its kind and process, and ascends.
    #[inline(always)]
    pub fn push(&mut self, row: i64, label: LabelId, span: Span) {
        self.heads.push(Head { span, row, label, position: self.heads.len() as u32 });
    }

    /// Adds a field of the last event. All events of a batch get the same fields.
    #[inline(always)]
    pub fn set(&mut self, field: Field, value: Option<i64>) {
        self.columns[field as usize].push(value.unwrap_or(NULL));
    }

    /// Adds a field that the last event has and most others lack.
    #[cold]
    pub fn set_rare(&mut self, field: Field, value: i64) {
        self.columns[field as usize].resize(self.heads.len() - 1, NULL);
        self.set(field, Some(value));
    }

    /// A field of all events, for a source that adds them by column.
    pub fn column(&mut self, field: Field) -> &mut Vec<i64> {
        &mut self.columns[field as usize]
    }

    #[inline]
    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        self.heads.iter().map(|head| self.event(head))
    }

    #[inline(always)]
    fn event(&self, head: &Head) -> Event<'_> {
        let Head { span, row, label, position } = *head;
        Event { label, span, row, position: position as usize, batch: self }
    }

    pub fn last_row(&self) -> Option<i64> {
        self.heads.last().map(|head| head.row)
    }

    /// Keeps the events for which `admit` gives a span, and gives them that span.
    pub fn cut<E>(
        &mut self,
        mut admit: impl FnMut(&Event) -> Result<Option<Span>, E>,
    ) -> Result<(), E> {
        self.recorded_starts.extend(self.heads.iter().map(|head| head.span.start));
        let mut kept = 0;
        for index in 0..self.heads.len() {
            let head = self.heads[index];
            if let Some(span) = admit(&self.event(&head))? {
                self.heads[kept] = Head { span, ..head };
                kept += 1;
            }
        }
        self.heads.truncate(kept);
        Ok(())
    }
}

pub struct Event<'a> {
    pub label: LabelId,
    /// It may end before it starts.
    pub span: Span,
    /// Tells it from the other events of its kind and process.
    pub row: i64,
    position: usize,
    batch: &'a Batch,
}

impl Event<'_> {
    /// None if the query did not ask for the field, or if it was not recorded.
    #[inline(always)]
    pub fn get(&self, field: Field) -> Option<i64> {
        let column = &self.batch.columns[field as usize];
        column.get(self.position).copied().filter(|value| *value != NULL)
    }

    #[inline(always)]
    pub fn launch_id(&self) -> Option<i64> {
        self.get(Field::Launch)
    }

    /// A source refuses an event whose duration does not fit.
    #[inline(always)]
    pub fn duration(&self) -> i64 {
        self.span.end - self.span.start
    }

    /// Whether it has a place in time. GPU work that was not timed is recorded from 0 to 0.
    #[inline]
    pub fn is_placed(&self) -> bool {
        !self.span.is_reversed() && self.span != Span::UNTIMED
    }

    /// The start before any clipping.
    pub fn recorded_start(&self) -> i64 {
        self.batch.recorded_starts.get(self.position).copied().unwrap_or(self.span.start)
    }

    /// This event's place in a list that has one for each label.
    #[inline]
    pub fn slot<'a, T: Default>(&self, by_label: &'a mut Vec<T>) -> &'a mut T {
        let label = self.label as usize;
        if label >= by_label.len() {
            by_label.resize_with(label + 1, T::default);
        }
        &mut by_label[label]
    }
}

/// An `Option<i64>` in half the room, for rows that are moved about by the million.
#[derive(Clone, Copy)]
pub struct Nullable(i64);

impl Nullable {
    #[inline]
    pub fn get(self) -> Option<i64> {
        Some(self.0).filter(|value| *value != NULL)
    }
}

impl From<Option<i64>> for Nullable {
    #[inline]
    fn from(value: Option<i64>) -> Self {
        Self(value.unwrap_or(NULL))
    }
}

/// How many events have each bit of `Field::Flaws` set.
#[derive(Clone, Copy, Default)]
pub struct FlawCounts(pub [u64; 8]);

impl FlawCounts {
    #[inline]
    pub fn add(&mut self, flaws: Option<i64>) {
        if let Some(flaws @ 1..) = flaws {
            for (bit, count) in self.0.iter_mut().enumerate() {
                *count += flaws as u64 >> bit & 1;
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count += more);
    }
}
