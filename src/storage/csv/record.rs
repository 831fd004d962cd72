//! Where rows end, also when a writer left the quotes and line breaks of a name unescaped.

use memchr::{memchr2, memchr2_iter, memrchr, memrchr2};

use super::header::{Column, Header};
use super::scan::{Cell, Dialect, is_line_end};
use crate::storage::text::Cut;

/// Lines at the end of a piece that are tried as its last row.
const MOST_TRIED_LINES: usize = 16;

pub struct Records<'a> {
    header: &'a Header,
    dialect: Dialect,
    free_text: Option<Column>,
    /// Those of the last row.
    pub cells: Vec<Cell>,
}

/// What is at the start of a line. Each position is that of the line end after it.
pub enum Found {
    Row(usize),
    /// A blank row, the header again, or a Markdown fence.
    Nothing(usize),
    Broken,
}

impl<'a> Records<'a> {
    pub fn new(header: &'a Header, free_text: Option<Column>) -> Self {
        let cells = vec![Cell::default(); header.names.len()];
        Self { header, dialect: header.dialect, free_text, cells }
    }

    #[inline]
    pub fn read(&mut self, bytes: &[u8], at: usize) -> Found {
        if is_line_end(bytes[at]) {
            return Found::Nothing(at);
        }
        match self.regular(bytes, at) {
            None if bytes[at..].starts_with(b"```") => Found::Nothing(
                memchr2(b'\n', b'\r', &bytes[at..]).map_or(bytes.len(), |end| at + end),
            ),
            Some(end) if self.cells.iter().any(|cell| cell.value >= 0) => Found::Row(end),
            Some(end) if self.is_header(bytes) => Found::Nothing(end),
            end => match self.blank(bytes, at) {
                Some(end) => Found::Nothing(end),
                None => end.or_else(|| self.unescaped(bytes, at)).map_or(Found::Broken, Found::Row),
            },
        }
    }

    /// A row that follows the rules. Blank fields may follow those that the header names.
    #[inline]
    fn regular(&mut self, bytes: &[u8], at: usize) -> Option<usize> {
        let end = self.dialect.fill(bytes, at, &mut self.cells)?;
        let has_more = bytes.get(end) == Some(&self.dialect.delimiter);
        if has_more { self.blank(bytes, end + 1) } else { Some(end) }
    }

    fn blank(&self, bytes: &[u8], at: usize) -> Option<usize> {
        self.dialect.fields(bytes, at).try_fold(at, |_, field| {
            field.filter(|(cell, _)| cell.is_blank(bytes)).map(|(_, end)| end)
        })
    }

    fn is_header(&self, bytes: &[u8]) -> bool {
        let mut pairs = self.cells.iter().zip(&self.header.names);
        pairs.all(|(cell, name)| cell.text(bytes).trim_ascii() == name.as_bytes())
    }

    /// Whether a line is a row by itself, and so no part of a name.
    fn is_whole(&self, line: &[u8]) -> bool {
        let mut own = Self::new(self.header, None);
        let is_number = |cell: &&Cell| line.get(cell.start).is_some_and(u8::is_ascii_digit);
        let closes_quote =
            |cell: &Cell| cell.value == Cell::TEXT && cell.text(line).contains(&b'"');
        own.regular(line, 0).is_some()
            && own.cells.iter().filter(is_number).count() >= 2
            && !own.cells.iter().any(closes_quote)
    }

    /// Counts fields from both ends of a row. What is left between them is the free text.
    #[cold]
    fn unescaped(&mut self, bytes: &[u8], at: usize) -> Option<usize> {
        let (free, mut opening) = (self.free_text?, at);
        if free > 0 {
            opening = self.dialect.fill(bytes, at, &mut self.cells[..free])? + 1;
        }
        if bytes.get(opening) != Some(&b'"') || (free > 0 && is_line_end(bytes[opening - 1])) {
            return None;
        }
        let ends = memchr2_iter(b'\n', b'\r', &bytes[opening..]).map(|end| opening + end);
        let mut start = opening + 1;
        for end in ends.chain([bytes.len()]) {
            // A damaged row must not swallow the next one.
            if start > opening + 1 && self.is_whole(&bytes[start..end]) {
                return None;
            }
            if let Some(closing) = self.closing_quote(&bytes[..end], start, free) {
                self.cells[free] = Cell { start: opening + 1, end: closing, value: Cell::TEXT };
                return Some(end);
            }
            start = end + 1;
        }
        None
    }

    /// Reads the fields after the free text from the last line of `bytes`, which is at `start`.
    fn closing_quote(&mut self, bytes: &[u8], start: usize, free: Column) -> Option<usize> {
        let (after, mut end) = (&mut self.cells[free + 1..], bytes.len());
        for _ in 0..after.len() {
            end = start + memrchr(self.dialect.delimiter, &bytes[start..end])?;
        }
        if end == start || bytes[end - 1] != b'"' {
            return None;
        }
        if !after.is_empty() {
            self.dialect.fill(bytes, end + 1, after)?;
        }
        // A writer that quotes numbers escapes too, so such a row just has too many fields.
        let is_quoted_number = |cell: &Cell| cell.value >= 0 && bytes[cell.start - 1] == b'"';
        (!after.iter().any(is_quoted_number)).then_some(end - 1)
    }

    /// After the last row that is surely complete.
    pub fn cut(&mut self, bytes: &[u8], is_at_end: bool) -> Cut {
        if is_at_end {
            return Cut::Last(bytes.len());
        }
        let Some(last) = memrchr2(b'\n', b'\r', bytes) else { return Cut::NeedsMore };
        let mut end = last;
        for _ in 0..MOST_TRIED_LINES {
            let Some(before) = memrchr2(b'\n', b'\r', &bytes[..end]) else { break };
            if self.is_whole(&bytes[before + 1..end]) {
                return Cut::At(end + 1);
            }
            end = before;
        }
        let mut at = 0;
        while at <= last {
            match self.read(&bytes[..=last], at) {
                Found::Row(end) | Found::Nothing(end) => at = (end + 1).min(last + 1),
                Found::Broken => break,
            }
        }
        if at > 0 {
            Cut::At(at)
        } else if self
            .dialect
            .fields(bytes, 0)
            .flatten()
            .any(|(_, end)| end <= last && is_line_end(bytes[end]))
        {
            // More text will not mend it, so it goes to be reported.
            Cut::At(last + 1)
        } else {
            Cut::NeedsMore
        }
    }

    /// What is wrong with a broken row.
    #[cold]
    pub fn fault(&self, bytes: &[u8], at: usize) -> String {
        let fields = self.dialect.fields(bytes, at);
        let (found, is_closed) =
            fields.fold((0, true), |(count, _), field| (count + 1, field.is_some()));
        let expected = self.cells.len();
        if found <= expected && !bytes[at..].iter().copied().any(is_line_end) {
            format!("its last row is cut off in field {found} of {expected}; {CUT_OFF_ADVICE}")
        } else if !is_closed {
            format!("field {found} has a quote that is not closed; mend or remove that row")
        } else if found > expected {
            format!(
                "expected {expected} fields as in the header, but found {found}; look for a \
                 decimal comma, a thousands separator or a name without quotes"
            )
        } else {
            format!(
                "expected {expected} fields as in the header, but found {found}; mend or remove \
                 that row, which may be cut off"
            )
        }
    }
}

pub const CUT_OFF_ADVICE: &str = "if the job was killed, remove that line to read the rest";
