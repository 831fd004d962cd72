//! Where the GPUs' time goes, over the window and in each kind of step.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::Serialize;

use super::work::Work;
use crate::analysis::time::steps::totals::{self, OfGpu, Parts};
use crate::analysis::time::utilization::{Utilization, Wall};
use crate::base::error::Result;
use crate::base::statistics::percent;
use crate::trace::figures::{Part, RunFigures, Share};
use crate::trace::peers::Peers;
use crate::trace::{Label, OfProcess, Reader, Selection};

/// Of more GPUs, those with the most, the median and the least compute are listed.
const MOST_GPUS: usize = 4;
const BUCKETS: i64 = 20;
/// A main kind has this percentage of the time of all steps.
const LEAST_MAIN_PERCENT: f64 = 10.0;
const MOST_MAIN_KINDS: usize = 3;

pub struct OfFile {
    gpus: Vec<(Utilization, Vec<Option<f64>>)>,
}

impl OfFile {
    pub fn read(reader: &Reader) -> Result<Self> {
        let wall = Wall::read(reader, false)?;
        let busy = Vec::from_iter(wall.buckets(BUCKETS).map(|it| percent(it.busy, it.recorded)));
        let gpus =
            wall.utilization()?.into_iter().zip(busy.chunks(BUCKETS as usize).map(<[_]>::to_vec));
        Ok(Self { gpus: gpus.filter(|(it, _)| it.wall > 0).collect() })
    }
}

#[derive(Serialize)]
pub struct Time {
    /// On the average GPU.
    pub time: Option<Whole>,
    pub no_timeline_reason: Option<String>,
    pub gpu_count: usize,
    gpus: Vec<Gpu>,
    #[serde(skip)]
    pub all_gpus: Vec<Gpu>,
    /// The main kinds first, those with the most steps before the others.
    pub step_kinds: Vec<StepKind>,
    steps_found_by: Option<String>,
    outside_steps_ns: Option<i64>,
    pub outside_steps_percent: Option<f64>,
    pub kernel_percent_in_steps: Option<f64>,
}

#[derive(Clone, Serialize)]
pub struct Whole {
    pub wall_ns: f64,
    #[serde(flatten)]
    pub parts: Parts,
}

#[derive(Clone, Serialize)]
pub struct Gpu {
    pub title: String,
    pub process: usize,
    rank: Option<i64>,
    agent: i64,
    #[serde(flatten)]
    pub time: Whole,
    busy_percents: Vec<Option<f64>>,
}

/// A row of `rocprof_step_kinds`.
#[derive(Serialize)]
pub struct StepKind {
    pub step_kind: Arc<str>,
    pub is_main: bool,
    pub steps: usize,
    pub kernels: i64,
    total_ns: i64,
    pub percent: Option<f64>,
    pub mean_ns: f64,
    pub median_ns: f64,
    pub p95_ns: f64,
    flops: Option<i64>,
    pub mfu_percent: Option<f64>,
    #[serde(flatten)]
    pub parts: Parts,
    /// The part of the idle time before the next work was launched.
    #[serde(skip)]
    pub host_wait: f64,
    /// Of the mean step on one GPU.
    pub work: Work,
}

impl Time {
    pub fn of(
        counted: &Selection,
        files: Vec<OfProcess<(Vec<OfGpu>, OfFile)>>,
        figures: &RunFigures,
    ) -> Result<Self> {
        let (mut steps, mut gpus, is_one) = (Vec::new(), Vec::new(), files.len() == 1);
        for (file, (own_steps, own)) in files {
            gpus.extend(own.gpus.into_iter().map(|(it, busy_percents)| Gpu {
                title: if is_one {
                    format!("GPU {}", it.gpu)
                } else {
                    format!("{} GPU {}", file.title(), it.gpu)
                },
                process: file.index,
                rank: file.info().rank,
                agent: it.gpu,
                time: Whole { wall_ns: it.wall as f64, parts: Parts::of(it.busy, it.wall) },
                busy_percents,
            }));
            steps.push((file, own_steps));
        }
        let (gpu_count, parts) = (gpus.len(), Parts::mean(gpus.iter().map(|gpu| gpu.time.parts)));
        let kinds = totals::add_up(&steps, &Peers::of(counted)?)?;
        let outside = kinds.last().filter(|_| kinds.len() > 1);
        let kernel_time = |all: &[Share]| {
            all.iter().filter(|it| it.part == Part::Kernel).map(|it| it.time).sum::<f64>()
        };
        let in_steps: f64 =
            figures.series.iter().flat_map(|it| &it.work).map(|it| kernel_time(it)).sum();
        Ok(Self {
            time: (gpu_count > 0).then(|| Whole { wall_ns: parts.whole(), parts }),
            no_timeline_reason: figures.no_steps_reason.clone(),
            gpu_count,
            gpus: extremes(gpus.clone()),
            all_gpus: gpus,
            steps_found_by: figures.found_by.as_ref().map(|anchor| {
                match anchor.strip_prefix("kernel:") {
                    Some(name) => format!("kernel {}", Label::of_kernel(name).plain_name()),
                    None => anchor.clone(),
                }
            }),
            outside_steps_ns: outside.map(|it| it.total.round() as i64),
            outside_steps_percent: outside.and_then(|it| it.percent),
            kernel_percent_in_steps: outside
                .map(|_| 100.0 * in_steps / kernel_time(&figures.kernels).max(1.0)),
            step_kinds: step_kinds(kinds, figures),
        })
    }
}

/// By compute, since a GPU that waits in a collective is busy too.
fn extremes(mut gpus: Vec<Gpu>) -> Vec<Gpu> {
    if gpus.len() <= MOST_GPUS {
        return gpus;
    }
    gpus.sort_by(|a, b| a.time.parts.compute.total_cmp(&b.time.parts.compute));
    let places = [("most", gpus.len() - 1), ("median", gpus.len() / 2), ("least", 0)];
    let take = |(note, place)| {
        let gpu = gpus.swap_remove(place);
        Gpu { title: format!("{note}: {}", gpu.title), ..gpu }
    };
    places.map(take).into()
}

fn step_kinds(kinds: Vec<totals::Kind>, figures: &RunFigures) -> Vec<StepKind> {
    let in_steps: f64 = kinds.iter().filter(|it| it.name.is_some()).map(|it| it.total).sum();
    let describe = |(place, kind): (usize, totals::Kind)| {
        let (name, step) = kind.name.zip(kind.step)?;
        let series = || figures.series.iter().filter(|it| it.kind == name);
        let each = 1.0 / series().map(|it| it.steps.len()).sum::<usize>() as f64;
        Some(StepKind {
            is_main: place == 0
                || (place < MOST_MAIN_KINDS && 100.0 * kind.total >= LEAST_MAIN_PERCENT * in_steps),
            steps: step.count,
            kernels: step.kernels,
            total_ns: kind.total.round() as i64,
            percent: kind.percent,
            mean_ns: step.mean.whole(),
            median_ns: step.median,
            p95_ns: step.p95,
            flops: step.flops,
            mfu_percent: step.mfu_percent,
            parts: step.mean,
            host_wait: series().map(|it| it.host_wait).sum::<f64>() * each,
            work: Work::of(series().flat_map(|it| it.work.iter().flatten()), each),
            step_kind: name,
        })
    };
    let mut kinds = Vec::from_iter(kinds.into_iter().enumerate().filter_map(describe));
    kinds.sort_by_key(|it| Reverse(it.is_main.then_some(it.steps)));
    kinds
}
