//! Which processes count in a total.
//!
//! Counter passes run a program again and again, and users often time it once more without
//! counters. A total counts one of these runs, whatever the window.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashSet;

use super::Reader;
use super::passes::experiments;
use super::selection::Selection;
use super::timing::Timing;
use crate::base::error::Result;
use crate::trace::event::batch::Field;
use crate::trace::event::labels::Kind;
use crate::trace::event::span::Span;
use crate::trace::source::query::Query;

/// What a process ran and collected, for telling whether another repeats it.
#[derive(Default)]
pub(super) struct Outline {
    counters: BTreeSet<Arc<str>>,
    kernels: u64,
    /// Short names, on which formats agree.
    names: HashSet<Option<Arc<str>>>,
    gpus: BTreeSet<i64>,
    architectures: BTreeSet<String>,
    extent: Option<Span>,
}

impl Outline {
    fn read(reader: &Reader) -> Result<Self> {
        let query = Query::of(Kind::Kernel).with(&[Field::Agent]);
        let start = <(Self, HashSet<_>)>::default;
        let parts = reader.events().fold(&query, start, |(own, launches), kernel| {
            own.kernels += 1;
            if kernel.is_placed() {
                kernel.span.widen(&mut own.extent);
            }
            launches.try_reserve(1)?;
            launches.insert((kernel.label, kernel.get(Field::Agent)));
            Ok(())
        })?;
        let (agents, mut outline) = (reader.agents()?, Self::default());
        for (mut part, launches) in parts {
            part.names.try_reserve(launches.len())?;
            for (label, agent) in launches {
                part.names.insert(reader.labels.get(label).short_name().cloned());
                part.gpus.extend(agents.gpu(agent));
                part.architectures.extend(agent.and_then(|id| agents.by_id.get(&id)?.name.clone()));
            }
            outline.add(&part)?;
        }
        // Every program runs the runtime's own copies and fills.
        let is_own = |name: &Option<Arc<str>>| {
            !name.as_ref().is_some_and(|name| name.starts_with("__amd_rocclr_"))
        };
        if outline.names.iter().any(is_own) {
            outline.names.retain(is_own);
        }
        if reader.source.has_counters()? {
            let definitions = reader.source.counter_definitions()?.into_values();
            outline.counters = definitions.map(|one| one.name.unwrap_or_default()).collect();
        }
        Ok(outline)
    }

    fn add(&mut self, other: &Self) -> Result<()> {
        self.kernels += other.kernels;
        self.names.try_reserve(other.names.len())?;
        self.names.extend(other.names.iter().cloned());
        self.gpus.extend(&other.gpus);
        self.architectures.extend(other.architectures.iter().cloned());
        other.extent.inspect(|extent| extent.widen(&mut self.extent));
        Ok(())
    }

    /// A run may have been filtered to a few kernels, so the one with fewer decides.
    fn is_same_program(&self, other: &Self) -> bool {
        let shared = self.names.intersection(&other.names).count();
        let [own, others] = [&self.architectures, &other.architectures];
        2 * shared > self.names.len().min(other.names.len())
            && (own.is_empty() || others.is_empty() || !own.is_disjoint(others))
    }

    /// As two ranks of one job do, of which only one may collect counters.
    fn runs_beside(&self, other: &Self) -> bool {
        let both = self.extent.zip(other.extent);
        both.is_some_and(|(a, b)| a.start < b.end && b.start < a.end)
            && self.gpus.is_disjoint(&other.gpus)
    }
}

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
        let outlines = whole.remembered(|recording| &recording.outline, Outline::read)?;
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
