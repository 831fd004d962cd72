//! A finding for each cause of a GPU's waiting.

use std::sync::Arc;

use super::blame::{Blame, Cause};
use super::places::Places;
use super::stalls::Stall;
use crate::analysis::findings::evidence::Evidence;
use crate::analysis::findings::rule::{self, Finding, Rule, name, on_gpu, reaches, share, time};
use crate::analysis::replay::target::{Class, Target};
use crate::analysis::time::host_activity::{self, HostGap, Spent, is_vague};
use crate::base::error::Result;
use crate::base::text::{self, counted};
use crate::execution::gpu_work::Activity;
use crate::execution::tree::{NodeId, Tree};
use crate::trace::event::runtime_calls::Effect;
use crate::trace::{Kind, Label, Reader};

/// One GPU's waiting.
pub struct Case<'a> {
    pub reader: &'a Reader,
    pub evidence: &'a Evidence,
    pub gpu: i64,
    pub blame: Blame,
    pub places: Places<'a>,
}

/// The target for a range or a call, and for those whose names differ from it only in numbers.
pub fn target_of(label: &Label) -> Target {
    let class = match label.plain_name() {
        _ if label.is_call() => return Target::exactly(Class::Call, label.plain_name(), 0.0),
        name if label.is_marker() && !name.starts_with("aten::") => Class::Marker,
        _ => Class::Operator,
    };
    let exact = Target::exactly(class, label.plain_name(), 0.0);
    let mut pattern =
        Vec::from_iter(exact.pattern.chars().map(|it| if it.is_numeric() { '*' } else { it }));
    pattern.dedup_by(|a, b| *a == '*' && *b == '*');
    Target { pattern: String::from_iter(pattern), ..exact }
}

fn total(gaps: &[HostGap<i64>]) -> i128 {
    gaps.iter().map(|gap| gap.span.length()).sum()
}

impl Case<'_> {
    pub fn share(&self, part: i128) -> String {
        share(part, self.evidence.focus.length)
    }

    pub fn matters(&self, part: i128, percent: i128) -> bool {
        reaches(part, percent, self.evidence.focus.length)
    }

    pub fn finding(
        &self,
        rule: &Rule,
        subject: Option<&str>,
        cost: i128,
        detail: String,
        change: Vec<Target>,
    ) -> Finding {
        let plain = subject.map(|subject| rule.finding(Some(subject), Some(cost), detail.clone()));
        Finding {
            change,
            is_hosts: true,
            ..plain.unwrap_or_else(|| on_gpu(rule, self.gpu, cost, detail))
        }
    }

    /// Such as ` Meanwhile the host is in a (1 ms) and b (2 ms).`
    pub fn meanwhile(&self, gaps: &[HostGap<i64>]) -> Result<(String, Vec<Spent<i64>>)> {
        let mut spent = host_activity::totals(self.reader, gaps)?;
        let is_work =
            |label: &Label| !is_vague(label) && !Effect::of(label).is_some_and(Effect::blocks);
        spent.retain(|it| is_work(&it.label) && reaches(it.time, 10, total(gaps)));
        let named = Vec::from_iter(
            spent.iter().take(2).map(|it| format!("{} ({})", name(&it.label), time(it.time))),
        );
        let words = (!named.is_empty())
            .then(|| format!(" Meanwhile the host is in {}.", text::series(&named)));
        Ok((words.unwrap_or_default(), spent))
    }

    /// Idling in a data loader's ranges and after them, for 2% of the time.
    pub fn data_loading(&mut self, tree: &Tree, ranges: &[NodeId]) -> Result<Option<Finding>> {
        let cost = self.blame.time(Cause::Loading);
        let longest = ranges.iter().max_by_key(|id| tree[**id].span.length());
        let Some(&longest) = longest.filter(|_| self.matters(cost, 2)) else { return Ok(None) };
        self.blame.take(Cause::Loading);
        let (label, range) = (tree.label(longest), &tree[longest]);
        let advice = match label.plain_name() {
            name if name.contains("SingleProcess") => {
                "The DataLoader has no workers, so it loads each batch while the GPU idles. Give it \
                 workers (num_workers), with pin_memory=True and persistent_workers=True."
            }
            name if name.contains("MultiProcessing") => {
                "The DataLoader's workers do not keep up. Give it more workers or a higher \
                 prefetch_factor, keep them with persistent_workers=True, or make each sample cheaper."
            }
            _ => {
                "Load the next batches in worker threads or processes while the GPU runs this one."
            }
        };
        let place = self.places.at(tree.thread(range), range.span.start - 1)?;
        let detail = format!(
            "The GPU waits for input for {}, while the host loads data{place}.",
            self.share(cost)
        );
        Ok(Some(self.finding(
            &Rule::advice("data_loading", advice),
            Some(&name(label)),
            cost,
            detail,
            vec![target_of(label)],
        )))
    }

    pub fn periodic_stall(&mut self, stall: &Stall) -> Result<Finding> {
        static RULE: Rule = Rule::advice(
            "periodic_stall",
            "Take this work out of the loop's way: do it less often, or in a background thread from \
             an asynchronous copy. If it is Python's garbage collector, freeze it or run it by hand.",
        );
        self.blame.take(Cause::Stall);
        let (tree, longest) = (Tree::regions(self.reader)?, stall.longest);
        let (label, activity) =
            (stall.range.map(|id| tree.label(id)), self.meanwhile(&[longest])?.0);
        let place = match stall.range {
            Some(id) => format!(
                ", in {}{}.",
                name(tree.label(id)),
                self.places.at(longest.thread, tree[id].span.start - 1)?
            ),
            None => format!(".{activity}"),
        };
        let detail = format!(
            "{} of {} steps stall for {} each, where a usual step takes {}{place}",
            text::grouped(stall.steps),
            text::grouped(stall.among),
            time(stall.excess / stall.steps as i128),
            time(stall.usual.into())
        );
        let (subject, change) =
            (label.map(|it| name(it)), Vec::from_iter(label.map(|it| target_of(it))));
        Ok(self.finding(&RULE, subject.as_deref(), stall.excess, detail, change))
    }

    /// The percentage of the GPU's kernels that graphs launched.
    fn percent_from_graphs(&self) -> usize {
        let (labels, all) = (&self.evidence.labels, self.evidence.wall.work.on(self.gpu));
        let is_graph = |label: &Arc<Label>| Effect::of(label) == Some(Effect::LaunchesGraph);
        let is_graph: Vec<_> = labels.iter().map(is_graph).collect();
        let is_from_graph = |kernel: &&Activity| {
            let call = self.evidence.launches.find(kernel.launch_id());
            call.is_some_and(|call| is_graph.get(call.label as usize) == Some(&true))
        };
        // An even sample is enough, and its odd stride does not follow a step's period.
        let sample = all.iter().step_by((all.len() / 20_000) | 1);
        let kernels = sample.filter(|work| labels[work.label as usize].kind == Kind::Kernel);
        100 * kernels.clone().filter(is_from_graph).count() / kernels.count().max(1)
    }

    /// 10 short gaps that nothing else explains, for 10% of the time and more than the longer ones,
    /// with few kernels from graphs.
    pub fn launch_bound(&mut self) -> Option<Finding> {
        static RULE: Rule = Rule::advice(
            "launch_bound",
            "Capture the step in a HIP or CUDA graph, as torch.compile(mode=\"reduce-overhead\") does, \
             or launch fewer and larger kernels: fuse operators, or raise the batch size.",
        );
        static COMPILED: Rule = Rule::advice(
            "launch_bound",
            "Put the whole step under one jax.jit, and a loop of steps under jax.lax.scan, so that \
             XLA fuses it and launches it as one graph, or raise the batch size.",
        );
        let (cost, count) =
            (self.blame.time(Cause::Launching), self.blame.gaps(Cause::Launching).len());
        let clip = |gap: &HostGap<i64>| gap.span.clip(self.evidence.focus.span).length();
        let longer: i128 = self.blame.gaps(Cause::Other).iter().map(clip).sum();
        if count < 10
            || cost < longer
            || !self.matters(cost, 10)
            || self.percent_from_graphs() >= 25
        {
            return None;
        }
        self.blame.take(Cause::Launching);
        let detail = format!(
            "The host launches kernels more slowly than the GPU runs them, which leaves it idle for {}, in {} of {} on average.",
            self.share(cost),
            counted(count as u64, "gap"),
            time(cost / count as i128)
        );
        let rule = if self.reader.process.info().work_names_operators { &COMPILED } else { &RULE };
        Some(self.finding(rule, None, cost, detail, vec![Target::all(Class::Launches)]))
    }

    /// What no other rule explains, for 5% of the wall time or of the steps.
    pub fn waiting_for_host(&mut self, tree: &Tree) -> Result<Option<Finding>> {
        static ONE_GAP: Rule = Rule::advice(
            "waiting_for_host",
            "One gap is most of it, as from start-up or compiling. If that does not matter, set a \
             window after it.",
        );
        static HOST_WORK: Rule = Rule::advice(
            "waiting_for_host",
            "Shorten the host's work between launches, or do it while the GPU still runs the last step.",
        );
        static LOADING_CODE: Rule = Rule::advice(
            "waiting_for_host",
            "A launch that takes so long loads or compiles its kernel, as on first use. Run every \
             shape once before the part that is timed or recorded.",
        );
        let (gaps, evidence) = (self.blame.rest()?, self.evidence);
        let (cost, wall) = (total(&gaps), evidence.wall.length());
        let in_focus: i128 =
            gaps.iter().map(|gap| gap.span.clip(evidence.focus.span).length()).sum();
        let longest = gaps.iter().rev().max_by_key(|gap| gap.span.length());
        let Some(longest) = longest.filter(|_| reaches(cost, 5, wall) || self.matters(in_focus, 5))
        else {
            return Ok(None);
        };
        let start = match self.percent_from_graphs() {
            ..25 => "The".into(),
            graphs => format!("Although graphs launch {graphs}% of the kernels, the"),
        };
        let (activity, spent) = self.meanwhile(&gaps)?;
        let detail = format!(
            "{start} GPU waits for the next launch for {} in {}{}.{activity}",
            if reaches(cost, 5, wall) { share(cost, wall) } else { self.share(in_focus) },
            rule::gaps(gaps.len() as u64, longest.span.length()),
            self.places.at(longest.thread, longest.span.start.midpoint(longest.span.end))?
        );
        let is_one_gap = gaps.len() > 1 && reaches(longest.span.length(), 50, cost);
        let is_aside = 2 * in_focus < cost && !self.matters(in_focus, 5);
        // Only a range that launches nothing can be taken out of the program.
        let own = spent.first().filter(|it| {
            reaches(it.time, 50, cost)
                && it.label.is_marker()
                && !launches_in(evidence, tree, &it.label)
        });
        let change = own.map_or_else(|| Target::all(Class::Host), |it| target_of(&it.label));
        let change = Vec::from_iter((!is_aside).then_some(change));
        let loads_code = spent.first().is_some_and(|it| {
            Effect::of(&it.label) == Some(Effect::LaunchesKernel)
                && reaches(it.time, 50, cost)
                && longest.span.length() >= 1_000_000
        });
        let rule = match is_one_gap {
            _ if loads_code => &LOADING_CODE,
            true => &ONE_GAP,
            false => &HOST_WORK,
        };
        Ok(Some(Finding { is_aside, ..self.finding(rule, None, cost, detail, change) }))
    }
}

/// Whether anything is launched while the longest range of this name is open.
fn launches_in(evidence: &Evidence, tree: &Tree, label: &Arc<Label>) -> bool {
    let is_own: Vec<_> = tree.labels.iter().map(|other| other.name == label.name).collect();
    let longest = tree
        .nodes()
        .iter()
        .filter(|it| is_own[it.label as usize])
        .max_by_key(|it| it.span.length());
    let mut calls =
        evidence.wall.work.all.iter().filter_map(|work| evidence.launches.find(work.launch_id()));
    longest.is_none_or(|range| calls.any(|call| range.span.holds(call.span)))
}
