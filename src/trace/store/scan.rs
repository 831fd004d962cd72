//! From packed chunks to batches of events.

use std::ops::Range;
use std::sync::Arc;

use super::tables::{Chunk, EventTables};
use crate::base::error::Result;
use crate::trace::event::batch::{Batch, Field, NULL};
use crate::trace::event::labels::Labels;
use crate::trace::source::query::{Domains, Query};
use crate::trace::source::{Cursor, EventScan};
use crate::trace::{LabelId, Span};

const CHUNKS_PER_PART: usize = 32;

#[derive(Clone)]
pub struct ChunkScan {
    events: Arc<dyn AsRef<EventTables> + Send + Sync>,
    query: Query,
    /// Whether each label is in the query's domains. None if all are.
    is_wanted: Option<Arc<[bool]>>,
    /// The row of each chunk's first event.
    first_rows: Arc<[i64]>,
}

impl ChunkScan {
    pub fn new(
        events: Arc<dyn AsRef<EventTables> + Send + Sync>,
        labels: &Labels,
        query: &Query,
    ) -> Self {
        let is_wanted = (!matches!(query.domains, Domains::All))
            .then(|| labels.all().iter().map(|label| query.domains.hold(label)).collect());
        let first_row = |next: &mut i64, chunk: &Chunk| {
            Some(std::mem::replace(next, *next + chunk.rows as i64))
        };
        let first_rows = (*events).as_ref().chunks(query.kind).iter().scan(1, first_row).collect();
        Self { events, query: query.clone(), is_wanted, first_rows }
    }
}

impl EventScan for ChunkScan {
    fn parts(&self) -> usize {
        self.first_rows.len().div_ceil(CHUNKS_PER_PART)
    }

    fn cursor(&self) -> Result<Box<dyn Cursor>> {
        let (scan, columns) = (self.clone(), Default::default());
        Ok(Box::new(ChunkCursor { scan, left: 0..0, columns, picked: Vec::new() }))
    }
}

struct ChunkCursor {
    scan: ChunkScan,
    left: Range<usize>,
    columns: [Vec<i64>; 3],
    picked: Vec<usize>,
}

impl Cursor for ChunkCursor {
    fn seek(&mut self, part: usize) {
        let chunks = self.scan.first_rows.len();
        self.left = part * CHUNKS_PER_PART..chunks.min((part + 1) * CHUNKS_PER_PART);
    }

    fn fill(&mut self, batch: &mut Batch) -> Result<Option<usize>> {
        let Self { scan, left, columns: [labels, starts, values], picked } = self;
        let Some(index) = left.next() else { return Ok(None) };
        let chunk = &(*scan.events).as_ref().chunks(scan.query.kind)[index];
        let is_apart = |span: Span| span.end < chunk.extent.start || chunk.extent.end < span.start;
        if scan.query.window.is_some_and(|window| is_apart(window.span)) {
            return Ok(Some(0));
        }
        chunk.labels.unpack(labels);
        let stored = |field: Field| {
            let column = chunk.fields.iter().find(|(number, _)| *number == field as usize);
            column.map(|(_, packed)| packed)
        };
        if let Some(packed) = stored(Field::RegionLabel).filter(|_| scan.query.wants_regions()) {
            packed.unpack(values);
            let renamed = labels.iter_mut().zip(&*values).filter(|(_, region)| **region != NULL);
            renamed.for_each(|(label, region)| *label = *region);
        }
        picked.clear();
        match &scan.is_wanted {
            Some(wanted) => {
                picked.extend((0..chunk.rows).filter(|at| wanted[labels[*at] as usize]))
            }
            None => picked.extend(0..chunk.rows),
        }
        chunk.starts.unpack(starts);
        chunk.durations.unpack(values);
        for &at in &*picked {
            let span = Span { start: starts[at], end: starts[at] + values[at] };
            batch.push(scan.first_rows[index] + at as i64, labels[at] as LabelId, span);
        }
        for &field in &scan.query.fields {
            if let Some(packed) = stored(field) {
                packed.unpack(values);
                batch.column(field).extend(picked.iter().map(|at| values[*at]));
            }
        }
        Ok(Some(chunk.rows))
    }
}
