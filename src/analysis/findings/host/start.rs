//! What the host costs before the first GPU work, and what the profiler adds to it.

use super::blame::LONGEST_LAUNCH_NS;
use crate::analysis::findings::evidence::Evidence;
use crate::analysis::findings::rule::{Finding, Rule, Severity, name, reaches, share, time};
use crate::analysis::time::host_activity::{HostActivity, is_vague};
use crate::base::error::Result;
use crate::execution::tree::Tree;
use crate::trace::{Reader, Span, domain};

/// 50 ms and 30% of a process pass before its first launch.
pub fn slow_start(reader: &Reader, evidence: &Evidence) -> Result<Option<Finding>> {
    static RULE: Rule = Rule::advice(
        "slow_start",
        "This is starting the runtime, loading code or preparing input, which no kernel speeds up. \
         If it recurs, do more work in each run, or prepare the input while the GPU works.",
    );
    let (tree, work) = (Tree::regions(reader)?, &evidence.wall.work);
    let first = work.by_gpu().map(|(_, all)| &all[0]).min_by_key(|it| it.span);
    let Some((wall, first)) = evidence.wall.span.zip(first).filter(|_| reader.window.is_none())
    else {
        return Ok(None);
    };
    let regions = tree
        .nodes()
        .iter()
        .map(|it| it.span)
        .filter(|it| !it.is_reversed() && *it != Span::UNTIMED);
    let whole = Span::around(regions.chain([wall])).unwrap_or(wall);
    let launch = evidence.launches.find(first.launch_id());
    let before = Span {
        start: whole.start,
        end: launch.map_or(wall.start, |it| it.span.end.min(wall.start)),
    };
    if before.length() < 50_000_000 || !reaches(before.length(), 30, whole.length()) {
        return Ok(None);
    }
    let activity = HostActivity::read(reader)?.during(launch.and_then(|it| it.thread), before);
    let activity = activity
        .filter(|it| !is_vague(it))
        .map_or(String::new(), |it| format!(", mostly in {}", name(&it)));
    let detail = format!(
        "The host runs for {} before the first GPU work{activity}.",
        share(before.length(), whole.length())
    );
    Ok(Some(Finding { is_aside: true, ..RULE.finding(None, Some(before.length()), detail) }))
}

/// 100 short gaps before launches take a quarter of the wall time, and operators were recorded.
pub fn profiler_overhead(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "profiler_overhead",
        severity: Severity::Warning,
        advice: "Recording them can make such a step twice as slow, so idle time and gains are overstated. \
                 Time the step without the profiler, or record only the GPU's activity.",
    };
    let has = |wanted: &str| evidence.labels.iter().any(|it| it.domain.as_deref() == Some(wanted));
    let recorded = match has(domain::PYTHON) {
        true => "Python stacks",
        false if evidence.has_operators() => "operators",
        false => return Vec::new(),
    };
    let short = evidence
        .idleness
        .host_gaps
        .iter()
        .map(|gap| gap.span.length())
        .filter(|it| *it <= LONGEST_LAUNCH_NS);
    let (count, idle) = (short.clone().count(), short.sum());
    let whole = evidence.wall.length() * evidence.wall.gpus().count() as i128;
    let detail = format!(
        "the GPU idles for {} between launches, which the profiler slowed by recording {recorded}",
        time(idle)
    );
    Vec::from_iter(
        (count >= 100 && reaches(idle, 25, whole)).then(|| RULE.finding(None, None, detail)),
    )
}
