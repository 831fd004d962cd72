//! Which kernels of different ranks are one collective.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::alignment::{self, Trust};
use super::description::{Description, Group, Operation};
use super::recorded::{Kernel, Recorded};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::base::workers::Workers;
use crate::trace::peers::Peers;
use crate::trace::{OfProcess, Process, Repeats, Selection};

#[derive(Clone, Copy, Default)]
pub struct Match {
    pub sequence: Option<i64>,
    pub partners: Option<Partners>,
}

/// What all ranks of a collective show together.
#[derive(Clone, Copy)]
pub struct Partners {
    pub count: i64,
    pub shortest: i64,
    pub last_process: usize,
    /// That of its kernel among those of the last process.
    pub last_position: usize,
    /// How long after the last but one it joined.
    pub lead: i64,
}

struct Entry<'a> {
    process: &'a Process,
    kernel: &'a Kernel,
    /// Among the kernels of its process.
    position: usize,
}

/// The kernels of each rank of a group. A rank is a process's earliest file, and a GPU.
type Ranks<'a> = BTreeMap<(usize, Option<i64>), Vec<Entry<'a>>>;

#[derive(PartialEq, Eq, Hash)]
struct Series<'a> {
    /// Its counter pass, and which repeat of the program it is.
    pass: (Option<i64>, Option<usize>),
    group: Option<&'a Group>,
    /// Only some ranks take part in these, so they must not shift the order of the others.
    is_point_to_point: bool,
}

/// A match for each kernel of each file. The files are all those of the trace, in order.
pub fn find(whole: &Selection, files: &[OfProcess<Recorded>]) -> Result<Vec<Vec<Match>>> {
    let blank =
        |(_, own): &OfProcess<Recorded>| try_collect(own.kernels.iter().map(|_| Match::default()));
    let mut matches = files.iter().map(blank).collect::<Result<Vec<_>>>()?;
    if matches.iter().all(Vec::is_empty) {
        return Ok(matches);
    }
    let (peers, mut all) = (Peers::of(whole)?, HashMap::<_, Ranks>::default());
    let Repeats(repeats) = whole.repeats()?;
    let mut working = BTreeMap::<_, BTreeSet<_>>::new();
    for (process, recorded) in files {
        whole.workers.advance(0)?;
        let pass = (process.pass, repeats[process.index].filter(|_| process.pass.is_none()));
        let first = peers.first_file(process).index;
        let rank = process.info().rank.filter(|_| recorded.runs_kernels);
        working.entry(pass).or_default().extend(rank);
        for (position, kernel) in recorded.kernels.iter().enumerate() {
            let own = &kernel.description;
            let is_point_to_point = own.operation.is_some_and(Operation::is_point_to_point);
            let series = Series { pass, group: own.group.as_ref(), is_point_to_point };
            let entries = all.entry(series).or_default().entry((first, kernel.gpu)).or_default();
            entries.try_push(Entry { process, kernel, position })?;
        }
    }
    let named = all.keys().filter(|series| series.group.is_some());
    let passes_with_groups: BTreeSet<_> = named.map(|series| series.pass).collect();
    for (series, ranks) in &mut all {
        if series.group.is_none() && passes_with_groups.contains(&series.pass) {
            continue;
        }
        for entries in ranks.values_mut() {
            let key = |entry: &Entry| (entry.kernel.span, entry.process.index, entry.position);
            whole.workers.sort(entries, &|a, b| key(a).cmp(&key(b)))?;
            for (entry, sequence) in entries.iter().zip(1..) {
                matches[entry.process.index][entry.position].sequence = Some(sequence);
            }
        }
        let is_complete = match series.group {
            Some(_) => has_each_rank_once(ranks),
            None => is_whole_job(ranks, &working[&series.pass]),
        };
        if is_complete && !series.is_point_to_point {
            pair(ranks, series.group.is_some(), &mut matches, &whole.workers)?;
        }
    }
    Ok(matches)
}

/// False if two runs are open together.
fn has_each_rank_once(ranks: &Ranks) -> bool {
    let mut owners = BTreeMap::new();
    ranks.iter().all(|((first, _), entries)| {
        let rank = entries[0].process.info().rank;
        rank.is_none_or(|rank| *owners.entry(rank).or_insert(first) == first)
    })
}

/// Whether nothing speaks against one group of all the ranks that ran kernels.
fn is_whole_job(ranks: &Ranks, working: &BTreeSet<i64>) -> bool {
    let present: BTreeSet<_> =
        ranks.values().filter_map(|entries| entries[0].process.info().rank).collect();
    let has_one_communicator = |entries: &Vec<Entry>| {
        are_alike(entries.iter().map(|entry| entry.kernel.description.communicator))
    };
    ranks.len() > 1
        && ranks
            .values()
            .all(|entries| entries[0].process.info().world_size <= Some(ranks.len() as i64))
        && has_each_rank_once(ranks)
        && present == *working
        && present.iter().zip(0..).all(|(rank, expected)| *rank == expected)
        && ranks.values().all(has_one_communicator)
}

/// Whether those that are known are equal.
fn are_alike<T: PartialEq>(values: impl Iterator<Item = Option<T>>) -> bool {
    let mut known = values.flatten();
    known.next().is_none_or(|first| known.all(|other| other == first))
}

/// Whether nothing that is known of them differs. In an all-to-all, each rank has its own size.
fn agree<'a>(kernels: impl Iterator<Item = &'a Kernel> + Clone, count: i64) -> bool {
    let all = || kernels.clone().map(|kernel| &kernel.description);
    let has_one_size =
        |own: &&Description| own.operation.is_some_and(|it| it != Operation::AllToAll);
    are_alike(all().map(|own| own.operation))
        && are_alike(all().filter(has_one_size).map(|own| own.bytes(Some(count))))
        && are_alike(all().map(|own| own.ranks).chain([Some(count)]))
}

fn pair(
    ranks: &Ranks,
    is_named: bool,
    matches: &mut [Vec<Match>],
    workers: &Workers,
) -> Result<()> {
    let count = ranks.len() as i64;
    let kernels = |entries: &'_ [Entry<'_>]| -> Result<Vec<usize>> {
        try_collect((0..entries.len()).filter(|place| entries[*place].kernel.is_placed))
    };
    let Some(reference) = ranks.values().rev().max_by_key(|entries| entries.len()) else {
        return Ok(());
    };
    let own = try_collect(kernels(reference)?.into_iter().map(|place| reference[place].kernel))?;
    // For each kernel of the reference, its partners so far, each with when it joined.
    let mut collectives = try_collect(own.iter().map(|_| Vec::<(i128, &Entry)>::new()))?;
    for (done, entries) in ranks.values().enumerate() {
        workers.advance(0)?;
        let places = kernels(entries)?;
        let theirs = try_collect(places.iter().map(|place| entries[*place].kernel))?;
        let [a, b] = [reference, entries].map(|entries| entries[0].process.info());
        let trust =
            Trust { is_named, is_one_host: a.hostname.as_ref().map(|_| a.hostname == b.hostname) };
        let agree = |a: &Kernel, b: &Kernel| agree([a, b].into_iter(), count);
        for pair in alignment::pairs(&own, &theirs, trust, &agree)? {
            let (partners, entry) = (&mut collectives[pair.own], &entries[places[pair.theirs]]);
            if partners.len() == done {
                partners.try_push((i128::from(entry.kernel.span.start) - pair.offset, entry))?;
            }
        }
    }
    for mut partners in collectives.into_iter().filter(|partners| partners.len() == ranks.len()) {
        let kernels = || partners.iter().map(|(_, entry)| entry.kernel);
        if !agree(kernels(), count) {
            continue;
        }
        let duration = |kernel: &Kernel| kernel.span.end - kernel.span.start;
        let shortest = kernels().map(duration).min().unwrap_or(0);
        // Where all end together, durations show the order of arrival whatever the clocks say.
        if !kernels().any(|kernel| kernel.description.operation.is_some_and(Operation::has_root)) {
            partners.iter_mut().for_each(|(time, it)| *time = (-duration(it.kernel)).into());
        }
        partners.sort_unstable_by_key(|(time, entry)| (-time, entry.process.index));
        let lead = partners.get(1).map_or(0, |second| partners[0].0 - second.0);
        let (lead, last_process) = (lead.try_into().unwrap_or(0), partners[0].1.process.index);
        for (_, entry) in &partners {
            matches[entry.process.index][entry.position].partners = Some(Partners {
                count,
                shortest,
                last_process,
                last_position: partners[0].1.position,
                lead,
            });
        }
    }
    Ok(())
}
