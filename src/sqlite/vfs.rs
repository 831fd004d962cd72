//! The file layer of our own connections.
//!
//! SQLite's Unix layer takes POSIX locks, which it shares with every other copy of SQLite in the
//! process without knowing of them. This one reads as another process would. It writes only to
//! drafts, which have no name to open them by.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use sqlite3ext_sys::*;

use super::RawFile;
use super::api::{c_bytes, guard, host};
use super::file::read_up_to;
use super::shared_locks::{Guarded, LogIndex};
use crate::base::error::{Result, bail};

const NAME: &CStr = c"rocprof-sqlite";

/// The main file of a connection.
pub(super) enum Main {
    Database(Arc<Guarded>),
    Draft(File),
}

thread_local! {
    /// Handed over here, so that SQL which names this layer can open nothing.
    static OPENING: RefCell<Option<Main>> = const { RefCell::new(None) };
}

/// Calls `connect` with the name of a layer that gives `main` as the database.
pub(super) fn with_main<T>(main: Main, connect: impl FnOnce(&CStr) -> T) -> Result<T> {
    static IS_REGISTERED: OnceLock<bool> = OnceLock::new();
    if !IS_REGISTERED.get_or_init(register) {
        bail!("this SQLite has no Unix file layer");
    }
    OPENING.set(Some(main));
    let result = connect(NAME);
    OPENING.take();
    Ok(result)
}

fn register() -> bool {
    // SAFETY: the Unix layer is static, and all of its methods but `xOpen` ignore which layer they
    // are called for. Ours is never freed.
    unsafe {
        let unix = host!(vfs_find(c"unix".as_ptr()));
        if unix.is_null() {
            return false;
        }
        let mut own = unix.read();
        (own.iVersion, own.zName, own.pAppData) = (1, NAME.as_ptr(), unix.cast());
        own.szOsFile = own.szOsFile.max(size_of::<Handle>() as c_int);
        own.xOpen = Some(open);
        own.xDelete = Some(delete);
        host!(vfs_register(Box::into_raw(Box::new(own)), 0)) == 0
    }
}

enum Content {
    Database(Arc<Guarded>, LogIndex),
    /// A journal or a write-ahead log. One that its writer has just removed is empty.
    Log(Option<RawFile>),
    Draft(File),
}

impl Content {
    fn file(&self) -> Option<&File> {
        match self {
            Self::Database(database, _) => Some(database.file.0.file()),
            Self::Log(log) => log.as_ref().map(|log| log.0.file()),
            Self::Draft(file) => Some(file),
        }
    }
}

#[repr(C)]
struct Handle {
    base: sqlite3_file,
    content: *mut Content,
}

unsafe extern "C" fn open(
    vfs: *mut sqlite3_vfs,
    name: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    granted: *mut c_int,
) -> c_int {
    let is = |kind: u32| flags as u32 & kind != 0;
    // SAFETY: SQLite gives a name that outlives the file, and room for either layer's handle.
    unsafe {
        if !is(SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_MAIN_JOURNAL | SQLITE_OPEN_WAL) {
            let unix = (*vfs).pAppData.cast::<sqlite3_vfs>();
            let open = (*unix).xOpen.map(|open| open(unix, name, file, flags, granted));
            return open.unwrap_or(SQLITE_CANTOPEN as c_int);
        }
        (*file).pMethods = std::ptr::null();
        let path = Path::new(OsStr::from_bytes(c_bytes(name)));
        let content = guard(|| {
            Ok(match OPENING.take() {
                Some(Main::Database(database)) => Content::Database(database, LogIndex::of(path)),
                Some(Main::Draft(file)) => Content::Draft(file),
                None if is(SQLITE_OPEN_MAIN_DB) => bail!("it is not one of ours"),
                None => Content::Log(path.exists().then(|| RawFile::open(path)).transpose()?),
            })
        });
        let Ok(content) = content else { return SQLITE_CANTOPEN as c_int };
        if let Some(granted) = granted.as_mut() {
            let is_draft = matches!(content, Content::Draft(_));
            *granted = if is_draft { flags } else { SQLITE_OPEN_READONLY as c_int };
        }
        let (base, content) = (sqlite3_file { pMethods: &METHODS }, Box::new(content));
        file.cast::<Handle>().write(Handle { base, content: Box::into_raw(content) });
    }
    0
}

/// SQLite would tidy away a journal or a log beside an empty database.
extern "C" fn delete(_: *mut sqlite3_vfs, _: *const c_char, _: c_int) -> c_int {
    0
}

/// # Safety
/// `open` made the file, it is not closed, and its connection's mutex is held.
unsafe fn with(file: *mut sqlite3_file, work: impl FnOnce(&mut Content) -> u32) -> c_int {
    // SAFETY: promised by the caller.
    let content = unsafe { &mut *(*file.cast::<Handle>()).content };
    guard(|| Ok(work(content))).unwrap_or(SQLITE_IOERR) as c_int
}

fn code_of(result: io::Result<()>) -> u32 {
    match result.map_err(|cause| cause.kind()) {
        Ok(()) => SQLITE_OK,
        Err(ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => SQLITE_FULL,
        Err(_) => SQLITE_IOERR,
    }
}

/// Defines a method of an open file.
macro_rules! method {
    ($name:ident($content:pat $(, $argument:ident: $type:ty)*) $body:block) => {
        unsafe extern "C" fn $name(file: *mut sqlite3_file $(, $argument: $type)*) -> c_int {
            // SAFETY: SQLite calls it on an open file of ours, with the pointers that it documents.
            unsafe { with(file, |$content| $body) }
        }
    };
}

unsafe extern "C" fn close(file: *mut sqlite3_file) -> c_int {
    // SAFETY: `open` made the box, and SQLite closes a file once.
    let mut content = unsafe { Box::from_raw((*file.cast::<Handle>()).content) };
    let _ = guard(move || {
        if let Content::Database(database, index) = &mut *content {
            index.close();
            database.unlock();
        }
        Ok(())
    });
    0
}

method!(read(content, start: *mut c_void, length: c_int, offset: i64) {
    start.cast::<u8>().write_bytes(0, length as usize);
    let buffer = std::slice::from_raw_parts_mut(start.cast(), length as usize);
    match content.file().map_or(Ok(0), |file| read_up_to(file, offset as u64, buffer)) {
        Ok(count) if count < buffer.len() => SQLITE_IOERR_SHORT_READ,
        result => code_of(result.map(drop)),
    }
});

method!(write(content, start: *const c_void, length: c_int, offset: i64) {
    let Content::Draft(file) = content else { return SQLITE_READONLY };
    let bytes = std::slice::from_raw_parts(start.cast(), length as usize);
    code_of(file.write_all_at(bytes, offset as u64))
});

method!(truncate(content, size: i64) {
    let Content::Draft(file) = content else { return SQLITE_READONLY };
    code_of(file.set_len(size as u64))
});

method!(sync(content, _flags: c_int) {
    if let Content::Draft(file) = content { code_of(file.sync_data()) } else { SQLITE_OK }
});

method!(file_size(content, size: *mut i64) {
    let length = content.file().map_or(Ok(0), |file| file.metadata().map(|it| it.len()));
    code_of(length.map(|length| *size = length as i64))
});

method!(lock(content, level: c_int) {
    match content {
        Content::Database(database, _) if level == SQLITE_LOCK_SHARED as c_int => {
            database.lock_shared()
        }
        Content::Database(..) => SQLITE_READONLY,
        _ => SQLITE_OK,
    }
});

method!(unlock(content, level: c_int) {
    if let (Content::Database(database, _), 0) = (content, level) {
        database.unlock();
    }
    SQLITE_OK
});

method!(has_writer(content, answer: *mut c_int) {
    *answer = matches!(content, Content::Database(database, _) if database.has_writer()).into();
    SQLITE_OK
});

method!(control(_, _operation: c_int, _argument: *mut c_void) { SQLITE_NOTFOUND });

// For the size of a sector and the device's traits, where 0 stands for the defaults.
method!(unknown(_) { 0 });

method!(map_index(content, number: c_int, bytes: c_int, _grow: c_int, region: *mut *mut c_void) {
    let Content::Database(database, index) = content else { return SQLITE_IOERR };
    let mapped = index.region(database, number as usize, bytes as usize);
    *region = mapped.unwrap_or(std::ptr::null_mut());
    mapped.err().unwrap_or(SQLITE_READONLY)
});

method!(lock_index(content, first: c_int, count: c_int, flags: c_int) {
    let Content::Database(database, index) = content else { return SQLITE_IOERR };
    if flags as u32 & SQLITE_SHM_UNLOCK != 0 {
        index.unlock(first.into(), count.into());
        return SQLITE_OK;
    }
    match flags as u32 & SQLITE_SHM_SHARED {
        0 => SQLITE_BUSY,
        _ => index.lock_shared(database, first.into(), count.into()),
    }
});

extern "C" fn barrier(_: *mut sqlite3_file) {
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
}

method!(unmap_index(content, _delete: c_int) {
    if let Content::Database(_, index) = content {
        index.close();
    }
    SQLITE_OK
});

static METHODS: sqlite3_io_methods = sqlite3_io_methods {
    iVersion: 2,
    xClose: Some(close),
    xRead: Some(read),
    xWrite: Some(write),
    xTruncate: Some(truncate),
    xSync: Some(sync),
    xFileSize: Some(file_size),
    xLock: Some(lock),
    xUnlock: Some(unlock),
    xCheckReservedLock: Some(has_writer),
    xFileControl: Some(control),
    xSectorSize: Some(unknown),
    xDeviceCharacteristics: Some(unknown),
    xShmMap: Some(map_index),
    xShmLock: Some(lock_index),
    xShmBarrier: Some(barrier),
    xShmUnmap: Some(unmap_index),
};
