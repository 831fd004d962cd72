//! Rules that read a trace as its owner would: can it be trusted, and what is worth a look.
//!
//! `evidence` measures each process once. A rule is a function of those measurements with a
//! stated threshold, and stays silent if it lacks its inputs.

mod causes;
mod definitions;
mod evidence;
mod gains;
mod gap_totals;
mod host;
mod idling;
mod kernels;
mod observed;
mod occupancy;
mod operators;
pub mod roofline;
mod rule;
mod run;
pub mod stalls;
mod tally;
mod transfers;
mod trust;
mod unpaired;
mod variation;

use std::collections::BTreeMap;

use self::evidence::Evidence;
pub use self::gains::LEAST_GAIN_PERCENT;
pub use self::rule::{Finding, Severity};
use self::rule::{MOST_PER_RULE, Rule};
use crate::analysis::kernels::hotspots::Level;
use crate::analysis::kernels::instructions;
use crate::base::error::{Error, Result};
use crate::trace::peers::Peers;
use crate::trace::{OfProcess, Process, Reader, Repeats, Selection};

/// The rules that would take the time of lost kernels for idling, or for time with no overlap.
const FROM_GAPS: [&str; 6] = [
    "queued_idle",
    "unexplained_idle",
    "tiny_kernels",
    "exposed_communication",
    "copying",
    "step_drift",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    /// Less that about PC samples, which fail any query that needs them.
    Warnings,
    Advice,
    Gains,
}

/// Warnings first, then the largest cost first.
pub fn findings(selection: &Selection, depth: Depth) -> Result<Vec<Finding>> {
    let repeats = selection.repeats()?;
    conclude(
        selection,
        selection.map(|reader| Examined::read(reader, &repeats, depth != Depth::Warnings))?,
        depth,
    )
}

/// In place of the warnings of a trace in which they cannot be looked for.
pub fn unchecked(cause: &Error) -> Finding {
    static RULE: Rule = Rule {
        name: "unchecked",
        severity: Severity::Warning,
        advice: "A query that did not fail was answered from the rest, which may have faults too.",
    };
    RULE.finding(None, None, format!("The trace could not be checked: {cause}."))
}

/// What a recording has lost, if its times are therefore not those of the run.
pub fn loss(reader: &Reader) -> Result<Option<String>> {
    Ok(trust::loss(&Evidence::gather(reader, false)?))
}

/// What the rules found in one process, and what those about all processes need of it.
pub struct Examined {
    found: Vec<Finding>,
    outline: run::Outline,
    pub loss: Option<String>,
}

impl Examined {
    pub fn read(reader: &Reader, repeats: &Repeats, advises: bool) -> Result<Self> {
        let evidence = Evidence::gather(reader, advises)?;
        let mut found = definitions::findings(reader, &evidence)?;
        if repeats.0[reader.process.index].is_some() {
            // Of a repeat, only the file and the counters matter.
            found.extend(trust::faults_of_the_file(&evidence));
        } else {
            found.extend(trust::RULES.iter().flat_map(|rule| rule(&evidence)));
            found.extend(host::profiler_overhead(&evidence));
            if advises {
                let rules =
                    [&idling::RULES[..], &transfers::RULES, &kernels::RULES, &variation::RULES];
                found.extend(rules.into_iter().flatten().flat_map(|rule| rule(&evidence)));
                found.extend(occupancy::findings(reader, &evidence)?);
                found.extend(operators::findings(reader, &evidence)?);
                if !evidence.has_lost_work() {
                    found.extend(host::findings(reader, &evidence)?);
                    found.extend(host::slow_start(reader, &evidence)?);
                }
                causes::drop_symptoms(&mut found);
                found.retain(|it| !(evidence.has_lost_work() && FROM_GAPS.contains(&it.rule.name)));
            }
        }
        Ok(Self { found, outline: run::Outline::of(&evidence), loss: trust::loss(&evidence) })
    }
}

pub fn conclude(
    selection: &Selection,
    examined: Vec<OfProcess<Examined>>,
    depth: Depth,
) -> Result<Vec<Finding>> {
    let Repeats(repeats) = selection.repeats()?;
    let counts = |process: &Process| repeats[process.index].is_none();
    let (mut found, mut outlines) = (Vec::new(), Vec::new());
    for (process, own) in examined {
        let placed = |finding| Finding { process: Some(process.index), ..finding };
        found.extend(own.found.into_iter().map(placed));
        outlines.push((process, own.outline));
    }
    found.extend(run::RULES.iter().flat_map(|rule| rule(&outlines)));
    found.extend(run::missing_ranks(&selection.trace));
    found.extend(run::other_formats(&selection.trace));
    found.extend(unpaired::findings(selection)?);
    found.extend(stalls::of_thread_traces(&instructions::read(
        selection,
        Level::Instruction,
        true,
    )?));
    if depth == Depth::Warnings {
        found.retain(|it| it.rule.severity == Severity::Warning);
        return Ok(condense(found));
    }
    let has_counters = outlines.iter().any(|(_, outline)| !outline.counters.is_empty());
    outlines.retain(|(process, _)| counts(process));
    let counted = selection.only(counts);
    let peers = Peers::of(&counted)?;
    if !outlines.iter().any(|(_, outline)| outline.has_lost_work) {
        found.extend(run::straggler(&outlines, &peers));
    }
    if outlines.len() > 1 && outlines.iter().any(|(_, outline)| outline.times.collectives > 0) {
        let mut walls = BTreeMap::new();
        for (file, outline) in &outlines {
            *walls.entry(peers.first_file(file).index).or_default() += outline.wall;
        }
        found.extend(transfers::late_rank(&counted, &peers, &walls)?);
    }
    found.extend(stalls::findings(selection)?);
    if has_counters {
        found.extend(roofline::findings(selection)?);
    }
    causes::merge_ranks(&mut found);
    let mut found = condense(found);
    if depth == Depth::Gains && !outlines.iter().any(|(_, outline)| outline.has_lost_work) {
        gains::add(&mut found, &counted, &outlines)?;
    }
    Ok(found)
}

/// Ranks mostly share their faults, so each is told once, for the process where it is worst.
fn condense(mut found: Vec<Finding>) -> Vec<Finding> {
    found.sort_by(|a, b| {
        let key = |finding: &Finding| {
            (
                finding.rule.severity,
                std::cmp::Reverse(finding.cost),
                finding.rule.name,
                finding.process,
            )
        };
        key(a).cmp(&key(b)).then_with(|| (&a.subject, &a.detail).cmp(&(&b.subject, &b.detail)))
    });
    let mut kept: Vec<(Finding, usize)> = Vec::new();
    let mut places = BTreeMap::<&str, Vec<usize>>::new();
    for finding in found {
        let places = places.entry(finding.rule.name).or_default();
        let is_same = |other: &Finding| {
            other.subject == finding.subject || (other.is_about_gpu && finding.is_about_gpu)
        };
        match places.iter().find(|&&place| is_same(&kept[place].0)) {
            Some(&place) => kept[place].1 += 1,
            None if places.len() < MOST_PER_RULE => {
                places.push(kept.len());
                kept.push((finding, 0));
            }
            None => {}
        }
    }
    let annotate = |(mut finding, others): (Finding, usize)| {
        if let Some(first) = finding.detail.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        finding.detail.truncate(finding.detail.trim_end_matches('.').len());
        if others > 0 {
            finding.detail += &format!(" (the worst of {} such cases)", others + 1);
        }
        finding.detail.push('.');
        finding
    };
    kept.into_iter().map(annotate).collect()
}
