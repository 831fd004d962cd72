//! The host's table of API routines, and the guard around every callback.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, Once};

use sqlite_loadable::ext::{faux_sqlite_extension_init2, sqlite3_api_routines};

use crate::base::error::{Error, Result, error};
use crate::base::sync::lock;

static ROUTINES: AtomicPtr<sqlite3_api_routines> = AtomicPtr::new(null_mut());
/// Not one for each thread: a worker's panic is caught on the host's thread.
static LAST_PANIC_AT: Mutex<Option<String>> = Mutex::new(None);

/// Calls a routine of the host. Only the one slot is read, as an old host's table is shorter.
macro_rules! host {
    ($routine:ident($($argument:expr),* $(,)?)) => {
        (*$crate::sqlite::api::routines())
            .$routine
            .expect(concat!("the host lacks sqlite3_", stringify!($routine)))($($argument),*)
    };
}
pub(super) use host;

pub(super) fn routines() -> *mut sqlite3_api_routines {
    let routines = ROUTINES.load(Ordering::Acquire);
    assert!(!routines.is_null(), "the extension has not been loaded");
    routines
}

/// Keeps the host's table. False if another copy of SQLite in this process came first:
/// a callback cannot tell which copy called it.
pub(super) fn adopt(routines: *mut sqlite3_api_routines) -> bool {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        // SAFETY: `Once` orders this write before every read, and the host's table is static.
        unsafe { faux_sqlite_extension_init2(routines) };
        ROUTINES.store(routines, Ordering::Release);
        // The hook is this library's own. A panic is reported as an SQL error instead.
        std::panic::set_hook(Box::new(|panic| {
            *lock(&LAST_PANIC_AT) =
                panic.location().map(|place| format!(" at {}:{}", place.file(), place.line()));
        }));
    });
    ROUTINES.load(Ordering::Acquire) == routines
}

/// The host's version, such as 3026000.
pub(super) fn version() -> i32 {
    // SAFETY: takes no arguments.
    unsafe { host!(libversion_number()) }
}

/// Runs a callback's work, and turns a panic into an error.
#[inline]
pub(super) fn guard<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        let place = lock(&LAST_PANIC_AT).take().unwrap_or_default();
        Err(error!("internal error{place} ({text}); please report it with the query"))
    })
}

/// Text for C, with any NUL made visible.
pub(super) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("no NUL is left")
}

/// A copy of the text that SQLite can free. It is never used as a format.
pub(super) fn sqlite_text(text: &str) -> *mut c_char {
    // SAFETY: the format takes one string, which lives until the call returns.
    unsafe { host!(mprintf(c"%s".as_ptr(), c_text(text).as_ptr())) }
}

/// The bytes of a C string, or none for a null pointer.
///
/// # Safety
/// `text` is null, or ends in a NUL and outlives `'a`.
pub(super) unsafe fn c_bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: promised by the caller.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

/// The result code that stands for an error.
pub(super) fn result_code(error: &Error) -> i32 {
    use sqlite3ext_sys::{SQLITE_ERROR, SQLITE_INTERRUPT};
    (if error.is_interrupted() { SQLITE_INTERRUPT } else { SQLITE_ERROR }) as i32
}

/// SQL's `text GLOB pattern`.
pub fn glob_matches(pattern: &str, text: &str) -> bool {
    // SAFETY: both strings live until the call returns.
    unsafe { host!(strglob(c_text(pattern).as_ptr(), c_text(text).as_ptr())) == 0 }
}
