//! Which kernels are worth a look?

use std::collections::BTreeSet;
use std::sync::Arc;

use super::evidence::Evidence;
use super::observed::Profile;
use super::rule::{Finding, Rule, name, on_gpu, reaches, share};
use super::tally::CountAndTime;
use super::variation::{steady_kernel_time, steady_time};
use crate::analysis::replay::target::{self, Target};
use crate::base::text::{counted, grouped};
use crate::execution::gpu_work::{Activity, Class};
use crate::trace::{Label, Span};

pub const RULES: [fn(&Evidence) -> Vec<Finding>; 3] = [tiny_kernels, small_grid, scratch_use];

const TINY_NS: i128 = 10_000;

/// Whether the user can tune a kernel: it is neither a collective nor the runtime's own copy or
/// fill.
pub fn is_tunable(evidence: &Evidence, label: &Label) -> bool {
    !evidence.settings.is_collective(label)
        && !label.short_name().is_some_and(|name| name.starts_with("__amd_rocclr_"))
}

/// 100 kernels under 10 us that take 10% of the wall time, with up to 10 us of idling before each.
fn tiny_kernels(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule::advice(
        "tiny_kernels",
        "Starting such a kernel costs about as much as its work. Fuse \
            neighbouring kernels, or give each more work.",
    );
    let work = &evidence.wall.work;
    let finding = |(gpu, activities, wall): (i64, &[Activity], Span)| {
        let (mut tiny, mut kernels, mut reached) = (CountAndTime::default(), 0, wall.start);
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
        let (total, commonest) = (share(tiny.time, evidence.wall.length()), name(commonest.1));
        let detail = format!(
            "{} of {} kernels last under 10 us, and take {total} with the idling \
                before them. The most common is {commonest}.",
            grouped(tiny.count),
            grouped(kernels)
        );
        (tiny.count >= 100 && reaches(tiny.time, 10, evidence.wall.length())).then(|| {
            let is_small = |(label, profile): &&(Arc<Label>, Profile)| {
                profile.all.time < TINY_NS * i128::from(profile.all.count)
                    && is_tunable(evidence, label)
            };
            let mut small = Vec::from_iter(evidence.kernel_profiles().filter(is_small));
            small.sort_by_key(|(label, profile)| (-profile.all.time, label.name.clone()));
            let names =
                BTreeSet::from_iter(small.iter().take(20).map(|(label, _)| label.plain_name()));
            let change = names
                .into_iter()
                .map(|name| Target::exactly(target::Class::Kernel, name, 0.5))
                .collect();
            Finding {
                change,
                assumption: Some("fusing them halves their time".into()),
                ..on_gpu(&RULE, gpu, tiny.time, detail)
            }
        })
    };
    evidence.wall.gpus().filter_map(finding).collect()
}

/// A compute kernel that spends 0.2 ms and 5% of all kernel time with a quarter of the CUs empty.
fn small_grid(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule::advice(
        "small_grid",
        "The other CUs idle unless another stream fills them. Split the work into more \
                 workgroups, as with smaller tiles or split-K, or batch it.",
    );
    if !evidence.has_true_shapes {
        return Vec::new();
    }
    let whole = steady_kernel_time(evidence);
    let finding = |(label, profile): &(Arc<Label>, Profile)| {
        let time = profile.small.time.min(steady_time(evidence, label, profile));
        (time >= 200_000 && reaches(time, 5, whole) && is_tunable(evidence, label)).then(|| {
            let ((workgroups, units), total) = (profile.small_grid, share(time, whole));
            let detail = format!(
                "It has at most {} for {units} CUs in {}, which take {total} of kernel time.",
                counted(workgroups as u64, "workgroup"),
                counted(profile.small.count, "dispatch")
            );
            // No grid makes starting and ending a kernel shorter.
            let work = (time - TINY_NS / 2 * i128::from(profile.small.count)).max(0);
            let saved = work as f64 * (1.0 - workgroups as f64 / units as f64);
            RULE.finding(Some(&name(label)), Some(time), detail).saving(
                label,
                saved,
                evidence.time_under(label),
                "its work spreads over all CUs",
            )
        })
    };
    evidence.kernel_profiles().filter_map(finding).collect()
}

/// A compute kernel that spends 5% of all kernel time with scratch memory.
fn scratch_use(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule::advice(
        "scratch_use",
        "Spilled registers and private arrays live in slow global memory. See the \
                 compiler's -Rpass-analysis=kernel-resource-usage, and lower register \
                 pressure or set __launch_bounds__.",
    );
    let whole = steady_kernel_time(evidence);
    let finding = |(label, profile): &(Arc<Label>, Profile)| {
        let time = profile.spilling.time.min(steady_time(evidence, label, profile));
        (reaches(time, 5, whole) && is_tunable(evidence, label)).then(|| {
            let detail = format!(
                "It uses up to {} bytes of scratch for each work-item in {}, which take {} of \
                 kernel time.",
                grouped(profile.scratch_bytes),
                counted(profile.spilling.count, "dispatch"),
                share(time, whole)
            );
            RULE.finding(Some(&name(label)), Some(time), detail).saving(
                label,
                time as f64 / 2.0,
                evidence.time_under(label),
                "it runs twice as fast",
            )
        })
    };
    evidence.kernel_profiles().filter_map(finding).collect()
}
