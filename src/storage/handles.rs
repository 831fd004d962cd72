//! The bytes of a database file, for several threads at once.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use super::pages::{HEADER_BYTES, PageFile, Pages};
use crate::base::error::Result;
use crate::base::sync::lock;
use crate::sqlite::{FileId, HostFile, RawFile, ReadLock, file_id};

/// The first bytes of a file, if it has that many.
pub fn read_header(file: &RawFile) -> Option<[u8; HEADER_BYTES]> {
    let mut header = [0; HEADER_BYTES];
    file.read(0, &mut header).ok().map(|()| header)
}

/// The pages of a locked database, if its file has no pending changes. They keep the lock.
pub fn open_pages(lock: &Arc<ReadLock>) -> Option<Pages> {
    let (db, schema) = (&lock.db, &lock.schema);
    if let Some(database) = db.database() {
        let own = Own { file: database.file.clone(), _lock: lock.clone() };
        return Pages::new(
            Box::new(own),
            &read_header(&database.file)?,
            database.file.size().ok()?,
        );
    }
    let path = db.path(schema).filter(|_| !db.may_be_writing(schema))?;
    let (mut file, mut header) = (HostFile::locked_by(lock)?, [0; HEADER_BYTES]);
    let size = file.read(0, &mut header).and_then(|()| file.size()).ok()?;
    let identity = file_id(&path).filter(|_| !db.has_moved(schema));
    let handles = Attached { first: Mutex::new(file), second: OnceLock::new(), path, identity };
    Pages::new(Box::new(handles), &header, size)
}

struct Own {
    file: RawFile,
    _lock: Arc<ReadLock>,
}

impl PageFile for Own {
    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.file.read(offset, buffer)
    }
}

/// The host's handle is not made for two threads at once, so the others open the file again.
struct Attached {
    first: Mutex<HostFile>,
    second: OnceLock<Option<RawFile>>,
    path: PathBuf,
    /// None if the path no longer leads to the file.
    identity: Option<FileId>,
}

impl PageFile for Attached {
    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        if let Ok(mut file) = self.first.try_lock() {
            return file.read(offset, buffer);
        }
        let open = || {
            let identity = self.identity?;
            RawFile::open(&self.path).ok().filter(|file| file.id() == identity)
        };
        match self.second.get_or_init(open) {
            Some(file) => file.read(offset, buffer),
            None => lock(&self.first).read(offset, buffer),
        }
    }
}
