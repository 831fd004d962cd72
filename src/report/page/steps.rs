//! The kinds of step, and each step's time.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::table::Format::{Count, Name, Percent, Share, Time};
use super::table::{Cell, TableId, Tables, cells};
use super::visit::Visit;
use crate::analysis::time::steps::totals::Parts;
use crate::report::overview::time;
use crate::trace::OfProcess;

const MOST_BARS: usize = 120;

/// The percentages of compute, communication, copies and idling.
pub fn shares(parts: Parts) -> [Cell; 4] {
    parts.each().map(|part| (100.0 * part / parts.whole()).into())
}

pub fn kinds(time: &time::Time, tables: &mut Tables) -> Option<TableId> {
    let columns = [
        ("Kind of step", Name),
        ("Steps", Count),
        ("Of all time", Share),
        ("Mean", Time),
        ("Median", Time),
        ("p95", Time),
        ("Kernels", Count),
        ("MFU", Percent),
        ("Compute", Percent),
        ("Communication", Percent),
        ("Copies", Percent),
        ("Idle", Percent),
    ];
    let row = |it: &time::StepKind| {
        [
            cells![
                &it.step_kind,
                it.steps,
                it.percent,
                it.mean_ns,
                it.median_ns,
                it.p95_ns,
                it.kernels,
                it.mfu_percent
            ],
            shares(it.parts).into(),
        ]
        .concat()
    };
    tables.add("kind", &columns, time.step_kinds.iter().map(row))
}

#[derive(Serialize)]
pub struct Bars {
    first: usize,
    /// How many steps each bar is the mean of.
    each: usize,
    /// By number from 0, the kind of its first step and its parts on the average GPU.
    bars: Vec<(usize, Arc<str>, [i64; 4])>,
}

impl Bars {
    /// None for fewer than two steps.
    pub fn of(visits: &[OfProcess<Visit>]) -> Option<Self> {
        let steps = || visits.iter().flat_map(|(_, it)| &it.gpus).flat_map(|gpu| &gpu.steps);
        let (first, last) = steps()
            .map(|it| it.1.number)
            .min()
            .zip(steps().map(|it| it.1.number).max())
            .filter(|(first, last)| first < last)?;
        let (each, mut sums) = ((last - first) / MOST_BARS + 1, BTreeMap::new());
        for (kind, step) in steps() {
            let (_, sum, count) =
                sums.entry((step.number - first) / each).or_insert((kind, [0.0; 4], 0.0));
            sum.iter_mut()
                .zip(Parts::of(step.busy, step.duration).each())
                .for_each(|(sum, part)| *sum += part);
            *count += 1.0;
        }
        let bar = |(number, (kind, sum, count)): (usize, (&Arc<str>, [f64; 4], f64))| {
            (number, kind.clone(), sum.map(|part| (part / count).round() as i64))
        };
        Some(Self { first, each, bars: sums.into_iter().map(bar).collect() })
    }
}
