//! One version of a file or of an attached database, and whether it is still the current one.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use super::transaction::{Location, ReadTransaction, wal_path};
use super::unpacking::unpack;
use crate::base::error::{Error, Result, error};
use crate::base::text;
use crate::base::workers::Workers;
use crate::sqlite::{Db, FileId, RawFile};

/// What changes when a file does.
#[derive(Clone, PartialEq)]
struct Stamp {
    identity: FileId,
    size: u64,
    modified: SystemTime,
    changed: (i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Result<Self> {
        let read = || {
            let file = path.metadata()?;
            let (identity, changed) = ((file.dev(), file.ino()), (file.ctime(), file.ctime_nsec()));
            Ok(Self { identity, size: file.len(), modified: file.modified()?, changed })
        };
        read().map_err(|cause: std::io::Error| {
            error!("cannot be read: {cause}; open the trace again with rocprof_open")
        })
    }

    /// Whether a further write would show. File times are coarse, on some systems whole seconds.
    fn is_settled(&self) -> bool {
        let tick = Duration::from_millis(if self.changed.1 == 0 { 2000 } else { 30 });
        self.modified.elapsed().is_ok_and(|age| age > tick)
    }
}

pub struct FileVersion {
    pub location: Location,
    /// None for a database in memory.
    pub path: Option<PathBuf>,
    /// Differs between any two versions, so that results can be cached under it.
    pub serial: u64,
    /// None if the file is not all there is to the database.
    stamp: Option<Stamp>,
    /// False if the content may change without a change to the stamp.
    is_stamp_enough: bool,
    /// The content of a gzipped database, once it is asked for.
    unpacked: OnceLock<RawFile>,
}

impl FileVersion {
    pub fn now(location: &Location, workers: &Workers) -> Result<Self> {
        let (path, stamp) = match location {
            Location::File(path) | Location::Gzipped(path) => {
                let stamp = Stamp::of(path).map_err(|error| error.within(text::quote_path(path)));
                (Some(path.clone()), Some(stamp?))
            }
            Location::Attached(schema) => {
                let host = workers.host::<Db>();
                let path = host.path(schema);
                let is_in_file = !host.may_be_writing(schema) && !host.has_moved(schema);
                let file = path.as_deref().filter(|_| is_in_file);
                let stamp = file.and_then(|path| Stamp::of(path).ok());
                (path, stamp)
            }
        };
        let is_logged = path.as_ref().is_some_and(|path| wal_path(path).exists());
        Ok(Self {
            location: location.clone(),
            serial: next_serial(),
            is_stamp_enough: !is_logged && stamp.as_ref().is_some_and(Stamp::is_settled),
            path,
            stamp,
            unpacked: OnceLock::new(),
        })
    }

    /// Unpacks a gzipped database, for `begin` to read. An error names the file.
    pub fn unpack(&self, workers: &Workers) -> Result<()> {
        if let Location::Gzipped(path) = &self.location {
            _ = self.unpacked.set(unpack(path, workers)?);
        }
        Ok(())
    }

    /// Starts to read it as a database.
    pub fn begin(&self, workers: &Workers) -> Result<ReadTransaction> {
        match self.unpacked.get().zip(self.path.as_deref()) {
            Some((file, path)) => ReadTransaction::of_copy(file.clone(), path),
            None => ReadTransaction::open(&self.location, workers),
        }
    }

    /// Whether a later version is sure to have the same content.
    pub fn equals(&self, later: &Self) -> bool {
        self.is_stamp_enough && later.is_stamp_enough && self.stamp == later.stamp
    }

    /// Whether the file surely still has the same content.
    pub fn is_current(&self) -> bool {
        self.is_stamp_enough && self.verify().is_ok()
    }

    /// Fails if the file was written since. For a file that is read with no lock.
    pub fn verify(&self) -> Result<()> {
        let stamp = self.path.as_deref().map(Stamp::of).transpose()?;
        if stamp == self.stamp { Ok(()) } else { Err(changed()) }
    }

    pub fn identity(&self) -> Option<FileId> {
        self.stamp.as_ref().map(|stamp| stamp.identity)
    }

    /// What a message calls it.
    pub fn title(&self) -> String {
        match (&self.location, &self.path) {
            (Location::File(path) | Location::Gzipped(path), _) | (_, Some(path)) => {
                text::quote_path(path)
            }
            (Location::Attached(schema), None) => format!("database {}", text::quote(schema)),
        }
    }
}

pub fn next_serial() -> u64 {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    SERIAL.fetch_add(1, Ordering::Relaxed)
}

pub fn changed() -> Error {
    error!("it changed while it was being read; run the query again")
}
