//! What happens between the host's `load_extension` and the safe registration code.
#![allow(unsafe_code)]

use std::ffi::c_char;
use std::sync::Arc;

use sqlite_loadable::ext::{sqlite3, sqlite3_api_routines};

use super::Db;
use super::api::{adopt, c_text, guard, result_code};
use crate::base::error::{Result, bail, error};

/// Exports the symbol that SQLite looks for, and has it call `$register(host)`.
macro_rules! entry_point {
    ($symbol:ident, $register:path) => {
        /// The entry point.
        ///
        /// # Safety
        /// Only SQLite calls it, with the arguments that `sqlite3_load_extension` documents.
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $symbol(
            db: *mut sqlite_loadable::ext::sqlite3,
            message: *mut *mut std::ffi::c_char,
            routines: *mut sqlite_loadable::ext::sqlite3_api_routines,
        ) -> i32 {
            // SAFETY: SQLite's own arguments are passed on.
            unsafe { $crate::sqlite::initialise(db, message, routines, $register) }
        }
    };
}
pub(crate) use entry_point;

/// Checks the host, then registers the extension on one connection.
///
/// # Safety
/// The pointers are those that SQLite gave to the entry point.
pub unsafe fn initialise(
    db: *mut sqlite3,
    message: *mut *mut c_char,
    routines: *mut sqlite3_api_routines,
    register: fn(Arc<Db>) -> Result<()>,
) -> i32 {
    if routines.is_null() {
        return result_code(&error!("this SQLite was built without loadable extensions"));
    }
    let outcome = guard(|| {
        if !adopt(routines) {
            bail!(
                "this library already serves another copy of SQLite in this process; \
                 load a copy of the file from another folder"
            );
        }
        if super::api::version() < 3_026_000 {
            bail!("expected SQLite 3.26 or later, but found version {}", super::api::version());
        }
        // SAFETY: what is registered is destroyed before the connection is.
        register(unsafe { Db::borrowed(db) })
    });
    let Err(error) = outcome else { return 0 };
    let text = c_text(&format!("rocprof-sqlite: {error}"));
    // SAFETY: this host's own allocator makes the message, which the host then frees.
    unsafe {
        if let (Some(mprintf), false) = ((*routines).mprintf, message.is_null()) {
            *message = mprintf(c"%s".as_ptr(), text.as_ptr());
        }
    }
    result_code(&error)
}
