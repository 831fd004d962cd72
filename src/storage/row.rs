//! A row of a trace's table, the same from either path.

use std::borrow::Cow;
use std::sync::Arc;

use super::pages::record::{Record, Stored};
use crate::base::error::{Error, Result, error};
use crate::base::text;

/// A position that no record has.
pub(super) const NO_FIELD: usize = usize::MAX;

/// What stands for a column that has no field in a record.
pub(super) enum Substitute {
    Null,
    Rowid,
    Default(Box<str>),
}

/// Where a scan finds each of the columns that it was asked for.
pub(super) struct Projection {
    pub table: Arc<str>,
    pub names: Vec<Box<str>>,
    pub positions: Vec<usize>,
    pub substitutes: Vec<Substitute>,
}

impl Projection {
    #[inline(always)]
    fn is_absent(&self, column: usize) -> bool {
        self.positions[column] == NO_FIELD && matches!(self.substitutes[column], Substitute::Null)
    }

    /// How many fields of a record must be decoded.
    pub fn fields(&self) -> usize {
        self.positions
            .iter()
            .filter(|&&position| position != NO_FIELD)
            .max()
            .map_or(0, |last| last + 1)
    }
}

/// Columns are numbered as in the list that the scan was given.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// Ascends through a table, and is the same in every scan of it.
    pub rowid: i64,
    pub(super) record: Record<'a>,
    pub(super) projection: &'a Projection,
}

impl<'a> Row<'a> {
    /// The number of a column that the scan asked for. Too slow for a large table.
    pub fn column(&self, name: &str) -> usize {
        let position = self.projection.names.iter().position(|wanted| **wanted == *name);
        position.expect("the scan asks for the column")
    }

    #[inline(always)]
    fn get(&self, column: usize) -> Stored<'a> {
        self.record.get(self.projection.positions[column]).unwrap_or_else(|| {
            match &self.projection.substitutes[column] {
                Substitute::Null => Stored::Null,
                Substitute::Rowid => Stored::Integer(self.rowid),
                Substitute::Default(text) => {
                    let number =
                        text.parse().map(Stored::Integer).or(text.parse().map(Stored::Real));
                    number.unwrap_or(Stored::Bytes(text.as_bytes()))
                }
            }
        })
    }

    #[inline(always)]
    pub fn integer(&self, column: usize) -> Result<Option<i64>> {
        match self.record.quick_integer(self.projection.positions[column]) {
            Some(number) => Ok(Some(number)),
            None if self.projection.is_absent(column) => Ok(None),
            None => self.any_integer(column),
        }
    }

    #[inline(never)]
    fn any_integer(self, column: usize) -> Result<Option<i64>> {
        match self.get(column) {
            Stored::Null => Ok(None),
            Stored::Integer(number) => Ok(Some(number)),
            Stored::Real(real) if real.fract() == 0.0 && real.abs() < i64::MAX as f64 => {
                Ok(Some(real as i64))
            }
            _ => Err(self.unexpected(column, "an integer")),
        }
    }

    /// An integer without which the row means nothing.
    #[inline(always)]
    pub fn required(&self, column: usize) -> Result<i64> {
        self.integer(column)?.ok_or_else(|| self.unexpected(column, "an integer"))
    }

    #[inline]
    pub fn real(&self, column: usize) -> Result<f64> {
        match self.get(column) {
            Stored::Integer(number) => Ok(number as f64),
            Stored::Real(number) => Ok(number),
            _ => Err(self.unexpected(column, "a number")),
        }
    }

    /// The bytes of a text or blob, else none.
    #[inline(always)]
    pub fn bytes(&self, column: usize) -> &'a [u8] {
        if self.projection.is_absent(column) {
            return &[];
        }
        if let Stored::Bytes(bytes) = self.get(column) { bytes } else { &[] }
    }

    /// A text that says something: neither NULL nor empty.
    pub fn text(&self, column: usize) -> Option<Cow<'a, str>> {
        match self.get(column) {
            Stored::Null | Stored::Bytes([]) => None,
            Stored::Integer(number) => Some(number.to_string().into()),
            Stored::Real(number) => Some(number.to_string().into()),
            Stored::Bytes(bytes) => Some(text::escape_invalid(bytes)),
        }
    }

    /// The error for a value that cannot be right. Text is not shown: it could be the environment.
    #[cold]
    fn unexpected(self, column: usize, expected: &str) -> Error {
        let found = match self.get(column) {
            Stored::Null => "NULL".into(),
            Stored::Integer(number) => number.to_string(),
            Stored::Real(number) => format!("{number:?}"),
            Stored::Bytes(_) => "text".into(),
        };
        self.fault(&format!(
            "expected {expected} in column {}, but found {found}",
            self.projection.names[column]
        ))
    }

    /// An error that names this row.
    #[cold]
    pub fn fault(self, fault: &str) -> Error {
        let table = text::quote(&self.projection.table);
        error!(
            "row {} of {table}: {fault}; delete the row in a copy of the trace, or record it again",
            self.rowid
        )
    }
}
