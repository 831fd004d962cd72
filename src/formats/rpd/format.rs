//! The recordings of an rpd file. They are read once, and then kept or spilled.

use std::sync::Arc;

use super::read::read;
use crate::base::budget::Spilling;
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::formats::format::{Format, origin};
use crate::formats::store::Store;
use crate::storage::schema::Schema;
use crate::storage::tables::{Database, FoundTables};
use crate::storage::version::changed;
use crate::trace::event::labels::Labels;
use crate::trace::reader::recording::Recording;
use crate::trace::source::{Opener, Source};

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
        let file = Arc::new(File { tables: tables.found.clone(), store: Spilling::default() });
        let store = file.store.get(|| read(&tables))?;
        let recordings = store.processes.iter().map(|process| {
            let (name, info) = (process.name.clone(), process.info.clone());
            let member = Member { file: file.clone(), name: name.clone() };
            Recording::new(origin(&database.version, &Rpd), name, info, member)
        });
        Ok(recordings.collect())
    }
}

struct File {
    tables: FoundTables,
    store: Spilling<Store>,
}

struct Member {
    file: Arc<File>,
    name: String,
}

impl Opener for Member {
    fn open(&self, workers: &Arc<Workers>, _: Option<&Arc<Labels>>) -> Result<Box<dyn Source>> {
        let store = self.file.store.get(|| read(&self.file.tables.open(workers)?))?;
        let position = store.processes.iter().position(|process| process.name == self.name);
        Ok(store.source(position.ok_or_else(changed)?))
    }
}
