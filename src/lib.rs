//! A SQLite extension for rocprofv3 traces and AMD GPU counters.

mod analysis;
mod base;
mod counters;
mod device;
mod execution;
mod formats;
#[doc(hidden)]
pub mod fuzz;
mod report;
mod sql;
mod sqlite;
mod storage;
mod trace;

use std::sync::Arc;

use crate::sql::connection::{Connection, views};

sqlite::entry_point!(sqlite3_rocprofsqlite_init, register);

fn register(host: Arc<sqlite::Db>) -> base::error::Result<()> {
    trace::settings::GLOB.get_or_init(|| sqlite::glob_matches);
    // A second load keeps the connection's settings, and above all its restriction.
    if let Some(connection) = Connection::first(&host) {
        sql::functions::all()
            .into_iter()
            .try_for_each(|function| function.register(&host, &connection))?;
        let mut tables = sql::tables::all();
        tables.push(Box::new(sql::help::table()));
        tables.into_iter().try_for_each(|table| table.register(&host, &connection))?;
    }
    // The tables work without the views, and rocprof_status says why they are missing.
    let _ = views::install(&host);
    Ok(())
}
