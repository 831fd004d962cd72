//! Rules about the processes of a trace taken together.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::evidence::{CounterUse, Evidence};
use super::rule::{Finding, Rule, Severity, reaches, time};
use crate::base::text::{self, counted, grouped};
use crate::counters::plan::ACCUMULATORS;
use crate::trace::peers::Peers;
use crate::trace::{OfProcess, Trace};

/// The little that is kept of a process's evidence.
pub struct Outline {
    pub wall: i128,
    pub has_lost_work: bool,
    pub is_in_steps: bool,
    /// Or Python stacks.
    pub has_operators: bool,
    kernels: u64,
    other_events: u64,
    pub times: Times,
    pub counters: CounterUse,
}

/// The summed time of a process's kernels.
#[derive(Default)]
pub struct Times {
    kernels: u64,
    compute: i128,
    pub collectives: i128,
}

impl Outline {
    pub fn of(evidence: &Evidence) -> Self {
        let time = |is_collective| {
            let profiles = evidence
                .kernel_profiles()
                .filter(|(label, _)| evidence.settings.is_collective(label) == is_collective);
            profiles.map(|(_, profile)| profile.all.time).sum()
        };
        Self {
            wall: evidence.wall.length(),
            has_lost_work: evidence.has_lost_work(),
            is_in_steps: evidence.focus.is_steps,
            has_operators: evidence.has_operators(),
            kernels: evidence.observed.kernels,
            other_events: evidence.observed.other_events,
            times: Times {
                kernels: evidence.observed.kernels,
                compute: time(false),
                collectives: time(true),
            },
            counters: evidence.counters.clone(),
        }
    }
}

type Outlines = [OfProcess<Outline>];

pub const RULES: [fn(&Outlines) -> Vec<Finding>; 2] = [no_kernels, zero_counter];

/// No process ran a kernel.
fn no_kernels(outlines: &Outlines) -> Vec<Finding> {
    static SAMPLED: Rule = Rule {
        name: "no_kernels",
        severity: Severity::Warning,
        advice: "The samples still show the hot spots. For the kernels' times, and in CSV their \
         names, record with --kernel-trace too.",
    };
    let has_none = outlines.iter().all(|(_, outline)| outline.kernels == 0);
    let Some((first, _)) = outlines.first().filter(|_| has_none) else { return Vec::new() };
    if outlines.iter().any(|(process, _)| process.has_pc_samples()) {
        let detail = "the trace has PC samples, but its kernels were not traced";
        return vec![SAMPLED.finding(None, None, detail.into())];
    }
    if outlines.iter().any(|(process, _)| !process.thread_traces.is_empty()) {
        let advice = "It still shows the instructions. For the kernels' times, record with --kernel-trace too.";
        let detail = "the run has a thread trace, but its kernels were not traced";
        return vec![Rule { advice, ..SAMPLED }.finding(None, None, detail.into())];
    }
    let others: u64 = outlines.iter().map(|(_, outline)| outline.other_events).sum();
    let detail = format!("the trace has {} but no kernels", counted(others, "event"));
    let rule = Rule { advice: first.recording.origin.advice_without_kernels, ..SAMPLED };
    vec![rule.finding(None, None, detail)]
}

/// Counters that every dispatch raises.
const NEVER_ZERO: [&str; 5] =
    ["GRBM_COUNT", "GRBM_GUI_ACTIVE", "SQ_BUSY_CYCLES", "SQ_WAVES", "SQ_WAVE_CYCLES"];
/// Among more counters than this, some count nothing as a matter of course.
const MOST_CHOSEN_COUNTERS: usize = 32;

/// A counter that is 0 in every dispatch, unless that is good news or to be expected.
fn zero_counter(outlines: &Outlines) -> Vec<Finding> {
    const fn rule(advice: &'static str) -> Rule {
        Rule { name: "zero_counter", severity: Severity::Warning, advice }
    }
    static ON_RDNA: Rule = rule(
        "On gfx11 and gfx12, many counters stay 0 unless the clocks are held: run amd-smi set \
         --perf-level stable_std, and collect again.",
    );
    static ACCUMULATOR: Rule = rule(
        "This counter only sums the SQ counter that is programmed just before it. Define a \
         derived counter as accumulate(COUNTER, HIGH_RES), or LOW_RES for SQ_ACCUM_PREV, give \
         its file to rocprofv3 -E, and collect that instead.",
    );
    static ELSEWHERE: Rule = rule(
        "The kernels may never cause this event. If they should, check that no other \
            profiler ran on the GPU.",
    );
    let mut counters = BTreeMap::<_, (u64, bool)>::new();
    for (key, (dispatches, has_counted)) in
        outlines.iter().flat_map(|(_, outline)| &outline.counters)
    {
        let all = counters.entry(key).or_default();
        *all = (all.0 + dispatches, all.1 || *has_counted);
    }
    let were_chosen = counters.len() <= MOST_CHOSEN_COUNTERS;
    let is_suspect = |counter: &str| {
        let is_trouble =
            ["STALL", "CONFLICT"].iter().any(|word| counter.to_uppercase().contains(word));
        NEVER_ZERO.contains(&counter) || (were_chosen && !is_trouble)
    };
    let silent = (counters.into_iter())
        .filter(|((counter, _), (_, has_counted))| !has_counted && is_suspect(counter));
    silent
        .map(|((counter, architecture), (dispatches, _))| {
            let is_rdna = architecture.len() == 7
                && ["gfx11", "gfx12"].iter().any(|family| architecture.starts_with(family));
            let detail = format!(
                "The counter {} is always 0 on {architecture}, over {}",
                text::shorten(counter, 120),
                counted(dispatches, "dispatch")
            );
            let rule = if ACCUMULATORS.contains(&&**counter) {
                &ACCUMULATOR
            } else if is_rdna {
                &ON_RDNA
            } else {
                &ELSEWHERE
            };
            rule.finding(Some(counter), None, detail)
        })
        .collect()
}

/// Fewer ranks are open than the job had.
pub fn missing_ranks(trace: &Trace) -> Option<Finding> {
    static RULE: Rule = Rule {
        name: "missing_ranks",
        severity: Severity::Warning,
        advice: "Waits in collectives cannot be told from transfers, and the slowest rank may be \
                 among the others. Open the files of all ranks together.",
    };
    let (open, all) = trace.open_ranks()?;
    let verb = if open == 1 { "is" } else { "are" };
    let detail = format!("only {open} of the job's {all} ranks {verb} open");
    (open < all).then(|| RULE.finding(None, None, detail))
}

/// A folder or glob with traces in a format that was not read.
pub fn other_formats(trace: &Trace) -> impl Iterator<Item = Finding> {
    static RULE: Rule = Rule {
        name: "other_formats",
        severity: Severity::Warning,
        advice: "A folder is read in one format, so that a run that was saved twice counts once. If \
         these files are of another run, open them by name.",
    };
    let detail = (!trace.other_formats.is_empty()).then(|| trace.other_formats.join("; "));
    detail.map(|detail| RULE.finding(None, None, detail)).into_iter()
}

/// A process whose compute kernels take 10% longer than the median of its pass.
pub fn straggler(outlines: &Outlines, peers: &Peers) -> Vec<Finding> {
    static RULE: Rule = Rule::advice(
        "straggler",
        "The other ranks wait for it in every collective. If all of its kernels are slower, \
         check its GPU's clocks and temperature; if only some are, even out its share of the \
         work.",
    );
    let mut passes = BTreeMap::<_, BTreeMap<usize, OfProcess<Times>>>::new();
    for (file, outline) in outlines {
        let process = peers.first_file(file);
        let (_, times) = passes
            .entry(process.pass)
            .or_default()
            .entry(process.index)
            .or_insert_with(|| (process.clone(), Times::default()));
        times.kernels += outline.times.kernels;
        times.compute += outline.times.compute;
        times.collectives += outline.times.collectives;
    }
    let finding = |members: BTreeMap<usize, OfProcess<Times>>| {
        let mut members: Vec<_> = members.values().filter(|(_, times)| times.compute > 0).collect();
        members.sort_by_key(|(process, times)| (times.compute, Reverse(process.index)));
        let ((process, slowest), (_, typical)) =
            (members.last()?, members[(members.len() - 1) / 2]);
        let excess = slowest.compute - typical.compute;
        // With no ranks to go by, processes that ran other kernels may be other programs.
        let is_peer = process.info().rank.is_some()
            || slowest.kernels.abs_diff(typical.kernels) <= typical.kernels / 10;
        let subject = process.title();
        let mut detail = format!(
            "its compute kernels take {}, {:.0}% more than the median of {} processes",
            time(slowest.compute),
            excess as f64 * 100.0 / typical.compute as f64,
            grouped(members.len())
        );
        if typical.collectives > 0 {
            detail += &format!(
                ". It spends {} in collectives, and the median process {}",
                time(slowest.collectives),
                time(typical.collectives)
            );
        }
        (is_peer && reaches(excess, 10, typical.compute)).then(|| Finding {
            process: Some(process.index),
            ..RULE.finding(Some(&subject), Some(excess), detail)
        })
    };
    passes.into_values().filter_map(finding).collect()
}
