//! What each finding would gain, by a replay with its change.

use std::collections::BTreeSet;

use super::rule::{Finding, Gain};
use super::run::Outline;
use crate::analysis::replay::target::{Class, Target};
use crate::analysis::replay::what_if::{Replay, Row};
use crate::base::error::Result;
use crate::trace::{OfProcess, Selection};

/// Advice that would gain less is not worth showing.
pub const LEAST_GAIN_PERCENT: f64 = 2.0;

/// A gain with a faster host is told if it is so many times the one that was found.
const HIDDEN_FACTOR: f64 = 1.5;

/// A larger job is replayed on the ranks that findings name, and the first of the others.
const MOST_RANKS: usize = 16;

/// `selection` has the processes whose times can be trusted.
pub fn add(
    found: &mut [Finding],
    selection: &Selection,
    outlines: &[OfProcess<Outline>],
) -> Result<()> {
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
    let replay = Replay::of(&selection, outlines.iter().any(|(_, it)| it.is_in_steps))?;
    for finding in found.iter_mut().filter(|finding| !finding.change.is_empty()) {
        let rows = replay.predict(&finding.change)?.unwrap_or_default();
        let whole = total(&rows, finding, |row| row.recorded);
        let time = total(&rows, finding, Row::gain).max(0.0);
        finding.gain = (whole > 0.0).then(|| Gain { time, percent: 100.0 * time / whole });
    }
    match outlines.iter().any(|(_, it)| it.has_operators) {
        true => note_hidden_gains(found, &replay),
        false => Ok(()),
    }
}

/// Over all steps of the finding's process.
fn total(rows: &[OfProcess<Row>], finding: &Finding, time: impl Fn(&Row) -> f64) -> f64 {
    let process = finding.process.or(rows.first().map(|(file, _)| file.index));
    let own = rows.iter().filter(|(file, _)| Some(file.index) == process);
    own.map(|(_, row)| time(row) * row.steps.unwrap_or(1) as f64).sum()
}

/// Recording operators can double the host's time, which then caps what faster kernels gain.
fn note_hidden_gains(found: &mut [Finding], replay: &Replay) -> Result<()> {
    let (faster_host, mut unchanged) = ([Target { factor: 0.5, ..Target::all(Class::Host) }], None);
    for finding in found.iter_mut().filter(|it| !it.change.iter().any(|it| it.class.needs_calls()))
    {
        let Some(gain) = finding.gain.filter(|it| it.percent >= LEAST_GAIN_PERCENT) else {
            continue;
        };
        // A gain near all of the time that the kernels lose hides nothing, and needs no replay.
        let least_factor = finding.change.iter().map(|it| it.factor).fold(1.0, f64::min);
        if HIDDEN_FACTOR * gain.time >= finding.cost.unwrap_or(0) as f64 * (1.0 - least_factor) {
            continue;
        }
        let before = match &unchanged {
            Some(rows) => rows,
            None => unchanged.insert(replay.predict(&faster_host)?.unwrap_or_default()),
        };
        let after =
            replay.predict(&[&finding.change[..], &faster_host].concat())?.unwrap_or_default();
        let [before, after] =
            [before, &after].map(|rows| total(rows, finding, |row| row.predicted));
        let percent = 100.0 * (1.0 - after / before);
        if after > 0.0 && percent >= (HIDDEN_FACTOR * gain.percent).max(gain.percent + 10.0) {
            finding.detail += &format!(
                " The host, which the profiler slows, hides some of the gain: with one twice as fast, it is {percent:.0}%."
            );
        }
    }
    Ok(())
}
