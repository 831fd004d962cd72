//! A real SQLite connection in this process, with the built library loaded.

use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::Value;
use tempfile::TempDir;

/// The library that Cargo built beside the running test.
pub fn library() -> PathBuf {
    std::env::current_exe().expect("the test's path").with_file_name("librocprof_sqlite.so")
}

pub struct Host {
    pub db: Connection,
    _folder: Option<TempDir>,
}

impl Host {
    pub fn empty() -> Self {
        Self::open(":memory:")
    }

    pub fn open(path: impl AsRef<Path>) -> Self {
        Self::load(Connection::open(path).expect("the database opens"))
    }

    /// A host with no database of its own, on which `rocprof_open` was called.
    pub fn on(path: impl AsRef<Path>) -> Self {
        let host = Self::empty();
        host.rows(&format!(
            "SELECT rocprof_open('{}')",
            path.as_ref().display().to_string().replace('\'', "''")
        ));
        host
    }

    pub fn load(db: Connection) -> Self {
        // SAFETY: the library is this project's own.
        unsafe {
            db.load_extension_enable().and_then(|()| db.load_extension(library(), None::<&str>))
        }
        .expect("the library loads");
        Self { db, _folder: None }
    }

    pub(crate) fn owning(self, folder: TempDir) -> Self {
        Self { _folder: Some(folder), ..self }
    }

    pub fn path(&self) -> PathBuf {
        self.db.path().expect("a file").into()
    }

    /// The rows of a query, each a JSON list.
    pub fn try_rows(&self, sql: &str) -> Result<Vec<Value>, String> {
        let json = |value: ValueRef| match value {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => number.into(),
            ValueRef::Real(number) => number.into(),
            ValueRef::Text(text) => str::from_utf8(text).expect("text is valid UTF-8").into(),
            ValueRef::Blob(bytes) => bytes.into(),
        };
        let run = || -> rusqlite::Result<Vec<Value>> {
            let mut statement = self.db.prepare(sql)?;
            let columns = statement.column_count();
            statement
                .query_map([], |row| {
                    Ok((0..columns).map(|column| json(row.get_ref_unwrap(column))).collect())
                })?
                .collect()
        };
        let result = run().map_err(|error: rusqlite::Error| error.to_string());
        assert!(
            !result.as_ref().is_err_and(|error| error.contains("internal error")),
            "{sql}: {result:?}"
        );
        result
    }

    #[track_caller]
    pub fn rows(&self, sql: &str) -> Vec<Value> {
        self.try_rows(sql).unwrap_or_else(|error| panic!("{sql}: {error}"))
    }

    /// The first column of the first row.
    #[track_caller]
    pub fn value(&self, sql: &str) -> Value {
        self.rows(sql).first().unwrap_or_else(|| panic!("{sql}: no rows"))[0].clone()
    }

    #[track_caller]
    pub fn error(&self, sql: &str) -> String {
        self.try_rows(sql).expect_err(sql)
    }

    #[track_caller]
    pub fn run(&self, sql: &str) {
        self.db.execute_batch(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
    }
}

fn is_close(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| is_close(a, b))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a
            .as_f64()
            .zip(b.as_f64())
            .is_some_and(|(a, b)| (a - b).abs() <= 1e-9 * a.abs().max(b.abs())),
        _ => found == expected,
    }
}

/// Asserts that two values are equal, with REALs to nine digits.
#[track_caller]
pub fn assert_close(found: &Value, expected: &Value, what: &str) {
    assert!(is_close(found, expected), "{what}\n   found: {found}\nexpected: {expected}");
}
