//! The recordings of a set of text files. They are parsed once, and then kept or spilled.

use std::sync::Arc;

use crate::base::budget::Spilling;
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::formats::format::{Format, origin};
use crate::formats::store::{Names, Store};
use crate::storage::text::TextFile;
use crate::storage::version::{FileVersion, next_serial};
use crate::trace::event::labels::Labels;
use crate::trace::reader::recording::{Origin, Recording};
use crate::trace::source::{Opener, Source};

struct Set {
    format: &'static dyn Format,
    files: Vec<Arc<FileVersion>>,
    store: Spilling<Store>,
}

impl Set {
    fn store(&self, workers: &Workers) -> Result<Arc<Store>> {
        self.store.get(|| {
            let paths = self.files.iter().filter_map(|file| file.path.as_deref());
            let (files, names) = (Vec::from_iter(paths.map(TextFile::new)), Names::default());
            let processes = self.format.parse(&files, &names, workers);
            for file in &self.files {
                file.verify().map_err(|error| error.within(file.title()))?;
            }
            Ok(Store::new(names, processes?))
        })
    }
}

struct Member(Arc<Set>, usize);

impl Opener for Member {
    fn open(&self, workers: &Arc<Workers>, _: Option<&Arc<Labels>>) -> Result<Box<dyn Source>> {
        Ok(self.0.store(workers)?.source(self.1))
    }
}

pub fn recordings(
    format: &'static dyn Format,
    files: Vec<Arc<FileVersion>>,
    workers: &Workers,
) -> Result<Vec<Arc<Recording>>> {
    let (set, serial) =
        (Arc::new(Set { format, files, store: Spilling::default() }), next_serial());
    let mut recordings = Vec::new();
    for (index, process) in set.store(workers)?.processes.iter().enumerate() {
        let origin = Origin { serial, ..origin(&set.files[process.file], format) };
        let (name, info) = (process.name.clone(), process.info.clone());
        let mut recording = Recording::new(origin, name, info, Member(set.clone(), index));
        recording.pass = process.pass;
        recording.has_pc_samples = process.has_pc_samples;
        recording.timing.get(|| Ok(process.timing()))?;
        recordings.push(Arc::new(recording));
    }
    Ok(recordings)
}
