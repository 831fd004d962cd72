//! Idling that is not known to be the host's fault.

use super::evidence::Evidence;
use super::gap_totals::Idle;
use super::rule::{Finding, Rule, gaps, name, on_gpu, reaches, share};
use crate::analysis::time::utilization::Utilization;

pub const RULES: [fn(&Evidence) -> Vec<Finding>; 2] = [queued_idle, unexplained_idle];

/// Such as `for 2.0 ms (20% of 10.0 ms) in 3 gaps, the longest 1.0 ms before gemm`.
fn extent(idle: &Idle, evidence: &Evidence) -> String {
    format!(
        "for {} in {} before {}",
        share(idle.all.time, evidence.wall.length()),
        gaps(idle.all.count, idle.longest.length()),
        name(&idle.after_longest)
    )
}

fn finding_of(rule: &Rule, gpu: i64, idle: &Idle, evidence: &Evidence, detail: String) -> Finding {
    let is_aside = 2 * idle.longest.clip(evidence.focus.span).length() < idle.longest.length();
    Finding { is_aside, ..on_gpu(rule, gpu, idle.all.time, detail) }
}

/// Idling of 0.2 ms or more after the next work was launched, for 5% of the wall time.
fn queued_idle(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule::advice(
        "queued_idle",
        "The host is not the cause: the work waited in its queue. Look for another process \
                 on this GPU, a wait for another GPU, or work that the trace lacks, such as \
                 copies or what was queued before the recording began.",
    );
    let finding = |(&gpu, idle): (&i64, &Idle)| {
        let mut detail =
            format!("With work already launched, the GPU idles {}.", extent(idle, evidence));
        if let Some((other, label)) = &idle.behind {
            detail += &format!(" That one waits for {} on GPU {other}.", name(label));
        }
        reaches(idle.all.time, 5, evidence.wall.length())
            .then(|| finding_of(&RULE, gpu, idle, evidence, detail))
    };
    evidence.idleness.queued.iter().filter_map(finding).collect()
}

/// Gaps before work whose launch is not traced, for 10 ms and 25% of the wall time.
fn unexplained_idle(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule::advice(
        "unexplained_idle",
        "The launches are not traced, so the cause is unknown. Set a window on the part \
                 that matters. If the GPU idles there too, record the HIP calls as well.",
    );
    let finding = |(&gpu, idle): (&i64, &Idle)| {
        // A trace of nothing but collectives was filtered.
        let is_filtered = |it: &Utilization| it.busy.compute == 0 && it.busy.communication > 0;
        if evidence.utilization.iter().all(is_filtered)
            || idle.all.time < 10_000_000
            || !reaches(idle.all.time, 25, evidence.wall.length())
        {
            return None;
        }
        let mut detail = format!("The GPU idles {}.", extent(idle, evidence));
        let mut steady: Vec<_> = (evidence.steps.iter())
            .filter(|step| step.is_steady && step.gpu == gpu && step.duration > 0)
            .map(|step| 100 * i128::from(step.idle()) / i128::from(step.duration))
            .collect();
        steady.sort_unstable();
        if steady.len() >= 3 {
            detail += &format!(" The median steady step is {}% idle.", steady[steady.len() / 2]);
        }
        Some(finding_of(&RULE, gpu, idle, evidence, detail))
    };
    evidence.idleness.unexplained.iter().filter_map(finding).collect()
}
