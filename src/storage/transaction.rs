//! One database, held still by a read transaction.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::handles::{open_pages, read_header};
use super::pages::{self, Pages};
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::sqlite::{Db, RawFile, ReadLock};

/// Where a database is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Location {
    /// A schema of the host's connection.
    Attached(String),
    /// An absolute path.
    File(PathBuf),
    /// The same for a database that is gzipped.
    Gzipped(PathBuf),
}

pub struct ReadTransaction {
    pub lock: Arc<ReadLock>,
    /// Present where the file has no pending changes.
    pages: Option<Arc<Pages>>,
    /// For the host's own database, its data version at the start.
    watched: Option<Option<u32>>,
    is_rewritten: AtomicBool,
    /// False if the file is read with no lock, so that only its stamp can reveal a writer.
    pub is_locked: bool,
}

/// The write-ahead log that belongs to a database.
pub fn wal_path(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

impl ReadTransaction {
    pub fn open(location: &Location, workers: &Workers) -> Result<Self> {
        let path = match location {
            Location::Attached(schema) => {
                let transaction = Self::begin(workers.host(), schema, true)?;
                let watched = Some(transaction.lock.db.data_version(schema));
                return Ok(Self { watched, ..transaction });
            }
            Location::File(path) | Location::Gzipped(path) => path,
        };
        let db = Db::open_to_read(path)?;
        let header = db.database().and_then(|database| read_header(&database.file));
        if header.is_some_and(|header| pages::uses_wal(&header)) && !wal_path(path).exists() {
            // With no log, the file holds everything, and there is no index to lock.
            return Self::unlocked(path);
        }
        Self::begin(db, "main", true)
    }

    /// A file as it lies on the disk, without its locks, journal or write-ahead log.
    pub fn unlocked(path: &Path) -> Result<Self> {
        Self::of_copy(RawFile::open(path)?, path)
    }

    /// The same for a file that stands in for the one at `path`.
    pub(super) fn of_copy(file: RawFile, path: &Path) -> Result<Self> {
        Self::begin(Db::open_immutable(file, path)?, "main", false)
    }

    fn begin(db: Arc<Db>, schema: &str, is_locked: bool) -> Result<Self> {
        let lock = ReadLock::take(db, schema)?;
        let is_locked = is_locked && !lock.db.database().is_some_and(|it| it.lacks_locks());
        let pages = open_pages(&lock).map(Arc::new);
        Ok(Self { lock, pages, is_locked, watched: None, is_rewritten: AtomicBool::new(false) })
    }

    /// The pages, for as long as they hold all of the data.
    pub fn pages(&self) -> Option<&Arc<Pages>> {
        self.pages.as_ref().filter(|_| !self.is_rewritten.load(Relaxed))
    }

    /// Whether the host has written to the database, which our transaction does not keep it
    /// from. Pages may have moved since, so later scans go through statements.
    pub fn is_rewritten(&self) -> bool {
        let (db, schema) = (&self.lock.db, &self.lock.schema);
        if let (Some(_), Some(version)) = (self.pages(), self.watched)
            && (db.may_be_writing(schema) || db.data_version(schema) != version)
        {
            self.is_rewritten.store(true, Relaxed);
        }
        self.is_rewritten.load(Relaxed)
    }
}
