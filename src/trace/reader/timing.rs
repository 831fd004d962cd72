//! Finding out what the times of each process are.

use super::Reader;
use super::events::{Events, Stream};
use super::selection::Selection;
use crate::base::error::Result;
use crate::trace::source::query::{Naming, Query};
use crate::trace::{Kind, Span, Timing};

impl Reader {
    /// Whatever the window.
    pub fn timing(&self) -> Result<Timing> {
        self.process.recording.timing.get(|| self.source.timing()).map(|timing| **timing)
    }

    pub fn has_timeline(&self) -> Result<bool> {
        self.timing().map(Timing::gives_timeline)
    }
}

impl Selection {
    /// That of each process.
    pub fn timings(&self) -> Result<Vec<Timing>> {
        let all =
            self.remembered(|recording| &recording.timing, |reader| reader.source.timing())?;
        Ok(all.iter().map(|timing| **timing).collect())
    }
}

/// Whether there are kernels, and none has times. It reads up to the first that has.
pub fn lacks_times(events: Events) -> Result<bool> {
    let mut kernels = Stream::open(events, Query::of(Kind::Kernel).naming(Naming::Unused))?;
    let mut has_kernels = false;
    while let Some(batch) = kernels.next(events)? {
        for kernel in batch.events() {
            if kernel.span != Span::UNTIMED {
                return Ok(false);
            }
            has_kernels = true;
        }
    }
    Ok(has_kernels)
}
