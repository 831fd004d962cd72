//! Which tables of a database make up recordings.

use std::collections::BTreeSet;

use super::metadata::process_info;
use super::source::Stored;
use crate::base::error::{Result, bail};
use crate::formats::format::{Format, origin};
use crate::storage::schema::Schema;
use crate::storage::tables::Database;
use crate::trace::reader::recording::Recording;

/// The tables that are read, each named `rocpd_<this><suffix>`.
const TABLES: [&str; 17] = [
    "kernel_dispatch",
    "memory_copy",
    "memory_allocate",
    "region",
    "sample",
    "event",
    "arg",
    "track",
    "string",
    "pmc_event",
    "info_pmc",
    "info_process",
    "info_node",
    "info_thread",
    "info_agent",
    "info_queue",
    "info_kernel_symbol",
];

/// The suffix that follows the name of a table that every recording has.
fn anchor_suffix(table: &str) -> Option<&str> {
    table.strip_prefix("rocpd_kernel_dispatch").or(table.strip_prefix("rocpd_info_process"))
}

/// Whether a table of this name makes its database a trace.
pub fn is_anchor_table(table: &str) -> bool {
    anchor_suffix(table).is_some()
}

pub struct Rocpd;

impl Format for Rocpd {
    fn name(&self) -> &'static str {
        "rocpd"
    }

    /// As rocprofv3 and rocprof-sys name their output.
    fn is_named_like(&self, name: &str) -> bool {
        name.ends_with("results.db") || (name.starts_with("rocpd") && name.ends_with(".db"))
    }

    fn claims_database(&self, schema: &Schema) -> bool {
        schema.tables().any(is_anchor_table)
    }

    fn recordings(&self, database: &Database) -> Result<Vec<Recording>> {
        let suffixes: BTreeSet<_> = database.schema.tables().filter_map(anchor_suffix).collect();
        suffixes.into_iter().map(|suffix| recording(database, suffix)).collect()
    }
}

fn recording(database: &Database, suffix: &str) -> Result<Recording> {
    let tables = database.tables(&TABLES, |table| format!("rocpd_{table}{suffix}"))?;
    let has = |column| {
        tables
            .layouts()
            .any(|layout| layout.position("start").is_none() && layout.position(column).is_some())
    };
    if has("start_id") {
        bail!(
            "its times are in a table of their own, as in rocpd schema version 4, which this \
             release cannot read; record with a rocprofv3 that writes version 3"
        );
    }
    let info = process_info(&tables)?;
    let stored = Stored { tables: tables.found, has_process_row: info.is_some() };
    let origin = origin(&database.version, &Rocpd);
    Ok(Recording::new(origin, suffix.into(), info.unwrap_or_default(), stored))
}
