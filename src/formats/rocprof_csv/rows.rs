//! From the rows of one piece of a file to dispatches and their counter values.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::layout::{FIELDS, Layout, split_instance};
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::base::sync::lock;
use crate::base::text;
use crate::formats::store::{NameCache, Names};
use crate::storage::csv::Row;
use crate::trace::{Kind, LabelId, Span};

/// Each counter's name and whether it is summed, numbered as they are met.
#[derive(Default)]
pub struct CounterNames {
    ids: HashMap<(Arc<str>, bool), u32>,
    pub all: Vec<(Arc<str>, bool)>,
}

impl CounterNames {
    pub fn id(&mut self, name: &str, is_summed: bool) -> u32 {
        *self.ids.entry((name.into(), is_summed)).or_insert_with_key(|counter| {
            self.all.push(counter.clone());
            self.all.len() as u32 - 1
        })
    }
}

#[derive(PartialEq)]
pub struct Dispatch {
    pub pid: Option<i64>,
    pub label: LabelId,
    pub span: Span,
    /// In the order of `FIELDS`.
    pub fields: [Option<i64>; FIELDS.len()],
}

#[derive(Default)]
pub struct Parsed {
    /// Each with the position of its first value.
    pub dispatches: Vec<(Dispatch, usize)>,
    pub values: Vec<(u32, f64)>,
    pub has_mean_times: bool,
}

/// What the threads that read one file share.
pub struct Context<'a> {
    pub layout: &'a Layout,
    pub names: &'a Names,
    pub counter_names: &'a Mutex<CounterNames>,
    /// The counter of each of the layout's counter columns.
    pub column_ids: Vec<u32>,
}

#[derive(Default)]
pub struct RowReader {
    pub parsed: Parsed,
    labels: NameCache<LabelId>,
    counter_ids: NameCache<u32>,
}

impl RowReader {
    pub fn add(&mut self, row: &Row, context: &Context) -> Result<()> {
        let (Context { layout, names, .. }, parsed) = (context, &mut self.parsed);
        let mut fields = [None; FIELDS.len()];
        for (field, column) in fields.iter_mut().zip(layout.fields) {
            *field = row.integer(column)?;
        }
        if let (None, Some(column)) = (fields[0], layout.fields[0]) {
            return Err(row.unexpected(column, "a dispatch's number"));
        }
        let mut span = Span::UNTIMED;
        if let Some((start, end)) = layout.times {
            span = row.span(start, end)?;
            let has_fraction = |column| {
                row.digits(column).is_none()
                    && row.real(column).is_ok_and(|time| time.is_some_and(|at| at.fract() != 0.0))
            };
            parsed.has_mean_times |= has_fraction(start) || has_fraction(end);
        }
        let name = row.text(layout.name);
        let label = self.labels.get(&name, || names.label(Kind::Kernel, None, &name))?;
        let dispatch = Dispatch { pid: row.integer(layout.pid)?, label, span, fields };
        let is_continued = parsed.dispatches.last().is_some_and(|(last, _)| *last == dispatch);
        if !(layout.long.is_some() && is_continued) {
            parsed.dispatches.try_push((dispatch, parsed.values.len()))?;
        }
        if let Some((name, value)) = layout.long {
            let name = row.text(name);
            let counter = self.counter_ids.get(&name, || {
                let name = text::escape_invalid(&name);
                let (name, instance) = split_instance(name.trim());
                Ok(lock(context.counter_names).id(name, instance.is_none()))
            })?;
            if let Some(value) = row.real(value)? {
                parsed.values.try_push((counter, value))?;
            }
        }
        for (counter, id) in layout.counters.iter().zip(&context.column_ids) {
            match row.real(counter.column) {
                Ok(Some(value)) => parsed.values.try_push((*id, value))?,
                Err(error) if !counter.may_hold_text => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}
