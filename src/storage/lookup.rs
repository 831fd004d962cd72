//! Finding single rows by their `id`, to follow references without loading whole tables.

use std::sync::Arc;

use foldhash::HashMap;

use super::pages::LeafReader;
use super::row::{Projection, Row};
use super::scan::{Access, Scan, StatementRows};
use crate::base::error::Result;
use crate::sqlite::Value;

/// A table that is ready for lookups, from any thread that may scan it.
#[derive(Clone)]
pub struct Index {
    scan: Scan,
    /// The rowid of each id, for a table whose id is an ordinary column.
    rowids: Option<Arc<HashMap<i64, i64>>>,
}

/// One thread's cursor on an [`Index`].
pub struct Lookup {
    cursor: Cursor,
    projection: Arc<Projection>,
    rowids: Option<Arc<HashMap<i64, i64>>>,
}

enum Cursor {
    Absent,
    Pages(LeafReader),
    Statement(StatementRows),
}

impl Index {
    pub(super) fn new(scan: Scan, rowids: Option<Arc<HashMap<i64, i64>>>) -> Self {
        Self { scan, rowids }
    }

    pub fn lookup(&self) -> Result<Lookup> {
        let projection = self.scan.projection.clone();
        let cursor = match &self.scan.access {
            Access::Absent => Cursor::Absent,
            Access::Pages(pages, leaves) => {
                Cursor::Pages(LeafReader::new(pages.clone(), leaves.clone(), projection.fields()))
            }
            Access::Statement(lock, sql) => {
                let key = if self.rowids.is_some() { "_rowid_" } else { "id" };
                let sql = format!("{} WHERE {key} = ?", sql.trim_end_matches(" NOT INDEXED"));
                Cursor::Statement(StatementRows::new(lock, &sql)?)
            }
        };
        Ok(Lookup { cursor, projection, rowids: self.rowids.clone() })
    }
}

impl Lookup {
    /// The row with an id. None if the reference is NULL or the row is missing.
    #[inline(always)]
    pub fn get(&mut self, id: Option<i64>) -> Result<Option<Row<'_>>> {
        let rowid = match &self.rowids {
            Some(rowids) => id.and_then(|id| rowids.get(&id).copied()),
            None => id,
        };
        let (Some(rowid), projection) = (rowid, &*self.projection) else { return Ok(None) };
        match &mut self.cursor {
            Cursor::Absent => Ok(None),
            Cursor::Pages(reader) => {
                Ok(reader.find(rowid)?.map(|record| Row { rowid, record, projection }))
            }
            Cursor::Statement(rows) => {
                rows.statement.restart([Value::Integer(rowid)])?;
                rows.next(projection)
            }
        }
    }
}
