//! The slices of a timeline's lanes, and drawing many short ones as one.

use std::sync::Arc;

use serde_json::{Value, json};

use super::table::Texts;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::base::text;
use crate::trace::{Label, Span};

/// In the order of `COLOURS` in `scripts/slices.js`.
#[derive(Clone, Copy)]
pub enum Colour {
    Compute,
    Communication,
    Copy,
    Idle,
    Range,
    Operator,
    Call,
    Wait,
}

#[derive(Clone)]
pub struct Look {
    pub name: Arc<str>,
    pub detail: Arc<str>,
    pub colour: Colour,
    pub is_critical: bool,
}

/// One event, or several that follow each other.
#[derive(Clone)]
pub struct Slice<T> {
    pub span: Span,
    /// The longest of them.
    pub what: T,
    longest: u64,
    count: u32,
    /// Their summed time.
    busy: u64,
}

fn length(span: Span) -> u64 {
    span.end.abs_diff(span.start)
}

impl<T> Slice<T> {
    pub fn new(span: Span, what: T) -> Self {
        Self { span, what, longest: length(span), count: 1, busy: length(span) }
    }

    /// Takes in the next one if that ends within `reach` of its own start.
    fn absorbs(&mut self, next: &mut Self, reach: u64) -> bool {
        let is_near = next.span.end.abs_diff(self.span.start) < reach;
        if is_near {
            (self.span.end, self.count, self.busy) =
                (next.span.end, self.count + next.count, self.busy.saturating_add(next.busy));
            if next.longest > self.longest {
                self.longest = next.longest;
                std::mem::swap(&mut self.what, &mut next.what);
            }
        }
        is_near
    }
}

/// What a slice is called.
pub fn name(label: &Label) -> Arc<str> {
    text::shorten(label.plain_name(), 200).into()
}

/// What a view shows of one process.
#[derive(Clone, Copy)]
pub struct Room {
    pub window: Span,
    pub slices: usize,
}

impl Room {
    /// A lane that is too long to be shown already joins what would be joined later.
    pub fn add<T>(self, lane: &mut Vec<Slice<T>>, mut next: Slice<T>) -> Result<()> {
        let (is_full, reach) =
            (lane.len() > self.slices, length(self.window) / (self.slices as u64 + 1));
        match is_full && lane.last_mut().is_some_and(|last| last.absorbs(&mut next, reach)) {
            true => Ok(()),
            false => lane.try_push(next),
        }
    }
}

/// Its slices are in order and do not overlap.
#[derive(Clone)]
pub struct Lane<T> {
    /// Empty if it continues the lane above.
    pub title: String,
    pub is_gpu: bool,
    pub slices: Vec<Slice<T>>,
}

/// The events of some slices.
pub fn events<T>(slices: &[Slice<T>]) -> usize {
    slices.iter().map(|it| it.count as usize).sum()
}

impl<T> Lane<T> {
    pub fn described(self, mut look: impl FnMut(&Slice<T>) -> Result<Look>) -> Result<Lane<Look>> {
        let describe = |it: Slice<T>| {
            Ok(Slice {
                what: look(&it)?,
                span: it.span,
                longest: it.longest,
                count: it.count,
                busy: it.busy,
            })
        };
        Ok(Lane {
            title: self.title,
            is_gpu: self.is_gpu,
            slices: self.slices.into_iter().map(describe).collect::<Result<_>>()?,
        })
    }

    /// How many slices are left if each takes in those that end within `reach` of its start.
    fn count_at(&self, reach: u64, most: usize) -> usize {
        let (mut rest, mut count) = (&self.slices[..], 0);
        while let Some((first, later)) = rest.split_first().filter(|_| count <= most) {
            rest = &later
                [later.partition_point(|it| it.span.end.abs_diff(first.span.start) < reach)..];
            count += 1;
        }
        count
    }
}

/// Joins short neighbours, as few as it takes to leave at most `most` slices, or about one a lane.
pub fn condense<T>(mut lanes: Vec<Lane<T>>, window: Span, most: usize) -> Vec<Lane<T>> {
    if lanes.iter().map(|lane| lane.slices.len()).sum::<usize>() > most {
        let fits = |reach: &u64| {
            lanes.iter().map(|lane| lane.count_at(*reach, most)).sum::<usize>() <= most
        };
        let reaches = std::iter::successors(Some(length(window)), |reach| {
            Some(reach / 3 * 2).filter(|it| *it > 0)
        });
        let reach = reaches.take_while(fits).last().unwrap_or(length(window));
        lanes
            .iter_mut()
            .for_each(|lane| lane.slices.dedup_by(|next, last| last.absorbs(next, reach)));
    }
    lanes
}

impl Lane<Look> {
    /// Each slice is its distance from the end of the last, its length, its name, its detail, and
    /// twice its colour plus 1 if it is critical. One of several events adds their number and time.
    pub fn data(&self, zero: i128, texts: &mut Texts) -> Value {
        let mut reached = zero;
        let slices = self.slices.iter().map(|Slice { span, what, count, busy, .. }| {
            let distance =
                (i128::from(span.start) - std::mem::replace(&mut reached, span.end.into())) as i64;
            let style = 2 * what.colour as u8 + u8::from(what.is_critical);
            let own = [
                json!(distance),
                json!(length(*span)),
                json!(texts.place(&what.name)),
                json!(texts.place(&what.detail)),
                json!(style),
            ];
            Value::from_iter(
                own.into_iter()
                    .chain([json!(count), json!(busy)].into_iter().filter(|_| *count > 1)),
            )
        });
        json!({"title": self.title, "isGpu": self.is_gpu, "slices": Value::from_iter(slices)})
    }
}
