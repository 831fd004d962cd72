//! The markers and operators that were open around each launch.

use std::sync::Arc;

use foldhash::HashMap;

use super::launched::{Moment, moment_of_call, moment_of_range};
use super::ranges::{self, Range, Ranges};
use crate::analysis::operators::{self};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::{Label, LabelId, Reader};

const NO_STACK: u32 = u32::MAX;

/// A range's name on top of those around it. Launches under the same names share one.
struct Stack {
    below: u32,
    label: LabelId,
    /// The innermost operator.
    operator: Option<Arc<str>>,
}

pub struct Surroundings {
    ranges: Arc<Ranges>,
    operators: Vec<Option<Arc<str>>>,
    stacks: Vec<Stack>,
    known: HashMap<(u32, LabelId), u32>,
    /// By position among the launch calls, and among the launching ranges.
    of_calls: Vec<u32>,
    of_ranges: Option<Vec<u32>>,
}

/// What was open around one launch.
#[derive(Clone, Copy)]
pub struct Around<'a> {
    all: &'a Surroundings,
    top: &'a Stack,
}

impl Surroundings {
    pub fn read(reader: &Reader) -> Result<Self> {
        reader.retain_regions()?;
        let ranges = Ranges::with_operators(reader)?;
        let (stacks, known, of_calls, of_ranges) = Default::default();
        let operators = operators::names(&ranges);
        let mut this = Self { ranges, operators, stacks, known, of_calls, of_ranges };
        let calls = reader.launches()?.all();
        this.of_calls = this.stacks_at(reader, calls.iter().map(moment_of_call))?;
        Ok(this)
    }

    /// None if the launch is not traced, or no range was open.
    pub fn of(&mut self, reader: &Reader, launch_id: Option<i64>) -> Result<Option<Around<'_>>> {
        let stack = match (reader.launches()?.position(launch_id), launch_id) {
            (Some(call), _) => Some(self.of_calls[call]),
            (None, None) => None,
            (None, Some(id)) => {
                let launching = reader.launching_ranges()?;
                if self.of_ranges.is_none() {
                    let moments = launching.all.iter().map(moment_of_range);
                    self.of_ranges = Some(self.stacks_at(reader, moments)?);
                }
                launching.position(id).zip(self.of_ranges.as_ref()).map(|(range, all)| all[range])
            }
        };
        let top = stack.and_then(|stack| self.stacks.get(stack as usize));
        Ok(top.map(|top| Around { all: self, top }))
    }

    fn stacks_at(
        &mut self,
        reader: &Reader,
        moments: impl Iterator<Item = Moment>,
    ) -> Result<Vec<u32>> {
        let mut moments = try_collect(moments.zip(0usize..))?;
        reader.workers.sort(&mut moments, &|a, b| a.cmp(b))?;
        let mut found = try_collect(moments.iter().map(|_| NO_STACK))?;
        let mut unopened = self.ranges.all().iter().peekable();
        // `stacks` has the stack up to each of the first ranges in `open`.
        let (mut open, mut stacks) = (Vec::<&Range>::new(), Vec::<u32>::new());
        for (done, (moment, position)) in moments.into_iter().enumerate() {
            if done % 1024 == 0 {
                reader.workers.advance(0)?;
            }
            while let Some(range) = unopened.next_if(|range| range.opening() <= moment) {
                open.try_push(range)?;
            }
            if let Some(first) = open.iter().position(|range| range.has_closed(moment)) {
                stacks.truncate(first);
                open.retain(|range| !range.has_closed(moment));
            }
            for Range { label, .. } in &open[stacks.len()..] {
                let (below, new) = (stacks.last().copied().unwrap_or(NO_STACK), self.stacks.len());
                self.known.try_reserve(1)?;
                let stack = *self.known.entry((below, *label)).or_insert(new as u32);
                if stack as usize == new {
                    let outer = || self.stacks.get(below as usize)?.operator.clone();
                    let operator = self.operators[*label as usize].clone().or_else(outer);
                    self.stacks.try_push(Stack { below, label: *label, operator })?;
                }
                stacks.try_push(stack)?;
            }
            found[position] = stacks.last().copied().unwrap_or(NO_STACK);
        }
        Ok(found)
    }
}

impl Around<'_> {
    pub fn operator(self) -> Option<Arc<str>> {
        self.top.operator.clone()
    }

    pub fn marker_path(self) -> Result<Option<String>> {
        let Surroundings { stacks, ranges, .. } = self.all;
        let outwards = std::iter::successors(Some(self.top), |top| stacks.get(top.below as usize));
        let labels = outwards.map(|stack| -> &Label { &ranges.labels[stack.label as usize] });
        ranges::path(labels.filter(|label| label.is_marker()))
    }
}
