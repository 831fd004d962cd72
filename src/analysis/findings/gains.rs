//! What each finding would gain, by a replay with its change.

use std::collections::BTreeSet;

use super::rule::{Finding, Gain};
use crate::analysis::replay::what_if::Replay;
use crate::base::error::Result;
use crate::trace::Selection;

/// A larger job is replayed on the ranks that findings name, and the first of the others.
const MOST_RANKS: usize = 16;

/// `selection` has the processes whose times can be trusted.
pub fn add(found: &mut [Finding], selection: &Selection, uses_steps: bool) -> Result<()> {
    if found.iter().all(|finding| finding.change.is_empty()) {
        return Ok(());
    }
    let mut chosen = BTreeSet::new();
    for process in
        found.iter().filter_map(|it| it.process).chain(selection.processes().map(|it| it.index))
    {
        chosen.extend((chosen.len() < MOST_RANKS).then_some(process));
    }
    let selection = selection.only(|process| chosen.contains(&process.index));
    let replay = Replay::of(&selection, uses_steps)?;
    for finding in found.iter_mut().filter(|finding| !finding.change.is_empty()) {
        let rows = replay.predict(&finding.change)?.unwrap_or_default();
        let process = finding.process.or(rows.first().map(|(file, _)| file.index));
        let (mut time, mut whole) = (0.0, 0.0);
        for (_, row) in rows.iter().filter(|(file, _)| Some(file.index) == process) {
            let steps = row.steps.unwrap_or(1) as f64;
            (time, whole) = (time + row.gain() * steps, whole + row.recorded * steps);
        }
        finding.gain = (whole > 0.0)
            .then(|| Gain { time: time.max(0.0), percent: 100.0 * time.max(0.0) / whole });
    }
    Ok(())
}
