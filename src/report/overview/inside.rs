//! What counters and PC samples show, and the other events of a trace with no kernels.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use crate::analysis::events::summary::{self, Options};
use crate::analysis::findings::Finding;
use crate::analysis::kernels::{hotspots, roofline};
use crate::base::error::Result;
use crate::trace::Selection;
use crate::trace::figures::RunFigures;

const MOST_LISTED: usize = 8;

/// Why a part is missing, by its key.
#[derive(Default, Serialize)]
pub struct Unreadable(BTreeMap<&'static str, String>);

impl Unreadable {
    /// Counters, samples and arguments are parsed apart, so a fault in them leaves the rest whole.
    pub fn attempt<T: Default>(
        &mut self,
        key: &'static str,
        read: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        read().or_else(|error| match error.is_interrupted() {
            true => Err(error),
            false => Ok((self.0.insert(key, error.to_string()), T::default()).1),
        })
    }
}

#[derive(Serialize)]
pub struct Inside {
    pub events: Vec<Events>,
    pub counters: BTreeSet<Arc<str>>,
    pub roofline: Vec<Rates>,
    pub hotspots: Vec<Hotspot>,
    pub unreadable: Unreadable,
}

#[derive(Serialize)]
pub struct Events {
    pub domain: Option<Arc<str>>,
    pub name: Option<Arc<str>>,
    calls: u64,
    pub total_ns: i64,
    avg_ns: f64,
    percent: Option<f64>,
}

#[derive(Serialize)]
pub struct Rates {
    /// Its label, or its full name where kernels share the label.
    pub name: String,
    pub total_ns: f64,
    tflops: Option<f64>,
    compute_percent: Option<f64>,
    memory_gbps: Option<f64>,
    memory_percent: Option<f64>,
    alu_busy_percent: Option<f64>,
    pub bound: Option<&'static str>,
}

#[derive(Serialize)]
pub struct Hotspot {
    pub instruction: Option<Arc<str>>,
    source: Option<Arc<str>>,
    pub kernel_label: Option<Arc<str>>,
    samples: u64,
    pub percent: f64,
    main_stall: Option<Arc<str>>,
}

impl Inside {
    pub fn read(selection: &Selection, figures: &RunFigures, found: &[Finding]) -> Result<Self> {
        let mut unreadable = Unreadable::default();
        let counters = unreadable.attempt("counters", || counters(selection))?;
        let roofline = match counters.is_empty() {
            true => Vec::new(),
            false => unreadable.attempt("roofline", || rates(selection))?,
        };
        let hotspots = match found.iter().any(|it| it.rule.name == "unreadable_pc_samples") {
            true => Vec::new(),
            false => unreadable.attempt("hotspots", || hotspots(selection))?,
        };
        let events = if figures.kernels.is_empty() { events(selection)? } else { Vec::new() };
        Ok(Self { events, counters, roofline, hotspots, unreadable })
    }
}

fn events(selection: &Selection) -> Result<Vec<Events>> {
    let rows = summary::overall(selection, &Options::default())?.into_iter().take(MOST_LISTED);
    let describe = |summary::Row { key, figures, percent, .. }| {
        let (calls, total_ns, avg_ns) = (figures.calls, figures.total, figures.average);
        Events { domain: key.domain, name: key.name, calls, total_ns, avg_ns, percent }
    };
    Ok(rows.map(describe).collect())
}

fn counters(selection: &Selection) -> Result<BTreeSet<Arc<str>>> {
    let of_each = selection.collect(|reader| {
        let values = reader.counter_values()?;
        let dispatches = values.dispatches.iter().filter(|it| it.is_in_window);
        let mut is_used = vec![false; values.names.len()];
        dispatches
            .flat_map(|it| &values.readings[it.readings.clone()])
            .for_each(|it| is_used[it.counter] = true);
        Ok(values
            .names
            .iter()
            .zip(is_used)
            .filter_map(|(name, is_used)| name.clone().filter(|_| is_used))
            .collect())
    })?;
    Ok(of_each.into_iter().map(|(_, name)| name).collect())
}

fn rates(selection: &Selection) -> Result<Vec<Rates>> {
    let rows =
        roofline::rows(selection)?.into_iter().filter(|it| it.tflops.or(it.memory_gbps).is_some());
    let rows = Vec::from_iter(rows.take(MOST_LISTED));
    let describe = |it: &roofline::Row| {
        let label = it.label.plain_name();
        let is_shared = rows.iter().filter(|other| other.label.plain_name() == label).count() > 1;
        let full = it.label.name.as_deref().filter(|_| is_shared);
        Rates {
            name: full.map_or(label, |name| name.trim_start_matches("void ")).into(),
            total_ns: it.time as f64,
            tflops: it.tflops,
            compute_percent: it.compute_percent,
            memory_gbps: it.memory_gbps,
            memory_percent: it.memory_percent,
            alu_busy_percent: it
                .vector_busy_percent
                .map(|busy| busy.max(it.matrix_busy_percent.unwrap_or(0.0))),
            bound: it.bound.map(roofline::Bound::name),
        }
    };
    Ok(rows.iter().map(describe).collect())
}

fn hotspots(selection: &Selection) -> Result<Vec<Hotspot>> {
    let describe = |it: hotspots::Row| Hotspot {
        percent: it.percent(),
        kernel_label: it.kernel.as_ref().and_then(|kernel| kernel.readable_name().cloned()),
        main_stall: it
            .stall_reasons
            .into_iter()
            .rev()
            .max_by_key(|(_, count)| *count)
            .map(|(reason, _)| reason),
        instruction: it.instruction,
        source: it.source,
        samples: it.samples,
    };
    Ok(hotspots::rows(selection, hotspots::Level::Instruction)?
        .into_iter()
        .take(MOST_LISTED)
        .map(describe)
        .collect())
}
