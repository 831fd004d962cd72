//! The recordings of graph captures that lie beside a trace. They are no processes of it.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use super::recording::Recording;
use crate::base::error::{Error, Result};
use crate::base::sync::Lazy;
use crate::base::workers::Workers;

type Recordings = Vec<Arc<Recording>>;
type Read = dyn Fn(&Arc<Workers>) -> Result<Recordings> + Send + Sync;

/// One version of a file. It is read when it is first needed.
pub struct CaptureFile {
    serial: u64,
    named_rank: Option<i64>,
    read: Box<Read>,
    content: Lazy<Result<Recordings>>,
}

impl CaptureFile {
    /// An error of `read` names the file.
    pub fn new(
        path: &Path,
        serial: u64,
        read: impl Fn(&Arc<Workers>) -> Result<Recordings> + Send + Sync + 'static,
    ) -> Self {
        let (named_rank, content) = (rank_in_name(path), Lazy::default());
        Self { serial, named_rank, read: Box::new(read), content }
    }

    /// The inner error is the file's own damage.
    fn content(&self, workers: &Arc<Workers>) -> Result<&Result<Recordings>> {
        let read = || match (self.read)(workers) {
            Err(error) if error.is_interrupted() || error.is_out_of_memory() => Err(error),
            content => Ok(content),
        };
        Ok(self.content.get(read)?)
    }
}

/// The capture files of one folder, whose processes share them.
pub struct CaptureFiles {
    files: Vec<Arc<CaptureFile>>,
    pub(super) serial: u64,
}

impl CaptureFiles {
    pub fn new(files: Vec<Arc<CaptureFile>>) -> Self {
        let serials = Vec::from_iter(files.iter().map(|file| file.serial));
        Self { files, serial: foldhash::quality::FixedState::default().hash_one(serials) }
    }

    /// Why each damaged file gives no captures.
    pub fn damage(&self, workers: &Arc<Workers>) -> Result<Vec<Error>> {
        let errors = workers.map(&self.files, |file| Ok(file.content(workers)?.clone().err()))?;
        Ok(errors.into_iter().flatten().collect())
    }

    /// The recordings in some of the files, each with its rank.
    fn read(
        &self,
        is_wanted: impl Fn(&CaptureFile) -> bool,
        workers: &Arc<Workers>,
    ) -> Result<Vec<(Option<i64>, Arc<Recording>)>> {
        let files = Vec::from_iter(self.files.iter().filter(|file| is_wanted(file)));
        let read = workers.map(&files, |file| {
            let ranked = |own: &Arc<Recording>| (own.info.rank.or(file.named_rank), own.clone());
            Ok(Vec::from_iter(file.content(workers)?.iter().flatten().map(ranked)))
        })?;
        Ok(read.concat())
    }

    /// Those of one rank, or all if it has none.
    pub(super) fn of_rank(&self, rank: Option<i64>, workers: &Arc<Workers>) -> Result<Recordings> {
        // A server writes dozens of files for each rank, so those of the others stay unread if the
        // names prove true.
        let mut found =
            self.read(|file| file.named_rank.is_none_or(|it| Some(it) == rank), workers)?;
        let is_own = |(own, _): &(Option<i64>, _)| own.is_some() && *own == rank;
        if found.is_empty() || !found.iter().all(is_own) {
            found = self.read(|_| true, workers)?;
        }
        if found.iter().any(is_own) {
            found.retain(is_own);
        }
        Ok(found.into_iter().map(|(_, recording)| recording).collect())
    }
}

/// The number in a name such as `bs_32_rank0.json.gz` or `decode-TP-0.trace.json.gz`.
pub(super) fn rank_in_name(path: &Path) -> Option<i64> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let after = |word: &str| {
        name.match_indices(word).find_map(|(at, _)| {
            let is_word = !name[..at].ends_with(|it: char| it.is_ascii_alphabetic());
            let rest = name[at + word.len()..].trim_start_matches(['-', '_']);
            rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok().filter(|_| is_word)
        })
    };
    after("rank").or_else(|| after("tp-"))
}
