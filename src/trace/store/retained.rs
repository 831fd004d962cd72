//! Events of one kind packed in memory, so that a file is decoded once for several scans.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::packed::Packed;
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::trace::event::batch::{Batch, Field};
use crate::trace::event::labels::{Kind, LabelId, Labels};
use crate::trace::event::span::Span;
use crate::trace::source::query::{Domains, Naming, Query};
use crate::trace::source::{Cursor, EventScan};

const CHUNKS_PER_PART: usize = 32;

/// One batch.
#[derive(Serialize, Deserialize)]
pub struct Chunk {
    /// Around all of its times.
    extent: Span,
    /// The rows, labels, starts and ends.
    heads: [Packed; 4],
    fields: Vec<(Field, Packed)>,
}

impl Chunk {
    /// None for an empty batch. `columns` is only room to work in.
    pub fn of(
        batch: &mut Batch,
        query: &Query,
        columns: &mut [Vec<i64>; 4],
    ) -> Result<Option<Self>> {
        let [rows, labels, starts, ends] = columns;
        [&mut *rows, labels, starts, ends].into_iter().for_each(Vec::clear);
        rows.extend(batch.events().map(|event| event.row));
        labels.extend(batch.events().map(|event| i64::from(event.label)));
        starts.extend(batch.events().map(|event| event.span.start));
        ends.extend(batch.events().map(|event| event.span.end));
        let times = || starts.iter().chain(&*ends).copied();
        let Some((start, end)) = times().min().zip(times().max()) else { return Ok(None) };
        let mut fields = Vec::new();
        for &field in &query.fields {
            if !batch.column(field).is_empty() {
                fields.push((field, Packed::new(batch.column(field))?));
            }
        }
        let [rows, labels, starts, ends] = columns.each_ref().map(|values| Packed::new(values));
        Ok(Some(Self {
            extent: Span { start, end },
            heads: [rows?, labels?, starts?, ends?],
            fields,
        }))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Retained {
    /// They are of all domains, with full names and no window.
    pub kind: Kind,
    pub fields: Vec<Field>,
    pub chunks: Vec<Chunk>,
}

impl Retained {
    pub fn can_answer(&self, query: &Query) -> bool {
        query.kind == self.kind
            && query.naming != Naming::Regions
            && query.after.is_none()
            && query.fields.iter().all(|field| self.fields.contains(field))
    }

    pub fn scan(self: Arc<Self>, query: &Query, labels: &Labels) -> Box<dyn EventScan> {
        let is_wanted = (!matches!(query.domains, Domains::All))
            .then(|| labels.all().iter().map(|label| query.domains.hold(label)).collect());
        Box::new(Scan { events: self, query: query.clone(), is_wanted })
    }
}

impl Weigh for Retained {
    fn bytes(&self) -> usize {
        let columns = self.chunks.iter().flat_map(|chunk| {
            chunk.heads.iter().chain(chunk.fields.iter().map(|(_, values)| values))
        });
        columns.map(Packed::bytes).sum()
    }
}

#[derive(Clone)]
struct Scan {
    events: Arc<Retained>,
    query: Query,
    /// Whether each label is in the query's domains. None if all are.
    is_wanted: Option<Arc<[bool]>>,
}

impl EventScan for Scan {
    fn parts(&self) -> usize {
        self.events.chunks.len().div_ceil(CHUNKS_PER_PART)
    }

    fn cursor(&self) -> Result<Box<dyn Cursor>> {
        let (scan, (columns, picked)) = (self.clone(), Default::default());
        Ok(Box::new(ChunkCursor { scan, left: 0..0, columns, picked }))
    }
}

struct ChunkCursor {
    scan: Scan,
    left: Range<usize>,
    columns: [Vec<i64>; 4],
    picked: Vec<usize>,
}

impl Cursor for ChunkCursor {
    fn seek(&mut self, part: usize) {
        let chunks = self.scan.events.chunks.len();
        self.left = part * CHUNKS_PER_PART..chunks.min((part + 1) * CHUNKS_PER_PART);
    }

    fn fill(&mut self, batch: &mut Batch) -> Result<Option<usize>> {
        let Self { scan, left, columns, picked } = self;
        let Some(chunk) = left.next().map(|index| &scan.events.chunks[index]) else {
            return Ok(None);
        };
        let is_apart = |span: Span| span.end < chunk.extent.start || chunk.extent.end < span.start;
        if scan.query.window.is_some_and(|window| is_apart(window.span)) {
            return Ok(Some(0));
        }
        chunk.heads.iter().zip(&mut *columns).for_each(|(packed, into)| packed.unpack(into));
        let [rows, labels, starts, ends] = columns;
        let count = rows.len();
        picked.clear();
        match &scan.is_wanted {
            Some(wanted) => picked.extend((0..count).filter(|at| wanted[labels[*at] as usize])),
            None => picked.extend(0..count),
        }
        for &at in &*picked {
            batch.push(rows[at], labels[at] as LabelId, Span { start: starts[at], end: ends[at] });
        }
        for (field, packed) in chunk.fields.iter().filter(|(field, _)| scan.query.wants(*field)) {
            if picked.len() == count {
                packed.unpack(batch.column(*field));
            } else {
                packed.unpack(rows);
                batch.column(*field).extend(picked.iter().map(|at| rows[*at]));
            }
        }
        Ok(Some(count))
    }
}
