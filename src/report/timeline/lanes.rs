//! Slices that overlap without nesting cannot be drawn on one row, so each gets a lane.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::base::error::Result;
use crate::trace::Span;

/// Viewers keep a slice's depth in a byte.
const DEEPEST: usize = 200;

/// Only lane 0 nests.
pub struct Lanes {
    depth: usize,
    /// The ends of the open slices of lane 0, outermost first.
    open: Vec<i64>,
    /// The other lanes, by the end of their last slice.
    busy: BinaryHeap<Reverse<(i64, usize)>>,
    free: BinaryHeap<Reverse<usize>>,
}

impl Lanes {
    pub fn new(may_nest: bool) -> Self {
        let (open, busy, free) = Default::default();
        Self { depth: if may_nest { DEEPEST } else { 1 }, open, busy, free }
    }

    /// The first lane with room. Spans must come by start, and the longest first.
    pub fn place(&mut self, span: Span) -> Result<usize> {
        while self.open.pop_if(|end| *end <= span.start).is_some() {}
        if self.open.len() < self.depth && self.open.last().is_none_or(|end| span.end <= *end) {
            self.open.push(span.end);
            return Ok(0);
        }
        while let Some(&Reverse((end, lane))) = self.busy.peek()
            && end <= span.start
        {
            self.busy.pop();
            self.free.try_reserve(1)?;
            self.free.push(Reverse(lane));
        }
        let lane = self.free.pop().map_or(self.busy.len() + 1, |Reverse(lane)| lane);
        self.busy.try_reserve(1)?;
        self.busy.push(Reverse((span.end, lane)));
        Ok(lane)
    }
}
