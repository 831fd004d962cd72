//! Some tables of a database that are read together.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::lookup::Index;
use super::scan::{Layout, Scan, Wanted};
use super::schema::Schema;
use super::transaction::{Location, ReadTransaction};
use super::version::{FileVersion, changed};
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::sqlite::file_id;

/// A database that is open to see what it holds.
pub struct Database {
    pub version: Arc<FileVersion>,
    pub schema: Schema,
    transaction: Arc<ReadTransaction>,
    workers: Arc<Workers>,
}

/// Where some tables were found, each under a key of the caller's.
#[derive(Clone)]
pub struct FoundTables {
    pub version: Arc<FileVersion>,
    schema_version: i64,
    layouts: Arc<BTreeMap<&'static str, Layout>>,
}

/// The same tables, open for reading. One that is absent has no rows.
#[derive(Clone)]
pub struct Tables {
    pub found: FoundTables,
    pub transaction: Arc<ReadTransaction>,
    pub workers: Arc<Workers>,
}

impl Database {
    pub fn new(
        version: &Arc<FileVersion>,
        transaction: ReadTransaction,
        workers: &Arc<Workers>,
    ) -> Result<Self> {
        let (version, workers) = (version.clone(), workers.clone());
        Ok(Self {
            schema: Schema::read(&transaction)?,
            transaction: transaction.into(),
            version,
            workers,
        })
    }

    /// The table that `name` gives for each key.
    pub fn tables(&self, keys: &[&'static str], name: impl Fn(&str) -> String) -> Result<Tables> {
        let mut layouts = BTreeMap::new();
        for key in keys {
            let layout = self.schema.layout(&self.transaction, &name(key))?;
            layouts.extend(layout.map(|layout| (*key, layout)));
        }
        let found = FoundTables {
            version: self.version.clone(),
            schema_version: self.transaction.lock.schema_version,
            layouts: layouts.into(),
        };
        Ok(Tables { found, transaction: self.transaction.clone(), workers: self.workers.clone() })
    }
}

impl FoundTables {
    /// Opens the tables again, provided that they are still there.
    pub fn open(&self, workers: &Arc<Workers>) -> Result<Tables> {
        let transaction = self.version.begin(workers)?;
        let is_replaced = match &self.version.location {
            Location::File(path) | Location::Gzipped(path) => {
                file_id(path) != self.version.identity()
            }
            Location::Attached(schema) => transaction.lock.db.path(schema) != self.version.path,
        };
        if is_replaced {
            return Err(changed());
        }
        if transaction.lock.schema_version == self.schema_version {
            let (found, workers) = (self.clone(), workers.clone());
            return Ok(Tables { found, transaction: transaction.into(), workers });
        }
        let keys = Vec::from_iter(self.layouts.keys().copied());
        let tables = Database::new(&self.version, transaction, workers)?
            .tables(&keys, |key| self.layouts[key].name.to_string())?;
        if tables.found.layouts.len() == keys.len() { Ok(tables) } else { Err(changed()) }
    }
}

impl Tables {
    pub fn layouts(&self) -> impl Iterator<Item = &Layout> {
        self.found.layouts.values()
    }

    pub fn has(&self, table: &str) -> bool {
        self.found.layouts.contains_key(table)
    }

    /// False if a scan would give nothing but NULL for a column.
    pub fn finds(&self, table: &str, column: Wanted) -> bool {
        match (column, self.found.layouts.get(table)) {
            (Wanted::Required(_), _) => true,
            (Wanted::Optional(name), Some(layout)) => layout.position(name).is_some(),
            _ => false,
        }
    }

    pub fn scan(&self, table: &str, wanted: &[Wanted]) -> Result<Scan> {
        // Threads that decode pages look rows up in other tables, and a statement on the host's
        // connection must stay on its thread. So all tables take the same path.
        let is_plain = self.layouts().all(|layout| layout.root.is_some());
        let pages = self.transaction.pages().filter(|_| is_plain);
        Scan::new(&self.transaction, pages, self.found.layouts.get(table), wanted)
    }

    pub fn index(&self, table: &str, wanted: &[Wanted]) -> Result<Index> {
        let mut rowids = None;
        if self.found.layouts.get(table).is_some_and(|layout| !layout.is_keyed_by_id) {
            let mut by_id = HashMap::default();
            self.scan(table, &[Wanted::Required("id")])?.for_each(&self.workers, |row| {
                by_id.try_reserve(1)?;
                by_id.insert(row.required(0)?, row.rowid);
                Ok(())
            })?;
            rowids = Some(Arc::new(by_id));
        }
        Ok(Index::new(self.scan(table, wanted)?, rowids))
    }

    /// Fails if a file that could not be locked was written since it was found.
    pub fn verify(&self) -> Result<()> {
        if self.transaction.is_locked { Ok(()) } else { self.found.version.verify() }
    }
}
