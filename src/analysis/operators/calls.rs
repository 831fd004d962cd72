//! The calls of operators that kernels count for, each with its FLOPs, its bytes and its least time.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;

use super::models::{self, Cost, Family, Inputs, Lengths, Model, Tensor};
use super::owners::{self, Candidate};
use super::roofs::{Ideal, Roofs};
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::execution::edges::NONE;
use crate::execution::gpu_work::{Class, GpuWork, WorkId};
use crate::execution::operators::Operation;
use crate::execution::origins::{Origin, Origins, Piece};
use crate::execution::tree::NodeId;
use crate::trace::{Label, LabelId, Reader};

/// An operator has far fewer around it.
const MOST_NESTED: usize = 64;
/// Bytes that are inferred, and would move at so many times the memory's peak, were not all moved.
const IMPLAUSIBLE: f64 = 2.0;
/// Bytes in a nanosecond, for a GPU that is not known.
const GREATEST_BANDWIDTH: f64 = 8000.0;

/// An operator with its inputs, on one GPU.
pub struct Task {
    pub name: Arc<str>,
    pub family: Family,
    pub shapes: Option<Arc<str>>,
    pub types: Option<Arc<str>>,
    pub tensors: Vec<Tensor>,
    pub cost: Cost,
    /// The type of its arithmetic, as peaks name it.
    pub arithmetic: Option<&'static str>,
    pub ideal: Ideal,
    /// Whether its cost comes from its step, and so varies between calls with the same inputs.
    pub is_paged: bool,
}

pub struct Call {
    pub task: u32,
    /// Its longest kernel, or with none its first copy.
    pub main: WorkId,
    /// Of its kernels.
    pub time: f64,
}

/// Whatever the window.
pub struct Calls {
    pub work: Arc<GpuWork>,
    pub tasks: Vec<Task>,
    /// By GPU and first kernel.
    pub all: Vec<Call>,
    /// By work, or empty in a trace with no operators.
    owners: Vec<u32>,
}

impl Weigh for Calls {
    fn bytes(&self) -> usize {
        4 * self.tasks.bytes() + self.all.bytes() + self.owners.bytes()
    }
}

/// A call's operator, and the marker of its step if that has the lengths of sequences.
type Source = (Arc<Operation>, Option<LabelId>);

impl Calls {
    pub fn read(reader: &Reader) -> Result<Arc<Self>> {
        let work = GpuWork::read(reader, true)?;
        reader.shared(GpuWork::variant(&reader.process, true), || {
            let mut calls = Self { work, tasks: Vec::new(), all: Vec::new(), owners: Vec::new() };
            let sources = calls.find(reader)?;
            calls.describe(reader, sources).map(|()| calls)
        })
    }

    /// The position of the call that a kernel or a copy counts for.
    pub fn owner(&self, work: WorkId) -> Option<usize> {
        self.owners.get(work as usize).filter(|call| **call != NONE).map(|call| *call as usize)
    }

    pub fn task(&self, call: usize) -> &Task {
        &self.tasks[self.all[call].task as usize]
    }

    fn find(&mut self, reader: &Reader) -> Result<Vec<Source>> {
        let (mut origins, work) = (Origins::read(reader)?, self.work.clone());
        let (graphs, tree) = (origins.graphs.clone(), origins.launchers.tree.clone());
        if graphs.replays.is_empty() && origins.operators.is_empty() {
            return Ok(Vec::new());
        }
        let lengths = |it: &Label| it.name.as_deref().and_then(Lengths::of_marker).is_some();
        let steps = Some(tree.select(lengths)?).filter(|it| it.contains(&true));
        let steps = steps.map(|is_step| tree.nesting(is_step)).transpose()?;
        let (mut models, mut by_ids) = (Models::default(), HashMap::<_, u32>::default());
        let (mut sources, mut around) = (Vec::new(), Vec::<(NodeId, Arc<str>)>::new());
        self.owners = try_collect(work.all.iter().map(|_| NONE))?;
        for (gpu, _) in work.by_gpu() {
            // The last launch that was in no operator. A graph's has hundreds of kernels.
            let mut bare = None;
            for id in work.ids_on(gpu) {
                if id % 4096 == 0 {
                    reader.workers.advance(0)?;
                }
                let piece = Piece::of(gpu, &work[id]);
                if bare == Some(piece.launch_id) {
                    continue;
                }
                let origin = origins.origin(&graphs, reader, piece)?;
                around.clear();
                match origin {
                    Origin::Launched(node) => {
                        let nodes = origins.operators.nesting.around(node).take(MOST_NESTED);
                        around.extend(
                            nodes.filter_map(|it| Some((it, origins.operators.name(it)?.clone()))),
                        );
                    }
                    Origin::Captured(node) => {
                        around.extend(node.operators.iter().map(|it| (it.0, it.1.name.clone())))
                    }
                    Origin::Unknown => continue,
                }
                let Some(at) = owners::choose(around.iter().map(|it| models.candidate(&it.1)))
                else {
                    bare = matches!(origin, Origin::Launched(_)).then_some(piece.launch_id);
                    continue;
                };
                // Each replay of a graph calls its operators again.
                let replay = piece.launch_id.filter(|_| matches!(origin, Origin::Captured(_)));
                by_ids.try_reserve(1)?;
                let call =
                    *by_ids.entry((gpu, replay, around[at].0)).or_insert(self.all.len() as u32);
                if call as usize == self.all.len() {
                    let operation = match origin {
                        Origin::Captured(node) => node.operators[at].1.clone(),
                        _ => origins.operators.operation(reader, around[at].0)?.clone(),
                    };
                    let is_paged = models
                        .candidate(&operation.name)
                        .model
                        .is_some_and(|it| it.formula == "paged");
                    let launcher =
                        origins.launchers.of(reader, piece.launch_id.filter(|_| is_paged))?;
                    let step = steps
                        .as_ref()
                        .zip(launcher)
                        .and_then(|(steps, it)| steps.around(it).next());
                    sources.try_push((operation, step.map(|it| tree[it].label)))?;
                    self.all.try_push(Call { task: 0, main: id, time: 0.0 })?;
                }
                let own = &mut self.all[call as usize];
                let time = |id: WorkId| {
                    (work.class(&work[id]) != Class::Copy).then(|| work[id].span.length())
                };
                own.main = if time(id) > time(own.main) { id } else { own.main };
                (own.time, self.owners[id as usize]) =
                    (own.time + time(id).unwrap_or(0) as f64, call);
            }
        }
        Ok(sources)
    }

    fn describe(&mut self, reader: &Reader, sources: Vec<Source>) -> Result<()> {
        let (roofs, unknown, mut known) =
            (Roofs::by_gpu(reader)?, Roofs::default(), HashMap::default());
        for (call, (operation, step)) in self.all.iter_mut().zip(&sources) {
            let (kernel, tasks) = (&self.work[call.main], &mut self.tasks);
            let (label, gpu) =
                (self.work.label(kernel), self.work.streams[kernel.stream as usize].gpu);
            let roofs = roofs.get(&gpu).unwrap_or(&unknown);
            let mut task = |has_cost: bool| -> Result<(u32, Option<f64>)> {
                known.try_reserve(1)?;
                let key = (Arc::as_ptr(operation), *step, kernel.label, gpu, has_cost);
                let (at, inferred) = known.entry(key).or_insert((tasks.len() as u32, None));
                if *at as usize == tasks.len() {
                    reader.workers.advance(0)?;
                    let lengths = step
                        .and_then(|it| Lengths::of_marker(reader.labels.get(it).name.as_deref()?));
                    let category = Family::named(reader.process.settings.category(label));
                    let kernel = label.name.as_deref().unwrap_or_default();
                    let task = Task::new(
                        operation,
                        (kernel, category),
                        lengths,
                        has_cost.then_some(roofs),
                    );
                    *inferred = task
                        .cost
                        .bytes
                        .filter(|_| task.is_paged || Model::of(&operation.name).is_none());
                    tasks.try_push(task)?;
                }
                Ok((*at, *inferred))
            };
            let (at, inferred) = task(true)?;
            let most = IMPLAUSIBLE * roofs.memory().unwrap_or(GREATEST_BANDWIDTH) * call.time;
            call.task = if inferred > Some(most) { task(false)?.0 } else { at };
        }
        Ok(())
    }
}

#[derive(Default)]
struct Models(HashMap<Arc<str>, Option<&'static Model>>);

impl Models {
    fn candidate<'a>(&mut self, name: &'a Arc<str>) -> Candidate<'a> {
        let known = self.0.get(name).copied();
        Candidate {
            name,
            model: known.unwrap_or_else(|| *self.0.entry(name.clone()).or_insert(Model::of(name))),
        }
    }
}

impl Task {
    /// With no roofs, it gets no cost.
    fn new(
        operation: &Operation,
        (kernel, category): (&str, Family),
        lengths: Option<Lengths>,
        roofs: Option<&Roofs>,
    ) -> Self {
        let (model, inputs) = (Model::of(&operation.name), Inputs::of(operation, kernel));
        let family = model.map_or(category, |model| model.family);
        let cost = roofs
            .map(|_| models::cost(&operation.name, family, &inputs, lengths))
            .unwrap_or_default();
        // Floats may be multiplied with fewer bits, which only the kernel's name tells.
        let is_tf32 =
            ["tf32", "tensorop", "nvjet", "xf32", "_MX_"].iter().any(|it| kernel.contains(it));
        let arithmetic =
            cost.kind.map(|it| if it.name == "f32" && is_tf32 { "tf32" } else { it.name });
        let ideal = || {
            let compute = cost.flops.map(|flops| Some(flops / roofs?.compute(arithmetic?)?));
            let memory = || Some(cost.bytes? / roofs?.memory()?);
            Ideal { compute: compute.flatten(), memory: memory() }
        };
        let shared = model.and_then(|it| it.number("inputs"));
        let cut = |list: &Option<Arc<str>>| {
            let (Some(count), Some(text)) = (shared, list) else { return list.clone() };
            let all: Vec<Value> = serde_json::from_str(text).ok()?;
            Some(Value::from_iter(all.into_iter().take(count)).to_string().into())
        };
        Self {
            name: model
                .and_then(|it| it.text("as"))
                .map_or_else(|| operation.name.clone(), Arc::from),
            family,
            shapes: cut(&operation.shapes),
            types: cut(&operation.types),
            tensors: inputs.tensors().collect(),
            arithmetic,
            ideal: ideal(),
            is_paged: model.is_some_and(|it| it.formula == "paged"),
            cost,
        }
    }

    /// At the peaks. It is not known if its arithmetic, or the peak for that, is not.
    pub fn least(&self) -> Option<Ideal> {
        Some(self.ideal)
            .filter(|it| if self.family.has_flops() { it.compute } else { it.memory }.is_some())
    }
}
