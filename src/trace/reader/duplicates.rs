//! Recordings that are reached twice, as through a merged file and its source.

use std::sync::Arc;

use foldhash::HashMap;

use super::Reader;
use super::extent::fingerprint;
use super::process::{Process, Trace};
use crate::base::error::Result;
use crate::base::workers::Workers;

/// The first copy of each recording.
pub fn distinct(processes: Vec<Process>, workers: &Arc<Workers>) -> Result<Vec<Process>> {
    Seen::default().keep_new(processes, workers)
}

/// A trace, less the recordings that another has too.
pub fn without(trace: &Trace, other: &Trace, workers: &Arc<Workers>) -> Result<Trace> {
    let processes = |trace: &Trace| trace.processes.iter().map(|own| (**own).clone()).collect();
    let mut seen = Seen::default();
    seen.keep_new(processes(other), workers)?;
    Ok(Trace::new(seen.keep_new(processes(trace), workers)?))
}

#[derive(Default)]
struct Seen(HashMap<String, Vec<Process>>);

impl Seen {
    fn is_new(&mut self, process: &Process, workers: &Arc<Workers>) -> Result<bool> {
        let namesakes = self.0.entry(process.recording.name.clone()).or_default();
        // Names are not unique everywhere, and users edit copies, so the events decide.
        let fingerprint = |process: &Process| {
            let of_events = |reader: &Reader| fingerprint(reader.events());
            let read = || Reader::with(&Arc::new(process.clone()), workers, of_events);
            process.recording.fingerprint.get(read).map(|fingerprint| **fingerprint)
        };
        let file = process.recording.origin.identity;
        for other in namesakes.iter().filter(|other| other.info() == process.info()) {
            let is_same_file = file.is_some() && other.recording.origin.identity == file;
            if is_same_file || fingerprint(other)? == fingerprint(process)? {
                return Ok(false);
            }
        }
        namesakes.push(process.clone());
        Ok(true)
    }

    fn keep_new(
        &mut self,
        processes: Vec<Process>,
        workers: &Arc<Workers>,
    ) -> Result<Vec<Process>> {
        let mut kept = Vec::new();
        for process in processes {
            if self.is_new(&process, workers)? {
                kept.push(process);
            }
        }
        Ok(kept)
    }
}
