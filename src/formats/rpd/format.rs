//! Which databases are rpd files, and their recordings.

use super::read::read;
use crate::base::error::Result;
use crate::formats::format::{Format, origin};
use crate::storage::schema::Schema;
use crate::storage::tables::Database;
use crate::trace::reader::recording::Recording;

/// The tables that are read, each named `rocpd_<this>`.
const TABLES: [&str; 9] =
    ["api", "op", "api_ops", "kernelapi", "copyapi", "string", "ustring", "counter", "monitor"];

pub struct Rpd;

impl Format for Rpd {
    fn name(&self) -> &'static str {
        "rpd"
    }

    fn advice_without_kernels(&self) -> &'static str {
        "Run the program under runTracer.sh and let it exit normally, since rpd writes the last \
         GPU work at exit. With rpdTracerControl, call start() before the work."
    }

    fn is_named_like(&self, name: &str) -> bool {
        name.ends_with(".rpd")
    }

    fn claims_database(&self, schema: &Schema) -> bool {
        schema.has("rocpd_op") && schema.has("rocpd_api")
    }

    fn recordings(&self, database: &Database) -> Result<Vec<Recording>> {
        let tables = database.tables(&TABLES, |table| format!("rocpd_{table}"))?;
        let found = tables.found.clone();
        let read_again = move |workers: &_| read(&found.open(workers)?);
        read(&tables)?.recordings(read_again, |_| origin(&database.version, &Rpd))
    }
}
