//! Marker ranges: how they nest, and the GPU work that was launched inside each.

use std::sync::Arc;

use super::launched::{Launched, Work};
use crate::error::{Grow, Result};
use crate::trace::events::{Field, Query};
use crate::trace::launches::Launches;
use crate::trace::window::{Span, nanoseconds};
use crate::trace::{Kind, Label, LabelId, Reader, domain};

const NO_RANGE: u32 = u32::MAX;

struct Range {
    id: i64,
    span: Span,
    thread: Option<i64>,
    /// The length of the union of the ranges directly inside it.
    nested: u64,
    label: LabelId,
    parent: u32,
    depth: u32,
}

/// All the ranges of a process, by thread and start, with each before those that it holds.
pub struct Ranges {
    ranges: Vec<Range>,
    labels: Vec<Arc<Label>>,
}

pub struct Row {
    pub id: i64,
    pub parent_id: Option<i64>,
    pub tid: Option<i64>,
    pub label: Arc<Label>,
    pub depth: u32,
    pub span: Span,
    pub self_time: i64,
    pub work: Work,
    pub gpu_time: i64,
}

impl Ranges {
    pub fn read(reader: &Reader) -> Result<Self> {
        let query = Query::of(Kind::Region)
            .in_domain(Some(domain::MARKERS))
            .with(&[Field::Id, Field::Thread]);
        let mut ranges = reader.collect(&query.unwindowed(), |event| {
            let (id, thread) =
                (event.get(Field::Id)?.unwrap_or(event.rowid()), event.get(Field::Thread)?);
            Ok(Some(Range {
                id,
                span: event.span,
                thread,
                nested: 0,
                label: event.label,
                parent: NO_RANGE,
                depth: 0,
            }))
        })?;
        let key = |range: &Range| (range.thread, range.span.start, !range.span.end, range.id);
        reader.job().sort(&mut ranges, &|a, b| key(a).cmp(&key(b)))?;
        // The open ranges, each with how far its children reach. A range that only overlaps
        // the next one is closed, since the next holds all later ones that it would have.
        let mut open: Vec<(usize, i64)> = Vec::new();
        for index in 0..ranges.len() {
            let Range { span, thread, .. } = ranges[index];
            let holds = |outer: &Range| {
                outer.thread == thread && span.end.max(span.start) <= outer.span.end
            };
            while open.pop_if(|(outer, _)| !holds(&ranges[*outer])).is_some() {}
            ranges[index].depth = open.len() as u32;
            if let Some((parent, reached)) = open.last_mut() {
                ranges[index].parent = *parent as u32;
                let added = Span { start: span.start.max(*reached), end: span.end.max(*reached) };
                let counted = reader
                    .window
                    .and_then(|window| window.admit(ranges[*parent].span, None))
                    .unwrap_or(ranges[*parent].span);
                ranges[*parent].nested += added.clip(counted).length().max(0) as u64;
                *reached = added.end;
            }
            open.try_push((index, span.start))?;
        }
        Ok(Self { ranges, labels: reader.labels.all() })
    }

    /// For each launch call, the innermost range that was open on its thread when it began.
    pub fn around(self, launches: &Launches) -> Enclosing {
        let calls = launches.all();
        let mut order: Vec<usize> = (0..calls.len()).collect();
        order.sort_unstable_by_key(|&call| (calls[call].thread, calls[call].span.start));
        let mut innermost = vec![NO_RANGE; calls.len()];
        let (mut unopened, mut open) =
            (self.ranges.iter().zip(0..).peekable(), Vec::<(&Range, u32)>::new());
        for call in order {
            let (thread, time) = (calls[call].thread, calls[call].span.start);
            open.extend(std::iter::from_fn(|| {
                unopened.next_if(|(range, _)| (range.thread, range.span.start) <= (thread, time))
            }));
            while open
                .pop_if(|(range, _)| range.thread != thread || range.span.end <= time)
                .is_some()
            {}
            innermost[call] = open.last().map_or(NO_RANGE, |(_, index)| *index);
        }
        Enclosing { ranges: self, innermost }
    }
}

/// The range around each launch call.
pub struct Enclosing {
    ranges: Ranges,
    innermost: Vec<u32>,
}

impl Enclosing {
    /// The id and label of the range around the call at a position among the launches.
    pub fn of(&self, call: usize) -> Option<(i64, Arc<Label>)> {
        let range = self.ranges.ranges.get(self.innermost[call] as usize)?;
        Some((range.id, self.ranges.labels[range.label as usize].clone()))
    }
}

/// The ranges in the reader's window. Without `with_work`, each has no GPU work.
pub fn rows(reader: &Reader, with_work: bool) -> Result<impl Iterator<Item = Result<Row>> + use<>> {
    let Ranges { ranges, labels } = Ranges::read(reader)?;
    let mut launched =
        (with_work && !ranges.is_empty()).then(|| Launched::read(reader)).transpose()?;
    let (threads, window) = (reader.threads()?, reader.window);
    Ok((0..ranges.len()).filter_map(move |index| {
        let range = &ranges[index];
        let span = window.map_or(Some(range.span), |window| window.admit(range.span, None))?;
        let work = launched.as_mut().map_or(Work::NONE, |all| all.inside(range.thread, range.span));
        Some(nanoseconds(work.time).map(|gpu_time| Row {
            id: range.id,
            parent_id: ranges.get(range.parent as usize).map(|parent| parent.id),
            tid: range.thread.and_then(|thread| *threads.get(&thread)?),
            label: labels[range.label as usize].clone(),
            depth: range.depth,
            span,
            self_time: (span.length() - i128::from(range.nested)) as i64,
            work,
            gpu_time,
        }))
    }))
}
