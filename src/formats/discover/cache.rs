//! What each file holds, remembered for as long as the file stays the same.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;

use super::captures::CaptureCache;
use super::file::{Content, InspectedFile, parse};
use super::paths::Candidate;
use super::pc_samples::SampleCache;
use super::sets::{FileSet, Found};
use super::thread_traces::ThreadTraceCache;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::workers::Workers;
use crate::storage::transaction::Location;
use crate::trace::Process;
use crate::trace::reader::recording::Recording;

type Recordings = Vec<Arc<Recording>>;

/// What one connection knows about files.
#[derive(Default)]
pub struct FileCache {
    files: RefCell<HashMap<Location, Arc<InspectedFile>>>,
    /// By the first file of each set of text files, with the serials of all of them.
    parsed: RefCell<HashMap<PathBuf, (Vec<u64>, Recordings)>>,
    pc_samples: SampleCache,
    pub(super) captures: CaptureCache,
    pub(super) thread_traces: ThreadTraceCache,
}

fn serials(set: &FileSet) -> Vec<u64> {
    set.files.iter().map(|found| found.file.version.serial).collect()
}

impl FileCache {
    pub(super) fn inspect_attached(
        &self,
        schema: String,
        workers: &Arc<Workers>,
    ) -> Result<Arc<InspectedFile>> {
        let location = Location::Attached(schema);
        let known = self.files.borrow().get(&location).cloned();
        let file = InspectedFile::inspect(&location, known.as_ref(), workers)?;
        self.files.borrow_mut().insert(location, file.clone());
        Ok(file)
    }

    /// The files as they are now.
    pub(super) fn inspect(
        &self,
        candidates: &[Candidate],
        workers: &Arc<Workers>,
    ) -> Result<Vec<Found>> {
        if self.files.borrow().len() > limits::FILES {
            self.files.borrow_mut().clear();
            self.parsed.borrow_mut().clear();
            self.pc_samples.clear();
            self.captures.clear();
        }
        let known = |candidate| {
            let Candidate { path, is_unpacked, .. } = &candidate;
            let location = if *is_unpacked {
                Location::Gzipped(path.clone())
            } else {
                Location::File(path.clone())
            };
            (self.files.borrow().get(&location).cloned(), location, candidate)
        };
        let candidates: Vec<_> = candidates.iter().cloned().map(known).collect();
        let found = workers.map(&candidates, |(known, location, candidate)| {
            let file = InspectedFile::inspect(location, known.as_ref(), workers)?;
            Ok(Found { file, candidate: candidate.clone() })
        })?;
        let entry = |found: &Found| (found.file.version.location.clone(), found.file.clone());
        self.files.borrow_mut().extend(found.iter().map(entry));
        Ok(found)
    }

    /// The processes of each set. Text is parsed unless it was before.
    pub(super) fn processes(
        &self,
        sets: &[FileSet],
        workers: &Arc<Workers>,
    ) -> Result<Vec<Vec<Process>>> {
        let known = |set: &FileSet| {
            let first = &set.files[0].file;
            if let Content::Database(_, recordings) = &first.content {
                let blame = |error: Error| error.within(first.version.title());
                return recordings.clone().map(Some).map_err(blame);
            }
            let parsed = self.parsed.borrow();
            let current = parsed.get(first.path()).filter(|(then, _)| *then == serials(set));
            Ok(current.map(|(_, recordings)| recordings.clone()))
        };
        let mut all = sets.iter().map(known).collect::<Result<Vec<_>>>()?;
        let unread: Vec<_> = (0..sets.len()).filter(|index| all[*index].is_none()).collect();
        for set in unread.iter().map(|index| &sets[*index]) {
            // An outdated store makes room first.
            self.parsed.borrow_mut().remove(set.files[0].file.path());
        }
        let read = workers.map(&unread, |index| {
            let versions = sets[*index].files.iter().map(|found| found.file.version.clone());
            parse(sets[*index].listed.format, &Vec::from_iter(versions), workers)
        })?;
        for (index, recordings) in unread.into_iter().zip(read) {
            let (set, mut parsed) = (&sets[index], self.parsed.borrow_mut());
            parsed.insert(set.files[0].file.path().into(), (serials(set), recordings.clone()));
            all[index] = Some(recordings);
        }
        let of_set = |(set, recordings): (&FileSet, Recordings)| {
            let pass =
                set.traces().chain(set.pc_samples()).next().and_then(|found| found.candidate.pass);
            let process = |recording: Arc<Recording>| Process {
                pass: recording.pass.or(pass),
                ..Process::new(recording)
            };
            let mut processes: Vec<_> = recordings.into_iter().map(process).collect();
            self.pc_samples.attach(set, &mut processes, workers);
            processes
        };
        Ok(sets.iter().zip(all.into_iter().flatten()).map(of_set).collect())
    }
}
