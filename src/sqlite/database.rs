//! A connection: the host's own, or one opened with the host's library.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_void};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::{Arc, OnceLock};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlite3ext_sys::*;

use super::RawFile;
use super::api::{self, c_bytes, c_text, host};
use super::shared_locks::Guarded;
use super::vfs::{self, Main};
use crate::base::error::{Error, Result, error};
use crate::base::workers::is_worker_thread;

/// How long to wait for a writer. Short enough that Ctrl-C still answers within a second.
pub(super) const BUSY_TIMEOUT_MS: i32 = 700;

/// A connection. A worker thread that uses the host's own panics.
pub struct Db {
    handle: *mut sqlite3,
    owned: bool,
    database: Option<Arc<Guarded>>,
}

// SAFETY: connections that we open are serialised by SQLite. The host's is only carried by
// worker threads: `handle` keeps every call on the host's own thread.
unsafe impl Send for Db {}
// SAFETY: as for `Send`.
unsafe impl Sync for Db {}

fn uri(path: &Path, query: &str) -> CString {
    c_text(&format!(
        "file:{}{query}",
        percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC)
    ))
}

impl Db {
    /// # Safety
    /// The connection stays open for as long as the result is used.
    pub(super) unsafe fn borrowed(handle: *mut sqlite3) -> Arc<Self> {
        Arc::new(Self { handle, owned: false, database: None })
    }

    pub(super) fn handle(&self) -> *mut sqlite3 {
        assert!(self.is_usable(), "a worker thread reached for the host's connection");
        self.handle
    }

    /// Whether this thread may use the connection.
    pub fn is_usable(&self) -> bool {
        self.owned || !is_worker_thread()
    }

    /// Opens a file to read. Nothing is read or locked yet.
    pub fn open_to_read(path: &Path) -> Result<Arc<Self>> {
        Self::open(RawFile::open(path)?, path, "")
    }

    /// Opens a file with no locks, and with no journal or WAL file looked for.
    pub fn open_immutable(file: RawFile, path: &Path) -> Result<Arc<Self>> {
        Self::open(file, path, "?immutable=1")
    }

    /// Opens an empty file to write, which is to become `path`. It can have no journal.
    pub fn open_draft(draft: &File, path: &Path) -> Result<Arc<Self>> {
        let draft = draft.try_clone().map_err(|cause| error!("cannot be opened: {cause}"))?;
        vfs::with_main(Main::Draft(draft), |layer| {
            Self::connect(&uri(path, ""), SQLITE_OPEN_READWRITE, Some(layer), None)
        })?
    }

    fn open(file: RawFile, path: &Path, query: &str) -> Result<Arc<Self>> {
        let database = Arc::new(Guarded::new(file));
        vfs::with_main(Main::Database(database.clone()), |layer| {
            Self::connect(&uri(path, query), SQLITE_OPEN_READONLY, Some(layer), Some(database))
        })?
    }

    fn connect(
        name: &CStr,
        mode: u32,
        layer: Option<&CStr>,
        database: Option<Arc<Guarded>>,
    ) -> Result<Arc<Self>> {
        let flags = mode | SQLITE_OPEN_URI | SQLITE_OPEN_FULLMUTEX | SQLITE_OPEN_PRIVATECACHE;
        let (mut handle, layer) = (null_mut(), layer.map_or(null(), CStr::as_ptr));
        // SAFETY: the names and the slot for the handle outlive the call.
        let code = unsafe { host!(open_v2(name.as_ptr(), &mut handle, flags as i32, layer)) };
        let db = Self { handle, owned: true, database };
        if code != 0 {
            return Err(db.last_error());
        }
        // SAFETY: the connection is open.
        unsafe { host!(busy_timeout(handle, BUSY_TIMEOUT_MS)) };
        Ok(Arc::new(db))
    }

    /// The file of a connection that we opened to read.
    pub fn database(&self) -> Option<&Guarded> {
        self.database.as_deref()
    }

    /// The handle of a schema's file, if it is an open, ordinary file.
    pub(super) fn unix_file(&self, schema: &str) -> Option<*mut sqlite3_file> {
        // SAFETY: each operation writes one pointer, to something that the connection keeps.
        unsafe {
            let vfs =
                self.file_control(schema, SQLITE_FCNTL_VFS_POINTER, null_mut::<sqlite3_vfs>())?;
            let handle =
                self.file_control(schema, SQLITE_FCNTL_FILE_POINTER, null_mut::<sqlite3_file>())?;
            let is_plain = c_bytes(vfs.as_ref()?.zName).starts_with(b"unix");
            (is_plain && !handle.as_ref()?.pMethods.is_null()).then_some(handle)
        }
    }

    /// Whether the host's library may be used from several threads.
    pub fn allows_threads() -> bool {
        static ALLOWED: OnceLock<bool> = OnceLock::new();
        *ALLOWED.get_or_init(|| {
            // SAFETY: the connection is open. Its mutex is null only if SQLite has none.
            let has_mutex = |db: Arc<Db>| unsafe { !host!(db_mutex(db.handle())).is_null() };
            Self::connect(c":memory:", SQLITE_OPEN_READONLY, None, None).is_ok_and(has_mutex)
        })
    }

    /// What tells this connection from the other open ones.
    pub fn address(&self) -> usize {
        self.handle() as usize
    }

    /// The file of a schema, unless it is in memory.
    pub fn path(&self, schema: &str) -> Option<PathBuf> {
        // SAFETY: the connection is open, and the name is copied before it can change.
        let name = unsafe { c_bytes(host!(db_filename(self.handle(), c_text(schema).as_ptr()))) };
        (!name.is_empty()).then(|| OsStr::from_bytes(name).into())
    }

    /// Whether the connection may hold changes to a schema that its file does not.
    pub fn may_be_writing(&self, schema: &str) -> bool {
        // SAFETY: the connection is open, `txn_state` is only called where it exists, and
        // LOCKSTATE writes one int.
        unsafe {
            if api::version() >= 3_034_000 {
                let state = host!(txn_state(self.handle(), c_text(schema).as_ptr()));
                return state == SQLITE_TXN_WRITE as i32;
            }
            let lock = self.file_control(schema, SQLITE_FCNTL_LOCKSTATE, 0i32);
            host!(get_autocommit(self.handle())) == 0 || lock > Some(SQLITE_LOCK_SHARED as i32)
        }
    }

    /// Changes whenever a write to a schema is committed, by any connection.
    pub fn data_version(&self, schema: &str) -> Option<u32> {
        // SAFETY: DATA_VERSION writes one unsigned int.
        unsafe { self.file_control(schema, SQLITE_FCNTL_DATA_VERSION, 0u32) }
    }

    /// Whether a schema's file was deleted or replaced since it was opened.
    pub fn has_moved(&self, schema: &str) -> bool {
        // SAFETY: HAS_MOVED writes one int.
        unsafe { self.file_control(schema, SQLITE_FCNTL_HAS_MOVED, 0i32) != Some(0) }
    }

    /// # Safety
    /// `operation` writes at most a `T`.
    unsafe fn file_control<T>(&self, schema: &str, operation: u32, mut slot: T) -> Option<T> {
        let (name, target): (CString, *mut c_void) = (c_text(schema), (&raw mut slot).cast());
        // SAFETY: the connection is open, and the caller vouches for the slot's type.
        let code =
            unsafe { host!(file_control(self.handle(), name.as_ptr(), operation as i32, target)) };
        (code == 0).then_some(slot)
    }

    /// Whether the call that just failed met a writer in the middle of changing a log's index.
    pub(super) fn met_changing_index(&self) -> bool {
        // SAFETY: the connection is open.
        let code = unsafe { host!(extended_errcode(self.handle())) } as u32;
        matches!(code, SQLITE_READONLY_RECOVERY | SQLITE_READONLY_CANTINIT)
    }

    /// The error of the call that just failed, with what to do about it where that is known.
    pub(super) fn last_error(&self) -> Error {
        // SAFETY: the connection is open, and the message is copied before the next call.
        let (code, message) = unsafe {
            let message = String::from_utf8_lossy(c_bytes(host!(errmsg(self.handle()))));
            (host!(extended_errcode(self.handle())) as u32, message.into_owned())
        };
        match code & 0xff {
            SQLITE_INTERRUPT => Error::interrupted(),
            SQLITE_BUSY => error!("{message}; wait for the program that writes it to finish"),
            SQLITE_CORRUPT => error!("damaged or cut short ({message}); copy or record it again"),
            SQLITE_NOMEM => Error::out_of_memory(),
            _ if code == SQLITE_READONLY_ROLLBACK => error!(
                "its writer was killed and left a hot journal; copy the file together with its \
                 -journal, and read the copy once with sqlite3 to recover it"
            ),
            _ => Error::new(message),
        }
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: statements and files keep the connection alive, so none is left.
            unsafe { host!(close(self.handle)) };
        }
    }
}
