use std::collections::VecDeque;

use super::moving_union::MovingUnion;
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::sql::connection::Function;
use crate::sqlite::{Aggregate, Body, Effect, Value};
use crate::trace::Span;
use crate::trace::event::intervals::union_length;
use crate::trace::event::span::nanoseconds;

pub fn all() -> Vec<Function> {
    vec![
        Function {
            signature: "rocprof_busy_ns(start, end)",
            about: "The length of the union of some intervals. Those with a NULL, or an end \
                before the start, are ignored.",
            example: "SELECT process, rocprof_busy_ns(start_ns, end_ns) FROM rocprof_kernels \
                GROUP BY process",
            arguments: 2..=2,
            effect: Effect::None,
            body: Body::Aggregate(|| Box::<Busy>::default()),
        },
        Function {
            signature: "rocprof_sparkline(x)",
            about: "Values from 0 to 100 as block characters, in the order of the rows. NULL \
                is a space.",
            example: "SELECT rocprof_sparkline(busy_percent) FROM rocprof_timeline WHERE \
                process = 0",
            arguments: 1..=1,
            effect: Effect::None,
            body: Body::Aggregate(|| Box::<Sparkline>::default()),
        },
    ]
}

/// Up to this many rows, sorting a window's frame anew is faster than keeping its union.
const MOST_SORTED_ANEW: usize = 32;

#[derive(Default)]
struct Busy {
    rows: VecDeque<Option<Span>>,
    /// The rows that have no NULL.
    known: usize,
    has_answered: bool,
    /// Only for a window function, which is asked again and again.
    union: Option<MovingUnion>,
}

impl Busy {
    fn weigh(&mut self, row: Option<Span>, weight: i64) -> Result<()> {
        match (&mut self.union, row) {
            (Some(union), Some(span)) if !span.is_reversed() => union.weigh(span, weight),
            _ => Ok(()),
        }
    }

    fn spans(&self) -> impl Iterator<Item = Span> {
        self.rows.iter().flatten().copied().filter(|span| !span.is_reversed())
    }

    fn length(&mut self) -> Result<i128> {
        let is_repeated = std::mem::replace(&mut self.has_answered, true);
        if is_repeated && self.union.is_none() && self.rows.len() > MOST_SORTED_ANEW {
            let mut union = MovingUnion::default();
            self.spans().try_for_each(|span| union.weigh(span, 1))?;
            self.union = Some(union);
        }
        if let Some(union) = &self.union {
            return Ok(union.length());
        }
        let mut spans = try_collect(self.spans())?;
        spans.sort_unstable();
        Ok(union_length(spans.into_iter()))
    }
}

impl Aggregate for Busy {
    fn add(&mut self, arguments: &[Value]) -> Result<()> {
        let ends = arguments[0].integer("start")?.zip(arguments[1].integer("end")?);
        let row = ends.map(|(start, end)| Span { start, end });
        self.rows.try_reserve(1)?;
        self.rows.push_back(row);
        self.known += usize::from(row.is_some());
        self.weigh(row, 1)
    }

    fn remove(&mut self, _: &[Value]) -> Result<()> {
        let row = self.rows.pop_front().flatten();
        self.known -= usize::from(row.is_some());
        self.weigh(row, -1)
    }

    fn result(&mut self) -> Result<Value<'static>> {
        if self.known == 0 { Ok(Value::Null) } else { Ok(nanoseconds(self.length()?)?.into()) }
    }
}

#[derive(Default)]
struct Sparkline(VecDeque<char>);

impl Aggregate for Sparkline {
    fn add(&mut self, arguments: &[Value]) -> Result<()> {
        const BLOCKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        let block =
            |percent: f64| BLOCKS[(percent.clamp(0.0, 100.0) * 7.0 / 100.0).round() as usize];
        self.0.try_reserve(1)?;
        self.0.push_back(arguments[0].real("x")?.map_or(' ', block));
        Ok(())
    }

    fn remove(&mut self, _: &[Value]) -> Result<()> {
        self.0.pop_front();
        Ok(())
    }

    fn result(&mut self) -> Result<Value<'static>> {
        Ok(if self.0.is_empty() { Value::Null } else { String::from_iter(&self.0).into() })
    }
}
