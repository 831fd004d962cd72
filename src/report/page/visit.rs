//! What the page needs of each file beside the overview's figures.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::flame::Stacks;
use crate::analysis::operators::calls::Calls;
use crate::analysis::operators::efficiency;
use crate::analysis::operators::roofs::Roofs;
use crate::analysis::time::steps::Steps;
use crate::analysis::time::steps::totals::{self, OfGpu};
use crate::analysis::time::utilization::Wall;
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::trace::{Reader, Span};

/// A kind of step, or None for the whole window.
pub type Kind = Option<Arc<str>>;

pub struct Visit {
    /// Of its GPUs' work. None if it has no timeline.
    pub extent: Option<Span>,
    pub gpus: Vec<OfGpu>,
    pub operators: BTreeMap<Arc<str>, efficiency::OfFile>,
    pub stacks: BTreeMap<Kind, Stacks>,
    /// In TFLOP/s by the types that its operators compute in, and in TB/s under `memory`.
    pub peaks: BTreeMap<&'static str, f64>,
}

impl Visit {
    pub fn read(reader: &Reader) -> Result<Self> {
        let (gpus, calls) = (totals::of_process(reader)?, Calls::read(reader)?);
        let (steps, work, mut kinds) =
            (Steps::read(reader, None)?, &calls.work, Vec::<Kind>::from([None]));
        // By work, the position of its kind.
        let mut places = try_collect(work.all.iter().map(|_| 0u32))?;
        for gpu in gpus.iter().filter(|gpu| !gpu.steps.is_empty()) {
            let mut by_step = try_collect((0..steps.count() + 2).map(|_| 0))?;
            for (kind, step) in &gpu.steps {
                let known = kinds.iter().position(|it| it.as_ref() == Some(kind));
                by_step[step.number] = known.unwrap_or(kinds.len()) as u32;
                kinds.extend(known.is_none().then(|| Some(kind.clone())));
            }
            for ((_, step), id) in steps.places(gpu.gpu, work.on(gpu.gpu)).zip(work.ids_on(gpu.gpu))
            {
                places[id as usize] = step.map_or(0, |step| by_step[step]);
            }
        }
        let mut operators = BTreeMap::new();
        for (kind, place) in kinds.iter().zip(0..).filter(|_| !calls.all.is_empty()) {
            if let Some(kind) = kind {
                operators.insert(
                    kind.clone(),
                    efficiency::OfFile::of_part(reader, |id| places[id as usize] == place)?,
                );
            }
        }
        let stacks = Stacks::read(reader, &calls, &places, kinds.len())?;
        Ok(Self {
            extent: Wall::read(reader, true)?.span,
            gpus,
            operators,
            stacks: kinds.into_iter().zip(stacks).collect(),
            peaks: peaks(reader, &calls)?,
        })
    }
}

fn peaks(reader: &Reader, calls: &Calls) -> Result<BTreeMap<&'static str, f64>> {
    let gpu = calls.work.by_gpu().map(|(gpu, _)| gpu).next().filter(|_| !calls.tasks.is_empty());
    let Some(gpu) = gpu else { return Ok(BTreeMap::new()) };
    let roofs = Roofs::by_gpu(reader)?.remove(&gpu).unwrap_or_default();
    let types =
        calls.tasks.iter().filter(|it| it.cost.flops.is_some()).filter_map(|it| it.arithmetic);
    let types = BTreeSet::from_iter(types).into_iter().map(|name| (name, roofs.compute(name)));
    Ok(types
        .chain([("memory", roofs.memory())])
        .filter_map(|(name, peak)| Some((name, peak? / 1000.0)))
        .collect())
}
