//! Prepared statements.
#![allow(unsafe_code)]

use std::ptr::null_mut;
use std::sync::Arc;

use sqlite3ext_sys::*;

use super::api::{c_bytes, c_text, host};
use super::value::{self, transient};
use super::{Db, Value};
use crate::base::error::Result;
use crate::base::workers::Host;

pub struct Statement {
    handle: *mut sqlite3_stmt,
    db: Arc<Db>,
}

// SAFETY: a statement may be used wherever its connection may; see `Db`.
unsafe impl Send for Statement {}

impl Db {
    pub fn prepare(self: &Arc<Self>, sql: &str) -> Result<Statement> {
        let (sql, mut handle) = (c_text(sql), null_mut());
        // SAFETY: the connection is open, and the text and the slot outlive the call.
        let code =
            unsafe { host!(prepare_v2(self.handle(), sql.as_ptr(), -1, &mut handle, null_mut())) };
        if code == 0 { Ok(Statement { handle, db: self.clone() }) } else { Err(self.last_error()) }
    }

    /// Runs one statement to its end.
    pub fn execute(self: &Arc<Self>, sql: &str) -> Result<()> {
        self.query(sql).map(drop)
    }

    /// All the rows of one statement.
    pub fn query(self: &Arc<Self>, sql: &str) -> Result<Vec<Vec<Value<'static>>>> {
        let mut statement = self.prepare(sql)?;
        let mut rows = Vec::new();
        while statement.step()? {
            rows.push(statement.values().map(Value::into_owned).collect());
        }
        Ok(rows)
    }

    /// The names of the main and attached databases.
    pub fn schemas(self: &Arc<Self>) -> Result<Vec<String>> {
        let rows = self.query("PRAGMA database_list")?;
        let names = rows.iter().filter_map(|row| row[1].text("a schema").ok().flatten());
        Ok(names.filter(|name| *name != "temp").map(String::from).collect())
    }
}

impl Host for Db {
    fn is_interrupted(self: Arc<Self>) -> bool {
        // Hosts before 3.41 have no direct way to ask, but every host fails a nested statement.
        self.execute("SELECT 1").is_err_and(|error| error.is_interrupted())
    }
}

impl Statement {
    /// Starts the statement again with these parameters.
    pub fn restart<'a>(&mut self, parameters: impl IntoIterator<Item = Value<'a>>) -> Result<()> {
        let handle = self.handle;
        // SAFETY: the statement is live.
        unsafe { host!(reset(handle)) };
        for (index, parameter) in (1..).zip(parameters) {
            // SAFETY: the statement is live, and SQLite copies the bytes.
            let code = unsafe {
                match parameter {
                    Value::Null => host!(bind_null(handle, index)),
                    Value::Integer(number) => host!(bind_int64(handle, index, number)),
                    Value::Real(number) => host!(bind_double(handle, index, number)),
                    Value::Text(text) => {
                        let (start, length) = (text.as_ptr().cast(), text.len() as u64);
                        host!(bind_text64(
                            handle,
                            index,
                            start,
                            length,
                            transient(),
                            SQLITE_UTF8 as u8
                        ))
                    }
                    Value::Blob(bytes) => {
                        let (start, length) = (bytes.as_ptr().cast(), bytes.len() as u64);
                        host!(bind_blob64(handle, index, start, length, transient()))
                    }
                }
            };
            if code != 0 {
                return Err(self.db.last_error());
            }
        }
        Ok(())
    }

    /// Moves to the next row. False at the end.
    pub fn step(&mut self) -> Result<bool> {
        assert!(self.db.is_usable(), "a worker thread reached for the host's connection");
        // SAFETY: the statement is live.
        match unsafe { host!(step(self.handle)) } as u32 {
            SQLITE_ROW => Ok(true),
            SQLITE_DONE => Ok(false),
            _ => Err(self.db.last_error()),
        }
    }

    fn column_count(&self) -> i32 {
        // SAFETY: the statement is live.
        unsafe { host!(column_count(self.handle)) }
    }

    /// The name and declared type of each column.
    pub fn columns(&self) -> Vec<(String, String)> {
        // SAFETY: the statement is live, and both texts are copied at once.
        let describe = |index| unsafe {
            let copy = |text| String::from_utf8_lossy(c_bytes(text)).into_owned();
            let name = copy(host!(column_name(self.handle, index)));
            (name, copy(host!(column_decltype(self.handle, index))))
        };
        (0..self.column_count()).map(describe).collect()
    }

    /// The current row.
    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        // SAFETY: the row stays until the next step, which needs `&mut self`. No other thread
        // uses the statement.
        let read = |index| unsafe { value::read(host!(column_value(self.handle, index))) };
        (0..self.column_count()).map(read)
    }

    /// A text column of the current row as it is stored, which need not be valid UTF-8.
    pub fn text_bytes(&self, column: usize) -> &[u8] {
        // SAFETY: as in `values`. The length is asked for after the pointer.
        unsafe {
            let start = host!(column_text(self.handle, column as i32));
            let length = host!(column_bytes(self.handle, column as i32)) as usize;
            if start.is_null() { &[] } else { std::slice::from_raw_parts(start, length) }
        }
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        // Some hosts finalize every statement of a connection before they close it, ours too.
        // SAFETY: the connection is open, and only statements that it still lists are passed to it.
        unsafe {
            let next = |after| {
                Some(host!(next_stmt(self.db.handle(), after))).filter(|next| !next.is_null())
            };
            if std::iter::successors(next(null_mut()), |listed| next(*listed))
                .any(|listed| listed == self.handle)
            {
                host!(finalize(self.handle));
            }
        }
    }
}
