//! A reader's part in SQLite's locking protocols, as sqlite.org/walformat.html and os_unix.c have
//! them. It writes nothing, not even to the `-shm` file.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use sqlite3ext_sys::*;

use super::RawFile;

const PENDING_BYTE: i64 = 0x4000_0000;
const RESERVED_BYTE: i64 = PENDING_BYTE + 1;
const FIRST_SHARED_BYTE: i64 = PENDING_BYTE + 2;
const SHARED_BYTES: i64 = 510;
/// In the `-shm` file.
const FIRST_LOG_LOCK: i64 = 120;
/// Whoever uses the `-shm` file locks this byte to read. With no such lock, its content is stale.
const IN_USE_BYTE: i64 = 128;

/// A database file, and whether its writers can be kept out.
pub struct Guarded {
    pub file: RawFile,
    lacks_locks: AtomicBool,
}

impl Guarded {
    pub(super) fn new(file: RawFile) -> Self {
        Self { file, lacks_locks: AtomicBool::new(false) }
    }

    /// Whether a lock could not be had, as on a file system that has none.
    pub fn lacks_locks(&self) -> bool {
        self.lacks_locks.load(Relaxed)
    }

    fn lock_in(&self, file: Option<&RawFile>, start: i64, length: i64) -> u32 {
        match file.map(|file| file.0.lock_to_read(start, length)) {
            Some(Ok(true)) => {}
            Some(Ok(false)) => return SQLITE_BUSY,
            _ => self.lacks_locks.store(true, Relaxed),
        }
        SQLITE_OK
    }

    pub(super) fn lock_shared(&self) -> u32 {
        // A writer that waits for the readers to leave holds this byte.
        if self.lock_in(Some(&self.file), PENDING_BYTE, 1) != SQLITE_OK {
            return SQLITE_BUSY;
        }
        let code = self.lock_in(Some(&self.file), FIRST_SHARED_BYTE, SHARED_BYTES);
        self.file.0.unlock(PENDING_BYTE, 1);
        code
    }

    pub(super) fn unlock(&self) {
        self.file.0.unlock(0, 0);
    }

    pub(super) fn has_writer(&self) -> bool {
        self.file.0.lock_of_others(RESERVED_BYTE).is_some()
    }
}

/// The `-shm` file of a write-ahead log.
pub(super) struct LogIndex {
    path: PathBuf,
    file: Option<RawFile>,
    is_joined: bool,
    /// Each with its number, its address and its length.
    mappings: Vec<(usize, *mut c_void, usize)>,
}

impl LogIndex {
    pub fn of(database: &Path) -> Self {
        let mut path = database.as_os_str().to_owned();
        path.push("-shm");
        Self { path: path.into(), file: None, is_joined: false, mappings: Vec::new() }
    }

    /// One region, or null past the last. Where nobody keeps the file up to date, the error has
    /// SQLite index the log in its own memory.
    pub fn region(
        &mut self,
        of: &Guarded,
        number: usize,
        bytes: usize,
    ) -> Result<*mut c_void, u32> {
        if self.file.is_none() {
            self.file = RawFile::open(&self.path).ok();
        }
        let file = self.file.as_ref().ok_or(SQLITE_READONLY_CANTINIT)?;
        if !self.is_joined {
            file.0.lock_of_others(IN_USE_BYTE).ok_or(SQLITE_READONLY_CANTINIT)?;
            self.is_joined = of.lock_in(Some(file), IN_USE_BYTE, 1) == SQLITE_OK;
            if !self.is_joined {
                return Err(SQLITE_BUSY);
            }
        }
        let (start, end) = (number * bytes, (number + 1) * bytes);
        if let Some((_, address, length)) = self.mappings.iter().find(|it| it.0 == number) {
            return Ok(address.wrapping_byte_add(length - bytes));
        }
        if file.size().map_err(|_| SQLITE_IOERR)? < end as u64 {
            return Ok(null_mut());
        }
        // SAFETY: a new mapping disturbs no other. Writers cut the file only if nobody has joined.
        let (address, length) = unsafe {
            let start = start - start % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let (length, descriptor) = (end - start, file.0.file().as_raw_fd());
            let (access, sharing) = (libc::PROT_READ, libc::MAP_SHARED);
            (libc::mmap(null_mut(), length, access, sharing, descriptor, start as i64), length)
        };
        if address == libc::MAP_FAILED {
            return Err(SQLITE_NOMEM);
        }
        self.mappings.push((number, address, length));
        Ok(address.wrapping_byte_add(length - bytes))
    }

    pub fn lock_shared(&self, of: &Guarded, first: i64, count: i64) -> u32 {
        of.lock_in(self.file.as_ref(), FIRST_LOG_LOCK + first, count)
    }

    pub fn unlock(&self, first: i64, count: i64) {
        self.file.iter().for_each(|file| file.0.unlock(FIRST_LOG_LOCK + first, count));
    }

    pub fn close(&mut self) {
        for (_, address, length) in self.mappings.drain(..) {
            // SAFETY: it was mapped here, and SQLite has given it up.
            unsafe { libc::munmap(address, length) };
        }
        self.file.take().iter().for_each(|file| file.0.unlock(0, 0));
        self.is_joined = false;
    }
}
