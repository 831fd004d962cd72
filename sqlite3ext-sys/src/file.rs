//! SQLite's file layer: version 2 of a file's methods, and version 1 of the layer's.

use crate::*;

#[repr(C)]
pub struct sqlite3_file {
    pub pMethods: *const sqlite3_io_methods,
}

type File = *mut sqlite3_file;

#[repr(C)]
pub struct sqlite3_io_methods {
    pub iVersion: c_int,
    pub xClose: Option<unsafe extern "C" fn(File) -> c_int>,
    pub xRead: Option<unsafe extern "C" fn(File, *mut c_void, c_int, i64) -> c_int>,
    pub xWrite: Option<unsafe extern "C" fn(File, *const c_void, c_int, i64) -> c_int>,
    pub xTruncate: Option<unsafe extern "C" fn(File, i64) -> c_int>,
    pub xSync: Option<unsafe extern "C" fn(File, c_int) -> c_int>,
    pub xFileSize: Option<unsafe extern "C" fn(File, *mut i64) -> c_int>,
    pub xLock: Option<unsafe extern "C" fn(File, c_int) -> c_int>,
    pub xUnlock: Option<unsafe extern "C" fn(File, c_int) -> c_int>,
    pub xCheckReservedLock: Option<unsafe extern "C" fn(File, *mut c_int) -> c_int>,
    pub xFileControl: Option<unsafe extern "C" fn(File, c_int, *mut c_void) -> c_int>,
    pub xSectorSize: Option<unsafe extern "C" fn(File) -> c_int>,
    pub xDeviceCharacteristics: Option<unsafe extern "C" fn(File) -> c_int>,
    pub xShmMap: Option<unsafe extern "C" fn(File, c_int, c_int, c_int, *mut *mut c_void) -> c_int>,
    pub xShmLock: Option<unsafe extern "C" fn(File, c_int, c_int, c_int) -> c_int>,
    pub xShmBarrier: Option<unsafe extern "C" fn(File)>,
    pub xShmUnmap: Option<unsafe extern "C" fn(File, c_int) -> c_int>,
}

#[repr(C)]
pub struct sqlite3_vfs {
    pub iVersion: c_int,
    pub szOsFile: c_int,
    pub mxPathname: c_int,
    pub pNext: *mut sqlite3_vfs,
    pub zName: *const c_char,
    pub pAppData: *mut c_void,
    pub xOpen:
        Option<unsafe extern "C" fn(*mut Self, *const c_char, File, c_int, *mut c_int) -> c_int>,
    pub xDelete: Option<unsafe extern "C" fn(*mut Self, *const c_char, c_int) -> c_int>,
    _xAccess: Unused<9>,
    pub xGetLastError: Option<unsafe extern "C" fn(*mut Self, c_int, *mut c_char) -> c_int>,
}
