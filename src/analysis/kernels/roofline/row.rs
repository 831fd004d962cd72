//! A kernel's figures, held against its GPU's peaks.

use std::sync::Arc;

use super::recipe::{Coverage, is_flops};
use crate::device::peaks::Peak;
use crate::trace::Label;

/// A kernel below this percentage of a roof is not bound by it.
pub const BOUND_PERCENT: f64 = 50.0;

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

    fn of(memory: Option<f64>, compute: Option<f64>) -> Option<Self> {
        match (memory, compute) {
            (Some(own), other) if own >= BOUND_PERCENT && Some(own) >= other => Some(Self::Memory),
            (_, Some(own)) if own >= BOUND_PERCENT => Some(Self::Compute),
            (Some(_), Some(_)) => Some(Self::Latency),
            _ => None,
        }
    }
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
    /// The share of all cycles that a CU's LDS lost to conflicts.
    pub lds_stall_percent: Option<f64>,
    pub bound: Option<Bound>,
    pub missing_counters: Option<Vec<&'static str>>,
}

fn ratio(part: Option<f64>, whole: Option<f64>) -> Option<f64> {
    Some(part? / whole.filter(|whole| *whole > 0.0)?).filter(|ratio| ratio.is_finite())
}

impl Row {
    pub(super) fn new(kernel: Kernel, coverage: &Coverage) -> Self {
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
            lds_stall_percent: percent("lds_stalls"),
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
        row.bound = Bound::of(row.memory_percent, row.busiest_compute_percent())
            .filter(|bound| *bound != Bound::Latency || may_say_latency);
        row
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

    /// The busy figures also see integer and packed work, which the FLOPs miss.
    pub fn busiest_compute_percent(&self) -> Option<f64> {
        let all = [self.compute_percent, self.vector_busy_percent, self.matrix_busy_percent];
        all.into_iter().flatten().reduce(f64::max)
    }
}
