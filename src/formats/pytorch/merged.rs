//! Files into which TraceLens or SGLang merged the files of several ranks.

use super::event::{Event, split_label};
use crate::storage::json::scalar::integer;

/// Which of a file's processes an event is of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Member {
    /// The file is no merge.
    Only,
    /// TraceLens gives each event the argument `rank`.
    Rank(i64),
    /// SGLang puts a label such as `[TP01-PP00]` before each pid.
    Labelled { data: u16, stage: u16, tensor: u16 },
}

impl Member {
    /// Unless a file `may_be_merged`, an argument `rank` is an operator's own.
    #[inline]
    pub fn of(event: &Event, may_be_merged: bool) -> Self {
        if let Some((label, _)) = split_label(event.pid) {
            let number = |axis: &[u8]| {
                let mut parts = label.split(|byte| *byte == b'-');
                parts.find_map(|part| integer(part.strip_prefix(axis)?)?.try_into().ok())
            };
            let [data, stage, tensor] = [b"DP", b"PP", b"TP"].map(|it| number(it).unwrap_or(0));
            return Self::Labelled { data, stage, tensor };
        }
        let is_merged = may_be_merged || !event.original_pid.is_empty();
        integer(event.rank).filter(|_| is_merged).map_or(Self::Only, Self::Rank)
    }

    /// How many ranks a pipeline stage has, as far as the labels show.
    pub fn stage_size(members: impl Iterator<Item = Self>) -> i64 {
        let size = |member| match member {
            Self::Labelled { tensor, .. } => i64::from(tensor) + 1,
            _ => 1,
        };
        members.map(size).max().unwrap_or(1)
    }

    /// As `torch.distributed` numbers it. Each of SGLang's data-parallel replicas starts at 0.
    pub fn rank(self, stage_size: i64) -> Option<i64> {
        match self {
            Self::Only => None,
            Self::Rank(rank) => Some(rank),
            Self::Labelled { stage, tensor, .. } => {
                Some(i64::from(stage) * stage_size + i64::from(tensor))
            }
        }
    }

    /// What tells it from the others of its file.
    pub fn name(self) -> String {
        match self {
            Self::Only => String::new(),
            Self::Rank(rank) => format!("rank {rank}"),
            Self::Labelled { data, stage, tensor } => format!("DP {data} PP {stage} TP {tensor}"),
        }
    }
}
