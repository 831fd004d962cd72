//! A run in the few figures that a comparison needs, whether from a trace or from an export.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::trace::reader::process::title;

#[derive(Default)]
pub struct RunFigures {
    pub series: Vec<Series>,
    /// All kernels of one pass, in steps or not.
    pub kernels: Vec<Share>,
    pub gpu_models: BTreeSet<String>,
    pub ranks: BTreeSet<i64>,
    pub world_size: Option<i64>,
    /// The GPUs that ran kernels, over all processes.
    pub gpus: usize,
    /// What the recording has lost, if its times are not those of the run.
    pub loss: Option<String>,
    /// The anchor of its steps.
    pub found_by: Option<String>,
    /// Why it cannot have steps.
    pub no_steps_reason: Option<String>,
    /// Set where only the steps' compute time can be trusted.
    pub lacks_step_times: bool,
}

/// The mean dispatch of a kernel.
pub struct KernelCounters {
    pub name: Arc<str>,
    pub time: f64,
    pub counters: BTreeMap<Arc<str>, f64>,
}

/// The steps of one kind on one GPU.
#[derive(Default)]
pub struct Series {
    pub process: usize,
    pub rank: Option<i64>,
    pub gpu: i64,
    pub kind: Arc<str>,
    pub steps: Vec<StepTimes>,
    /// The work of the first step, which may be a warm-up, and that of all others.
    pub work: [Vec<Share>; 2],
    /// The idling of all its steps before the next work was launched. An export does not keep it.
    pub host_wait: f64,
}

impl Series {
    pub fn owner(&self) -> String {
        title(self.process, self.rank)
    }
}

#[derive(Clone, Copy, Default)]
pub struct StepTimes {
    pub number: i64,
    pub kernels: i64,
    /// These four add up to its duration.
    pub compute: i64,
    pub communication: i64,
    pub copies: i64,
    pub idle: i64,
    /// The part of `compute` in which only copy kernels ran.
    pub copy_kernels: i64,
    /// The part of `communication` that is known to be waiting for other ranks.
    pub waiting: i64,
}

impl StepTimes {
    pub fn duration(&self) -> f64 {
        [self.compute, self.communication, self.copies, self.idle].map(|it| it as f64).iter().sum()
    }
}

/// `[2,3] [3,4]` for `[[2,3],[3,4],[]]`.
pub fn tensor_shapes(shapes: &str) -> String {
    let all: Vec<serde_json::Value> = serde_json::from_str(shapes).unwrap_or_default();
    Vec::from_iter(all.iter().map(ToString::to_string).filter(|it| it != "[]")).join(" ")
}

/// The calls and the time under one name.
#[derive(Clone)]
pub struct Share {
    pub part: Part,
    pub name: Arc<str>,
    /// That of a kernel, or an operator's family.
    pub category: Option<Arc<str>>,
    /// Those of an operator's inputs, as JSON.
    pub shapes: Option<Arc<str>>,
    pub calls: f64,
    pub time: f64,
}

impl Share {
    pub fn of_operator(
        name: Arc<str>,
        family: Option<Arc<str>>,
        shapes: Option<Arc<str>>,
        calls: f64,
        time: f64,
    ) -> Self {
        Self { part: Part::Operator, name, category: family, shapes, calls, time }
    }

    /// Without the inputs that are no tensors, whose number varies with the version of PyTorch.
    pub fn tensor_shapes(&self) -> String {
        self.shapes.as_deref().map(tensor_shapes).unwrap_or_default()
    }

    pub fn is_in(&self, category: &str) -> bool {
        self.category.as_deref() == Some(category)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// By label.
    Kernel,
    Copy,
    /// The kernels that count for it.
    Operator,
    /// The GPU's idling while the host was in a call, a range or a frame.
    Host,
}

impl Part {
    pub const ALL: [Self; 4] = [Self::Kernel, Self::Copy, Self::Operator, Self::Host];

    pub fn name(self) -> &'static str {
        ["kernel", "copy", "operator", "host"][self as usize]
    }
}

/// Those of one part and name as one, the largest first.
pub fn add_up<'a>(shares: impl IntoIterator<Item = &'a Share>, scale: f64) -> Vec<Share> {
    let mut sums = foldhash::HashMap::<_, Share>::default();
    for share in shares {
        let none = || Share { calls: 0.0, time: 0.0, ..share.clone() };
        let sum = sums
            .entry((share.part, &share.name, &share.category, &share.shapes))
            .or_insert_with(none);
        (sum.calls, sum.time) = (sum.calls + share.calls, sum.time + share.time);
    }
    let scaled = |it: Share| Share { calls: it.calls * scale, time: it.time * scale, ..it };
    let mut sums: Vec<_> = sums.into_values().map(scaled).collect();
    let key = |it: &Share| (it.part, it.name.clone(), it.category.clone(), it.shapes.clone());
    sums.sort_by(|a, b| b.time.total_cmp(&a.time).then_with(|| key(a).cmp(&key(b))));
    sums
}

/// The kernels among them, named by their categories.
pub fn by_category(shares: &[Share]) -> Vec<Share> {
    let renamed = |it: &Share| Some(Share { name: it.category.clone()?, ..it.clone() });
    add_up(
        &shares
            .iter()
            .filter(|it| it.part != Part::Operator)
            .filter_map(renamed)
            .collect::<Vec<_>>(),
        1.0,
    )
}
