//! "Scan these columns": one interface over decoded pages and prepared statements.

use std::sync::Arc;

use super::pages::create_table::Columns;
use super::pages::record::{Record, RecordBuilder, Stored};
use super::pages::{self, Leaf, LeafReader, Pages};
use super::row::{NO_FIELD, Projection, Row, Substitute};
use super::transaction::ReadTransaction;
use crate::base::error::{Result, bail};
use crate::base::text::{self, identifier};
use crate::base::workers::Workers;
use crate::sqlite::{ReadLock, Statement, Value};

/// Leaves in one part of a scan, which is one thread's task.
const LEAVES_PER_PART: usize = 240;
/// Leaves or rows that are visited at a time.
const LEAVES_AT_ONCE: usize = 15;
const ROWS_AT_ONCE: usize = 1024;

/// How one table is stored.
pub struct Layout {
    pub name: Arc<str>,
    pub columns: Columns,
    /// The root page, if the table is plain enough for its pages to be decoded.
    pub root: Option<u32>,
    /// Whether `WHERE id = ?` is quick.
    pub is_keyed_by_id: bool,
}

impl Layout {
    pub fn position(&self, column: &str) -> Option<usize> {
        self.columns.names.iter().position(|name| name.eq_ignore_ascii_case(column))
    }
}

/// A column that a scan asks for. One that is absent or skipped reads as NULL.
#[derive(Clone, Copy)]
pub enum Wanted {
    Required(&'static str),
    Optional(&'static str),
    /// By its position, for a column whose name only the file knows.
    At(usize),
    Skipped,
}

impl Wanted {
    pub fn only_if(self, is_needed: bool) -> Self {
        if is_needed { self } else { Self::Skipped }
    }
}

#[derive(Clone)]
pub(super) enum Access {
    /// The recording has no such table.
    Absent,
    Pages(Arc<Pages>, Arc<Vec<Leaf>>),
    Statement(Arc<ReadLock>, String),
}

/// Some columns of one table. It keeps the read transaction open.
#[derive(Clone)]
pub struct Scan {
    pub(super) access: Access,
    pub(super) projection: Arc<Projection>,
}

impl Scan {
    pub(super) fn new(
        transaction: &ReadTransaction,
        pages: Option<&Arc<Pages>>,
        layout: Option<&Layout>,
        wanted: &[Wanted],
    ) -> Result<Self> {
        let table = layout.map_or("".into(), |layout| layout.name.clone());
        let mut projection =
            Projection { table, names: Vec::new(), positions: Vec::new(), substitutes: Vec::new() };
        let Some(layout) = layout else {
            return Ok(Self { access: Access::Absent, projection: projection.into() });
        };
        let pages = pages.zip(layout.root);
        let mut selected = Vec::new();
        for column in wanted {
            let name = match *column {
                Wanted::Required(name) | Wanted::Optional(name) => name,
                Wanted::At(position) => &layout.columns.names[position],
                Wanted::Skipped => "",
            };
            let (position, substitute) = match layout.position(name).filter(|_| !name.is_empty()) {
                None if matches!(column, Wanted::Required(_)) => bail!(
                    "expected a column {name} in table {}, but found only {}; record it again \
                        with rocprofv3",
                    text::quote(&layout.name),
                    text::list(&layout.columns.names)
                ),
                None => (NO_FIELD, Substitute::Null),
                Some(_) if pages.is_none() => {
                    selected.push(identifier(name));
                    (selected.len() - 1, Substitute::Null)
                }
                Some(position) if layout.columns.rowid_alias == Some(position) => {
                    (NO_FIELD, Substitute::Rowid)
                }
                Some(position) => {
                    let default =
                        layout.columns.defaults.iter().find(|(column, _)| *column == position);
                    (
                        position,
                        default.map_or(Substitute::Null, |(_, value)| {
                            Substitute::Default(value.clone())
                        }),
                    )
                }
            };
            projection.names.push(name.into());
            projection.positions.push(position);
            projection.substitutes.push(substitute);
        }
        let access = match pages {
            Some((pages, root)) => Access::Pages(pages.clone(), pages::leaves(pages, root)?.into()),
            None => {
                selected.push(
                    if layout.root.is_some() || !layout.is_keyed_by_id { "_rowid_" } else { "id" }
                        .into(),
                );
                let (schema, table) =
                    (identifier(&transaction.lock.schema), identifier(&layout.name));
                // An index that covers the columns would change the order of the rows.
                Access::Statement(
                    transaction.lock.clone(),
                    format!("SELECT {} FROM {schema}.{table} NOT INDEXED", selected.join(", ")),
                )
            }
        };
        Ok(Self { access, projection: projection.into() })
    }

    /// How many parts threads can read at the same time. Their rowids ascend.
    pub fn parts(&self) -> usize {
        match &self.access {
            Access::Absent => 0,
            Access::Pages(_, leaves) => leaves.len().div_ceil(LEAVES_PER_PART),
            Access::Statement(..) => 1,
        }
    }

    /// Only the rows after a rowid. A scan of pages, which is never resumed, keeps them all.
    pub fn after(mut self, rowid: Option<i64>) -> Self {
        if let (Access::Statement(_, sql), Some(rowid)) = (&mut self.access, rowid) {
            *sql += &format!(" WHERE _rowid_ > {rowid}");
        }
        self
    }

    /// One thread's cursor. It has no rows until it is moved to a part.
    pub fn rows(&self) -> Result<Rows> {
        let rest = match &self.access {
            Access::Absent => Rest::Nothing,
            Access::Pages(pages, leaves) => {
                let reader =
                    LeafReader::new(pages.clone(), leaves.clone(), self.projection.fields());
                Rest::Leaves { reader, all: leaves.len(), left: 0..0 }
            }
            Access::Statement(lock, sql) => {
                Rest::Rows { rows: StatementRows::new(lock, sql)?, is_left: false }
            }
        };
        Ok(Rows { rest, projection: self.projection.clone() })
    }

    /// Visits every row, on several threads where the path allows it. Gives each thread's state.
    ///
    /// A thread sees its rows in ascending order, but which rows it sees varies.
    pub fn fold<S: Send>(
        &self,
        workers: &Workers,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &Row) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let start = || Ok((start(), self.rows()?));
        let states = workers.spread(self.parts(), usize::MAX, start, |(state, rows), part| {
            rows.seek(part);
            while let Some(count) = rows.next(|row| visit(state, row))? {
                workers.advance(count)?;
            }
            Ok(())
        })?;
        Ok(states.into_iter().map(|(state, _)| state).collect())
    }

    /// Visits every row in order, on this thread.
    pub fn for_each(&self, workers: &Workers, visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        self.visit(|count| workers.advance(count), visit)
    }

    pub(super) fn visit(
        &self,
        advance: impl Fn(usize) -> Result<()>,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let mut rows = self.rows()?;
        for part in 0..self.parts() {
            rows.seek(part);
            while let Some(count) = rows.next(&mut visit)? {
                advance(count)?;
            }
        }
        Ok(())
    }

    /// Whether there is any row. It reads only the first few.
    pub fn has_rows(&self) -> Result<bool> {
        let mut rows = self.rows()?;
        rows.seek(0);
        Ok(rows.next(|_| Ok(()))?.is_some_and(|count| count > 0))
    }
}

/// The rows of one part of a scan, in order, a few at a time.
pub struct Rows {
    rest: Rest,
    projection: Arc<Projection>,
}

enum Rest {
    Nothing,
    Leaves { reader: LeafReader, all: usize, left: std::ops::Range<usize> },
    Rows { rows: StatementRows, is_left: bool },
}

impl Rows {
    pub fn seek(&mut self, part: usize) {
        match &mut self.rest {
            Rest::Nothing => {}
            Rest::Leaves { all, left, .. } => {
                *left = part * LEAVES_PER_PART..(*all).min((part + 1) * LEAVES_PER_PART);
            }
            Rest::Rows { is_left, .. } => *is_left = true,
        }
    }

    /// Visits the next rows and counts them. None at the end of the part.
    #[inline(always)]
    pub fn next(&mut self, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<Option<usize>> {
        let projection = &*self.projection;
        match &mut self.rest {
            Rest::Leaves { reader, left, .. } if left.start < left.end => {
                let leaves = left.start..left.end.min(left.start + LEAVES_AT_ONCE);
                left.start = leaves.end;
                let visit = |rowid, record: Record| visit(&Row { rowid, record, projection });
                reader.visit(leaves, left.end, visit).map(Some)
            }
            Rest::Rows { rows, is_left } if *is_left => {
                for count in 0..ROWS_AT_ONCE {
                    let Some(row) = rows.next(projection)? else {
                        *is_left = false;
                        return Ok(Some(count));
                    };
                    visit(&row)?;
                }
                Ok(Some(ROWS_AT_ONCE))
            }
            _ => Ok(None),
        }
    }
}

/// The rows of a statement whose last column is the rowid.
pub(super) struct StatementRows {
    pub statement: Statement,
    record: RecordBuilder,
    _lock: Arc<ReadLock>,
}

impl StatementRows {
    pub fn new(lock: &Arc<ReadLock>, sql: &str) -> Result<Self> {
        let statement = lock.db.prepare(sql)?;
        Ok(Self { statement, record: RecordBuilder::default(), _lock: lock.clone() })
    }

    pub fn next<'a>(&'a mut self, projection: &'a Projection) -> Result<Option<Row<'a>>> {
        if !self.statement.step()? {
            return Ok(None);
        }
        self.record.clear();
        let mut rowid = None;
        for (column, value) in self.statement.values().enumerate() {
            rowid = if let Value::Integer(number) = value { Some(number) } else { None };
            self.record.push(match &value {
                Value::Null => Stored::Null,
                Value::Integer(number) => Stored::Integer(*number),
                Value::Real(number) => Stored::Real(*number),
                Value::Text(_) => Stored::Bytes(self.statement.text_bytes(column)),
                Value::Blob(bytes) => Stored::Bytes(bytes),
            });
        }
        // An authorizer that answers IGNORE turns columns into NULL.
        let Some(rowid) = rowid else {
            bail!("the ids of table {} cannot be read", text::quote(&projection.table))
        };
        Ok(Some(Row { rowid, record: self.record.record(), projection }))
    }
}
