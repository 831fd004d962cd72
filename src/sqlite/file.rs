//! A file's bytes, read through SQLite's own handle.
//!
//! Closing any other descriptor of a database would drop the POSIX locks that the host holds
//! on it. SQLite knows this, and delays its own closes.
#![allow(unsafe_code)]

use std::path::Path;
use std::ptr::null_mut;
use std::sync::Arc;

use sqlite3ext_sys::*;

use super::Db;
use super::api::c_bytes;
use crate::error::{Result, bail, error};
use crate::text;

/// SQLite's Unix layer expects reads below 128 KiB.
const LONGEST_READ: usize = 0x1f000;

pub struct RawFile {
    handle: *mut sqlite3_file,
    _db: Arc<Db>,
}

// SAFETY: a Unix file handle is tied to no thread, and every call takes `&mut self`.
unsafe impl Send for RawFile {}

impl RawFile {
    /// The file of a schema, if it is an ordinary file. The schema must stay attached.
    pub fn of(db: &Arc<Db>, schema: &str) -> Option<Self> {
        // SAFETY: each operation writes one pointer, to something that the connection keeps.
        unsafe {
            let vfs =
                db.file_control(schema, SQLITE_FCNTL_VFS_POINTER, null_mut::<sqlite3_vfs>())?;
            let handle =
                db.file_control(schema, SQLITE_FCNTL_FILE_POINTER, null_mut::<sqlite3_file>())?;
            let is_plain = c_bytes(vfs.as_ref()?.zName).starts_with(b"unix");
            let is_open = !handle.as_ref()?.pMethods.is_null();
            (is_plain && is_open).then(|| Self { handle, _db: db.clone() })
        }
    }

    /// Opens a file only to read its bytes.
    pub fn open(path: &Path) -> Result<Self> {
        let db = Db::open_immutable(path)?;
        Self::of(&db, "main").ok_or_else(|| error!("the host's file layer cannot read it"))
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
                    .map(|method| method(self.handle, start, length, offset as i64))
            };
            if code != Some(0) {
                bail!("cannot be read at byte {offset}: it is cut short or on a failing disk");
            }
            offset += part.len() as u64;
        }
        Ok(())
    }
}

/// The text of a file that a user named, and which may by mistake be an open database.
pub fn read_text_file(path: &Path) -> Result<String> {
    let metadata = path.metadata().map_err(|cause| error!("cannot be opened: {cause}"))?;
    if !metadata.is_file() {
        bail!("expected a file, but found a folder or a device");
    }
    text::check_size(metadata.len())?;
    let mut bytes = vec![0; metadata.len() as usize];
    let path = std::path::absolute(path).map_err(|cause| error!("cannot be opened: {cause}"))?;
    RawFile::open(&path)?.read(0, &mut bytes)?;
    Ok(text::decode(&bytes).into_owned())
}
