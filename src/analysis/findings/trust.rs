//! Can this process's recording be trusted?

use super::evidence::Evidence;
use super::{Finding, Rule, Severity, counted, reaches, share, time};
use crate::text;

pub const RULES: [fn(&Evidence) -> Vec<Finding>; 4] =
    [ends_before_start, queue_overlap, missing_rows, copies_without_gpu];

/// Any event that ends before it starts.
fn ends_before_start(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "ends_before_start",
        severity: Severity::Warning,
        advice: "Summaries count these negative times, and utilization leaves the events out. \
                 List them with rocprof_events WHERE duration_ns < 0, and record again if \
                 they matter.",
    };
    let reversed = evidence.observed.reversed;
    let detail = format!(
        "the end is before the start in {}, by {} in all",
        counted(reversed.count, "event"),
        time(reversed.time)
    );
    Vec::from_iter((reversed.count > 0).then(|| RULE.finding(None, Some(reversed.time), detail)))
}

/// A queue whose kernels overlap for 1% of their time.
fn queue_overlap(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "queue_overlap",
        severity: Severity::Warning,
        advice: "Kernel times on this queue include time spent beside or behind another kernel, so \
                 their sum overstates the work. Take GPU time from rocprof_utilization.",
    };
    let overlapping =
        evidence.queues.iter().filter(|(_, (summed, union))| reaches(summed - union, 1, *summed));
    let finding = |((gpu, queue), (summed, union)): (&(i64, i64), &(i128, i128))| {
        let detail = format!(
            "kernels on queue {queue} of GPU {gpu} overlap each other for {}",
            share(summed - union, *summed)
        );
        RULE.finding(Some(&format!("GPU {gpu}")), Some(summed - union), detail)
    };
    overlapping.map(finding).collect()
}

/// Any event that refers to a row that is not there, and any table of events that is absent.
fn missing_rows(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "missing_rows",
        severity: Severity::Warning,
        advice: "The profiler was probably cut off. The events that are there are counted, with \
                 NULL for what is missing; ROCm's own views drop them.",
    };
    let nameless = evidence
        .profiles
        .iter()
        .filter(|(label, _)| label.name.is_none())
        .map(|(_, profile)| profile.all.count)
        .sum();
    let orphans = evidence
        .observed
        .orphans
        .iter()
        .chain([(&"name or symbol", &nameless)])
        .filter(|(_, count)| **count > 0);
    let rows = orphans.map(|(row, count)| format!("no {row} row for {}", counted(*count, "event")));
    let faults: Vec<_> = rows
        .chain(
            evidence.missing_tables.iter().map(|table| format!("there is no table rocpd_{table}")),
        )
        .collect();
    Vec::from_iter((!faults.is_empty()).then(|| RULE.finding(None, None, text::list(faults))))
}

/// Any copy that neither its agents, its stream nor the process ties to one GPU.
fn copies_without_gpu(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "copies_without_gpu",
        severity: Severity::Warning,
        advice: "Summaries count these copies, but no GPU's utilization does, so its idle \
            time may be overstated.",
    };
    let copies = evidence.observed.copies_without_gpu;
    let detail = format!(
        "{}, {} in all, cannot be tied to one GPU",
        counted(copies.count, "copy"),
        time(copies.time)
    );
    Vec::from_iter((copies.count > 0).then(|| RULE.finding(None, Some(copies.time), detail)))
}
