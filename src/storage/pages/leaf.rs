//! The leaves of a table's b-tree: their rows in order, or one row by its rowid.

use std::ops::Range;
use std::sync::Arc;

use super::file::{Pages, damaged, header_offset, u16_at, u32_at, varint};
use super::record::{HeaderParser, Record};
use super::tree::Leaf;
use crate::base::error::Result;

const LEAF: u8 = 13;
/// Neighbouring leaves are read in one call, up to a size that stays in the CPU's cache.
const READ_BYTES: usize = 120 << 10;
/// The pages of a trace's tables interleave. Reading through this much of another's is cheaper
/// than a further call.
const SKIPPED_BYTES: usize = 8 << 10;

/// One thread's way into the leaves of a table.
pub struct LeafReader {
    pages: Arc<Pages>,
    leaves: Arc<Vec<Leaf>>,
    buffer: Vec<u8>,
    /// The leaves that are in the buffer.
    loaded: Range<usize>,
    /// The page at the buffer's start.
    first_page: u32,
    /// The leaf of the last row that was found, and the rowid of its first cell.
    recent: (usize, Option<i64>),
    cells: Cells,
}

/// Decodes cells into records.
struct Cells {
    header: HeaderParser,
    /// A record that continues on overflow pages, put together.
    joined: Vec<u8>,
    /// Overflow pages that may still be read. No page belongs to two rows, so this ends cycles.
    overflow_budget: u32,
}

#[derive(Clone, Copy)]
struct Page<'a> {
    bytes: &'a [u8],
    number: u32,
    pointers: &'a [[u8; 2]],
}

#[derive(Clone, Copy)]
struct Cell {
    rowid: i64,
    start: usize,
    size: usize,
}

impl Page<'_> {
    #[inline(always)]
    fn cell(&self, index: usize) -> Result<Cell> {
        let mut start = usize::from(u16::from_be_bytes(self.pointers[index]));
        match (varint(self.bytes, &mut start), varint(self.bytes, &mut start)) {
            (Some(size), Some(rowid)) => {
                Ok(Cell { rowid: rowid as i64, start, size: size as usize })
            }
            _ => Err(damaged(self.number, "a row lies outside it")),
        }
    }

    /// The cell of a rowid. Rowids are usually consecutive, so the first guess is mostly right.
    #[inline(always)]
    fn find(&self, rowid: i64, first_rowid: i64) -> Result<Option<Cell>> {
        let (mut low, mut high) = (0, self.pointers.len());
        let mut guess = (rowid.wrapping_sub(first_rowid) as usize).min(high.saturating_sub(1));
        while low < high {
            let cell = self.cell(guess)?;
            match cell.rowid.cmp(&rowid) {
                std::cmp::Ordering::Equal => return Ok(Some(cell)),
                std::cmp::Ordering::Less => low = guess + 1,
                std::cmp::Ordering::Greater => high = guess,
            }
            guess = low.midpoint(high);
        }
        Ok(None)
    }
}

impl Cells {
    #[inline(always)]
    fn record<'a>(&'a mut self, pages: &Pages, page: Page<'a>, cell: Cell) -> Result<Record<'a>> {
        let (bytes, count) = if cell.size > pages.usable - 35 {
            let count = self.join(pages, page, cell)?;
            (&self.joined[..], count)
        } else {
            // The bytes run on to the page's end, so that integers can be read a word at a time.
            let bytes = &page.bytes[cell.start..];
            match self.header.parse(bytes) {
                Some((count, end)) if end <= cell.size && cell.size <= bytes.len() => {
                    (bytes, count)
                }
                _ => return Err(damaged(page.number, "a row is malformed")),
            }
        };
        Ok(Record { bytes, fields: &self.header.fields[..count] })
    }

    /// Follows the overflow chain only as far as the wanted fields reach, and counts those.
    #[cold]
    #[inline(never)]
    fn join(&mut self, pages: &Pages, page: Page, cell: Cell) -> Result<usize> {
        let malformed = || damaged(page.number, "a long row is malformed");
        let least = (pages.usable - 12) * 32 / 255 - 23;
        let local = Some(least + (cell.size - least) % (pages.usable - 4))
            .filter(|local| *local <= pages.usable - 35);
        let local = local.unwrap_or(least);
        let mut next = u32_at(page.bytes, cell.start + local).ok_or_else(malformed)?;
        self.joined.clear();
        self.joined.extend_from_slice(&page.bytes[cell.start..][..local]);
        let mut buffer = Vec::new();
        let mut extend_to = |joined: &mut Vec<u8>, length: usize| {
            while joined.len() < length {
                if length > cell.size || self.overflow_budget == 0 {
                    return Err(malformed());
                }
                self.overflow_budget -= 1;
                pages.read(next, 1, &mut buffer)?;
                next = u32_at(&buffer, 0).ok_or_else(malformed)?;
                joined.try_reserve(pages.usable)?;
                joined.extend_from_slice(&buffer[4..pages.usable]);
            }
            Ok(())
        };
        let header_size = varint(&self.joined, &mut 0).ok_or_else(malformed)?;
        extend_to(&mut self.joined, header_size as usize)?;
        let (count, end) = self
            .header
            .parse(&self.joined)
            .filter(|(_, end)| *end <= cell.size)
            .ok_or_else(malformed)?;
        extend_to(&mut self.joined, end)?;
        Ok(count)
    }
}

impl LeafReader {
    /// A reader of the first `fields` fields of each row.
    pub fn new(pages: Arc<Pages>, leaves: Arc<Vec<Leaf>>, fields: usize) -> Self {
        let cells = Cells {
            header: HeaderParser::new(fields),
            joined: Vec::new(),
            overflow_budget: pages.count,
        };
        Self {
            pages,
            leaves,
            buffer: Vec::new(),
            loaded: 0..0,
            first_page: 0,
            recent: (0, None),
            cells,
        }
    }

    /// Loads a leaf, with those up to `limit` that follow it closely in the file.
    fn load(&mut self, leaf: usize, limit: usize) -> Result<()> {
        let (first, page_size) = (self.leaves[leaf].page, self.pages.page_size);
        let bytes_between =
            |from: u32, to: u32| Some(to.checked_sub(from)?.checked_sub(1)? as usize * page_size);
        let is_close = |pair: &&[Leaf]| {
            bytes_between(pair[0].page, pair[1].page).is_some_and(|gap| gap <= SKIPPED_BYTES)
                && bytes_between(first, pair[1].page)
                    .is_some_and(|span| span + 2 * page_size <= READ_BYTES)
        };
        let last = leaf + self.leaves[leaf..limit].windows(2).take_while(is_close).count();
        self.loaded = 0..0;
        self.pages.read(first, (self.leaves[last].page - first) as usize + 1, &mut self.buffer)?;
        (self.loaded, self.first_page) = (leaf..last + 1, first);
        Ok(())
    }

    #[inline(always)]
    fn loaded_page(&mut self, leaf: usize) -> Result<(Page<'_>, &Pages, &mut Cells)> {
        let number = self.leaves[leaf].page;
        let bytes = &self.buffer[(number - self.first_page) as usize * self.pages.page_size..]
            [..self.pages.usable];
        let header = header_offset(number);
        let count = u16_at(bytes, header + 3).unwrap_or(0);
        // Only a root may be empty.
        let is_sound = bytes[header] == LEAF && (count > 0 || self.leaves.len() == 1);
        match bytes[header + 8..].as_chunks().0.get(..count) {
            Some(pointers) if is_sound => {
                Ok((Page { bytes, number, pointers }, &self.pages, &mut self.cells))
            }
            _ => Err(damaged(number, "it is no leaf of a table")),
        }
    }

    /// Visits the rows of some leaves in rowid order, and counts them. It may read ahead as far as
    /// the leaf `limit`.
    pub fn visit(
        &mut self,
        leaves: Range<usize>,
        limit: usize,
        mut visit: impl FnMut(i64, Record) -> Result<()>,
    ) -> Result<usize> {
        let mut rows = 0;
        for leaf in leaves.clone() {
            if !self.loaded.contains(&leaf) {
                self.load(leaf, limit)?;
            }
            let mut previous = leaf.checked_sub(1).map(|before| self.leaves[before].last_rowid);
            let last = self.leaves[leaf].last_rowid;
            let (page, pages, cells) = self.loaded_page(leaf)?;
            for index in 0..page.pointers.len() {
                let cell = page.cell(index)?;
                // This also catches a page that the tree refers to twice.
                if Some(cell.rowid) <= previous || cell.rowid > last {
                    return Err(damaged(page.number, "its rows are out of order"));
                }
                previous = Some(cell.rowid);
                visit(cell.rowid, cells.record(pages, page, cell)?)?;
            }
            rows += page.pointers.len();
        }
        Ok(rows)
    }

    /// The row with a rowid. Quickest when the rowids that are asked for ascend.
    #[inline(always)]
    pub fn find(&mut self, rowid: i64) -> Result<Option<Record<'_>>> {
        let first_rowid = match self.recent {
            (leaf, Some(first)) if first <= rowid && rowid <= self.leaves[leaf].last_rowid => first,
            _ => match self.turn_to(rowid)? {
                Some(first) => first,
                None => return Ok(None),
            },
        };
        self.cells.overflow_budget = self.pages.count;
        let (page, pages, cells) = self.loaded_page(self.recent.0)?;
        let Some(cell) = page.find(rowid, first_rowid)? else { return Ok(None) };
        Ok(Some(cells.record(pages, page, cell)?))
    }

    /// Loads the leaf that would hold a rowid, and gives the rowid of its first row.
    fn turn_to(&mut self, rowid: i64) -> Result<Option<i64>> {
        let (before, _) = std::mem::take(&mut self.recent);
        let holds = |leaf: usize| {
            self.leaves[leaf - 1].last_rowid < rowid && rowid <= self.leaves[leaf].last_rowid
        };
        let leaf = match before + 1 {
            next if next < self.leaves.len() && holds(next) => next,
            _ => self.leaves.partition_point(|leaf| leaf.last_rowid < rowid),
        };
        if !self.loaded.contains(&leaf) {
            let is_ascending =
                !self.loaded.is_empty() && (self.loaded.end..self.loaded.end + 4).contains(&leaf);
            self.load(leaf, if is_ascending { self.leaves.len() } else { leaf + 1 })?;
        }
        let (page, ..) = self.loaded_page(leaf)?;
        let first = if page.pointers.is_empty() { None } else { Some(page.cell(0)?.rowid) };
        self.recent = (leaf, first);
        Ok(first)
    }
}
