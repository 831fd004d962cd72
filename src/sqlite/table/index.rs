//! Finding kept rows by equalities on any columns, and by ranges on two.
//!
//! Rows are grouped by a hash of the equal columns, and each group is sorted by the first column
//! with a range. Blocks of rows know the least and greatest key of the second, so a search for the
//! intervals inside or around another skips the blocks that have none.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use super::identity;
use super::key::Bound;
use super::term::{Operator, Term};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};

/// A block has 2 to this power of rows, or of smaller blocks.
const BLOCK_BITS: usize = 3;
const EVERY_KEY: RangeInclusive<i64> = i64::MIN..=i64::MAX;

pub struct Index {
    /// The terms that are equalities, by their place in the plan.
    equalities: Vec<usize>,
    /// The other terms: their place, which of `keys` they bound, and whether from below.
    limits: Vec<(usize, usize, bool)>,
    /// Where each group begins in `entries`, and where the last one ends.
    starts: Vec<u32>,
    entries: Vec<Entry>,
    /// The keys of each entry in the columns with a range.
    keys: Vec<Vec<i64>>,
    /// The extremes of the second of those, in ever larger blocks.
    levels: Vec<Vec<(i64, i64)>>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    row: u32,
    /// Tells apart the hashes within a group.
    check: u32,
}

/// The entries that one lookup has yet to try.
pub struct Search {
    next: usize,
    end: usize,
    check: u32,
    second: RangeInclusive<i64>,
}

/// Consecutive ids get consecutive hashes, so a join in their order reads memory in order.
#[inline]
fn extend_hash(hash: u64, key: Option<i64>) -> u64 {
    let key = key.unwrap_or(i64::MIN);
    identity((hash, key >> 8)).wrapping_add(key as u64 & 0xff)
}

fn check(hash: u64) -> u32 {
    (hash >> 32 ^ hash) as u32
}

fn filled<T: Clone + Default>(length: usize) -> Result<Vec<T>> {
    let mut all = Vec::new();
    all.try_reserve_exact(length)?;
    all.resize(length, T::default());
    Ok(all)
}

/// The two columns whose ranges narrow a search the most.
fn ranged_columns<'a>(ranges: &[(usize, &'a Term)]) -> Vec<&'a Term> {
    let mut columns: Vec<_> = ranges.iter().map(|(_, term)| *term).collect();
    let limits = |column| ranges.iter().filter(|(_, term)| term.column == column).count();
    columns.sort_by_key(|term| (Reverse((term.role, limits(term.column))), term.column));
    columns.dedup_by_key(|term| term.column);
    columns.truncate(2);
    columns
}

impl Index {
    /// Indexes rows for these terms, each with its place in the plan.
    pub fn new(
        terms: Vec<(usize, &Term)>,
        rows: u32,
        key: impl Fn(&Term, u32) -> Option<i64>,
    ) -> Result<Self> {
        let (mut equal, ranges): (Vec<_>, Vec<_>) =
            terms.into_iter().partition(|(_, term)| term.operator.is_equality());
        equal.sort_by_key(|(_, term)| term.role);
        let ranged = ranged_columns(&ranges);
        let limit = |(place, term): &(usize, &Term)| {
            let which = ranged.iter().position(|other| other.column == term.column)?;
            Some((*place, which, term.operator == Operator::AtLeast))
        };
        let groups = if equal.is_empty() { 1 } else { (rows as usize).next_power_of_two() };
        let mut index = Self {
            equalities: equal.iter().map(|(place, _)| *place).collect(),
            limits: ranges.iter().filter_map(limit).collect(),
            starts: filled(groups + 1)?,
            entries: Vec::new(),
            keys: Vec::new(),
            levels: Vec::new(),
        };
        // NULL is in no range.
        let in_range = (0..rows).filter(|row| ranged.iter().all(|term| key(term, *row).is_some()));
        let hash = |row| equal.iter().fold(0, |hash, (_, term)| extend_hash(hash, key(term, row)));
        index.group(&try_collect(in_range.map(|row| (row, hash(row))))?)?;
        if let Some(first) = ranged.first() {
            for group in index.starts.windows(2) {
                index.entries[group[0] as usize..group[1] as usize]
                    .sort_unstable_by_key(|entry| (key(first, entry.row), entry.row));
            }
        }
        for term in ranged {
            let keys = index.entries.iter().filter_map(|entry| key(term, entry.row));
            index.keys.push(try_collect(keys)?);
        }
        index.summarise()?;
        Ok(index)
    }

    fn group_of(&self, hash: u64) -> usize {
        hash as usize & (self.starts.len() - 2)
    }

    /// A counting sort, which keeps the order of each group's rows.
    fn group(&mut self, hashed: &[(u32, u64)]) -> Result<()> {
        for (_, hash) in hashed {
            let group = self.group_of(*hash);
            self.starts[group] += 1;
        }
        (1..self.starts.len()).for_each(|group| self.starts[group] += self.starts[group - 1]);
        self.entries = filled(hashed.len())?;
        for &(row, hash) in hashed.iter().rev() {
            let group = self.group_of(hash);
            self.starts[group] -= 1;
            self.entries[self.starts[group] as usize] = Entry { row, check: check(hash) };
        }
        Ok(())
    }

    fn summarise(&mut self) -> Result<()> {
        fn extremes<T>(all: &[T], of: impl Fn(&T) -> (i64, i64)) -> Result<Vec<(i64, i64)>> {
            let widen = |a: (i64, i64), b: (i64, i64)| (a.0.min(b.0), a.1.max(b.1));
            let blocks = all.chunks(1 << BLOCK_BITS);
            try_collect(blocks.filter_map(|block| block.iter().map(&of).reduce(widen)))
        }
        let Some(second) = self.keys.get(1) else { return Ok(()) };
        let mut level = extremes(second, |key| (*key, *key))?;
        while level.len() > 1 {
            let above = extremes(&level, |block| *block)?;
            self.levels.try_push(std::mem::replace(&mut level, above))?;
        }
        Ok(())
    }

    /// Begins a lookup, unless only SQLite can tell which rows are equal.
    #[inline]
    pub fn search(&self, bounds: &[Bound]) -> Option<Search> {
        let hash = self.equalities.iter().try_fold(0, |hash, place| match bounds[*place] {
            Bound::Unknown => None,
            Bound::Null => Some(extend_hash(hash, None)),
            Bound::Key(key) => Some(extend_hash(hash, Some(key))),
        })?;
        let mut ranges = [EVERY_KEY; 2];
        for &(place, which, is_lower) in &self.limits {
            let (least, most) = ranges[which].clone().into_inner();
            ranges[which] = match bounds[place] {
                Bound::Key(key) if is_lower => least.max(key)..=most,
                Bound::Key(key) => least..=most.min(key),
                Bound::Unknown | Bound::Null => least..=most,
            };
        }
        let ([first, second], group) = (ranges, self.group_of(hash));
        let (mut next, mut end) = (self.starts[group] as usize, self.starts[group + 1] as usize);
        if let Some(keys) = self.keys.first() {
            next += keys[next..end].partition_point(|key| key < first.start());
            end = next + keys[next..end].partition_point(|key| key <= first.end());
        }
        Some(Search { next, end, check: check(hash), second })
    }

    /// The next row of a lookup.
    #[inline]
    pub fn next(&self, search: &mut Search) -> Option<usize> {
        while search.next < search.end {
            let at = search.next;
            if self.keys.get(1).is_some_and(|keys| !search.second.contains(&keys[at])) {
                search.next = self.after_miss(at, &search.second);
                continue;
            }
            search.next += 1;
            if self.entries[at].check == search.check {
                return Some(self.entries[at].row as usize);
            }
        }
        None
    }

    /// The end of the largest block around an entry that has no key in the range.
    fn after_miss(&self, at: usize, range: &RangeInclusive<i64>) -> usize {
        let misses = |(level, blocks): &(usize, &Vec<(i64, i64)>)| {
            let (least, most) = blocks[at >> (BLOCK_BITS * (level + 1))];
            most < *range.start() || least > *range.end()
        };
        let bits = BLOCK_BITS * self.levels.iter().enumerate().take_while(misses).count();
        ((at >> bits) + 1) << bits
    }
}
