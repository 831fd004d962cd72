//! Splitting a row into fields by the rules of RFC 4180, and reading whole numbers on the way.

use std::borrow::Cow;

use memchr::{memchr, memchr3};

/// Repeats a byte over a word.
const EACH: u64 = 0x0101_0101_0101_0101;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    /// Whether spaces around fields are only there for the eye.
    pub is_padded: bool,
}

/// A field, without its quotes.
#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub start: usize,
    pub end: usize,
    /// Its value if it is nothing but digits, or else one of the negative constants.
    pub value: i64,
}

impl Cell {
    pub const TEXT: i64 = -1;
    /// Text whose quotes are doubled.
    pub const ESCAPED: i64 = -2;

    #[inline]
    pub fn text(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        let text = &bytes[self.start..self.end];
        if self.value == Self::ESCAPED { undouble(text).into() } else { text.into() }
    }

    pub fn is_blank(self, bytes: &[u8]) -> bool {
        bytes[self.start..self.end].trim_ascii().is_empty()
    }
}

fn undouble(text: &[u8]) -> Vec<u8> {
    let mut is_second = true;
    let is_kept = |byte: &u8| {
        is_second ^= *byte == b'"';
        *byte != b'"' || is_second
    };
    text.iter().copied().filter(is_kept).collect()
}

#[inline(always)]
pub fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// The value and end of the digits at a position. It stops after 18, which always fit.
#[inline(always)]
fn digits(bytes: &[u8], start: usize) -> (i64, usize) {
    const POWERS: [u64; 9] =
        [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
    let (mut value, mut at) = (0u64, start);
    for _ in 0..2 {
        let Some(word) = bytes.get(at..).and_then(<[u8]>::first_chunk) else { break };
        let word = u64::from_le_bytes(*word) ^ (0x30 * EACH);
        let others = (word.wrapping_add(0x76 * EACH) | word) & (0x80 * EACH);
        let count = (others.trailing_zeros() / 8) as usize;
        if count == 0 {
            return (value as i64, at);
        }
        // Neighbours are joined into pairs, then fours, then all eight.
        let word = word << (64 - 8 * count);
        let word = (word.wrapping_mul((10 << 8) + 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let word = (word.wrapping_mul((100 << 16) + 1) >> 16) & 0x0000_ffff_0000_ffff;
        let word = word.wrapping_mul((10_000 << 32) + 1) >> 32;
        value = value.wrapping_mul(POWERS[count]).wrapping_add(word);
        at = at.wrapping_add(count);
        if count < 8 {
            return (value as i64, at);
        }
    }
    while let Some(digit @ b'0'..=b'9') = bytes.get(at).filter(|_| at.wrapping_sub(start) < 18) {
        value = value.wrapping_mul(10).wrapping_add(u64::from(digit & 15));
        at = at.wrapping_add(1);
    }
    (value as i64, at)
}

/// Most quoted fields are too short to repay a call of `memchr`.
#[inline(always)]
fn next_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    for _ in 0..4 {
        let Some(word) = bytes.get(at..)?.first_chunk() else { break };
        let word = u64::from_le_bytes(*word) ^ (u64::from(b'"') * EACH);
        let zeros = word.wrapping_sub(EACH) & !word & (0x80 * EACH);
        if zeros != 0 {
            return Some(at.wrapping_add(zeros.trailing_zeros() as usize / 8));
        }
        at = at.wrapping_add(8);
    }
    Some(at + memchr(b'"', bytes.get(at..)?)?)
}

impl Dialect {
    #[inline(always)]
    fn ends_field(self, bytes: &[u8], at: usize) -> bool {
        bytes.get(at).is_none_or(|byte| *byte == self.delimiter || is_line_end(*byte))
    }

    /// Reads the field at a position, and gives the position of what ends it. None if its quotes are
    /// wrong. Returning the cell instead costs a stalled load for every field.
    #[inline(always)]
    fn field(self, bytes: &[u8], start: usize, cell: &mut Cell) -> Option<usize> {
        match bytes.get(start..).and_then(<[u8]>::first_chunk) {
            Some(&[digit @ b'0'..=b'9', next]) if next == self.delimiter => {
                *cell = Cell { start, end: start.wrapping_add(1), value: (digit & 15).into() };
                return Some(start.wrapping_add(1));
            }
            Some([b'"', _]) => return self.quoted(bytes, start.wrapping_add(1), cell),
            _ => {}
        }
        let (value, end) = digits(bytes, start);
        if end > start && self.ends_field(bytes, end) {
            *cell = Cell { start, end, value };
            return Some(end);
        }
        self.unquoted(bytes, start, cell)
    }

    #[inline(always)]
    fn quoted(self, bytes: &[u8], start: usize, cell: &mut Cell) -> Option<usize> {
        let (mut value, mut end) = (Cell::TEXT, start);
        if bytes.get(start)?.is_ascii_digit() {
            (value, end) = digits(bytes, start);
        }
        if bytes.get(end) != Some(&b'"') {
            (value, end) = (Cell::TEXT, next_quote(bytes, end)?);
        }
        let mut after = end.wrapping_add(1);
        if bytes.get(after) == Some(&self.delimiter) {
            *cell = Cell { start, end, value };
            return Some(after);
        }
        while bytes.get(after) == Some(&b'"') {
            (value, end) = (Cell::ESCAPED, after + 1 + memchr(b'"', &bytes[after + 1..])?);
            after = end + 1;
        }
        while bytes.get(after) == Some(&b' ') {
            after += 1;
        }
        *cell = Cell { start, end, value };
        self.ends_field(bytes, after).then_some(after)
    }

    #[inline(never)]
    fn unquoted(self, bytes: &[u8], mut start: usize, cell: &mut Cell) -> Option<usize> {
        while self.is_padded && bytes.get(start) == Some(&b' ') {
            start += 1;
        }
        let rest = &bytes[start..];
        if rest.first() == Some(&b'"') {
            return self.quoted(bytes, start + 1, cell);
        }
        let text = &rest[..memchr3(self.delimiter, b'\n', b'\r', rest).unwrap_or(rest.len())];
        let length = if self.is_padded { text.trim_ascii_end().len() } else { text.len() };
        *cell = Cell { start, end: start + length, value: Cell::TEXT };
        Some(start + text.len())
    }

    /// Reads a field into each cell, and gives the position of what ends the last. None if the row
    /// has fewer, or its quotes are wrong.
    #[inline(never)]
    pub fn fill(self, bytes: &[u8], mut at: usize, cells: &mut [Cell]) -> Option<usize> {
        let mut cells = cells.iter_mut();
        loop {
            at = self.field(bytes, at, cells.next()?)?;
            if cells.len() == 0 {
                return Some(at);
            } else if bytes.get(at) != Some(&self.delimiter) {
                return None;
            }
            at = at.wrapping_add(1);
        }
    }

    /// The fields of the row at a position, each with the position of what ends it. A None is last.
    pub fn fields(self, bytes: &[u8], at: usize) -> impl Iterator<Item = Option<(Cell, usize)>> {
        let field = move |at| {
            let mut cells = [Cell::default()];
            self.fill(bytes, at, &mut cells).map(|end| (cells[0], end))
        };
        std::iter::successors(Some(field(at)), move |previous| {
            let (_, end) = (*previous)?;
            (bytes.get(end) == Some(&self.delimiter)).then(|| field(end + 1))
        })
    }
}
