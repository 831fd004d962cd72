//! rocprof v1's `results.db`, and the `results.json` that it writes from the same tables.

mod arguments;
mod arrows;
mod database;
mod json;
mod processes;
mod rocminfo;
mod row;

use std::path::Path;

use memchr::memmem;

use super::format::{Claim, Format, origin};
use super::store::{Names, Recorded};
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::storage::schema::Schema;
use crate::storage::tables::Database;
use crate::storage::text::TextFile;
use crate::trace::reader::recording::Recording;

pub struct RocprofDb;

impl Format for RocprofDb {
    fn name(&self) -> &'static str {
        "rocprof-db"
    }

    fn advice_without_kernels(&self) -> &'static str {
        "Record with rocprof --stats or --hip-trace, and check that the program ran its GPU work \
         and exited normally."
    }

    fn claims_database(&self, schema: &Schema) -> bool {
        ["KERN", "HIP", "HSA"].iter().any(|table| schema.has(table))
    }

    fn recordings(&self, database: &Database) -> Result<Vec<Recording>> {
        let tables = database.tables(&database::TABLES.map(|(name, _)| name), str::to_owned)?;
        let found = tables.found.clone();
        let read_again = move |workers: &_| database::read(&found.open(workers)?);
        database::read(&tables)?.recordings(read_again, |_| origin(&database.version, &RocprofDb))
    }

    /// Its first event is empty, and the next ones name its lanes.
    fn claims_text(&self, _: &Path, head: &[u8]) -> Option<Claim> {
        let start =
            Vec::from_iter(head.iter().copied().filter(|it| !it.is_ascii_whitespace()).take(4096));
        let has = |part: &str| memmem::find(&start, part.as_bytes()).is_some();
        let has_lanes =
            ["\"COPY\"", "\"CPUHIPAPI\"", "\"CPUHSAAPI\"", "\"GPU0\""].into_iter().any(has);
        (start.starts_with(b"{") && has("\"traceEvents\":[{}") && has_lanes).then_some(Claim::ALONE)
    }

    fn parse(&self, files: &[TextFile], names: &Names, workers: &Workers) -> Result<Vec<Recorded>> {
        json::read(&files[0], names, workers)
    }
}
