//! Telling a converter's placeholder from a real launch shape.

use foldhash::HashSet;

use super::Reader;
use super::events::Stream;
use crate::base::error::Result;
use crate::trace::{Field, Kind, Query};

/// This many kernels do not share one launch of a single workgroup by chance.
const MANY_KERNELS: usize = 8;
const ENOUGH_DISPATCHES: usize = 1 << 14;

impl Reader {
    /// Where a format demands a shape, a converter that knows none gives every kernel the same
    /// single workgroup. Unlike the profiler, it knows no registers either. Whatever the window.
    pub fn has_placeholder_shapes(&self) -> Result<bool> {
        if !self.source.demands_shapes() || self.source.registers()?.has_counts {
            return Ok(false);
        }
        let query = Query::of(Kind::Kernel).with(&Field::GRID).with(&Field::WORKGROUP);
        let mut stream = Stream::open(self.events(), query)?;
        let (mut first, mut kernels, mut seen) = (None, HashSet::default(), 0);
        while let Some(batch) = stream.next(self.events())? {
            for kernel in batch.events() {
                let [grid, workgroup] =
                    [Field::GRID, Field::WORKGROUP].map(|axes| axes.map(|axis| kernel.get(axis)));
                let is_single = grid.iter().zip(&workgroup).all(|(all, each)| all <= each);
                if !is_single || *first.get_or_insert(workgroup) != workgroup {
                    return Ok(false);
                }
                if kernels.len() < MANY_KERNELS {
                    kernels.insert(kernel.label);
                }
            }
            seen += batch.events().count();
            if kernels.len() == MANY_KERNELS && seen >= ENOUGH_DISPATCHES {
                break;
            }
        }
        Ok(kernels.len() == MANY_KERNELS)
    }
}
