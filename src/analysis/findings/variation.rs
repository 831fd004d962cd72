//! What takes longer at some times than at others?

use std::sync::Arc;

use super::evidence::Evidence;
use super::observed::Profile;
use super::rule::{Finding, Rule, name, on_gpu, reaches, share, time};
use super::tally::CountAndTime;
use crate::analysis::kernels::warm_up;
use crate::analysis::time::steps::Step;
use crate::base::text::{self, grouped};
use crate::trace::event::runtime_calls::Effect;
use crate::trace::{Kind, Label};

pub const RULES: [fn(&Evidence) -> Vec<Finding>; 3] = [slow_first_call, outliers, step_drift];

/// The time of a first call that is clearly warm-up, and the usual time of the others.
fn slow_first(evidence: &Evidence, label: &Label, profile: &Profile) -> Option<(i128, i128)> {
    let (first, CountAndTime { count, time }) = (profile.first?.1?, profile.all);
    // A larger launch is no warm-up, and of several slow calls the first need not be one.
    let (usual, is_alike) = if count < warm_up::MANY_CALLS {
        let grids = profile.workgroups.filter(|_| evidence.has_true_shapes);
        let has_one_grid = grids.is_some_and(|counts| counts.start == counts.end);
        (warm_up::mean_of_others(first, time, count), has_one_grid || label.kind != Kind::Kernel)
    } else {
        let is_alike = profile.workgroups.is_none_or(|counts| counts.end / 10 < counts.start);
        (profile.median? as i128, is_alike)
    };
    let is_alone = 2 * i128::from(profile.second_longest) <= first;
    warm_up::excess(first, usual, count)?;
    (is_alike && is_alone && label.kind != Kind::Copy).then_some((first, usual))
}

/// The time of a kernel less its warm-up, from which no advice may be drawn.
pub fn steady_time(evidence: &Evidence, label: &Label, profile: &Profile) -> i128 {
    profile.all.time
        - slow_first(evidence, label, profile).map_or(0, |(first, usual)| first - usual)
}

pub fn steady_kernel_time(evidence: &Evidence) -> i128 {
    evidence.kernel_profiles().map(|(label, profile)| steady_time(evidence, label, profile)).sum()
}

/// A first call that is warm-up for 2% of the wall time, or with no timeline, of the kernel time.
fn slow_first_call(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule::advice(
        "slow_first_call",
        "This is usually warm-up, such as loading code or starting the runtime, and it \
                 skews the average. Go by the later calls, or set a window that starts after it.",
    );
    let whole =
        Some(evidence.wall.length()).filter(|wall| *wall > 0).unwrap_or(evidence.kernel_time());
    let finding = |(label, profile): &(Arc<Label>, Profile)| {
        let (first, usual) = slow_first(evidence, label, profile)?;
        let others = match profile.all.count {
            2 => "the second",
            ..warm_up::MANY_CALLS => "the others on average",
            _ => "the median",
        };
        let detail = format!(
            "The first of {} calls takes {}, and {others} {}.",
            grouped(profile.all.count),
            time(first),
            time(usual)
        );
        ((first - usual) * 50 >= whole && !Effect::of(label).is_some_and(Effect::blocks)).then(
            || Finding {
                is_aside: true,
                is_before_gpu: (profile.first.zip(evidence.wall.span))
                    .is_some_and(|((first, _), wall)| first.start < wall.start),
                ..RULE.finding(Some(&name(label)), Some(first - usual), detail)
            },
        )
    };
    evidence.profiles.iter().filter_map(finding).collect()
}

/// Up to 5% of the calls of a collective, or of a kernel with one grid, that each take 20 times the
/// median, and together 1 ms and 5% of all kernel time.
fn outliers(evidence: &Evidence) -> Vec<Finding> {
    static COLLECTIVE: Rule = Rule::advice(
        "outliers",
        "These most likely waited for another rank that was busy elsewhere, as when it \
         compiles, loads data or saves. Open the traces of all ranks together, to see which.",
    );
    static KERNEL: Rule = Rule::advice(
        "outliers",
        "The grid is the same, so look for larger arguments, page faults, or another process \
         on the GPU.",
    );
    let whole = evidence.kernel_time();
    let finding = |(label, profile): &(Arc<Label>, Profile)| {
        let (slow, median) = (&profile.outliers, profile.median? as i128);
        let excess = slow.iter().map(|time| i128::from(*time) - median).sum();
        let is_collective = evidence.settings.is_collective(label);
        let has_one_grid = evidence.has_true_shapes
            && profile.workgroups.is_some_and(|counts| counts.start == counts.end);
        let is_only_first = matches!(slow[..], [time] if profile.first?.1 == Some(time.into()));
        let stands_out = (is_collective || has_one_grid)
            && 20 * slow.len() as u64 <= profile.all.count
            && !is_only_first
            && excess >= 1_000_000
            && reaches(excess, 5, whole);
        stands_out.then(|| {
            let longest: Vec<_> = slow.iter().take(3).map(|slow| time((*slow).into())).collect();
            let detail = format!(
                "Against a median of {}, the longest of {} calls {} {}. Those over 20 times the \
                 median, {} in all, add {} of kernel time.",
                time(median),
                grouped(profile.all.count),
                if slow.len() == 1 { "takes" } else { "take" },
                text::series(&longest),
                slow.len(),
                share(excess, whole)
            );
            let rule = if is_collective { &COLLECTIVE } else { &KERNEL };
            let is_aside = evidence.focus.is_steps && excess > evidence.focus.length / 2;
            Finding { is_aside, ..rule.finding(Some(&name(label)), Some(excess), detail) }
        })
    };
    evidence.kernel_profiles().filter_map(finding).collect()
}

/// The lower quartile, the median and the upper quartile of a figure of some steps.
fn quartiles(steps: &[&Step], figure: fn(&Step) -> i64) -> [i128; 3] {
    let mut all: Vec<_> = steps.iter().map(|step| figure(step)).collect();
    all.sort_unstable();
    [1, 2, 3].map(|quarter| all[all.len() * quarter / 4].into())
}

/// Of 9 steady steps, a last third whose median is 10% longer than the first third's, and whose
/// quicker steps are still slower than that third's slower ones.
fn step_drift(evidence: &Evidence) -> Vec<Finding> {
    static COMPUTE: Rule = Rule::advice(
        "step_drift",
        "Either the work grows, as with a longer context, or the GPU slows as it heats. \
         Compare the kernels of early and late steps, and look at clocks and power.",
    );
    static COMMUNICATION: Rule = Rule::advice(
        "step_drift",
        "Another rank or the network is slowing down. Open the traces of all ranks together, \
         to see which.",
    );
    static IDLE: Rule = Rule::advice(
        "step_drift",
        "The host falls further behind, as when a list grows or input runs short. Compare \
         what it does in early and late steps.",
    );
    type Part = (&'static str, fn(&Step) -> i64, &'static Rule);
    let parts: [Part; 3] = [
        ("compute", |step| step.busy.compute, &COMPUTE),
        ("exposed communication", |step| step.busy.communication, &COMMUNICATION),
        ("idle time", |step| step.idle(), &IDLE),
    ];
    let finding = |gpu: i64| {
        let steady: Vec<_> =
            evidence.steps.iter().filter(|step| step.is_steady && step.gpu == gpu).collect();
        let third = Some(steady.len() / 3).filter(|third| *third >= 3)?;
        let (early, late) = (&steady[..third], &steady[steady.len() - third..]);
        let [before, after] = [early, late].map(|steps| quartiles(steps, |step| step.duration));
        let growth = |figure| quartiles(late, figure)[1] - quartiles(early, figure)[1];
        let (part, figure, rule) =
            parts.into_iter().max_by_key(|(_, figure, _)| growth(*figure))?;
        let detail = format!(
            "Steady steps slow from {} in the first {third} to {} in the last {third}. Their {part} \
             grows by {}.",
            time(before[1]),
            time(after[1]),
            time(growth(figure))
        );
        let cost = steady.iter().map(|step| (i128::from(step.duration) - before[1]).max(0)).sum();
        (reaches(after[1] - before[1], 10, before[1]) && after[0] > before[2])
            .then(|| on_gpu(rule, gpu, cost, detail))
    };
    evidence.wall.work.by_gpu().map(|(gpu, _)| gpu).filter_map(finding).collect()
}
