//! A kernel's figures, held against its GPU's peaks.

use std::sync::Arc;

use super::recipe::{Coverage, is_flops};
use crate::device::peaks::Peak;
use crate::trace::Label;

/// A kernel below this percentage of what a unit can attain is not bound by it.
const BOUND_PERCENT: f64 = 50.0;
/// No kernel keeps a unit busy in every cycle.
const ATTAINABLE_BUSY: f64 = 0.9;

/// The dispatches of a kernel that have one coverage, in all ranks.
pub struct Kernel {
    pub label: Arc<Label>,
    /// A position in the list of coverages.
    pub coverage: usize,
    /// As in `Repeats`. Runs of one program that are no passes of it are not added up.
    pub repeat: Option<usize>,
    pub calls: u64,
    pub time: i128,
    pub warm_up: i128,
    /// The numerator and the denominator of each figure.
    pub totals: Vec<[f64; 2]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    Memory,
    Compute,
    Latency,
}

impl Bound {
    pub fn name(self) -> &'static str {
        ["memory", "compute", "latency"][self as usize]
    }
}

/// How much a kernel uses one part of the GPU.
#[derive(Clone, Copy)]
pub struct Use {
    /// `vector`, `matrix`, `memory`, `l2`, `l1` or `lds`.
    pub unit: &'static str,
    pub of_peak: f64,
    pub of_attainable: f64,
}

/// The fields are the columns of `rocprof_roofline`, unless they say otherwise.
pub struct Row {
    pub label: Arc<Label>,
    pub architecture: Option<String>,
    /// The roofs of its GPU.
    pub peaks: Vec<Peak>,
    pub calls: u64,
    pub time: i128,
    /// The part of that by which slow first calls exceed the others.
    warm_up: i128,
    pub flops: Option<f64>,
    pub vector_flops: Option<f64>,
    pub matrix_flops: Option<f64>,
    /// By the name of a peak.
    pub flops_by_type: Vec<(&'static str, f64)>,
    pub memory_bytes: Option<f64>,
    pub l2_bytes: Option<f64>,
    pub l1_bytes: Option<f64>,
    pub lds_bytes: Option<f64>,
    pub intensity: Option<f64>,
    pub tflops: Option<f64>,
    pub memory_gbps: Option<f64>,
    pub compute_percent: Option<f64>,
    pub memory_percent: Option<f64>,
    pub vector_busy_percent: Option<f64>,
    pub matrix_busy_percent: Option<f64>,
    pub l2_hit_percent: Option<f64>,
    pub lds_conflict_percent: Option<f64>,
    /// The largest first.
    pub uses: Vec<Use>,
    /// The numerator and the denominator of each figure that is known.
    figures: Vec<(&'static str, [f64; 2])>,
    pub(super) coverage: Arc<Coverage>,
    pub bound: Option<Bound>,
    pub missing_counters: Option<Vec<&'static str>>,
}

fn ratio(part: Option<f64>, whole: Option<f64>) -> Option<f64> {
    Some(part? / whole.filter(|whole| *whole > 0.0)?).filter(|ratio| ratio.is_finite())
}

impl Row {
    pub(super) fn new(kernel: Kernel, coverage: &Arc<Coverage>) -> Self {
        let Kernel { label, calls, time, warm_up, totals, .. } = kernel;
        let figures = || {
            let all = coverage.figures.iter().copied().zip(&totals);
            all.filter(|(_, total)| total.iter().all(|number| number.is_finite()))
        };
        let find = |name: &str| figures().find(|(own, _)| *own == name).map(|(_, total)| *total);
        // A difference of counters from two runs may fall below zero.
        let amount = |name: &str| find(name).map(|[amount, _]| amount.max(0.0));
        let percent = |name: &str| {
            find(name).and_then(|[part, whole]| ratio(Some(100.0 * part), Some(whole)))
        };
        let flops_by_type: Vec<_> = figures()
            .filter(|(name, _)| is_flops(name))
            .map(|(name, [flops, _])| (name, flops.max(0.0)))
            .collect();
        let flops_of = |unit: &str| {
            let own = flops_by_type.iter().filter(|(name, _)| name.starts_with(unit));
            own.map(|(_, flops)| *flops).reduce(|a, b| a + b)
        };
        let (flops, nanoseconds) = (flops_of(""), Some(time as f64));
        let memory_bytes = amount("read_bytes").zip(amount("written_bytes")).map(|(a, b)| a + b);
        let mut row = Self {
            label,
            architecture: coverage.architecture.clone(),
            peaks: coverage.peaks.clone(),
            calls,
            time,
            warm_up,
            flops,
            vector_flops: flops_of("vector_"),
            matrix_flops: flops_of("matrix_"),
            flops_by_type,
            memory_bytes,
            l2_bytes: amount("l2_bytes"),
            l1_bytes: amount("l1_bytes"),
            lds_bytes: amount("lds_bytes"),
            intensity: ratio(flops, memory_bytes),
            tflops: ratio(flops, nanoseconds).map(|rate| rate / 1e3),
            memory_gbps: ratio(memory_bytes, nanoseconds),
            compute_percent: None,
            memory_percent: None,
            vector_busy_percent: percent("vector_busy"),
            matrix_busy_percent: percent("matrix_busy"),
            l2_hit_percent: percent("l2_hits"),
            lds_conflict_percent: percent("lds_conflicts"),
            uses: Vec::new(),
            figures: figures().map(|(name, total)| (name, *total)).collect(),
            coverage: coverage.clone(),
            bound: None,
            missing_counters: coverage.missing.clone(),
        };
        let has_peaks = row.peaks.iter().any(Peak::is_compute);
        let used = row.flops_by_type.iter().filter(|(_, flops)| *flops > 0.0);
        let shares: Option<Vec<_>> =
            used.map(|(name, flops)| row.percent_of_peak(name, Some(*flops))).collect();
        row.compute_percent = shares
            .filter(|_| flops.is_some() && has_peaks && time > 0)
            .map(|shares| shares.iter().fold(0.0, |all, share| all + share));
        row.memory_percent = row.percent_of_peak("memory", memory_bytes);
        // Only the busy figures see every kind of work, and a warm-up lowers every rate.
        let has_matrix_units = row.peaks.iter().any(|peak| peak.name.starts_with("matrix_"));
        let may_say_latency = row.vector_busy_percent.is_some()
            && (row.matrix_busy_percent.is_some() || !has_matrix_units)
            && !row.is_mostly_warm_up();
        row.uses = row.find_uses();
        let has = |unit| row.uses.iter().any(|it| it.unit == unit);
        row.bound = match row.uses.first().filter(|it| it.of_attainable >= BOUND_PERCENT) {
            Some(Use { unit: "vector" | "matrix", .. }) => Some(Bound::Compute),
            Some(_) => Some(Bound::Memory),
            None => (may_say_latency && has("memory")).then_some(Bound::Latency),
        };
        row
    }

    /// The busy figures also see integer and packed work, which the FLOPs miss.
    fn find_uses(&self) -> Vec<Use> {
        let attainable =
            |name: &str| self.peaks.iter().find(|it| it.name == name).map(|it| it.attainable);
        let at_rate = |name, amount| {
            let percent = self.percent_of_peak(name, amount)?;
            Some([percent, percent / attainable(name)?])
        };
        let of_unit = |(unit, bytes): (&'static str, Option<f64>)| {
            let flops = self.flops_by_type.iter().filter(|(name, _)| name.starts_with(unit));
            let rates = flops
                .filter_map(|(name, flops)| at_rate(name, Some(*flops)))
                .chain(at_rate(unit, bytes));
            let rate = rates.reduce(|a, b| [a[0] + b[0], a[1] + b[1]]);
            let busy = self.percent(&format!("{unit}_busy")).map(|it| [it, it / ATTAINABLE_BUSY]);
            let [of_peak, of_attainable] =
                rate.into_iter().chain(busy).max_by(|a, b| a[1].total_cmp(&b[1]))?;
            Some(Use { unit, of_peak, of_attainable })
        };
        let units = [
            ("vector", None),
            ("matrix", None),
            ("memory", self.memory_bytes),
            ("l2", self.l2_bytes),
            ("l1", self.l1_bytes),
            ("lds", self.lds_bytes),
        ];
        let mut uses = Vec::from_iter(units.into_iter().filter_map(of_unit));
        uses.sort_by(|a, b| b.of_attainable.total_cmp(&a.of_attainable));
        uses
    }

    pub fn figure(&self, name: &str) -> Option<[f64; 2]> {
        self.figures.iter().find(|(own, _)| *own == name).map(|(_, total)| *total)
    }

    /// That of a figure which is a ratio.
    pub fn percent(&self, name: &str) -> Option<f64> {
        let [part, whole] = self.figure(name)?;
        ratio(Some(100.0 * part.max(0.0)), Some(whole))
    }

    pub fn steady_time(&self) -> i128 {
        self.time - self.warm_up
    }

    pub fn is_mostly_warm_up(&self) -> bool {
        self.warm_up > self.steady_time().max(0)
    }

    /// An amount of operations or bytes in the kernel's time, of the peak with this name.
    pub fn percent_of_peak(&self, name: &str, amount: Option<f64>) -> Option<f64> {
        let peak = self.peaks.iter().find(|peak| peak.name == name)?;
        ratio(Some(100.0 * amount?), Some(peak.per_ns * self.time as f64))
    }
}
