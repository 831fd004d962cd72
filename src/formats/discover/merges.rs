//! Merged files that are opened beside the files that they were made from.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::text;
use crate::trace::Process;
use crate::trace::reader::recording::Excerpt;

fn excerpt(process: &Process) -> Option<Excerpt> {
    process.info().excerpt
}

/// Whether a rank of a merge was made from a rank's own file. A merge may have left events out,
/// and may have joined several files of one rank, so the events need not be equal.
fn is_made_from(merged: &Process, own: &Process) -> bool {
    let agree = |a: Option<i64>, b| a.zip(b).is_none_or(|(a, b)| a == b);
    let overlap =
        |(a, b): (Excerpt, Excerpt)| a.span.start <= b.span.end && b.span.start <= a.span.end;
    agree(merged.info().pid, own.info().pid)
        && agree(merged.info().rank, own.info().rank)
        && excerpt(merged).zip(excerpt(own)).is_some_and(overlap)
}

/// A rank counts once if both a merge and its sources are there: from its own files, unless they
/// hold less. It gives a sentence for each file that was left out, wholly or in part.
pub fn drop_repeated_ranks(processes: &mut Vec<Process>) -> BTreeSet<String> {
    let places = |is_merged: bool| {
        let is_wanted = move |it: &Process| excerpt(it).is_some_and(|it| it.is_merged == is_merged);
        processes.iter().enumerate().filter(move |(_, process)| is_wanted(process))
    };
    let (mut by_pid, mut by_rank) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for (place, own) in places(false) {
        own.info().pid.inspect(|pid| by_pid.entry(*pid).or_default().push(place));
        own.info().rank.inspect(|rank| by_rank.entry(*rank).or_default().push(place));
    }
    let events = |place: &usize| excerpt(&processes[*place]).map_or(0, |it| it.events);
    let mut repeats = BTreeMap::new();
    for (place, merged) in places(true) {
        let by_pid = merged.info().pid.and_then(|pid| by_pid.get(&pid));
        let by_rank = merged.info().rank.and_then(|rank| by_rank.get(&rank));
        let candidates: BTreeSet<_> = by_pid.into_iter().chain(by_rank).flatten().collect();
        let is_source = |own: &usize| is_made_from(merged, &processes[*own]);
        let sources: Vec<_> = candidates.into_iter().copied().filter(is_source).collect();
        match sources.first() {
            Some(first) if sources.iter().map(events).sum::<usize>() >= events(&place) => {
                repeats.insert(place, *first);
            }
            _ => repeats.extend(sources.iter().map(|own| (*own, place))),
        }
    }
    let title = |place: &usize| processes[*place].path().map(text::quote_path).unwrap_or_default();
    let mut told = BTreeMap::new();
    for (repeat, kept) in &repeats {
        told.entry(title(repeat)).or_insert_with(|| title(kept));
    }
    let mut place = 0..;
    processes.retain(|_| place.next().is_some_and(|place| !repeats.contains_key(&place)));
    let sentence =
        |(repeat, kept)| format!("{repeat} repeats ranks of other files, such as {kept}");
    told.into_iter().map(sentence).collect()
}
