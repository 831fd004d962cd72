//! What one process left in a trace, and where.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::outline::Outline;
use super::shared::Shared;
use crate::base::budget::Kept;
use crate::base::error::{Error, Result};
use crate::base::sync::Lazy;
use crate::base::workers::Workers;
use crate::sqlite::FileId;
use crate::trace::Timing;
use crate::trace::event::span::Span;
use crate::trace::source::{Opener, Source};

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessInfo {
    pub rank: Option<i64>,
    /// How many ranks its job had.
    pub world_size: Option<i64>,
    pub pid: Option<i64>,
    pub hostname: Option<String>,
    pub command: Option<String>,
    /// As the profiler recorded it.
    pub lifetime: Option<Span>,
    /// What tells its clock from others that have the same host name, or none.
    pub clock_hint: Option<String>,
    /// For formats whose files are merged with changes, so that a copy is not equal to its source.
    pub excerpt: Option<Excerpt>,
    /// For formats that servers write their graph captures in.
    pub graph_use: GraphUse,
    /// The nanoseconds from 1970 to its time 0, if its times count from its own start.
    pub epoch: Option<i64>,
    /// The marker that the program declared as that of its steps.
    pub step_marker: Option<String>,
    /// Whether its GPU work may have a `Field::OperatorLabel`.
    pub work_names_operators: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum GraphUse {
    Launches,
    /// Captures hold nearly all of its launches, and it launches no graph.
    OnlyCaptures,
    #[default]
    Other,
}

/// What part of a process's life a recording holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Excerpt {
    /// In the times that the file has, which a merge keeps.
    pub span: Span,
    pub events: usize,
    pub is_merged: bool,
}

/// The file or attached database that holds a recording.
#[derive(Clone)]
pub struct Origin {
    /// None for a database in memory.
    pub path: Option<PathBuf>,
    /// What a message calls it.
    pub title: String,
    pub identity: Option<FileId>,
    /// Changes whenever the content may have.
    pub serial: u64,
    /// If so, it is read through the host's connection, and only on the host's thread.
    pub is_attached: bool,
    /// As `trace_format` shows it.
    pub format: &'static str,
    /// In the terms of the tool that wrote it.
    pub advice_without_kernels: &'static str,
}

pub struct Recording {
    pub origin: Origin,
    /// Tells it from the others of its file. Copies of it have the same.
    pub name: String,
    pub info: ProcessInfo,
    /// Its counter pass, if its file holds several.
    pub pass: Option<i64>,
    /// Whether its own files hold PC samples.
    pub has_pc_samples: bool,
    /// Once it is known. A format that parses its files on opening them sets it then.
    pub timing: Lazy<Timing>,
    opener: Box<dyn Opener>,
    /// From the first event to the last, once a query has needed it.
    pub(super) extent: Lazy<Option<Span>>,
    pub(super) pauses: Lazy<Vec<Span>>,
    pub(super) fingerprint: Lazy<u64>,
    pub(super) outline: Lazy<Outline>,
    pub(super) shared: Kept<Shared>,
}

impl Recording {
    pub fn new(
        origin: Origin,
        name: String,
        info: ProcessInfo,
        opener: impl Opener + 'static,
    ) -> Self {
        Self {
            origin,
            name,
            info,
            pass: None,
            has_pc_samples: false,
            timing: Lazy::default(),
            opener: Box::new(opener),
            extent: Lazy::default(),
            pauses: Lazy::default(),
            fingerprint: Lazy::default(),
            outline: Lazy::default(),
            shared: Kept::default(),
        }
    }

    /// With what earlier queries have worked out, if that still holds.
    pub(super) fn open(&self, workers: &Arc<Workers>) -> Result<(Box<dyn Source>, Arc<Shared>)> {
        let known = self.shared.peek()?;
        let source = self.opener.open(workers, known.as_ref().map(|known| &known.labels))?;
        let holds = |known: &Arc<Shared>| {
            Arc::ptr_eq(&known.labels, source.labels()) && source.is_unchanged()
        };
        let shared = known.filter(holds).unwrap_or_else(|| Shared::new(source.labels()).into());
        Ok((source, shared))
    }

    /// Names the file in an error.
    pub fn blame(&self, error: Error) -> Error {
        error.within(&self.origin.title)
    }
}
