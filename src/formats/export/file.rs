//! Opening an export, and its summary, which every format version has.

use std::path::Path;
use std::sync::Arc;

use crate::base::error::{Result, bail, error};
use crate::base::memory::Grow;
use crate::base::text;
use crate::base::workers::Workers;
use crate::sqlite::{RawFile, Value};
use crate::storage::handles::read_header;
use crate::storage::pages::has_magic;
use crate::storage::schema::Schema;
use crate::storage::transaction::{Location, ReadTransaction};
use crate::trace::event::Total;
use crate::trace::{Kind, Label};

/// "ROCS", stored as `PRAGMA application_id`.
pub const APPLICATION_ID: u32 = 0x524f_4353;
const APPLICATION_ID_OFFSET: usize = 68;

/// Stored as `PRAGMA user_version` and in `export_info`. Later releases must open every earlier one.
pub const FORMAT_VERSION: i64 = 3;

pub struct Export<'a> {
    transaction: ReadTransaction,
    schema: Schema,
    pub(super) version: i64,
    workers: &'a Workers,
}

/// What `read` makes of an export, or None if the path is not that of one.
pub fn read<T>(
    path: &Path,
    workers: &Workers,
    read: impl FnOnce(&Export) -> Result<T>,
) -> Result<Option<T>> {
    let header = RawFile::open(path).ok().and_then(|file| read_header(&file));
    let is_export = header.is_some_and(|header| {
        has_magic(&header)
            && header[APPLICATION_ID_OFFSET..].starts_with(&APPLICATION_ID.to_be_bytes())
    });
    let read = || read(&Export::open(path, workers)?);
    is_export.then(read).transpose().map_err(|error| error.within(text::quote_path(path)))
}

impl<'a> Export<'a> {
    fn open(path: &Path, workers: &'a Workers) -> Result<Self> {
        let path =
            std::path::absolute(path).map_err(|cause| error!("cannot be opened: {cause}"))?;
        let transaction = ReadTransaction::open(&Location::File(path), workers)?;
        let version =
            transaction.lock.db.query("PRAGMA user_version")?[0][0].integer("a version")?;
        let (schema, version) = (Schema::read(&transaction)?, version.unwrap_or(0));
        Ok(Self { transaction, schema, version, workers })
    }

    pub(super) fn has(&self, table: &str) -> bool {
        self.schema.has(table)
    }

    /// Visits some rows of a table. `visit` gives None for one that was altered.
    pub(super) fn each(
        &self,
        table: &str,
        columns: &str,
        rest: &str,
        mut visit: impl FnMut(&[Value]) -> Option<()>,
    ) -> Result<()> {
        // A view of that name would run the file's own SQL.
        if !self.has(table) {
            bail!("expected the table {table} in an export; export the trace again");
        }
        let mut rows =
            self.transaction.lock.db.prepare(&format!("SELECT {columns} FROM {table} {rest}"))?;
        let mut number = 0;
        while rows.step()? {
            number += 1;
            visit(&rows.values().collect::<Vec<_>>()).ok_or_else(|| {
                error!("row {number} of its {table} was altered; export the trace again")
            })?;
            self.workers.advance(1)?;
        }
        Ok(())
    }

    /// What `make` gives for each of some rows.
    pub(super) fn list<T>(
        &self,
        table: &str,
        columns: &str,
        rest: &str,
        make: impl Fn(&[Value]) -> Option<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each(table, columns, rest, |row| all.try_push(make(row)?).ok())?;
        Ok(all)
    }

    /// That of each full name, in one pass.
    pub fn totals(&self) -> Result<Vec<Total>> {
        // The summary of the first two formats adds up the counter passes.
        let has_passes = self.version < 3
            && self.schema.has("processes")
            && self.list("processes", "DISTINCT pass", "", |_| Some(()))?.len() > 1;
        let first = "WHERE process IN (SELECT process FROM processes \
            WHERE pass IS (SELECT pass FROM processes ORDER BY 1))";
        let (table, rest) = if has_passes { ("summary_by_rank", first) } else { ("summary", "") };
        self.list(table, "domain, kind, name, calls, total_ns, stddev_ns", rest, total)
    }
}

fn total(row: &[Value]) -> Option<Total> {
    let [domain, kind, name, Value::Integer(calls @ 1..), Value::Integer(sum), deviation] = row
    else {
        return None;
    };
    let text = |value: &Value| value.text("a name").ok().map(|text| text.map(Arc::<str>::from));
    let kind = text(kind)??;
    let kind = Kind::ALL.into_iter().find(|known| known.name() == &*kind)?;
    let deviation = match deviation {
        Value::Null if *calls == 1 => 0.0,
        Value::Real(deviation) if (0.0..f64::INFINITY).contains(deviation) => *deviation,
        _ => return None,
    };
    Some(Total {
        label: Label::new(kind, text(domain)?, text(name)?, None),
        calls: calls.unsigned_abs(),
        sum: *sum,
        deviation,
    })
}
