//! The rows of `pmc_event`, with neighbours of one event and counter kept together.

use std::ops::Range;

use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::storage::row::Row;
use crate::storage::scan::Wanted::{Optional, Required};
use crate::storage::tables::Tables;

/// Neighbouring rows of one event and counter, as one thread met them.
pub struct Run {
    pub event_id: i64,
    pub pmc_id: Option<i64>,
    pub rowids: Range<i64>,
    first_value: usize,
}

#[derive(Default)]
pub struct Runs {
    runs: Vec<Run>,
    values: Vec<f64>,
}

impl Runs {
    /// One for each thread.
    pub fn read(tables: &Tables) -> Result<Vec<Self>> {
        let wanted =
            [Required("event_id"), Required("pmc_id"), Required("value"), Optional("sample_id")];
        tables.scan("pmc_event", &wanted)?.fold(&tables.workers, Self::default, Self::add)
    }

    #[inline(always)]
    fn add(&mut self, row: &Row) -> Result<()> {
        // A row with a sample is a streamed sample, not a dispatch's value.
        let (Some(event_id), None) = (row.integer(0)?, row.integer(3)?) else { return Ok(()) };
        let (pmc_id, next_rowid) = (row.integer(1)?, row.rowid.wrapping_add(1));
        match self.runs.last_mut() {
            Some(run)
                if (run.event_id, run.pmc_id, run.rowids.end) == (event_id, pmc_id, row.rowid) =>
            {
                run.rowids.end = next_rowid
            }
            _ => {
                let (rowids, first_value) = (row.rowid..next_rowid, self.values.len());
                self.runs.try_push(Run { event_id, pmc_id, rowids, first_value })?
            }
        }
        self.values.try_push(row.real(2)?)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Run, &[f64])> {
        self.runs.iter().map(|run| {
            let length = run.rowids.end.wrapping_sub(run.rowids.start) as usize;
            (run, &self.values[run.first_value..][..length])
        })
    }
}
