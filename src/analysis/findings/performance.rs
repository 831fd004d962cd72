//! What is worth a look in this process?

use std::collections::BTreeMap;
use std::sync::Arc;

use super::evidence::{Evidence, Profile, Tally};
use super::{Finding, Rule, Severity, reaches, share, time};
use crate::analysis::gpu_work::{Activity, Class, Gap};
use crate::analysis::intervals;
use crate::text;
use crate::trace::window::Span;
use crate::trace::{Kind, Label};

pub const RULES: [fn(&Evidence) -> Vec<Finding>; 8] = [
    waiting_for_host,
    unexplained_idle,
    tiny_kernels,
    small_grid,
    scratch_use,
    blocking_calls,
    exposed_communication,
    slow_first_call,
];

fn name(label: &Label) -> &str {
    label.short_name().map_or("an unnamed event", |name| name)
}

fn on_gpu(rule: &'static Rule, gpu: i64, cost: i128, detail: String) -> Finding {
    rule.finding(Some(&format!("GPU {gpu}")), Some(cost), detail)
}

fn gaps(evidence: &Evidence, is_hosts: Option<bool>) -> impl Iterator<Item = Gap> {
    evidence.work.gaps(Some(&evidence.launches)).filter(move |gap| gap.is_hosts == is_hosts)
}

/// For each GPU, its gaps of one cause, added up and described.
fn idling(
    evidence: &Evidence,
    is_hosts: Option<bool>,
) -> impl Iterator<Item = (i64, Tally, String)> {
    let mut by_gpu = BTreeMap::<i64, (Tally, Span, Arc<Label>)>::new();
    for gap in gaps(evidence, is_hosts) {
        let (idle, longest, next) =
            by_gpu.entry(gap.gpu).or_insert_with(|| (Tally::default(), gap.span, gap.next.clone()));
        idle.add(gap.span.length());
        if gap.span.length() > longest.length() {
            (*longest, *next) = (gap.span, gap.next);
        }
    }
    by_gpu.into_iter().map(|(gpu, (idle, longest, next))| {
        let (total, longest) = (share(idle.time, evidence.wall()), time(longest.length()));
        let next = text::shorten(name(&next), 60);
        (
            gpu,
            idle,
            format!(
                "the GPU idles for {total} in {} gap(s); the longest is {longest}, before {next}",
                idle.count
            ),
        )
    })
}

/// Whether the user can tune a kernel: it is neither a collective nor the runtime's own copy or fill.
fn is_tunable(label: &Label) -> bool {
    !label.is_collective() && !name(label).starts_with("__amd_rocclr_")
}

/// Gaps in which the next work was not yet launched, for 5% of the wall time.
fn waiting_for_host(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "waiting_for_host",
        severity: Severity::Advice,
        advice: "See rocprof_gaps WHERE cause = 'host', and what the host did then in rocprof_ranges. \
                 Prepare the next step while the GPU runs, or launch with a graph.",
    };
    let finding = |(gpu, idle, detail): (i64, Tally, String)| {
        reaches(idle.time, 5, evidence.wall()).then(|| {
            on_gpu(&RULE, gpu, idle.time, format!("waiting for the next launch, {detail}"))
        })
    };
    idling(evidence, Some(true)).filter_map(finding).collect()
}

/// Gaps before work whose launch is not traced, for 10 ms and 25% of the wall time.
fn unexplained_idle(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "unexplained_idle",
        severity: Severity::Advice,
        advice: "Set a window on the part that matters. If the GPU idles there too, record with \
                 --hip-trace, so that rocprof_gaps can say whether it waits for the host.",
    };
    let finding = |(gpu, idle, detail): (i64, Tally, String)| {
        let is_large = idle.time >= 10_000_000 && reaches(idle.time, 25, evidence.wall());
        is_large.then(|| {
            on_gpu(&RULE, gpu, idle.time, format!("with no launch calls traced, {detail}"))
        })
    };
    idling(evidence, None).filter_map(finding).collect()
}

/// 100 kernels under 10 us that take 10% of the wall time, with up to 10 us of idling before each.
fn tiny_kernels(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "tiny_kernels",
        severity: Severity::Advice,
        advice: "Starting such a kernel costs about as much as its work. Fuse neighbouring kernels, or give each more work.",
    };
    const TINY_NS: i128 = 10_000;
    let work = &evidence.work;
    let finding = |(gpu, activities, wall): (i64, &[Activity], Span)| {
        let (mut tiny, mut kernels, mut reached) = (Tally::default(), 0, wall.start);
        let mut by_label = vec![0u64; work.labels.len()];
        for activity in activities
            .iter()
            .filter(|activity| wall.start <= activity.span.end && activity.span.start <= wall.end)
        {
            let (span, is_kernel) =
                (activity.span.clip(wall), work.classes[activity.label as usize] != Class::Copy);
            kernels += u64::from(is_kernel);
            if is_kernel && activity.span.length() < TINY_NS {
                // Time that other work already covers costs nothing.
                tiny.add(
                    Span { start: reached, end: span.end }
                        .length()
                        .clamp(0, span.length() + TINY_NS),
                );
                by_label[activity.label as usize] += 1;
            }
            reached = reached.max(span.end);
        }
        let commonest = by_label
            .iter()
            .zip(&work.labels)
            .max_by_key(|(count, label)| (**count, &label.name))?;
        let (total, commonest) =
            (share(tiny.time, wall.length()), text::shorten(name(commonest.1), 60));
        let detail = format!(
            "{} of {kernels} kernels last under 10 us, and take {total} with the idling before them; the commonest is {commonest}",
            tiny.count
        );
        (tiny.count >= 100 && reaches(tiny.time, 10, wall.length()))
            .then(|| on_gpu(&RULE, gpu, tiny.time, detail))
    };
    work.gpus().filter_map(finding).collect()
}

fn kernel_time(evidence: &Evidence) -> i128 {
    evidence.kernel_profiles().map(|(_, profile)| profile.all.time).sum()
}

/// A compute kernel that spends 5% of all kernel time with fewer workgroups than the GPU has CUs.
fn small_grid(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "small_grid",
        severity: Severity::Advice,
        advice: "The other CUs idle unless another stream fills them. Split the work into more workgroups, \
                 as with smaller tiles or split-K, or batch it.",
    };
    // A converter that knows no launch shapes writes one placeholder for every kernel.
    if evidence.observed.shapes.len() == 1 && evidence.kernel_profiles().count() >= 8 {
        return Vec::new();
    }
    let whole = kernel_time(evidence);
    let small = evidence
        .kernel_profiles()
        .filter(|(label, profile)| is_tunable(label) && reaches(profile.small.time, 5, whole));
    small
        .map(|(label, profile)| {
            let ((workgroups, units), total) = (profile.small_grid, share(profile.small.time, whole));
            let detail = format!("{} dispatch(es) have at most {workgroups} workgroups for {units} CUs, and take {total} of kernel time", profile.small.count);
            RULE.finding(Some(name(label)), Some(profile.small.time), detail)
        })
        .collect()
}

/// A compute kernel that spends 5% of all kernel time with scratch memory.
fn scratch_use(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "scratch_use",
        severity: Severity::Advice,
        advice: "Spilled registers and private arrays live in slow global memory. See the compiler's \
                 -Rpass-analysis=kernel-resource-usage, and lower register pressure or set __launch_bounds__.",
    };
    let whole = kernel_time(evidence);
    let spilling = evidence
        .kernel_profiles()
        .filter(|(label, profile)| is_tunable(label) && reaches(profile.spilling.time, 5, whole));
    spilling
        .map(|(label, profile)| {
            let (count, bytes, total) = (profile.spilling.count, profile.scratch_bytes, share(profile.spilling.time, whole));
            let detail = format!("{count} dispatch(es) use up to {bytes} bytes of scratch for each work-item, and take {total} of kernel time");
            RULE.finding(Some(name(label)), Some(profile.spilling.time), detail)
        })
        .collect()
}

fn is_blocking(label: &Label) -> bool {
    let name = label
        .name
        .as_deref()
        .filter(|_| label.domain.as_deref() == Some("hip"))
        .unwrap_or_default();
    name.contains("Synchronize") || (name.starts_with("hipMemcpy") && !name.contains("Async"))
}

/// 5 blocking calls of one name, with gaps that begin during them for 2% of the wall time.
/// Waiting for a busy GPU costs nothing, so the cost is those gaps.
fn blocking_calls(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "blocking_calls",
        severity: Severity::Advice,
        advice: "The GPU runs dry at each such call. Use asynchronous copies from pinned memory and \
                 events, and queue the next work before waiting.",
    };
    let labels = &evidence.work.labels;
    let blocking = evidence.profiles.iter().filter(|(label, profile)| {
        label.kind == Kind::Region && is_blocking(label) && profile.all.count >= 5
    });
    let finding = |(label, profile): &(Arc<Label>, Profile)| {
        let calls = evidence.launches.all().iter().filter(|call| {
            labels.get(call.label as usize).is_some_and(|other| Arc::ptr_eq(other, label))
        });
        let mut spans: Vec<_> =
            calls.map(|call| call.span).filter(|span| !span.is_reversed()).collect();
        spans.sort_unstable();
        let blocked: Vec<_> = intervals::union(spans.into_iter()).collect();
        let begins_blocked = |gap: &Gap| {
            blocked
                .get(blocked.partition_point(|span| span.end < gap.span.start))
                .is_some_and(|span| span.start <= gap.span.start)
        };
        let idle =
            gaps(evidence, Some(true)).filter(begins_blocked).map(|gap| gap.span.length()).sum();
        let whole = evidence.wall() * evidence.utilization.len() as i128;
        let detail = format!(
            "{} calls block the host for {}, and leave the GPU idle for {}",
            profile.all.count,
            time(profile.all.time),
            share(idle, whole)
        );
        reaches(idle, 2, whole).then(|| RULE.finding(Some(name(label)), Some(idle), detail))
    };
    blocking.filter_map(finding).collect()
}

/// Collective kernels with no compute beside them, for 5% of the wall time.
fn exposed_communication(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "exposed_communication",
        severity: Severity::Advice,
        advice: "Overlap collectives with compute on another stream, or send fewer, larger messages. \
                 A collective also waits for the slowest rank: see rocprof_imbalance.",
    };
    let exposed =
        evidence.utilization.iter().map(|gpu| (gpu.gpu, i128::from(gpu.exposed_communication)));
    exposed
        .filter(|(_, exposed)| reaches(*exposed, 5, evidence.wall()))
        .map(|(gpu, exposed)| {
            on_gpu(
                &RULE,
                gpu,
                exposed,
                format!(
                    "collectives run with no compute beside them for {}",
                    share(exposed, evidence.wall())
                ),
            )
        })
        .collect()
}

/// Of 5 calls, a first one that is 10 times the median, and longer by 1 ms and 2% of the wall time.
fn slow_first_call(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "slow_first_call",
        severity: Severity::Advice,
        advice: "This is usually warm-up, such as loading code or starting the runtime, and it skews the \
                 average. Use median_ns, or set a window that starts later.",
    };
    let finding = |(label, profile): &(Arc<Label>, Profile)| {
        let (first, median) = (profile.first?.1?, profile.median? as i128);
        let is_slow = first >= 10 * median
            && first - median >= 1_000_000
            && (first - median) * 50 >= evidence.wall();
        let detail = format!(
            "the first of {} calls takes {}, and the median {}",
            profile.all.count,
            time(first),
            time(median)
        );
        (is_slow && profile.all.count >= 5 && !is_blocking(label))
            .then(|| RULE.finding(Some(name(label)), Some(first - median), detail))
    };
    evidence.profiles.iter().filter_map(finding).collect()
}
