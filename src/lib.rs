//! A SQLite extension for rocprofv3 traces and AMD GPU counters.

mod analysis;
mod budget;
mod connection;
mod counters;
mod device;
mod error;
mod formats;
mod functions;
#[doc(hidden)]
pub mod fuzz;
mod limits;
mod memory;
mod spill;
mod sqlite;
mod storage;
mod sync;
mod text;
mod trace;
mod vtab;
mod workers;

use std::sync::Arc;

use connection::{Connection, views};

sqlite::entry_point!(sqlite3_rocprofsqlite_init, register);

fn register(host: Arc<sqlite::Db>) -> error::Result<()> {
    // A second load keeps the connection's settings, and above all its restriction.
    if let Some(connection) = Connection::first(&host) {
        functions::all()
            .into_iter()
            .try_for_each(|function| function.register(&host, &connection))?;
        vtab::all().into_iter().try_for_each(|table| table.register(&host, &connection))?;
    }
    // The tables work without the views, and rocprof_status says why they are missing.
    let _ = views::install(&host);
    Ok(())
}
