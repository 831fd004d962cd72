//! Whether a recording's times are those of a normal run.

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
