//! The declarations of SQLite's public-domain headers that this project and `sqlite-loadable` use.
//!
//! It replaces the published crate of this name, which needs libclang and compiles a SQLite that an
//! extension never links. The order of fields is the ABI. `tests/sql/abi.rs` checks every public
//! field and constant against the headers.
#![no_std]
#![allow(non_camel_case_types, non_snake_case)]

mod constants;
mod file;
mod routines;
mod vtab;

use core::ffi::{c_char, c_int, c_uchar, c_uint, c_void};

pub use constants::*;
pub use file::*;
pub use routines::*;
pub use vtab::*;

/// A run of function pointers that nothing calls. Its field is named for the first of them.
type Unused<const COUNT: usize> = [usize; COUNT];

type Destructor = Option<unsafe extern "C" fn(*mut c_void)>;
/// The callbacks of an SQL function: one that takes arguments, and one that gives a result.
type Call = Option<unsafe extern "C" fn(*mut sqlite3_context, c_int, *mut *mut sqlite3_value)>;
type Finish = Option<unsafe extern "C" fn(*mut sqlite3_context)>;

#[repr(C)]
pub struct sqlite3 {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct sqlite3_context {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct sqlite3_stmt {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct sqlite3_value {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct sqlite3_mutex {
    _opaque: [u8; 0],
}
