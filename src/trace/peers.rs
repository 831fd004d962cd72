//! Which recordings are one process, for comparing the processes of a run.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Process, Reader, Selection};
use crate::base::error::Result;

/// A process writes several files if a profiler attaches to it more than once. They have the
/// same host, pid and rank, and follow each other in time.
pub struct Peers {
    /// The earliest recording of the process, by the index of each later one.
    earliest: BTreeMap<usize, Arc<Process>>,
}

impl Peers {
    pub fn of(selection: &Selection) -> Result<Self> {
        let mut namesakes = BTreeMap::<_, Vec<_>>::new();
        for process in selection.processes().filter(|process| process.info().pid.is_some()) {
            let info = process.info();
            let identity = (process.pass, &info.hostname, info.pid, info.rank);
            namesakes.entry(identity).or_default().push(process);
        }
        let mut earliest = BTreeMap::new();
        for files in namesakes.into_values().filter(|files| files.len() > 1) {
            let mut timed = Vec::new();
            for file in files {
                timed.extend(
                    Reader::with(file, &selection.workers, Reader::extent)?.zip(Some(file)),
                );
            }
            timed.sort_by_key(|(extent, file)| (*extent, file.index));
            // Files that overlap in time are of different processes, as in two containers.
            let mut processes = Vec::<(&Arc<Process>, i64)>::new();
            for (extent, file) in timed {
                match processes.iter_mut().find(|(_, end)| *end <= extent.start) {
                    Some((first, end)) => {
                        earliest.insert(file.index, Arc::clone(first));
                        *end = extent.end;
                    }
                    None => processes.push((file, extent.end)),
                }
            }
        }
        Ok(Self { earliest })
    }

    /// The recording that stands for all those of a process.
    pub fn first_file<'a>(&'a self, process: &'a Arc<Process>) -> &'a Arc<Process> {
        self.earliest.get(&process.index).unwrap_or(process)
    }
}
