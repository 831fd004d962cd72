//! Markers and operators: how they nest, and which is around each launch call.

use std::cmp::Reverse;
use std::sync::Arc;

use super::launched::Moment;
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::id_index::IdIndex;
use crate::base::memory::{Grow, try_collect};
use crate::execution::containment;
use crate::trace::reader::launches::{Launch, Launches};
use crate::trace::source::query::{Domains, Naming};
use crate::trace::window::Mode;
use crate::trace::{Field, Kind, Label, LabelId, Query, Reader, Span, domain};

const NO_RANGE: u32 = u32::MAX;

pub struct Range {
    pub id: i64,
    pub span: Span,
    pub thread: Option<i64>,
    /// The length of the union of the ranges that it holds.
    pub nested: u64,
    pub label: LabelId,
    parent: u32,
    pub depth: u32,
}

impl Range {
    /// Whether it is over at a moment that is not before its opening.
    pub fn has_closed(&self, (thread, time, ..): Moment) -> bool {
        self.thread != thread || self.span.end <= time
    }

    pub fn opening(&self) -> Moment {
        (self.thread, self.span.start, Reverse(self.span.end), self.id)
    }
}

/// All the ranges of a process, by thread and start, with each before those that it holds.
pub struct Ranges {
    ranges: Vec<Range>,
    pub labels: Vec<Arc<Label>>,
}

impl Weigh for Ranges {
    fn bytes(&self) -> usize {
        size_of_val(&self.ranges[..]) + self.labels.bytes()
    }
}

impl Ranges {
    pub fn with_operators(reader: &Reader) -> Result<Arc<Self>> {
        let read = || {
            let mut all = Self::read(reader, Domains::Ranges, &|_| true)?;
            nest(&mut all.ranges, reader).map(|()| all)
        };
        // Only clipping changes the time that ranges spend in others.
        match reader.window.filter(|window| window.mode == Mode::Clipped) {
            Some(_) => read().map(Arc::new),
            None => reader.shared(0, read),
        }
    }

    pub fn all(&self) -> &[Range] {
        &self.ranges
    }

    /// The innermost range that holds the whole of another.
    pub fn parent(&self, range: &Range) -> Option<&Range> {
        self.ranges.get(range.parent as usize)
    }

    /// In order, but not yet nested.
    fn read(
        reader: &Reader,
        domains: Domains,
        is_wanted: &(dyn Fn(Span) -> bool + Sync),
    ) -> Result<Self> {
        let query = Query::of(Kind::Region).in_domains(domains).with(&[Field::Id, Field::Thread]);
        let mut ranges = reader.events().collect(&query, |event| {
            let (id, thread) =
                (event.get(Field::Id).unwrap_or(event.row), event.get(Field::Thread));
            Ok(is_wanted(event.span).then_some(Range {
                id,
                span: event.span,
                thread,
                nested: 0,
                label: event.label,
                parent: NO_RANGE,
                depth: 0,
            }))
        })?;
        reader.workers.sort(&mut ranges, &|a, b| a.opening().cmp(&b.opening()))?;
        Ok(Self { ranges, labels: reader.labels.all() })
    }
}

/// Sets each range's parent, depth and nested time. The ranges are in order.
fn nest(ranges: &mut [Range], reader: &Reader) -> Result<()> {
    let clipped = reader.window.filter(|it| it.mode == Mode::Clipped && !it.span.is_reversed());
    let limits = clipped.map_or(Span { start: i64::MIN, end: i64::MAX }, |window| window.span);
    let mut first = 0;
    for of_thread in ranges.chunk_by_mut(|a, b| a.thread == b.thread) {
        // Each holds the next.
        let (mut chain, mut do_some_cross) = (Vec::<usize>::new(), false);
        for index in 0..of_thread.len() {
            let span = of_thread[index].span;
            let holds = |outer: Span| span.start.max(span.end) <= outer.end;
            while let Some(left) = chain.pop_if(|outer| !holds(of_thread[*outer].span)) {
                do_some_cross |= span.start < of_thread[left].span.end;
            }
            of_thread[index].depth = chain.len() as u32;
            if let Some(&parent) = chain.last() {
                of_thread[index].parent = (first + parent) as u32;
                let time = span.clip(limits).length().max(0) as u64;
                of_thread[parent].nested = of_thread[parent].nested.saturating_add(time);
            }
            chain.try_push(index)?;
        }
        if do_some_cross {
            let spans = try_collect(of_thread.iter().map(|range| range.span))?;
            let measured = containment::measure(&spans, limits, &reader.workers)?;
            for (range, measured) in of_thread.iter_mut().zip(measured) {
                (range.depth, range.nested) = measured;
            }
        }
        first += of_thread.len();
    }
    Ok(())
}

/// The range around each launch call.
pub struct Enclosing {
    ranges: Ranges,
    innermost: Vec<u32>,
}

impl Enclosing {
    /// For each launch call, the innermost marker that was open on its thread when it began.
    pub fn read(reader: &Reader, launches: &Launches) -> Result<Self> {
        let (calls, workers) = (launches.all(), &reader.workers);
        // Most ranges hold no call, and need not be kept.
        let mut starts = try_collect(calls.iter().map(|call| call.span.start))?;
        workers.sort(&mut starts, &i64::cmp)?;
        let index = IdIndex::new(&starts, |start| *start)?;
        let holds_call = |range: Span| {
            let next = starts.get(index.position(&starts, |start| *start, range.start));
            next.is_some_and(|start| *start < range.end)
        };
        let ranges = Ranges::read(reader, Domains::Only(domain::MARKERS.into()), &holds_call)?;

        let moment = |(call, position): (&Launch, usize)| (call.thread, call.span.start, position);
        let mut moments = try_collect(calls.iter().zip(0..).map(moment))?;
        workers.sort(&mut moments, &Ord::cmp)?;
        let mut innermost = try_collect(calls.iter().map(|_| NO_RANGE))?;
        let (mut unopened, mut open) =
            (ranges.ranges.iter().zip(0..).peekable(), Vec::<(&Range, u32)>::new());
        for (thread, time, call) in moments {
            open.extend(std::iter::from_fn(|| {
                unopened.next_if(|(range, _)| (range.thread, range.span.start) <= (thread, time))
            }));
            let has_closed = |range: &Range| range.thread != thread || range.span.end <= time;
            while open.pop_if(|(range, _)| has_closed(range)).is_some() {}
            innermost[call] = open.last().map_or(NO_RANGE, |(_, index)| *index);
        }
        Ok(Self { ranges, innermost })
    }

    /// The id and label of the range around the call at a position among the launches.
    pub fn of(&self, call: usize) -> Option<(i64, Arc<Label>)> {
        let range = self.ranges.ranges.get(self.innermost[call] as usize)?;
        Some((range.id, self.ranges.labels[range.label as usize].clone()))
    }
}

/// The value of `Field::Arguments` of each range, apart from the ranges since few queries need it.
pub struct ArgumentKeys(Vec<(i64, i64)>);

impl ArgumentKeys {
    pub fn read(reader: &Reader, domains: Domains) -> Result<Self> {
        let query = Query::of(Kind::Region).in_domains(domains).naming(Naming::WithoutMessages);
        let query = query.with(&[Field::Id, Field::Arguments]);
        let mut keys = reader.events().collect(&query, |event| {
            let id = event.get(Field::Id).unwrap_or(event.row);
            Ok(event.get(Field::Arguments).map(|key| (id, key)))
        })?;
        reader.workers.sort(&mut keys, &|a, b| a.cmp(b))?;
        Ok(Self(keys))
    }

    pub fn of(&self, range: &Range) -> Option<i64> {
        let (id, key) = self.0.get(self.0.partition_point(|(id, _)| *id < range.id))?;
        (*id == range.id).then_some(*key)
    }
}

/// The names of nested ranges, which are given from the inside out, with the outermost first.
pub fn path<'a>(outwards: impl Iterator<Item = &'a Label>) -> Result<Option<String>> {
    const SEPARATOR: &str = " > ";
    let names = try_collect(outwards.map(|label| label.name.as_deref().unwrap_or_default()))?;
    let mut path = String::new();
    path.try_reserve_exact(names.iter().map(|name| name.len() + SEPARATOR.len()).sum())?;
    path.extend(names.iter().rev().flat_map(|name| [SEPARATOR, name]).skip(1));
    Ok((!names.is_empty()).then_some(path))
}
