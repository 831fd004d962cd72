//! The callbacks of SQLite's virtual-table interface.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::rc::Rc;

use sqlite3ext_sys::*;

use super::cursor::{self, Shared};
use super::plan::{self, Offer};
use super::term::Operator;
use super::{Description, Heading};
use crate::base::error::{Error, Result};
use crate::base::reserve;
use crate::sqlite::api::{c_bytes, c_text, guard, host, result_code, sqlite_text, version};
use crate::sqlite::function::destroy;
use crate::sqlite::{Db, value};

type Registered = Rc<Shared>;

#[repr(C)]
struct Vtab {
    base: sqlite3_vtab,
    /// SQLite keeps a module's data for as long as any of its tables is connected.
    registered: *const Registered,
}

#[repr(C)]
struct Cursor {
    base: sqlite3_vtab_cursor,
    rows: cursor::Cursor,
}

/// With no `xCreate` a table exists by itself, and with no `xUpdate` it is read-only.
static MODULE: sqlite3_module = sqlite3_module {
    xConnect: Some(connect),
    xBestIndex: Some(best_index),
    xDisconnect: Some(disconnect),
    xOpen: Some(open),
    xClose: Some(close),
    xFilter: Some(filter),
    xNext: Some(next),
    xEof: Some(eof),
    xColumn: Some(column),
    xRowid: Some(rowid),
    // SAFETY: zeros are version 0 and absent callbacks.
    ..unsafe { std::mem::zeroed() }
};

pub fn register(db: &Db, shared: Shared) -> Result<()> {
    let name = c_text(shared.table.name);
    let data = Box::into_raw(Box::new(Registered::new(shared))).cast();
    // SAFETY: SQLite owns `data`, and frees it with `destroy` even if this fails.
    let code = unsafe {
        host!(create_module_v2(
            db.handle(),
            name.as_ptr(),
            &MODULE,
            data,
            Some(destroy::<Registered>)
        ))
    };
    if code == 0 { Ok(()) } else { Err(db.last_error()) }
}

/// Runs a callback's work, and leaves any error where SQLite looks for it.
///
/// # Safety
/// `vtab` came from `connect`, and is still connected.
unsafe fn respond(vtab: *mut sqlite3_vtab, work: impl FnOnce(&Registered) -> Result<u32>) -> i32 {
    // SAFETY: promised by the caller.
    unsafe {
        let registered = &*(*vtab.cast::<Vtab>()).registered;
        guard(|| work(registered)).map_or_else(|error| fail(vtab, error), |code| code as i32)
    }
}

/// Leaves an error where SQLite looks for it, and gives its code.
///
/// # Safety
/// As for `respond`.
#[cold]
unsafe fn fail(vtab: *mut sqlite3_vtab, error: Error) -> i32 {
    // SAFETY: promised by the caller. SQLite frees the new message, and we the one it replaces.
    unsafe {
        let registered = &*(*vtab.cast::<Vtab>()).registered;
        let error = error.within(registered.table.name);
        host!(free((*vtab).zErrMsg.cast()));
        (*vtab).zErrMsg = sqlite_text(&error.to_string());
        result_code(&error)
    }
}

/// As `respond`, on a cursor.
///
/// # Safety
/// `cursor` came from `open`, and is not closed or in another callback.
unsafe fn on_cursor(
    cursor: *mut sqlite3_vtab_cursor,
    work: impl FnOnce(&mut cursor::Cursor) -> Result<()>,
) -> i32 {
    // SAFETY: promised by the caller.
    unsafe {
        let rows = &mut (*cursor.cast::<Cursor>()).rows;
        guard(|| reserve::check().and_then(|()| work(rows)))
            .map_or_else(|error| fail((*cursor).pVtab, error), |()| 0)
    }
}

fn schema(table: &Description) -> String {
    let declare = |column: &Heading| {
        let hidden = if column.is_extra { " HIDDEN" } else { "" };
        format!("\"{}\" {}{hidden}", column.name, column.kind.name())
    };
    let (shown, extra) = table.shown_and_extra();
    let arguments = table.arguments.iter().map(|argument| format!("\"{}\" HIDDEN", argument.name));
    let all = shown.iter().map(declare).chain(arguments).chain(extra.iter().map(declare));
    format!("CREATE TABLE x({})", all.collect::<Vec<_>>().join(", "))
}

unsafe extern "C" fn connect(
    db: *mut sqlite3,
    data: *mut c_void,
    _count: i32,
    _arguments: *const *const c_char,
    vtab: *mut *mut sqlite3_vtab,
    _message: *mut *mut c_char,
) -> i32 {
    let registered = data.cast::<Registered>().cast_const();
    // SAFETY: `data` is what `register` gave, and SQLite hands the table back to `disconnect`.
    let declare = || unsafe {
        let code = host!(declare_vtab(db, c_text(&schema(&(&*registered).table)).as_ptr()));
        if code == 0 {
            *vtab = Box::into_raw(Box::new(Vtab { base: std::mem::zeroed(), registered })).cast();
        }
        Ok(code)
    };
    guard(declare).unwrap_or(SQLITE_ERROR as i32)
}

unsafe extern "C" fn disconnect(vtab: *mut sqlite3_vtab) -> i32 {
    // SAFETY: `connect` made the box, and SQLite is done with it.
    unsafe {
        host!(free((*vtab).zErrMsg.cast()));
        destroy::<Vtab>(vtab.cast());
    }
    0
}

/// The constraints that SQLite offers, in its order.
///
/// # Safety
/// `info` is that of the running `xBestIndex`.
unsafe fn offers(info: *mut sqlite3_index_info, table: &Description) -> Vec<Offer> {
    // SAFETY: `aConstraint` has `nConstraint` entries, and `vtab_in` and `vtab_rhs_value` are
    // called only where they exist.
    let offer = |index: i32| unsafe {
        let constraint = *(*info).aConstraint.add(index as usize);
        let operator = match u32::from(constraint.op) {
            SQLITE_INDEX_CONSTRAINT_EQ => Some(Operator::Equal),
            SQLITE_INDEX_CONSTRAINT_GT | SQLITE_INDEX_CONSTRAINT_GE => Some(Operator::AtLeast),
            SQLITE_INDEX_CONSTRAINT_LT | SQLITE_INDEX_CONSTRAINT_LE => Some(Operator::AtMost),
            SQLITE_INDEX_CONSTRAINT_IS => Some(Operator::Is),
            SQLITE_INDEX_CONSTRAINT_ISNULL => Some(Operator::IsNull),
            SQLITE_INDEX_CONSTRAINT_LIMIT | SQLITE_INDEX_CONSTRAINT_OFFSET => None,
            _ => Some(Operator::Other),
        };
        let is_equality = matches!(operator, Some(Operator::Equal | Operator::Is));
        Offer {
            // LIMIT, OFFSET and the rowid are on no column.
            column: (operator.and(usize::try_from(constraint.iColumn).ok()))
                .map_or(usize::MAX, |column| table.renumber(column)),
            operator: operator.unwrap_or(Operator::Other),
            is_usable: constraint.usable != 0,
            is_literal: version() >= 3_038_000
                && host!(vtab_rhs_value(info, index, &mut null_mut())) == 0,
            // The collation of an IN is reported as binary even where it is not.
            is_binary: is_equality
                && (version() < 3_038_000 || host!(vtab_in(info, index, -1)) == 0)
                && c_bytes(host!(vtab_collation(info, index))).eq_ignore_ascii_case(b"binary"),
        }
    };
    // SAFETY: promised by the caller.
    (0..unsafe { (*info).nConstraint }).map(offer).collect()
}

unsafe extern "C" fn best_index(vtab: *mut sqlite3_vtab, info: *mut sqlite3_index_info) -> i32 {
    // SAFETY: SQLite gives a live table and `info`, with a usage entry for each constraint. It
    // frees the plan's text.
    unsafe {
        respond(vtab, |registered| {
            let table = &registered.table;
            let Some(choice) = plan::choose(table, &offers(info, table), (*info).colUsed)? else {
                return Ok(SQLITE_CONSTRAINT);
            };
            for (place, &offer) in choice.offers.iter().enumerate() {
                let usage = &mut *(*info).aConstraintUsage.add(offer);
                usage.argvIndex = place as i32 + 1;
                usage.omit = u8::from(place < choice.plan.arguments.len());
            }
            (*info).idxStr = sqlite_text(&serde_json::json!(choice.plan).to_string());
            (*info).needToFreeIdxStr = 1;
            (*info).estimatedCost = choice.cost;
            (*info).estimatedRows = choice.rows;
            Ok(SQLITE_OK)
        })
    }
}

unsafe extern "C" fn open(vtab: *mut sqlite3_vtab, cursor: *mut *mut sqlite3_vtab_cursor) -> i32 {
    // SAFETY: SQLite gives a live table, and hands the cursor back to `close`.
    unsafe {
        respond(vtab, |registered| {
            let base = sqlite3_vtab_cursor { pVtab: null_mut() };
            *cursor = Box::into_raw(Box::new(Cursor {
                base,
                rows: cursor::Cursor::new(registered.clone()),
            }))
            .cast();
            Ok(SQLITE_OK)
        })
    }
}

unsafe extern "C" fn close(cursor: *mut sqlite3_vtab_cursor) -> i32 {
    // SAFETY: `open` made the box, and SQLite is done with it.
    unsafe { destroy::<Cursor>(cursor.cast()) };
    0
}

unsafe extern "C" fn filter(
    cursor: *mut sqlite3_vtab_cursor,
    _number: i32,
    plan: *const c_char,
    count: i32,
    values: *mut *mut sqlite3_value,
) -> i32 {
    // SAFETY: SQLite gives a live cursor, the text from `best_index`, and `count` values.
    unsafe {
        let values = |place: usize| {
            assert!(place < count as usize, "SQLite gave fewer values than the plan takes");
            value::read(*values.add(place))
        };
        on_cursor(cursor, |rows| rows.start(c_bytes(plan), &values))
    }
}

unsafe extern "C" fn next(cursor: *mut sqlite3_vtab_cursor) -> i32 {
    // SAFETY: SQLite gives a live cursor.
    unsafe { on_cursor(cursor, |rows| rows.advance()) }
}

unsafe extern "C" fn eof(cursor: *mut sqlite3_vtab_cursor) -> i32 {
    // SAFETY: SQLite gives a live cursor.
    unsafe { (*cursor.cast::<Cursor>()).rows.is_done().into() }
}

unsafe extern "C" fn column(
    cursor: *mut sqlite3_vtab_cursor,
    context: *mut sqlite3_context,
    index: i32,
) -> i32 {
    // SAFETY: SQLite gives a live cursor and context.
    unsafe {
        on_cursor(cursor, |rows| {
            value::write(context, &rows.value(index as usize)?);
            Ok(())
        })
    }
}

unsafe extern "C" fn rowid(cursor: *mut sqlite3_vtab_cursor, rowid: *mut i64) -> i32 {
    // SAFETY: SQLite gives a live cursor and a place for the rowid.
    unsafe {
        on_cursor(cursor, |rows| {
            *rowid = rows.rowid();
            Ok(())
        })
    }
}
