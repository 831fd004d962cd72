//! A file's bytes. No file of a user's is read in any other way: `descriptors` says why.
#![allow(unsafe_code)]

use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

use sqlite3ext_sys::*;

use super::ReadLock;
use super::descriptors::{Descriptor, FileId};
use crate::base::error::{Error, Result, bail, error};
use crate::base::text;

/// SQLite's Unix layer expects reads below 128 KiB.
const LONGEST_READ: usize = 0x1f000;

/// A file of any kind. Several threads may read it at once.
#[derive(Clone)]
pub struct RawFile(pub(super) Arc<Descriptor>);

fn cannot_read(offset: u64, is_cut_short: bool) -> Error {
    let cause = if is_cut_short { ": it is cut short" } else { "; its disk may be failing" };
    error!("cannot be read at byte {offset}{cause}")
}

/// Reads until the buffer is full or the file ends, and gives the number of bytes.
pub(super) fn read_up_to(file: &impl FileExt, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read_at(&mut buffer[filled..], offset + filled as u64) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(filled)
}

impl RawFile {
    pub fn open(path: &Path) -> Result<Self> {
        let cannot_open = |cause| error!("cannot be opened: {cause}");
        let metadata = path.metadata().map_err(cannot_open)?;
        // Opening a pipe would wait for its writer.
        if !metadata.is_file() {
            bail!("expected a file, but found a folder or a device");
        }
        let descriptor = Descriptor::open(path, (metadata.dev(), metadata.ino()));
        Ok(Self(descriptor.map_err(cannot_open)?.into()))
    }

    pub fn id(&self) -> FileId {
        self.0.id()
    }

    pub fn size(&self) -> Result<u64> {
        let metadata = self.0.file().metadata();
        Ok(metadata.map_err(|cause| error!("its size cannot be read: {cause}"))?.len())
    }

    /// Fills the buffer from an offset.
    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        (self.0.file().read_exact_at(buffer, offset))
            .map_err(|cause| cannot_read(offset, cause.kind() == ErrorKind::UnexpectedEof))
    }
}

/// The file of one of the host's schemas, read through SQLite's own handle.
pub struct HostFile {
    handle: *mut sqlite3_file,
    /// Keeps an attached schema, and so its handle, from going away.
    _lock: Arc<ReadLock>,
}

// SAFETY: a Unix file handle is tied to no thread, and every call takes `&mut self`.
unsafe impl Send for HostFile {}

impl HostFile {
    /// None unless it is an ordinary file.
    pub fn locked_by(lock: &Arc<ReadLock>) -> Option<Self> {
        Some(Self { handle: lock.db.unix_file(&lock.schema)?, _lock: lock.clone() })
    }

    pub fn size(&mut self) -> Result<u64> {
        let mut size = 0;
        // SAFETY: the file is open, and the method writes one integer.
        let code = unsafe {
            (*(*self.handle).pMethods).xFileSize.map(|method| method(self.handle, &mut size))
        };
        if code == Some(0) { Ok(size as u64) } else { Err(error!("its size cannot be read")) }
    }

    /// Fills the buffer from an offset.
    pub fn read(&mut self, mut offset: u64, buffer: &mut [u8]) -> Result<()> {
        for part in buffer.chunks_mut(LONGEST_READ) {
            let (start, length) = (part.as_mut_ptr().cast(), part.len() as i32);
            // SAFETY: the file is open, and the method writes at most `length` bytes.
            let code = unsafe {
                (*(*self.handle).pMethods)
                    .xRead
                    .map(|method| method(self.handle, start, length, offset as i64) as u32)
            };
            if code != Some(SQLITE_OK) {
                return Err(cannot_read(offset, code == Some(SQLITE_IOERR_SHORT_READ)));
            }
            offset += part.len() as u64;
        }
        Ok(())
    }
}

/// The text of a file that a user named, and which may by mistake be an open database.
pub fn read_text_file(path: &Path) -> Result<String> {
    let file = RawFile::open(path)?;
    let size = file.size()?;
    text::check_size(size)?;
    let mut bytes = vec![0; size as usize];
    // The driver's files claim the size of a page, whatever they hold.
    let length = read_up_to(file.0.file(), 0, &mut bytes).map_err(|_| cannot_read(0, false))?;
    Ok(text::decode(&bytes[..length]).into_owned())
}
