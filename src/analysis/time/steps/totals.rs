//! The steps of all processes, added up by kind.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::anchors::Steps;
use super::arithmetic::Arithmetic;
use super::kinds::Kinds;
use super::measure::{self, Step};
use crate::analysis::time::utilization::{Busy, Wall};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::base::statistics::duration_percentile;
use crate::trace::peers::Peers;
use crate::trace::{OfProcess, Reader, Selection, Span};

/// The steps of one GPU in the window, and its time that is in none of them.
pub struct OfGpu {
    pub gpu: i64,
    pub steps: Vec<(Arc<str>, Step)>,
    pub outside: i128,
    /// By the number of the step, once `add_arithmetic` has run.
    arithmetic: Vec<Arithmetic>,
}

/// A step's time in parts that add up. Copy kernels count as copies.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Parts {
    #[serde(rename = "compute_ns")]
    pub compute: f64,
    #[serde(rename = "exposed_comm_ns")]
    pub communication: f64,
    #[serde(rename = "exposed_copy_ns")]
    pub copies: f64,
    #[serde(rename = "idle_ns")]
    pub idle: f64,
}

impl Parts {
    pub fn of(busy: Busy, duration: i64) -> Self {
        Self {
            compute: (busy.compute - busy.copy_kernels) as f64,
            communication: busy.communication as f64,
            copies: (busy.copies + busy.copy_kernels) as f64,
            idle: (duration - busy.all) as f64,
        }
    }

    pub fn mean(all: impl Iterator<Item = Self>) -> Self {
        let (mut sum, mut count) = ([0.0; 4], 0.0);
        for parts in all {
            sum.iter_mut().zip(parts.each()).for_each(|(sum, part)| *sum += part);
            count += 1.0;
        }
        let [compute, communication, copies, idle] = sum.map(|part| part / f64::max(count, 1.0));
        Self { compute, communication, copies, idle }
    }

    pub fn each(self) -> [f64; 4] {
        [self.compute, self.communication, self.copies, self.idle]
    }

    pub fn whole(self) -> f64 {
        self.each().iter().sum()
    }
}

pub struct Kind {
    /// None for the time outside all steps, which has no figures of a step.
    pub name: Option<Arc<str>>,
    /// On the average GPU.
    pub total: f64,
    pub percent: Option<f64>,
    pub step: Option<Typical>,
}

pub struct Typical {
    /// On the GPU that has the most.
    pub count: usize,
    pub kernels: i64,
    pub mean: Parts,
    pub median: f64,
    pub p95: f64,
    pub flops: Option<i64>,
    pub mfu_percent: Option<f64>,
}

pub fn of_process(reader: &Reader) -> Result<Vec<OfGpu>> {
    let (steps, wall) = (Steps::read(reader, None)?, Wall::read(reader, false)?);
    let (rows, kinds) = (measure::rows(reader, &steps)?, Kinds::read(reader, &steps)?);
    let of_gpu = |(gpu, _, span): (i64, _, Span)| {
        let own = rows.iter().filter(|step| step.gpu == gpu);
        // A step begins before its first work.
        let whole = Span::around(own.clone().map(|step| step.span).chain([span])).unwrap_or(span);
        let outside =
            wall.work.recorded(whole) - own.clone().map(|it| i128::from(it.duration)).sum::<i128>();
        let named =
            own.filter_map(|step| Some((kinds.name(gpu, step.number)?.clone(), step.clone())));
        Ok(OfGpu { gpu, steps: try_collect(named)?, outside, arithmetic: Vec::new() })
    };
    wall.gpus().map(of_gpu).collect()
}

pub fn add_arithmetic(reader: &Reader, mut gpus: Vec<OfGpu>) -> Result<Vec<OfGpu>> {
    for gpu in gpus.iter_mut().filter(|gpu| !gpu.steps.is_empty()) {
        gpu.arithmetic = Arithmetic::of_steps(reader, &*Steps::read(reader, None)?, gpu.gpu)?;
    }
    Ok(gpus)
}

/// Largest total first, and then the time outside all steps.
pub fn rows(selection: &Selection, with_arithmetic: bool) -> Result<Vec<Kind>> {
    let selection = selection.one_pass()?;
    let files = selection.map(|reader| match of_process(reader)? {
        gpus if with_arithmetic => add_arithmetic(reader, gpus),
        gpus => Ok(gpus),
    })?;
    add_up(&files, &Peers::of(&selection)?)
}

pub fn add_up(files: &[OfProcess<Vec<OfGpu>>], peers: &Peers) -> Result<Vec<Kind>> {
    let all = || {
        files.iter().flat_map(|(file, gpus)| {
            gpus.iter().map(|it| ((peers.first_file(file).index, it.gpu), it))
        })
    };
    let has_steps = all().any(|(_, gpu)| !gpu.steps.is_empty());
    let (mut by_kind, mut outside) = (
        BTreeMap::<_, (Vec<&Step>, BTreeMap<_, usize>, Arithmetic)>::new(),
        BTreeMap::<_, i128>::new(),
    );
    // A GPU with no steps beside those that have some is a helper's.
    for (key, gpu) in all().filter(|(_, gpu)| gpu.steps.is_empty() != has_steps) {
        *outside.entry(key).or_default() += gpu.outside;
        for (name, step) in &gpu.steps {
            let (steps, counts, arithmetic) = by_kind.entry(name).or_default();
            *arithmetic =
                arithmetic.plus(gpu.arithmetic.get(step.number).copied().unwrap_or_default());
            steps.try_push(step)?;
            *counts.entry(key).or_default() += 1;
        }
    }
    let (gpus, mut kinds) = (outside.len() as f64, Vec::new());
    for (name, (steps, counts, arithmetic)) in by_kind {
        let mut durations = try_collect(steps.iter().map(|step| step.duration))?;
        let mut kernels = try_collect(steps.iter().map(|step| step.kernels))?;
        let [median, p95] =
            [50.0, 95.0].map(|it| duration_percentile(&mut durations, it).unwrap_or(0.0));
        let step = Typical {
            count: counts.into_values().max().unwrap_or(0),
            kernels: *kernels.select_nth_unstable((steps.len() - 1) / 2).1,
            mean: Parts::mean(steps.iter().map(|step| Parts::of(step.busy, step.duration))),
            median,
            p95,
            flops: arithmetic.flops().map(|flops| (flops / steps.len() as f64).round() as i64),
            mfu_percent: arithmetic
                .percent_of_peak(steps.iter().map(|it| it.duration as f64).sum()),
        };
        let total = step.mean.whole() * steps.len() as f64 / gpus;
        kinds.push(Kind { name: Some(name.clone()), total, percent: None, step: Some(step) });
    }
    kinds.sort_by(|a, b| b.total.total_cmp(&a.total));
    let total = outside.values().sum::<i128>() as f64 / gpus;
    kinds.extend((gpus > 0.0).then_some(Kind { name: None, total, percent: None, step: None }));
    let wall: f64 = kinds.iter().map(|kind| kind.total).sum();
    kinds
        .iter_mut()
        .for_each(|kind| kind.percent = (wall > 0.0).then(|| 100.0 * kind.total / wall));
    Ok(kinds)
}
