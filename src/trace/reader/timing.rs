//! Whether a process's times are those of a normal run.

use super::Reader;
use super::events::{Events, Stream};
use super::selection::Selection;
use crate::base::error::Result;
use crate::trace::event::labels::Kind;
use crate::trace::event::span::Span;
use crate::trace::source::query::{Naming, Query};

/// What a recording's times are, the most faithful first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timing {
    Normal,
    UnderCounters,
    Means,
    Rounded,
    /// It has kernels, and none has times.
    Missing,
}

impl Timing {
    /// Whether the time between kernels is the program's. Gaps, idle shares, timelines and the
    /// times of steps all need that.
    pub fn gives_timeline(self) -> bool {
        self == Self::Normal
    }

    pub fn gives_durations(self) -> bool {
        self <= Self::Means
    }

    /// For users, in one sentence.
    pub fn why_no_timeline(self) -> Option<String> {
        let cause = match self {
            Self::Normal => return None,
            Self::UnderCounters => "Collecting counters runs kernels one at a time",
            Self::Means => "The times are means over several runs",
            Self::Rounded => "The times were rounded, as a spreadsheet saves them",
            Self::Missing => "The kernels have no times",
        };
        Some(format!("{cause}, so there are no gaps, idle time or step times."))
    }
}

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
