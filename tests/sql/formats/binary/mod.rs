//! Perfetto's and XLA's protocol buffers, rocprof v1's database, and gzipped databases.

mod gzipped;
mod perfetto;
mod real;
mod rocprof_db;
mod xplane;

use crate::support::*;

fn open(path: impl AsRef<std::path::Path>) -> String {
    format!("SELECT rocprof_open({})", literal(path))
}
