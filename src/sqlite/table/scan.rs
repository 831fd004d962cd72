//! One pass over a table's rows. This is all that is compiled for each type of row.

use std::rc::Rc;
use std::sync::Arc;

use super::{Request, Rows, Settings, Stream, Table};
use crate::base::error::Result;
use crate::sqlite::Value;

/// A table of any row type, on its connection.
pub trait Source {
    fn settings(&self) -> &dyn Settings;
    fn scan(self: Rc<Self>, request: &Request) -> Result<Box<dyn Scan>>;
}

/// It begins before the first row.
pub trait Scan {
    /// Moves to the next row, if there is one.
    fn advance(&mut self) -> Result<bool>;
    fn value(&self, column: usize) -> Value<'_>;
    /// What tells the row from all others with the same arguments, in every scan.
    fn identity(&self) -> u64;
    /// Another pass over the same rows, if they are listed.
    fn again(&self) -> Option<Box<dyn Scan>>;
}

pub struct Connected<C, R> {
    pub table: Table<C, R>,
    pub state: Rc<C>,
}

impl<C: Settings, R: 'static> Source for Connected<C, R> {
    fn settings(&self) -> &dyn Settings {
        &*self.state
    }

    fn scan(self: Rc<Self>, request: &Request) -> Result<Box<dyn Scan>> {
        let rows = match self.table.rows {
            Rows::Listed(list) => Remaining::Listed(list(&self.state, request)?),
            Rows::Streamed(stream) => Remaining::Streamed(stream(&self.state, request)?, None),
        };
        Ok(Box::new(Pass { source: self, rows, seen: 0 }))
    }
}

enum Remaining<R> {
    Listed(Arc<Vec<R>>),
    Streamed(Stream<R>, Option<R>),
}

struct Pass<C, R> {
    source: Rc<Connected<C, R>>,
    rows: Remaining<R>,
    seen: usize,
}

impl<C, R> Pass<C, R> {
    fn row(&self) -> Option<&R> {
        match &self.rows {
            Remaining::Listed(rows) => rows.get(self.seen.checked_sub(1)?),
            Remaining::Streamed(_, row) => row.as_ref(),
        }
    }
}

impl<C: 'static, R: 'static> Scan for Pass<C, R> {
    fn advance(&mut self) -> Result<bool> {
        self.seen += 1;
        if let Remaining::Streamed(rest, row) = &mut self.rows {
            *row = rest.next().transpose()?;
        }
        Ok(self.row().is_some())
    }

    fn value(&self, column: usize) -> Value<'_> {
        self.row().map_or(Value::Null, |row| (self.source.table.columns[column].read)(row))
    }

    fn identity(&self) -> u64 {
        match (self.row(), &self.source.table.partition) {
            (Some(row), Some(partition)) => (partition.identity)(row),
            _ => self.seen as u64,
        }
    }

    fn again(&self) -> Option<Box<dyn Scan>> {
        let Remaining::Listed(rows) = &self.rows else { return None };
        let rows = Remaining::Listed(rows.clone());
        Some(Box::new(Pass { source: self.source.clone(), rows, seen: 0 }))
    }
}
