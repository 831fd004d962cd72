//! The values of one row.

use std::borrow::Cow;

use super::header::{Column, Header};
use super::number::{self, Refusal};
use super::record::CUT_OFF_ADVICE;
use super::scan::Cell;
use crate::base::error::{Error, Result, bail, error};
use crate::base::span::Span;
use crate::base::text;

/// Its errors name the column. `Table::rows` adds the file and the line.
pub struct Row<'a> {
    pub(super) header: &'a Header,
    pub(super) bytes: &'a [u8],
    pub(super) cells: &'a [Cell],
    /// Whether the file ends in it, with no line end.
    pub(super) is_open: bool,
    pub(super) has_rounded_time: std::cell::Cell<bool>,
}

impl Row<'_> {
    #[inline]
    pub fn text(&self, column: Column) -> Cow<'_, [u8]> {
        self.cells[column].text(self.bytes)
    }

    /// The value of a field that is nothing but digits.
    #[inline(always)]
    pub fn digits(&self, column: Column) -> Option<i64> {
        Some(self.cells[column].value).filter(|value| *value >= 0)
    }

    /// None for an empty field or no column.
    #[inline(always)]
    pub fn integer(&self, column: impl Into<Option<Column>>) -> Result<Option<i64>> {
        let Some(column) = column.into() else { return Ok(None) };
        match self.digits(column) {
            None => self.convert(column, "a whole number", number::integer),
            plain => Ok(plain),
        }
    }

    /// None for an empty field or no column.
    #[inline]
    pub fn real(&self, column: impl Into<Option<Column>>) -> Result<Option<f64>> {
        let Some(column) = column.into() else { return Ok(None) };
        match self.digits(column) {
            None => self.convert(column, "a number", number::real),
            Some(plain) => Ok(Some(plain as f64)),
        }
    }

    /// None for an empty field. `expected` is what an error calls it.
    pub fn unsigned(&self, column: Column, expected: &str) -> Result<Option<u64>> {
        self.convert(column, expected, number::unsigned)
    }

    /// To the nearest nanosecond. None for an empty field or no column.
    #[inline(always)]
    pub fn time(&self, column: impl Into<Option<Column>>) -> Result<Option<i64>> {
        let Some(column) = column.into() else { return Ok(None) };
        if let Some(plain) = self.digits(column) {
            return Ok(Some(plain));
        }
        Ok(self.convert(column, TIME, number::nearest)?.map(|time| {
            self.has_rounded_time.set(self.has_rounded_time.get() || time.is_rounded);
            time.value
        }))
    }

    /// Both times must be there.
    #[inline(always)]
    pub fn span(&self, start: Column, end: Column) -> Result<Span> {
        let time = |column| self.time(column)?.ok_or_else(|| self.unexpected(column, TIME));
        let span = Span { start: time(start)?, end: time(end)? };
        if self.is_open && span.end < span.start && end + 1 == self.cells.len() {
            return Err(self.cut_off(end));
        }
        Ok(span)
    }

    #[inline(never)]
    fn convert<T>(
        &self,
        column: Column,
        expected: &str,
        read: fn(&[u8], u8) -> Result<T, Refusal>,
    ) -> Result<Option<T>> {
        let cell = self.cells[column];
        if cell.is_blank(self.bytes) {
            let is_cut_off = self.is_open && cell.end == self.bytes.len();
            return if is_cut_off { Err(self.cut_off(column)) } else { Ok(None) };
        }
        let cause = match read(&self.text(column), self.header.dialect.delimiter) {
            Ok(value) => return Ok(Some(value)),
            Err(Refusal::NoNumber | Refusal::Fraction) => "",
            Err(Refusal::TooLarge) => ", which does not fit in 64 bits",
            Err(Refusal::Rounded) => {
                ", which a spreadsheet has rounded; use the file as the profiler wrote it"
            }
            Err(Refusal::Ambiguous) => {
                ", whose separator may mark decimals or thousands; save the file with commas \
                 between fields, decimal points and no thousands separators"
            }
        };
        bail!("{}{cause}", self.unexpected(column, expected))
    }

    /// Such as `expected an agent in Agent_Id, but found 'x'`.
    #[cold]
    pub fn unexpected(&self, column: Column, expected: &str) -> Error {
        let name = text::shorten(&self.header.names[column], 120);
        let found = text::quote(&text::escape_invalid(&self.text(column)));
        error!("expected {expected} in {name}, but found {found}")
    }

    #[cold]
    fn cut_off(&self, column: Column) -> Error {
        let name = text::shorten(&self.header.names[column], 120);
        error!("its last row is cut off in {name}; {CUT_OFF_ADVICE}")
    }
}

const TIME: &str = "a time in nanoseconds";
