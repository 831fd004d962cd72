//! What a format implements to claim files and to read them.

use std::path::Path;

use super::store::{Names, Recorded, SampleTable};
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::storage::schema::Schema;
use crate::storage::tables::Database;
use crate::storage::text::TextFile;
use crate::storage::transaction::Location;
use crate::storage::version::FileVersion;
use crate::trace::reader::recording::{Origin, Recording};

/// A format has either the two methods for databases, or the two for text.
pub trait Format: Sync {
    /// As `trace_format` shows it.
    fn name(&self) -> &'static str;

    /// What to do about a trace of this format that has no kernels.
    fn advice_without_kernels(&self) -> &'static str {
        "The GPU work may be in a child process, which writes a file of its own: open the whole \
         output folder. Otherwise record with rocprofv3 --kernel-trace."
    }

    /// Whether its writer would give a trace this file name. In a folder that is read as this
    /// format, such a file that it does not claim is an error: a killed rank may have left it.
    fn is_named_like(&self, _file_name: &str) -> bool {
        false
    }

    /// Whether a database with these tables is of this format.
    fn claims_database(&self, _schema: &Schema) -> bool {
        false
    }

    /// The recordings in a database that it claims.
    fn recordings(&self, _database: &Database) -> Result<Vec<Recording>> {
        Ok(Vec::new())
    }

    /// Whether a file whose text starts with `head` is of this format.
    fn claims_text(&self, _path: &Path, _head: &[u8]) -> Option<Claim> {
        None
    }

    /// The processes in one set of files that it claims, which are in order of path. There are
    /// none if the files turn out to be no trace. An error names its file.
    fn parse(&self, _files: &[TextFile], _names: &Names, _: &Workers) -> Result<Vec<Recorded>> {
        Ok(Vec::new())
    }

    /// The PC samples of each process, in files that may hold some. An error names its file.
    fn parse_pc_samples(&self, _files: &[TextFile], _: &Workers) -> Result<Vec<SampleTable>> {
        Ok(Vec::new())
    }
}

#[derive(Clone)]
pub struct Claim {
    /// The files of one folder that have the same are one set, and their names start with it.
    /// None for a file that opens alone.
    pub prefix: Option<String>,
    /// False for a file that only describes or repeats the others of its set.
    pub has_events: bool,
    pub may_have_pc_samples: bool,
}

impl Claim {
    pub const ALONE: Self = Self { prefix: None, has_events: true, may_have_pc_samples: false };
}

pub fn origin(version: &FileVersion, format: &dyn Format) -> Origin {
    Origin {
        path: version.path.clone(),
        title: version.title(),
        identity: version.identity(),
        serial: version.serial,
        is_attached: matches!(version.location, Location::Attached(_)),
        format: format.name(),
        advice_without_kernels: format.advice_without_kernels(),
    }
}
