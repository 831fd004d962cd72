//! Why does a GPU idle?

use std::collections::BTreeMap;
use std::sync::Arc;

use super::evidence::Evidence;
use super::gap_totals::Idle;
use super::rule::{Finding, Rule, Severity, name, on_gpu, reaches, share, time};
use super::tally::CountAndTime;
use crate::base::text::{self, counted};
use crate::execution::gpu_work::{Activity, Class};
use crate::trace::event::intervals;
use crate::trace::event::runtime_calls::{Effect, waited_for_copy};
use crate::trace::{Kind, Label, LabelId, Span};

pub const RULES: [fn(&Evidence) -> Vec<Finding>; 4] =
    [waiting_for_host, queued_idle, unexplained_idle, blocking_calls];

/// Such as `for 2.0 ms (20% of 10.0 ms) in 3 gaps, the longest 1.0 ms before gemm`.
fn extent(idle: &Idle, evidence: &Evidence) -> String {
    format!(
        "for {} in {}, the longest {} before {}",
        share(idle.all.time, evidence.wall.length()),
        counted(idle.all.count, "gap"),
        time(idle.longest.length()),
        name(&idle.after_longest)
    )
}

/// The percentage of a GPU's kernels that graphs launched.
fn percent_from_graphs(evidence: &Evidence, gpu: i64) -> usize {
    let (labels, all) = (&evidence.labels, evidence.wall.work.on(gpu));
    let is_graph = |label: &Arc<Label>| Effect::of(label) == Some(Effect::LaunchesGraph);
    let is_graph: Vec<_> = labels.iter().map(is_graph).collect();
    let is_from_graph = |kernel: &&Activity| {
        let call = evidence.launches.find(kernel.launch_id());
        call.is_some_and(|call| is_graph.get(call.label as usize) == Some(&true))
    };
    // An even sample is enough, and its odd stride does not follow a step's period.
    let sample = all.iter().step_by((all.len() / 20_000) | 1);
    let kernels = sample.filter(|work| labels[work.label as usize].kind == Kind::Kernel);
    100 * kernels.clone().filter(is_from_graph).count() / kernels.count().max(1)
}

/// Idling before the next work was launched, for 5% of the wall time.
fn waiting_for_host(evidence: &Evidence) -> Vec<Finding> {
    const fn rule(advice: &'static str) -> Rule {
        Rule { name: "waiting_for_host", severity: Severity::Advice, advice }
    }
    static ONE_GAP: Rule = rule(
        "One gap is most of it, as from start-up or compiling. If that does not matter, set a \
         window after it. host_activity of rocprof_gaps says what the host did in each gap.",
    );
    static HOST_WORK: Rule = rule(
        "Shorten the host's work between launches, or do it while the GPU still runs the last \
         step. host_activity of rocprof_gaps says what it was in each gap.",
    );
    static MANY_LAUNCHES: Rule = rule(
        "The host launches kernels more slowly than the GPU runs them. Launch them with a graph, \
         fuse them, or give each more work.",
    );
    let finding = |(&gpu, idle): (&i64, &Idle)| {
        if !reaches(idle.all.time, 5, evidence.wall.length()) {
            return None;
        }
        let graphs = percent_from_graphs(evidence, gpu);
        let although = match graphs {
            ..25 => String::new(),
            _ => format!("Although graphs launch {graphs}% of the kernels, the"),
        };
        let start = if although.is_empty() { "The" } else { &although };
        let mut detail =
            format!("{start} GPU waits for the next launch {}.", extent(idle, evidence));
        let named = idle.activities.iter().take(3);
        let named: Vec<_> = (named.filter(|(_, spent)| reaches(*spent, 5, idle.all.time)))
            .map(|(label, spent)| format!("{} ({})", name(label), time(*spent)))
            .collect();
        if !named.is_empty() {
            detail += &format!(" Meanwhile the host is in {}.", text::series(&named));
        }
        let are_many_and_short = idle.all.count >= 10
            && idle.all.time - idle.longest.length() < 100_000 * i128::from(idle.all.count);
        let rule = if idle.all.count > 1 && reaches(idle.longest.length(), 50, idle.all.time) {
            &ONE_GAP
        } else if graphs < 25 && are_many_and_short {
            &MANY_LAUNCHES
        } else {
            &HOST_WORK
        };
        Some(on_gpu(rule, gpu, idle.all.time, detail))
    };
    evidence.idleness.waiting.iter().filter_map(finding).collect()
}

/// Idling of 0.2 ms or more after the next work was launched, for 5% of the wall time.
fn queued_idle(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "queued_idle",
        severity: Severity::Advice,
        advice: "The host is not the cause: the work waited in its queue. Look for another process \
                 on this GPU, a wait for another GPU, or work that the trace lacks, such as \
                 copies or what was queued before the recording began.",
    };
    let finding = |(&gpu, idle): (&i64, &Idle)| {
        let mut detail =
            format!("With work already launched, the GPU idles {}.", extent(idle, evidence));
        if let Some((other, label)) = &idle.behind {
            detail += &format!(" That one waits for {} on GPU {other}.", name(label));
        }
        reaches(idle.all.time, 5, evidence.wall.length())
            .then(|| on_gpu(&RULE, gpu, idle.all.time, detail))
    };
    evidence.idleness.queued.iter().filter_map(finding).collect()
}

/// Gaps before work whose launch is not traced, for 10 ms and 25% of the wall time.
fn unexplained_idle(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule {
        name: "unexplained_idle",
        severity: Severity::Advice,
        advice: "The launches are not traced, so the cause is unknown. Set a window on the part \
                 that matters. If the GPU idles there too, record the HIP calls as well.",
    };
    let finding = |(&gpu, idle): (&i64, &Idle)| {
        if idle.all.time < 10_000_000 || !reaches(idle.all.time, 25, evidence.wall.length()) {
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
        Some(on_gpu(&RULE, gpu, idle.all.time, detail))
    };
    evidence.idleness.unexplained.iter().filter_map(finding).collect()
}

/// The spans of the calls that blocked the host, by their label.
fn blocked(evidence: &Evidence) -> BTreeMap<LabelId, Vec<Span>> {
    let effects: Vec<_> = evidence.labels.iter().map(|label| Effect::of(label)).collect();
    let mut by_label = BTreeMap::<_, Vec<_>>::new();
    for call in evidence.launches.all().iter().filter(|call| !call.span.is_reversed()) {
        if effects[call.label as usize].is_some_and(Effect::blocks) {
            by_label.entry(call.label).or_default().push(call.span);
        }
    }
    let copies = evidence.wall.work.all.iter();
    for copy in copies.filter(|it| evidence.wall.work.classes[it.label as usize] == Class::Copy) {
        if let Some(call) = evidence.launches.find(copy.launch_id())
            && effects[call.label as usize] == Some(Effect::CopiesAsync)
            && waited_for_copy(call.span, copy.span, &evidence.labels[copy.label as usize])
        {
            by_label.entry(call.label).or_default().push(call.span);
        }
    }
    for spans in by_label.values_mut() {
        spans.sort_unstable();
        spans.dedup();
    }
    by_label
}

/// 5 blocking calls of one name, with gaps that begin during them for 2% of the wall time.
///
/// Waiting for a busy GPU costs nothing, so the cost is those gaps. Without the wait the host would
/// have been ahead by the call's length, so no gap counts for more than that.
fn blocking_calls(evidence: &Evidence) -> Vec<Finding> {
    const fn rule(advice: &'static str) -> Rule {
        Rule { name: "blocking_calls", severity: Severity::Advice, advice }
    }
    static WAITS: Rule = rule(
        "Each call waits for all queued work, so the GPU idles until the host launches more. \
         Queue the next work before waiting, or keep the value on the GPU.",
    );
    static LARGE_COPIES: Rule = rule(
        "The GPU idles at each such copy. Copy asynchronously from pinned memory, on a stream of \
         its own, and queue the next work before waiting.",
    );
    static UNPINNED: Rule = rule(
        "An asynchronous copy blocks if the host's memory is not pinned. Pin it, and queue the \
         next work before waiting for the copy.",
    );
    static FREES: Rule = rule(
        "Freeing memory waits for all queued work. Keep the buffers and use them again, as a \
         caching allocator does.",
    );
    let (blocked, window) = (blocked(evidence), evidence.window);
    let finding = |(&id, spans): (&LabelId, &Vec<Span>)| {
        let (label, mut calls) = (&evidence.labels[id as usize], CountAndTime::default());
        let counted = |span: &Span| window.map_or(Some(*span), |it| it.admit(*span, None));
        spans.iter().filter_map(counted).for_each(|span| calls.add(span.length()));
        if calls.count < 5 {
            return None;
        }
        let blocked: Vec<_> = intervals::union(spans.iter().copied()).collect();
        let cost = |gap: Span| {
            let call = blocked.get(blocked.partition_point(|call| call.end < gap.start))?;
            (call.start <= gap.start).then(|| gap.length().min(call.length()))
        };
        let idle = evidence.idleness.host_gaps.iter().filter_map(|gap| cost(gap.span)).sum();
        let whole = evidence.wall.length() * evidence.utilization.len() as i128;
        let mut detail = format!(
            "{} calls block the host for {}, and leave the GPU idle for {}.",
            calls.count,
            time(calls.time),
            share(idle, whole)
        );
        let bytes = evidence.observed.largest_copies.get(&id).copied();
        if let Some(bytes) = bytes {
            detail += &format!(" None of them copies more than {}.", text::size(bytes));
        }
        let rule = match Effect::of(label) {
            Some(Effect::Frees) => &FREES,
            Some(Effect::CopiesAsync) => &UNPINNED,
            _ if bytes >= Some(1 << 20) => &LARGE_COPIES,
            _ => &WAITS,
        };
        reaches(idle, 2, whole).then(|| rule.finding(Some(&name(label)), Some(idle), detail))
    };
    blocked.iter().filter_map(finding).collect()
}
