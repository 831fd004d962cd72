//! The calls of operators in the part of a run that advice is about, and what a fix of some would save.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::analysis::findings::evidence::Evidence;
use crate::analysis::findings::rule::{Finding, Rule, share};
use crate::analysis::operators::calls::{Calls, Task};
use crate::analysis::operators::roofs::Roofs;
use crate::analysis::replay::target::{Class, Target};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::base::text;
use crate::execution::gpu_work::{self, WorkId};
use crate::execution::origins::{Origins, Piece};
use crate::trace::figures::tensor_shapes;
use crate::trace::{Label, Reader};

/// No kernel is shorter.
pub const LEAST_KERNEL_NS: f64 = 5000.0;
/// A finding saves at least this share of the kernel time.
const LEAST_SHARE: f64 = 0.03;
const MOST_TARGETS: usize = 32;

/// Kernels, each with the time that it would lose.
#[derive(Default)]
pub struct Saving {
    kernels: Vec<(WorkId, f64)>,
    pub calls: Vec<usize>,
}

impl Saving {
    pub fn add(&mut self, kernel: WorkId, saved: f64) -> Result<()> {
        self.kernels.try_push((kernel, saved))
    }

    pub fn saved(&self) -> f64 {
        self.kernels.iter().map(|it| it.1).sum()
    }
}

pub struct Case<'a> {
    reader: &'a Reader,
    pub calls: Arc<Calls>,
    roofs: BTreeMap<i64, Roofs>,
    /// By label, the time of kernels other than collectives.
    times: Vec<f64>,
    /// Those kernels.
    pub kernels: Vec<WorkId>,
    /// The same by call, for those that have one.
    by_call: Vec<(usize, WorkId)>,
    /// The calls that have such kernels, in order, less those that a finding has taken.
    pub open: Vec<usize>,
    origins: Option<Origins>,
    /// When steps begin, in order.
    steps: Vec<i64>,
}

/// Such as `aten::mm [4096,768] [768,50257]`, with a shape that repeats given once.
pub fn title(task: &Task) -> String {
    let shapes = task.shapes.as_deref().map(tensor_shapes).unwrap_or_default();
    let mut words = Vec::from_iter([&*task.name].into_iter().chain(shapes.split_whitespace()));
    words.dedup();
    text::shorten(&words.join(" "), 76)
}

impl<'a> Case<'a> {
    pub fn new(reader: &'a Reader, evidence: &Evidence) -> Result<Self> {
        let (calls, focus) = (Calls::read(reader)?, evidence.focus.span);
        let (work, mut times) = (&calls.work, vec![0.0; calls.work.labels.len()]);
        let counts = |id: &WorkId| {
            let is_kernel = matches!(
                work.class(&work[*id]),
                gpu_work::Class::Compute | gpu_work::Class::CopyKernel
            );
            is_kernel && focus.holds(work[*id].span)
        };
        let kernels = try_collect((0..work.all.len() as WorkId).filter(counts))?;
        kernels
            .iter()
            .for_each(|id| times[work[*id].label as usize] += work[*id].span.length() as f64);
        // Without sizes, no rule has anything to say of a call.
        let has_sizes = calls.tasks.iter().any(|task| !task.tensors.is_empty());
        let owned =
            kernels.iter().filter(|_| has_sizes).filter_map(|id| Some((calls.owner(*id)?, *id)));
        let mut by_call = try_collect(owned)?;
        reader.workers.sort(&mut by_call, &Ord::cmp)?;
        let open = try_collect(by_call.chunk_by(|a, b| a.0 == b.0).map(|own| own[0].0))?;
        let mut steps = try_collect(evidence.steps.iter().map(|step| step.span.start))?;
        steps.sort_unstable();
        Ok(Self {
            reader,
            steps,
            roofs: Roofs::by_gpu(reader)?,
            calls,
            times,
            kernels,
            by_call,
            open,
            origins: None,
        })
    }

    pub fn task(&self, call: usize) -> &Task {
        self.calls.task(call)
    }

    pub fn time(&self, call: usize) -> f64 {
        self.calls.all[call].time
    }

    pub fn kernel_time(&self, kernel: WorkId) -> f64 {
        self.calls.work[kernel].span.length() as f64
    }

    pub fn label(&self, kernel: WorkId) -> &Label {
        self.calls.work.label(&self.calls.work[kernel])
    }

    pub fn stream(&self, call: usize) -> u32 {
        self.calls.work[self.calls.all[call].main].stream
    }

    /// Whether one call is the next after another on their stream, within one step.
    pub fn is_next(&self, earlier: usize, later: usize) -> bool {
        let step = |call: usize| {
            let start = self.calls.work[self.calls.all[call].main].span.start;
            self.steps.partition_point(|begun| *begun <= start)
        };
        earlier + 1 == later
            && self.stream(earlier) == self.stream(later)
            && step(earlier) == step(later)
    }

    pub fn roofs(&self, call: usize) -> Option<&Roofs> {
        self.roofs.get(&self.calls.work.streams[self.stream(call) as usize].gpu)
    }

    pub fn kernels_of(&self, call: usize) -> impl Iterator<Item = WorkId> {
        let later = &self.by_call[self.by_call.partition_point(|it| it.0 < call)..];
        later.iter().take_while(move |it| it.0 == call).map(|it| it.1)
    }

    /// Adds that some calls together take only `time`, if that is less.
    pub fn shorten(&self, saving: &mut Saving, calls: &[usize], time: f64) -> Result<()> {
        let now: f64 = calls.iter().map(|call| self.time(*call)).sum();
        let share = 1.0 - time.max(LEAST_KERNEL_NS) / now;
        for &call in calls.iter().filter(|_| share > 0.0) {
            saving.calls.try_push(call)?;
            self.kernels_of(call)
                .try_for_each(|id| saving.add(id, share * self.kernel_time(id)))?;
        }
        Ok(())
    }

    pub fn matters(&self, saving: &Saving) -> bool {
        saving.saved() > LEAST_SHARE * self.times.iter().sum::<f64>()
    }

    /// Such as `12.0 ms (15% of 80.0 ms) of kernel time`.
    pub fn share(&self, saving: &Saving) -> String {
        format!(
            "{} of kernel time",
            share(self.cost(saving), self.times.iter().sum::<f64>() as i128)
        )
    }

    fn cost(&self, saving: &Saving) -> i128 {
        saving.kernels.iter().map(|it| self.calls.work[it.0].span.length()).sum()
    }

    /// The call that takes the longest.
    pub fn largest(&self, saving: &Saving) -> Option<usize> {
        saving.calls.iter().copied().max_by(|a, b| self.time(*a).total_cmp(&self.time(*b)))
    }

    /// Such as ` See Block_0 > Linear_3, at model.py(40): forward.`, or nothing.
    pub fn place(&mut self, kernel: WorkId) -> Result<String> {
        let origins = match &mut self.origins {
            Some(origins) => origins,
            unread => unread.insert(Origins::read(self.reader)?),
        };
        let work = &self.calls.work;
        let piece = Piece::of(work.streams[work[kernel].stream as usize].gpu, &work[kernel]);
        let source = origins.place(self.reader, piece)?.source;
        let module = source.modules.as_deref().map(|path| {
            let inner = path.rmatch_indices(" > ").nth(1).map_or(path, |(at, _)| &path[at + 3..]);
            text::shorten(inner, 80)
        });
        let frame = source.user_frame.as_ref().map(|it| text::shorten_name(it, 80));
        let place = Vec::from_iter(module.into_iter().chain(frame)).join(", at ");
        Ok(if place.is_empty() { place } else { format!(" See {place}.") })
    }

    /// The same for the longest call.
    pub fn place_of(&mut self, saving: &Saving) -> Result<String> {
        self.largest(saving).map_or(Ok(String::new()), |call| self.place(self.calls.all[call].main))
    }

    /// Takes the saving's calls from those that are open.
    pub fn finding(
        &mut self,
        rule: &Rule,
        subject: &str,
        detail: String,
        mut saving: Saving,
        assumption: &str,
    ) -> Finding {
        saving.calls.sort_unstable();
        self.open.retain(|call| saving.calls.binary_search(call).is_err());
        let (work, mut by_name) = (&self.calls.work, BTreeMap::<_, (f64, f64)>::new());
        for (kernel, saved) in &saving.kernels {
            by_name.entry(self.label(*kernel).plain_name()).or_default().0 += saved;
        }
        for (label, time) in work.labels.iter().zip(&self.times).filter(|it| *it.1 > 0.0) {
            by_name.entry(label.plain_name()).and_modify(|sums| sums.1 += time);
        }
        let mut by_name = Vec::from_iter(by_name);
        by_name.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
        let target = |(name, (saved, all)): (&str, (f64, f64))| {
            Target::shortening(Class::Kernel, name, saved, all)
        };
        Finding {
            change: by_name.into_iter().take(MOST_TARGETS).map(target).collect(),
            assumption: Some(assumption.into()),
            ..rule.finding(Some(subject), Some(self.cost(&saving)), detail)
        }
    }
}
