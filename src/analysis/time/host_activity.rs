//! What a thread of the host was doing during a span, such as a gap on its GPU.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use crate::base::error::Result;
use crate::base::id_index::IdIndex;
use crate::base::memory::Grow;
use crate::trace::{Field, Kind, Label, LabelId, Query, Reader, Span, domain};

/// Of the regions that are open when a span begins, only this many inner ones are looked at.
const MOST_OPEN: usize = 256;
const NO_REGION: u32 = u32::MAX;

struct Region {
    thread: i64,
    span: Span,
    row: i64,
    label: LabelId,
    /// The nearest earlier region of its thread that ends later.
    outlasting: u32,
}

/// The calls, ranges and Python frames of a process, whatever the window.
pub struct HostActivity {
    /// By thread and start, with each before those that it holds.
    regions: Vec<Region>,
    labels: Vec<Arc<Label>>,
}

/// The part of a span that was spent under one name.
struct Share {
    time: i128,
    reached: i64,
    /// The position of its last region.
    last: usize,
}

impl HostActivity {
    pub fn read(reader: &Reader) -> Result<Self> {
        Self::of(reader, &|_| true)
    }

    /// Enough to ask about these spans, which are sorted and do not overlap.
    pub fn around(reader: &Reader, spans: &[Span]) -> Result<Self> {
        let ends = IdIndex::new(spans, |span| span.end)?;
        Self::of(reader, &|region| {
            let next = spans.get(ends.position(spans, |span| span.end, region.start));
            next.is_some_and(|span| span.start < region.end)
        })
    }

    fn of(reader: &Reader, is_wanted: &(dyn Fn(Span) -> bool + Sync)) -> Result<Self> {
        let query = Query::of(Kind::Region).with(&[Field::Thread]);
        let mut regions = reader.events().collect(&query, |event| {
            let (span, row, label) = (event.span, event.row, event.label);
            let thread =
                event.get(Field::Thread).filter(|_| span.start < span.end && is_wanted(span));
            Ok(thread.map(|thread| Region { thread, span, row, label, outlasting: NO_REGION }))
        })?;
        let labels = reader.labels.all();
        // A call is inside a range with the same times.
        let is_call: Vec<bool> = labels.iter().map(|label| label.is_call()).collect();
        let key = |region: &Region| {
            let Region { thread, span, row, label, .. } = *region;
            (thread, span.start, Reverse(span.end), is_call[label as usize], row)
        };
        reader.workers.sort(&mut regions, &|a, b| key(a).cmp(&key(b)))?;
        let mut open = Vec::<u32>::new();
        for index in 0..regions.len() {
            let Region { thread, span, .. } = regions[index];
            let is_outlasted =
                |other: &Region| other.thread != thread || other.span.end <= span.end;
            while open.pop_if(|other| is_outlasted(&regions[*other as usize])).is_some() {}
            regions[index].outlasting = open.last().copied().unwrap_or(NO_REGION);
            open.try_push(index as u32)?;
        }
        Ok(Self { regions, labels })
    }

    /// The innermost call or range in which a thread, a value of `Field::Thread`, spent over half
    /// of a span. Those of one name count together. None if it was mostly in untraced code.
    pub fn during(&self, thread: Option<i64>, span: Span) -> Option<Arc<Label>> {
        let thread = thread.filter(|_| span.start < span.end)?;
        let mut shares = HashMap::<LabelId, Share>::default();
        for index in self.overlapping(thread, span) {
            let region = &self.regions[index];
            let unseen = Share { time: 0, reached: span.start, last: index };
            let share = shares.entry(region.label).or_insert(unseen);
            let added = region.span.clip(Span { start: share.reached, end: span.end });
            *share = Share { time: share.time + added.length(), reached: added.end, last: index };
        }
        let most = shares.iter().filter(|(_, share)| 2 * share.time > span.length());
        most.map(|(label, share)| (&self.labels[*label as usize], share))
            .min_by_key(|(label, share)| (vagueness(label), share.time, Reverse(share.last)))
            .map(|(label, _)| label.clone())
    }

    /// The positions of a thread's regions that overlap a span, in order.
    fn overlapping(&self, thread: i64, span: Span) -> impl Iterator<Item = usize> {
        let opening = |region: &Region| (region.thread, region.span.start);
        let first = self.regions.partition_point(|region| opening(region) < (thread, span.start));
        let (mut open, mut next) = (Vec::new(), first.checked_sub(1));
        while let Some(index) = next.filter(|_| open.len() < MOST_OPEN) {
            match self.regions.get(index).filter(|region| region.thread == thread) {
                None => break,
                Some(region) if region.span.end <= span.start => {
                    next = Some(region.outlasting as usize);
                }
                Some(_) => {
                    open.push(index);
                    next = index.checked_sub(1);
                }
            }
        }
        let later = (first..self.regions.len())
            .take_while(move |index| opening(&self.regions[*index]) < (thread, span.end));
        open.into_iter().rev().chain(later)
    }
}

/// A Python frame says less than a call or a range, but more than the profiler's own step.
fn vagueness(label: &Label) -> u8 {
    match &label.name {
        None => 3,
        Some(name) if name.starts_with("ProfilerStep#") => 2,
        Some(_) => u8::from(label.domain.as_deref() == Some(domain::PYTHON)),
    }
}
