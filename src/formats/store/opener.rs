//! The recordings of a store. Its files are read once, and it is then kept or spilled.

use std::sync::Arc;

use super::{Recorded, Store};
use crate::base::budget::Spilling;
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::storage::version::changed;
use crate::trace::event::labels::Labels;
use crate::trace::reader::recording::{Origin, Recording};
use crate::trace::source::{Opener, Source};

struct Member<R> {
    files: Arc<(Spilling<Store>, R)>,
    index: usize,
    name: String,
}

impl<R: Fn(&Arc<Workers>) -> Result<Store> + Send + Sync> Opener for Member<R> {
    fn open(&self, workers: &Arc<Workers>, _: Option<&Arc<Labels>>) -> Result<Box<dyn Source>> {
        let (store, read_again) = &*self.files;
        let store = store.get(|| read_again(workers))?;
        // A database that is read again may have gained or lost processes.
        let is_own = |at: &usize| store.processes.get(*at).is_some_and(|it| it.name == self.name);
        let position = [self.index].into_iter().chain(0..store.processes.len()).find(is_own);
        Ok(store.source(position.ok_or_else(changed)?))
    }
}

impl Store {
    /// `read_again` is for when the store could be neither kept nor spilled.
    pub fn recordings(
        self,
        read_again: impl Fn(&Arc<Workers>) -> Result<Store> + Send + Sync + 'static,
        origin: impl Fn(&Recorded) -> Origin,
    ) -> Result<Vec<Recording>> {
        let files = Arc::new((Spilling::default(), read_again));
        let mut recordings = Vec::new();
        for (index, process) in files.0.get(|| Ok(self))?.processes.iter().enumerate() {
            let (name, info) = (process.name.clone(), process.info.clone());
            let member = Member { files: files.clone(), index, name: name.clone() };
            let mut recording = Recording::new(origin(process), name, info, member);
            recording.pass = process.pass;
            recording.has_pc_samples = process.has_pc_samples;
            recording.timing.get(|| Ok(process.timing()))?;
            recordings.push(recording);
        }
        Ok(recordings)
    }
}
