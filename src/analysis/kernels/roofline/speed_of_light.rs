//! Each unit's use, hit rates, waiting and the mix of instructions of a kernel.

use std::sync::Arc;

use serde::Serialize;

use super::row::Row as Kernel;
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::counters::speed_of_light::{METRICS, Metric};
use crate::trace::Label;

#[derive(Serialize)]
pub struct Row {
    #[serde(skip)]
    pub label: Arc<Label>,
    pub section: &'static str,
    pub metric: &'static str,
    pub value: Option<f64>,
    pub unit: &'static str,
    pub percent_of_peak: Option<f64>,
    pub missing_counters: Vec<&'static str>,
}

/// The value and its percentage of the peak.
fn rate(kernel: &Kernel, metric: &Metric) -> Option<(f64, Option<f64>)> {
    let known =
        metric.figures.iter().filter_map(|name| Some((*name, kernel.figure(name)?[0].max(0.0))));
    let (known, is_by_type) = (Vec::from_iter(known), metric.peak == "own");
    // The user may have chosen some types of arithmetic, but not one direction of traffic.
    if known.is_empty() || kernel.time <= 0 || (known.len() < metric.figures.len() && !is_by_type) {
        return None;
    }
    let share = |&(name, amount): &(&str, f64)| {
        let peak = if is_by_type { name } else { metric.peak };
        let is_unused = amount == 0.0 && !kernel.peaks.is_empty();
        kernel.percent_of_peak(peak, Some(amount)).or(is_unused.then_some(0.0))
    };
    let (amount, scale) =
        (known.iter().map(|it| it.1).sum::<f64>(), if metric.unit == "GB/s" { 1.0 } else { 1e3 });
    Some((amount / kernel.time as f64 / scale, known.iter().map(share).sum()))
}

fn ratio(kernel: &Kernel, metric: &Metric) -> Option<(f64, Option<f64>)> {
    let value = kernel.percent(metric.figures[0])? / if metric.unit == "%" { 1.0 } else { 100.0 };
    let limit = || Some(kernel.coverage.limits.iter().find(|it| it.0 == metric.peak)?.1? as f64);
    let peak = metric.peak.parse().ok().or_else(limit).filter(|peak| *peak > 0.0);
    Some((value, peak.map(|peak| 100.0 * value / peak)))
}

/// The metrics that its GPU has.
pub fn of_kernel(kernel: &Kernel) -> impl Iterator<Item = Row> {
    METRICS.iter().filter_map(|metric| {
        let lacking = kernel.coverage.lacking.iter().filter(|it| metric.figures.contains(&it.0));
        let exists = lacking.clone().next().is_some()
            || metric.figures.iter().any(|it| kernel.figure(it).is_some());
        let mut missing_counters = Vec::from_iter(lacking.flat_map(|it| it.1.iter().copied()));
        missing_counters.sort_unstable();
        missing_counters.dedup();
        let found =
            if metric.unit.ends_with("/s") { rate(kernel, metric) } else { ratio(kernel, metric) };
        exists.then(|| Row {
            label: kernel.label.clone(),
            section: metric.section,
            metric: metric.name,
            value: found.map(|it| it.0),
            unit: metric.unit,
            percent_of_peak: found.and_then(|it| it.1),
            missing_counters,
        })
    })
}

pub fn rows(kernels: &[Kernel]) -> Result<Vec<Row>> {
    try_collect(kernels.iter().flat_map(of_kernel))
}
