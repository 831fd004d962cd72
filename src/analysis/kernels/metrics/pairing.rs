//! Finding the same process, and the same dispatch, in each counter pass.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::analysis::events::listing::Shape;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::trace::reader::passes::experiments;
use crate::trace::source::counters::CounterValues;
use crate::trace::{Field, Kind, Process, Query, Reader, Selection, Trace};

/// One dispatch as each pass saw it: the pass's position, and the dispatch's within it.
pub type Match = Vec<(usize, usize)>;

/// Pairs dispatches by GPU, kernel, launch shape and order, counted over the whole run.
pub fn matches<'a>(passes: impl Iterator<Item = &'a CounterValues>) -> Result<Vec<Match>> {
    let (mut matches, mut by_launch) = (Vec::<Match>::new(), HashMap::<_, Vec<usize>>::default());
    for (position, pass) in passes.enumerate() {
        let mut occurrences = HashMap::<_, usize>::default();
        for (index, dispatch) in pass.dispatches.iter().enumerate() {
            let launch = (dispatch.gpu, &dispatch.label.name, &dispatch.shape);
            by_launch.try_reserve(1)?;
            occurrences.try_reserve(1)?;
            let (known, occurrence) =
                (by_launch.entry(launch).or_default(), occurrences.entry(launch).or_default());
            if *occurrence == known.len() {
                known.try_push(matches.len())?;
                matches.try_push(Match::new())?;
            }
            if !dispatch.readings.is_empty() {
                matches[known[*occurrence]].push((position, index));
            }
            *occurrence += 1;
        }
    }
    matches.retain(|seen| !seen.is_empty());
    Ok(matches)
}

/// The processes of one rank in one experiment. Only they can be each other's partners.
pub struct Candidates {
    /// Numbers the experiments of the trace. None for a process that is in no pass.
    pub experiment: Option<usize>,
    pub processes: Vec<Arc<Process>>,
}

pub fn candidates(trace: &Trace) -> Vec<Candidates> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (process, experiment) in trace.processes.iter().zip(experiments(trace)) {
        let rank = process.info().rank;
        let alone = experiment.is_none().then_some(process.index);
        groups.entry((rank.is_none(), rank, experiment, alone)).or_default().push(process.clone());
    }
    let group = |((_, _, experiment, _), processes)| Candidates { experiment, processes };
    groups.into_iter().map(group).collect()
}

/// Hashes of what tells the processes of one pass apart.
#[derive(Clone, Copy)]
struct Traits {
    file_name: u64,
    command: u64,
    gpus: u64,
    launches: u64,
}

/// What partners should share, the best evidence first. Among equals, their order decides.
const LIKENESSES: [fn(Traits) -> [u64; 3]; 7] = [
    |traits| [traits.launches, traits.command, traits.file_name],
    |traits| [traits.launches, traits.command, 0],
    |traits| [traits.gpus, traits.command, traits.file_name],
    |traits| [traits.launches, 0, 0],
    |traits| [traits.gpus, traits.command, 0],
    |traits| [traits.gpus, 0, 0],
    |_| [0; 3],
];

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

impl Traits {
    /// None for a process that collected no counters.
    fn read(reader: &Reader) -> Result<Option<Self>> {
        if !reader.source.has_counters()? {
            return Ok(None);
        }
        let query = Query::of(Kind::Kernel)
            .with(&[Field::Agent])
            .with(&Field::GRID)
            .with(&Field::WORKGROUP);
        let parts = reader.fold(&query, HashMap::<_, u64>::default, |counts, kernel| {
            let launch = (kernel.get(Field::Agent), kernel.label, Shape::of(kernel));
            counts.try_reserve(1)?;
            *counts.entry(launch).or_default() += 1;
            Ok(())
        })?;
        let (agents, mut gpus, mut launches) = (reader.agents()?, BTreeSet::new(), 0u64);
        for ((agent_id, label, shape), count) in parts.into_iter().flatten() {
            let gpu = agents.gpu(agent_id);
            let launch = hash((gpu, &reader.labels.get(label).name, shape));
            launches = launches.wrapping_add(launch.wrapping_mul(count));
            gpus.insert(gpu);
        }
        Ok(Some(Self {
            file_name: hash(reader.process.path().and_then(Path::file_name)),
            command: hash(&reader.process.info().command),
            gpus: hash(gpus),
            launches,
        }))
    }
}

impl Candidates {
    /// Sets of partners, each with at most one process of a pass.
    pub fn partners(&self, selection: &Selection) -> Result<Vec<Vec<usize>>> {
        let indices: Vec<_> = self.processes.iter().map(|process| process.index).collect();
        let passes: BTreeSet<_> = self.processes.iter().map(|process| process.pass).collect();
        if passes.len() == indices.len() {
            return Ok(vec![indices]);
        } else if passes.len() == 1 {
            return Ok(indices.into_iter().map(|index| vec![index]).collect());
        }
        // Who is whose partner must not depend on the window.
        let whole = Selection::whole(selection.trace.clone(), selection.workers.clone());
        let own = whole.only(|process| indices.binary_search(&process.index).is_ok());
        let mut by_pass = BTreeMap::<_, Vec<_>>::new();
        for (process, traits) in own.map(Traits::read)? {
            by_pass.entry(process.pass).or_default().extend(traits.zip(Some(process.index)));
        }
        let mut sets = Vec::new();
        by_pass.into_values().for_each(|pass| join(&mut sets, pass));
        Ok(sets.into_iter().map(|(_, members)| members).collect())
    }
}

/// Adds each process of a pass to the set that is most like it, or to a new one.
fn join(sets: &mut Vec<(Traits, Vec<usize>)>, mut waiting: Vec<(Traits, usize)>) {
    let mut open: BTreeSet<_> = (0..sets.len()).collect();
    for likeness in LIKENESSES {
        let mut alike = HashMap::<_, VecDeque<usize>>::default();
        open.iter().for_each(|&set| alike.entry(likeness(sets[set].0)).or_default().push_back(set));
        waiting.retain(|&(traits, process)| {
            let found = alike.get_mut(&likeness(traits)).and_then(VecDeque::pop_front);
            if let Some(set) = found {
                sets[set].1.push(process);
                open.remove(&set);
            }
            found.is_none()
        });
    }
    sets.extend(waiting.into_iter().map(|(traits, process)| (traits, vec![process])));
}
