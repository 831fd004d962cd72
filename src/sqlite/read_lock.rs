//! A read transaction on one schema, and its file under that lock.
#![allow(unsafe_code)]

use std::sync::{Arc, Mutex};
use std::time::Duration;

use sqlite3ext_sys::*;

use super::database::BUSY_TIMEOUT_MS;
use super::file::cannot_read;
use super::{Db, Statement, Value};
use crate::base::error::{Result, error};
use crate::base::text::identifier;

/// SQLite's Unix layer expects reads below 128 KiB.
const LONGEST_READ: usize = 0x1f000;

/// While it lives, no other connection can change the schema's file, and nobody can detach it.
pub struct ReadLock {
    pub db: Arc<Db>,
    pub schema: String,
    /// Changes when a table is made, altered or moved.
    pub schema_version: i64,
    /// Left on its first row, which keeps the transaction open.
    _statement: Mutex<Statement>,
}

impl ReadLock {
    pub fn take(db: Arc<Db>, schema: &str) -> Result<Arc<Self>> {
        // Unlike a SELECT, this takes the lock without parsing the schema.
        let mut statement = db.prepare(&format!("PRAGMA {}.schema_version", identifier(schema)))?;
        let mut waits = 0..BUSY_TIMEOUT_MS;
        while let Err(error) = statement.step() {
            // SQLite waits for a lock by itself, but not for this.
            if !db.met_changing_index() || waits.next().is_none() {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(1));
            statement.restart([])?;
        }
        let version =
            statement.values().next().unwrap_or(Value::Null).integer("the schema version")?;
        Ok(Arc::new(Self {
            db,
            schema: schema.into(),
            schema_version: version.unwrap_or(0),
            _statement: Mutex::new(statement),
        }))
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
