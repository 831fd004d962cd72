//! Which processes count in a total.
//!
//! Counter passes run a program again and again, and users often time it once more without
//! counters. A total counts one of these runs, whatever the window.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Reader;
use super::outline::Outline;
use super::passes::experiments;
use super::selection::Selection;
use crate::base::error::Result;
use crate::trace::Timing;

/// What the processes of one run share.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Pass {
        experiment: usize,
        pass: i64,
    },
    /// Its path names no pass.
    Unnamed {
        counters: &'a BTreeSet<Arc<str>>,
        has_durations: bool,
    },
}

struct Run<'a> {
    key: Key<'a>,
    members: Vec<usize>,
    outline: Outline,
    /// The best among its processes that ran kernels.
    timing: Timing,
    /// Those of its processes that count and ran kernels.
    ranks: BTreeSet<Option<i64>>,
}

impl Run<'_> {
    fn repeats(&self, other: &Self) -> bool {
        let (own, others) = (&self.outline, &other.outline);
        match (&self.key, &other.key) {
            (Key::Pass { experiment: a, .. }, Key::Pass { experiment: b, .. }) => {
                a == b && (own.kernels == 0 || own.is_same_program(others))
            }
            _ => own.is_same_program(others) && !own.runs_beside(others),
        }
    }

    fn stands_for(&self, rank: Option<i64>) -> bool {
        let ranks = &self.ranks;
        rank.is_none() || ranks.is_empty() || ranks.contains(&None) || ranks.contains(&rank)
    }
}

/// For each process of a trace: None if it counts, or else the place of its run among those that
/// might have counted.
pub struct Repeats(pub Vec<Option<usize>>);

impl Selection {
    /// Only the processes that count in a total.
    pub fn one_pass(&self) -> Result<Self> {
        let Repeats(repeats) = self.repeats()?;
        Ok(self.only(|process| repeats[process.index].is_none()))
    }

    /// Of the runs of one program, the one that counts has the most faithful times, then the most
    /// kernels, then the earliest pass.
    pub fn repeats(&self) -> Result<Repeats> {
        let processes = &self.trace.processes;
        let mut repeats = vec![None; processes.len()];
        if processes.len() < 2 {
            return Ok(Repeats(repeats));
        }
        let whole = Self::whole(self.trace.clone(), self.workers.clone());
        let timings = whole.timings()?;
        if timings.iter().all(|timing| *timing == Timing::Normal)
            && processes.iter().all(|process| process.pass == processes[0].pass)
        {
            return Ok(Repeats(repeats));
        }
        let read = |reader: &Reader| Outline::read(reader.events(), reader.agents()?);
        let outlines = whole.remembered(|recording| &recording.outline, read)?;
        let mut members = BTreeMap::<_, Vec<usize>>::new();
        for (index, experiment) in experiments(&self.trace).into_iter().enumerate() {
            let (counters, has_durations) =
                (&outlines[index].counters, timings[index].gives_durations());
            let key = match experiment.zip(processes[index].pass) {
                Some((experiment, pass)) => Key::Pass { experiment, pass },
                None => Key::Unnamed { counters, has_durations },
            };
            members.entry(key).or_default().push(index);
        }
        let mut runs = Vec::new();
        for (key, members) in members {
            let mut outline = Outline::default();
            members.iter().try_for_each(|index| outline.add(&outlines[*index]))?;
            let working = members.iter().filter(|index| outlines[**index].kernels > 0);
            let timing = working.map(|index| timings[*index]).min().unwrap_or(Timing::Missing);
            runs.push(Run { key, members, outline, timing, ranks: BTreeSet::new() });
        }
        runs.sort_by_key(|run| (run.timing, Reverse(run.outline.kernels)));

        let mut counted = Vec::<Run>::new();
        for (place, mut run) in runs.into_iter().enumerate() {
            self.workers.advance(0)?;
            let originals: Vec<_> = counted.iter().filter(|other| run.repeats(other)).collect();
            for &index in &run.members {
                let rank = processes[index].info().rank;
                if originals.iter().any(|original| original.stands_for(rank)) {
                    repeats[index] = Some(place);
                } else if outlines[index].kernels > 0 {
                    run.ranks.insert(rank);
                }
            }
            if run.members.iter().any(|index| repeats[*index].is_none()) {
                counted.push(run);
            }
        }
        Ok(Repeats(repeats))
    }
}
