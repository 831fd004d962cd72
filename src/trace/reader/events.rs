//! The events of a source, folded on several threads or streamed in order.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::base::sync::lock;
use crate::base::workers::Workers;
use crate::trace::event::batch::{Batch, Event};
use crate::trace::source::query::Query;
use crate::trace::source::{Cursor, Source};

type Visit<'a, S> = &'a (dyn Fn(&mut S, &mut Batch) -> Result<()> + Sync);

/// It knows no window: `Reader` adds that.
#[derive(Clone, Copy)]
pub struct Events<'a> {
    pub source: &'a dyn Source,
    pub workers: &'a Workers,
}

impl<'a> Events<'a> {
    pub fn new(source: &'a dyn Source, workers: &'a Workers) -> Self {
        Self { source, workers }
    }

    /// Visits batches on several threads, and gives each thread's state.
    pub fn fold_batches<S: Send>(
        self,
        query: &Query,
        start: &(dyn Fn() -> S + Sync),
        visit: Visit<S>,
    ) -> Result<Vec<S>> {
        self.fold_parts(query, start, visit, &|_, _| Ok(()))
    }

    fn fold_parts<S: Send>(
        self,
        query: &Query,
        start: &(dyn Fn() -> S + Sync),
        visit: Visit<S>,
        end_part: &(dyn Fn(&mut S, usize) -> Result<()> + Sync),
    ) -> Result<Vec<S>> {
        let scan = self.source.events(query)?;
        let start = || Ok((start(), scan.cursor()?, Batch::default()));
        let read = |(state, cursor, batch): &mut (S, Box<dyn Cursor>, Batch), part| {
            cursor.seek(part);
            while let Some(rows) = cursor.fill(batch)? {
                visit(state, batch)?;
                batch.clear();
                self.workers.advance(rows)?;
            }
            end_part(state, part)
        };
        let states = self.workers.spread(scan.parts(), usize::MAX, start, read)?;
        Ok(states.into_iter().map(|(state, ..)| state).collect())
    }

    /// Visits batches on several threads. `gather` is given the states of their parts in the order
    /// of recording, and must leave each empty.
    pub fn fold_in_order<S: Default + Send>(
        self,
        query: &Query,
        visit: Visit<S>,
        gather: &mut (dyn FnMut(&mut S) -> Result<()> + Send),
    ) -> Result<()> {
        let turn = Mutex::new((0, BTreeMap::new(), gather));
        let end_part = |state: &mut S, part: usize| {
            let (next, early, gather) = &mut *lock(&turn);
            if part != *next {
                early.insert(part, std::mem::take(state));
                return Ok(());
            }
            gather(state)?;
            *next += 1;
            while let Some(mut state) = early.remove(next) {
                gather(&mut state)?;
                *next += 1;
            }
            Ok(())
        };
        self.fold_parts(query, &S::default, visit, &end_part).map(drop)
    }

    pub fn fold<S: Send>(
        self,
        query: &Query,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &Event) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        self.fold_batches(query, &start, &|state, batch| {
            batch.events().try_for_each(|event| visit(state, &event))
        })
    }

    /// What `pick` makes of the events that it wants, in the order of recording.
    pub fn collect<T: Send>(
        self,
        query: &Query,
        pick: impl Fn(&Event) -> Result<Option<T>> + Sync,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        let visit = |items: &mut Vec<T>, batch: &mut Batch| {
            batch
                .events()
                .try_for_each(|event| pick(&event)?.map_or(Ok(()), |item| items.try_push(item)))
        };
        self.fold_in_order(query, &visit, &mut |items| all.try_drain(items))?;
        Ok(all)
    }
}

/// The events of a query in the order of recording. The host may write between two batches.
pub struct Stream {
    query: Query,
    cursor: Box<dyn Cursor>,
    parts: std::ops::Range<usize>,
    was_rewritten: bool,
    batch: Batch,
}

impl Stream {
    pub fn open(events: Events, query: Query) -> Result<Self> {
        let was_rewritten = events.source.is_rewritten();
        let scan = events.source.events(&query)?;
        let (cursor, parts) = (scan.cursor()?, 0..scan.parts());
        Ok(Self { query, cursor, parts, was_rewritten, batch: Batch::default() })
    }

    pub fn next(&mut self, events: Events) -> Result<Option<&mut Batch>> {
        if events.source.is_rewritten() != self.was_rewritten {
            *self = Self::open(events, self.query.clone())?;
        }
        self.batch.clear();
        loop {
            if let Some(rows) = self.cursor.fill(&mut self.batch)? {
                self.query.after = self.batch.last_row().or(self.query.after);
                events.workers.advance(rows)?;
                return Ok(Some(&mut self.batch));
            }
            let Some(part) = self.parts.next() else { return Ok(None) };
            self.cursor.seek(part);
        }
    }
}
