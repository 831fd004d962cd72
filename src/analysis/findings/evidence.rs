//! What the rules know about one process. Times are cut to the window.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::{Arc, Mutex};

use super::gap_totals::Idleness;
use super::observed::{self, Observed, Profile};
use super::rule::reaches;
use crate::analysis::time::steps::{self, Step, Steps};
use crate::analysis::time::unmatched::Unmatched;
use crate::analysis::time::utilization::{Utilization, Wall};
use crate::base::error::{Fault, Result};
use crate::base::memory::try_collect;
use crate::base::sync::lock;
use crate::base::workers::Workers;
use crate::device::Agent;
use crate::trace::event::intervals;
use crate::trace::reader::launches::Launches;
use crate::trace::settings::Settings;
use crate::trace::{Kind, Label, Reader, Span, domain};

/// By counter and architecture: the dispatches that collected it, and whether any counted.
pub type CounterUse = BTreeMap<(Arc<str>, String), (u64, bool)>;

pub struct QueueUse {
    /// The time of its kernels, and the length of their union.
    pub summed: i128,
    pub union: i128,
    /// Kernels that start after another and end no later.
    pub enclosed: u64,
}

impl QueueUse {
    fn of(mut spans: Vec<Span>, workers: &Workers) -> Result<Self> {
        workers.sort(&mut spans, &Span::cmp)?;
        let summed = spans.iter().map(|span| span.length()).sum();
        let mut reached = i64::MIN;
        let is_enclosed = |span: &&Span| {
            let before = reached;
            reached = reached.max(span.end);
            span.start < span.end && span.end <= before
        };
        let enclosed = spans.iter().filter(is_enclosed).count() as u64;
        Ok(Self { summed, union: intervals::union_length(spans.into_iter()), enclosed })
    }
}

pub struct Evidence {
    pub settings: Arc<Settings>,
    pub observed: Observed,
    pub labels: Vec<Arc<Label>>,
    pub faults: Vec<Fault>,
    pub profiles: Vec<(Arc<Label>, Profile)>,
    /// By GPU and queue.
    pub queues: BTreeMap<(i64, i64), QueueUse>,
    pub wall: Wall,
    pub utilization: Vec<Utilization>,
    pub launches: Arc<Launches>,
    pub counters: CounterUse,
    pub unmatched: Unmatched,
    pub idleness: Idleness,
    pub steps: Vec<Step>,
    pub has_true_shapes: bool,
    pub focus: Focus,
}

/// The time that advice is about: the steps if they hold half of the GPU's work, or else the wall.
pub struct Focus {
    pub span: Span,
    pub length: i128,
    pub is_steps: bool,
}

impl Focus {
    fn of(wall: &Wall, steps: &[Step], utilization: &[Utilization]) -> Self {
        let busy: i128 = utilization.iter().map(|it| i128::from(it.busy.compute)).sum();
        let in_steps: i128 = steps.iter().map(|it| i128::from(it.busy.compute)).sum();
        // Work from before the recording may outweigh the steps, which then still are its loop.
        let is_loop =
            reaches(in_steps, 50, busy) || (steps.len() >= 3 && reaches(in_steps, 10, busy));
        let around = Span::around(steps.iter().map(|step| step.span)).filter(|_| is_loop);
        let span = around.or(wall.span).unwrap_or(Span::UNTIMED);
        Self { span, length: wall.work.recorded(span), is_steps: around.is_some() }
    }
}

impl Evidence {
    /// Without `advises`, what only advice needs is left empty.
    pub fn gather(reader: &Reader, advises: bool) -> Result<Self> {
        let gpus = Agent::recorded_by(reader)?;
        let has_true_shapes = advises && !reader.has_placeholder_shapes()?;
        let (wall, mut observed) = observed::scan(reader, &gpus, advises, has_true_shapes)?;
        let launches = reader.launches()?.clone();
        let (counters, labels) = (counters(reader, &gpus)?, reader.labels.all());
        let (has_timeline, steps) =
            (reader.has_timeline()?, advises.then(|| Steps::read(reader, None)));
        let steps = steps.transpose()?;
        let lists = Mutex::new((take(&mut observed.profiles), take(&mut observed.queues)));
        // Only the first may read the trace.
        let ((unmatched, idleness), (measured, profiles, queues, utilization)) =
            reader.workers.both(
                || {
                    // Counters are often collected for some kernels only.
                    let unmatched =
                        has_timeline.then(|| Unmatched::read(reader, &wall)).transpose()?;
                    let unmatched = unmatched.unwrap_or_default();
                    let idleness = (advises || unmatched.is_any_lost() || has_operators(&labels))
                        .then(|| Idleness::measure(&wall, &launches, &unmatched));
                    let mut idleness = idleness.transpose()?.unwrap_or_default();
                    if advises {
                        idleness.explain(reader, &wall)?;
                    }
                    Ok((unmatched, idleness))
                },
                || {
                    let (profiles, queues) = take(&mut *lock(&lists));
                    let profiles =
                        profiles.into_entries().map(|(id, it)| (labels[id as usize].clone(), it));
                    let profiles = profiles.filter(|(_, profile)| profile.all.count > 0);
                    let queues = queues
                        .into_iter()
                        .map(|(queue, spans)| Ok((queue, QueueUse::of(spans, &reader.workers)?)));
                    let steps = steps.as_ref().filter(|_| has_timeline);
                    Ok((
                        steps
                            .map(|steps| steps::measure(&wall.work, steps, &reader.workers))
                            .transpose()?,
                        try_collect(profiles.map(|(label, profile)| (label, profile.finished())))?,
                        queues.collect::<Result<_>>()?,
                        if advises { wall.utilization()? } else { Vec::new() },
                    ))
                },
            )?;
        let steps = match steps.zip(measured) {
            Some((steps, measured)) => {
                steps::in_window(reader, &steps, &reader.shared(steps.variant, || Ok(measured))?)?
            }
            None => Vec::new(),
        };
        Ok(Self {
            focus: Focus::of(&wall, &steps, &utilization),
            settings: reader.process.settings.clone(),
            faults: reader.source.faults(&observed.flaws),
            observed,
            labels,
            profiles,
            queues,
            wall,
            utilization,
            launches,
            counters,
            unmatched,
            idleness,
            steps,
            has_true_shapes,
        })
    }

    /// Whether the trace lacks so many kernels that it does not show when the GPU idled.
    pub fn has_lost_work(&self) -> bool {
        self.unmatched.is_much_lost()
            || reaches(self.idleness.in_doubt, 5, self.wall.length())
            || self.faults.iter().any(|fault| fault.rule == "lost_work")
    }

    pub fn has_operators(&self) -> bool {
        has_operators(&self.labels)
    }

    /// The time of all kernels that have the label of this one.
    pub fn time_under(&self, label: &Label) -> i128 {
        let alike =
            self.kernel_profiles().filter(|(other, _)| other.plain_name() == label.plain_name());
        alike.map(|(_, profile)| profile.all.time).sum()
    }

    pub fn kernel_time(&self) -> i128 {
        self.kernel_profiles().map(|(_, profile)| profile.all.time).sum()
    }

    pub fn kernel_profiles(&self) -> impl Iterator<Item = &(Arc<Label>, Profile)> {
        self.profiles.iter().filter(|(label, _)| label.kind == Kind::Kernel)
    }
}

fn has_operators(labels: &[Arc<Label>]) -> bool {
    labels
        .iter()
        .any(|label| matches!(label.domain.as_deref(), Some(domain::OPERATORS | domain::PYTHON)))
}

fn counters(reader: &Reader, gpus: &BTreeMap<i64, Agent>) -> Result<CounterUse> {
    let collected = reader.counter_values()?;
    let mut seen = BTreeMap::<(usize, &str), (u64, bool)>::new();
    for dispatch in collected.dispatches.iter().filter(|dispatch| dispatch.is_in_window) {
        let architecture =
            dispatch.agent_id.and_then(|id| gpus.get(&id)?.name.as_deref()).unwrap_or("this GPU");
        for reading in &collected.readings[dispatch.readings.clone()] {
            let (dispatches, has_counted) =
                seen.entry((reading.counter, architecture)).or_default();
            *dispatches += 1;
            *has_counted =
                *has_counted || collected.values(reading).iter().any(|value| *value != 0.0);
        }
    }
    let named = |((counter, architecture), seen): ((usize, &str), _)| {
        Some(((collected.names[counter].clone()?, architecture.into()), seen))
    };
    Ok(seen.into_iter().filter_map(named).collect())
}
