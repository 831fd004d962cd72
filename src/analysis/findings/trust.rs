//! Can this process's recording be trusted?

use super::evidence::{Evidence, QueueUse};
use super::rule::{Finding, Rule, Severity, on_gpu, reaches, share, time};
use crate::analysis::time::unmatched::Unmatched;
use crate::base::error::Fault;
use crate::base::text::{counted, grouped, series};

pub const RULES: [fn(&Evidence) -> Vec<Finding>; 7] = [
    ends_before_start,
    missing_times,
    lost_work,
    earlier_work,
    queue_overlap,
    faults_of_the_file,
    copies_without_gpu,
];

/// The kernels or the times that are missing, if any that matter are.
pub fn loss(evidence: &Evidence) -> Option<String> {
    let lost = lost_work(evidence).into_iter().chain(faults_of_the_file(evidence));
    let lost = lost.filter(|it| it.rule.name == "lost_work").map(|it| it.detail).next();
    let untimed = evidence.observed.untimed_kernels;
    lost.or_else(|| {
        (untimed > 0)
            .then(|| format!("the profiler recorded no times for {}", counted(untimed, "kernel")))
    })
}

/// Any event that ends before it starts.
fn ends_before_start(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "ends_before_start",
        severity: Severity::Warning,
        advice: "Summaries count these negative times, and utilization leaves the events out. Record \
         again if they matter.",
    };
    let reversed = evidence.observed.reversed;
    let detail = format!(
        "the end is before the start in {}, by {} in all",
        counted(reversed.count, "event"),
        time(reversed.time)
    );
    Vec::from_iter((reversed.count > 0).then(|| RULE.finding(None, Some(reversed.time), detail)))
}

/// Any kernel, copy, call or range that starts and ends at 0.
fn missing_times(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "missing_times",
        severity: Severity::Warning,
        advice: "Summaries count these as calls that took no time, and all else leaves them out. \
                 Idle time may be overstated, so record again if they matter.",
    };
    let count = evidence.observed.untimed;
    let detail = format!("the profiler recorded no times for {}", counted(count, "event"));
    Vec::from_iter((count > 0).then(|| RULE.finding(None, None, detail)))
}

/// A queue whose kernels overlap for 1% of their time, or with one wholly inside another.
fn queue_overlap(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "queue_overlap",
        severity: Severity::Warning,
        advice: "Kernel times on this queue include time spent beside or behind another kernel, so \
         their sum overstates the work. Go by the GPU's busy time.",
    };
    let overlapping = evidence.queues.iter().filter(|(_, queue)| {
        queue.enclosed > 0 || reaches(queue.summed - queue.union, 1, queue.summed)
    });
    let finding = |((gpu, number), queue): (&(i64, i64), &QueueUse)| {
        let overlap = queue.summed - queue.union;
        let mut detail = format!(
            "kernels on queue {number} of GPU {gpu} overlap each other for {}",
            share(overlap, queue.summed)
        );
        if queue.enclosed > 0 {
            detail +=
                &format!(", with {} wholly inside another", counted(queue.enclosed, "kernel"));
        }
        on_gpu(&RULE, *gpu, overlap, detail)
    };
    overlapping.map(finding).collect()
}

/// Whatever the reader of its format found wrong.
pub fn faults_of_the_file(evidence: &Evidence) -> Vec<Finding> {
    let finding = |fault: &Fault| {
        let rule = Rule { name: fault.rule, severity: Severity::Warning, advice: fault.advice };
        rule.finding(fault.subject.as_deref(), None, fault.detail.clone())
    };
    evidence.faults.iter().map(finding).collect()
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

/// Launches with no kernels: 5% of those of kernels or of graphs, or in gaps of 5% of the wall time.
fn lost_work(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "lost_work",
        severity: Severity::Warning,
        advice: "Kernel totals are too low, and busy and idle times are not the run's. Record \
                 fewer steps or with a larger buffer, wait for the GPU before the recording \
                 stops, and for graphs use a newer profiler or run without them.",
    };
    let Unmatched { kernel_launches, graph_launches, .. } = evidence.unmatched;
    let parts: Vec<_> = [(kernel_launches, "kernel launch"), (graph_launches, "graph launch")]
        .iter()
        .filter(|(count, _)| count.lost > 0)
        .map(|(count, noun)| format!("{} of {}", grouped(count.lost), counted(count.all, noun)))
        .collect();
    // With no kernels at all they were not asked for, which another warning says.
    let is_so = evidence.has_lost_work() && !parts.is_empty() && evidence.observed.kernels > 0;
    let detail = format!("the trace lacks the kernels of {}", series(&parts));
    Vec::from_iter(is_so.then(|| RULE.finding(None, None, detail)))
}

/// Kernels that were queued when the recording began, for 5% of kernel time.
fn earlier_work(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "earlier_work",
        severity: Severity::Warning,
        advice: "They count in kernel totals, but in no operator, range or marked step. To leave \
                 them out, wait for the GPU before the recording starts.",
    };
    let Unmatched { earlier_kernels, earlier_time, .. } = evidence.unmatched;
    let detail = format!(
        "{} of kernel time, in {}, was launched before the recording began",
        share(earlier_time, evidence.kernel_time()),
        counted(earlier_kernels, "kernel")
    );
    let is_much = reaches(earlier_time, 5, evidence.kernel_time());
    Vec::from_iter(is_much.then(|| RULE.finding(None, Some(earlier_time), detail)))
}
