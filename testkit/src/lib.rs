//! What the tests, the demo and the benchmark share: trace builders, and SQLite hosts.

mod builder;
mod host;
pub mod job;
pub mod llm;
pub mod perfetto;
pub mod protobuf;
pub mod sampled;
pub mod seeds;
mod shell;
pub mod tuned;

pub use builder::{Direction, Gpu, TraceBuilder};
pub use fastrand;
pub use host::{Host, assert_close, library};
pub use rusqlite;
pub use serde_json;
pub use shell::Shell;
pub use tempfile;

/// The folder of `sqlite3.h` and `sqlite3ext.h`.
pub const SQLITE_HEADERS: &str = env!("SQLITE_HEADERS");

/// Asserts that a query gives these rows. Numbers are equal to nine digits.
#[macro_export]
macro_rules! assert_rows {
    ($host:expr, $sql:expr, $($rows:tt)+) => {{
        let sql: &str = &$sql;
        $crate::assert_close(&$host.rows(sql).into(), &$crate::serde_json::json!($($rows)+), sql)
    }};
}

/// Asserts that a query fails with a message that holds each of some parts.
#[macro_export]
macro_rules! assert_error {
    ($host:expr, $sql:expr, $($part:expr),+ $(,)?) => {{
        let message = $host.error(&$sql);
        $(assert!(message.contains($part), "expected {:?} in {message:?}", $part);)+
    }};
}
