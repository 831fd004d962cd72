//! The rows that are kept for the inner loop of a join: the used columns, and an index.

use std::ops::Range;

use super::cells::Cells;
use super::index::{Index, Search};
use super::key::{Bound, key};
use super::plan::{Plan, Terms};
use super::scan::Scan;
use super::term::Term;
use crate::base::error::{Result, bail};
use crate::base::memory::Grow;
use crate::sqlite::Value;

pub struct Kept {
    /// Those that the query does not use are empty.
    columns: Vec<Cells>,
    identities: Vec<u64>,
    /// The terms that the index serves. The rows meet all others.
    pub indexed: Terms,
    index: Index,
}

/// The rows that a scan of kept ones has yet to give.
pub enum Matches {
    All(Range<usize>),
    Found(Search),
}

impl Kept {
    pub fn new(
        mut scan: Box<dyn Scan>,
        plan: &Plan,
        bounds: &[Bound],
        indexed: Terms,
    ) -> Result<Self> {
        let (looked_up, fixed): (Vec<_>, Vec<_>) =
            plan.terms.iter().enumerate().partition(|(place, _)| indexed >> place & 1 == 1);
        let width = plan.used.last().map_or(0, |last| last + 1);
        let mut columns: Vec<_> = (0..width).map(|_| Cells::default()).collect();
        let mut identities = Vec::new();
        while scan.advance()? {
            let is_met = |(place, term): &(usize, &Term)| {
                bounds[*place].admits(term.operator, key(term.kind, &scan.value(term.column)))
            };
            if fixed.iter().all(is_met) {
                for &column in &plan.used {
                    columns[column].push(&scan.value(column))?;
                }
                identities.try_push(scan.identity())?;
            }
        }
        drop(scan);
        columns.iter_mut().for_each(Cells::finish);
        let Ok(rows) = u32::try_from(identities.len()) else {
            bail!("a join can look up {} rows; ask for fewer processes, or set a window", u32::MAX)
        };
        let key = |term: &Term, row| key(term.kind, &columns[term.column].get(row as usize));
        let index = Index::new(looked_up, rows, key)?;
        Ok(Self { columns, identities, indexed, index })
    }

    #[inline]
    pub fn matches(&self, bounds: &[Bound]) -> Matches {
        self.index.search(bounds).map_or(Matches::All(0..self.identities.len()), Matches::Found)
    }

    #[inline]
    pub fn next(&self, matches: &mut Matches) -> Option<usize> {
        match matches {
            Matches::All(rows) => rows.next(),
            Matches::Found(search) => self.index.next(search),
        }
    }

    #[inline]
    pub fn value(&self, row: usize, column: usize) -> Value<'_> {
        self.columns[column].get(row)
    }

    pub fn identity(&self, row: usize) -> u64 {
        self.identities[row]
    }
}
