//! Walking a table's rows, fresh or kept.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use super::history::{Found, History, Values};
use super::request::Memo;
use super::scan::Source;
use super::{Description, Request};
use crate::base::error::{Result, bail, error};
use crate::sqlite::Value;

/// The history of each plan, by the plan's text. The branches of an OR share a cursor.
type Memory = RefCell<(Vec<(Box<[u8]>, History)>, Memo)>;

/// What the cursors on one table share.
pub struct Shared {
    pub table: Description,
    source: Rc<dyn Source>,
    /// Our number for each of SQLite's columns.
    numbers: Vec<usize>,
    /// The memory of the cursor that was just opened. For each run of a correlated subquery,
    /// SQLite opens a new cursor and then closes the old one, which hands its memory over.
    unstarted: RefCell<Weak<Memory>>,
}

impl Shared {
    pub fn new(table: Description, source: Rc<dyn Source>) -> Self {
        let declared = 0..table.columns.len() + table.arguments.len();
        let numbers = declared.map(|column| table.renumber(column)).collect();
        Self { table, source, numbers, unstarted: RefCell::default() }
    }
}

pub struct Cursor {
    shared: Rc<Shared>,
    memory: Rc<Memory>,
    /// There from the first scan on.
    request: Option<Rc<Request>>,
    rows: Found,
    /// The current one of kept rows.
    row: usize,
}

impl Cursor {
    pub fn new(shared: Rc<Shared>) -> Self {
        let memory = Rc::default();
        shared.unstarted.replace(Rc::downgrade(&memory));
        Self { shared, memory, request: None, rows: Found::Nothing, row: 0 }
    }

    /// Moves to the first row of a scan.
    pub fn start(&mut self, plan: &[u8], values: Values) -> Result<()> {
        let Shared { table, source, unstarted, .. } = &*self.shared;
        unstarted.take();
        self.rows = Found::Nothing;
        let mut borrowed = self.memory.borrow_mut();
        let (memory, memo) = &mut *borrowed;
        let place = memory.iter().position(|(text, _)| **text == *plan).unwrap_or(memory.len());
        if place == memory.len() {
            let parsed = serde_json::from_slice(plan).map_err(|_| error!("out of memory"))?;
            memory.push((plan.into(), History::new(parsed, memo.clone())));
        }
        let started = source.settings().started_cursors();
        let is_nested = started.get() > usize::from(self.request.is_some());
        let (request, rows) = memory[place].1.find((table, source), values, is_nested)?;
        if self.request.replace(request.clone()).is_none() {
            started.set(started.get() + 1);
        }
        drop(borrowed);
        self.rows = rows;
        self.advance()
    }

    #[inline]
    pub fn advance(&mut self) -> Result<()> {
        let has_row = match &mut self.rows {
            Found::Nothing => false,
            Found::Scan(scan) => scan.advance()?,
            Found::Kept(kept, matches) => kept.next(matches).map(|row| self.row = row).is_some(),
        };
        if !has_row {
            self.rows = Found::Nothing;
        }
        Ok(())
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        matches!(self.rows, Found::Nothing)
    }

    /// The value in a column, by SQLite's number for it.
    #[inline]
    pub fn value(&self, declared: usize) -> Result<Value<'_>> {
        let column = self.shared.numbers[declared];
        match &self.rows {
            Found::Nothing => Ok(Value::Null),
            _ if column >= self.shared.table.columns.len() => self.argument(column),
            Found::Scan(scan) => Ok(scan.value(column)),
            Found::Kept(kept, _) => Ok(kept.value(self.row, column)),
        }
    }

    #[cold]
    fn argument(&self, column: usize) -> Result<Value<'_>> {
        let Some(request) = &self.request else { return Ok(Value::Null) };
        match &request.arguments[column - self.shared.table.columns.len()] {
            // SQLite is testing a condition that it never offered us. With a NULL, that would
            // silently drop every row.
            (name, Value::Null) if !request.nullable.contains(&column) => bail!(
                "{name} is an argument, and the query reads or tests it without giving it; give it \
                 with = or IN, and for different arguments join queries with UNION ALL"
            ),
            (_, value) => Ok(value.clone()),
        }
    }

    /// The same in every scan, and different across arguments: SQLite merges an OR by it.
    pub fn rowid(&self) -> i64 {
        let own = match &self.rows {
            Found::Nothing => 0,
            Found::Scan(scan) => scan.identity(),
            Found::Kept(kept, _) => kept.identity(self.row),
        };
        self.request.as_ref().map_or(0, |request| request.identity).wrapping_add(own) as i64
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        let started = self.shared.source.settings().started_cursors();
        started.set(started.get() - usize::from(self.request.is_some()));
        let successor = self.shared.unstarted.take().upgrade();
        if let Some(successor) = successor.filter(|memory| !Rc::ptr_eq(memory, &self.memory)) {
            successor.swap(&self.memory);
        }
    }
}
