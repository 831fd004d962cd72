//! What counters and PC samples show, and the other events of a trace with no kernels.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use crate::analysis::events::summary::{self, Options};
use crate::analysis::findings::Finding;
use crate::analysis::kernels::roofline::{self, speed_of_light};
use crate::analysis::kernels::{hotspots, instructions};
use crate::base::error::Result;
use crate::trace::figures::RunFigures;
use crate::trace::{Label, Selection};

const MOST_LISTED: usize = 8;

/// Why a part is missing, by its key.
#[derive(Default, Serialize)]
pub struct Unreadable(pub BTreeMap<&'static str, String>);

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
    pub instructions: Vec<HotInstruction>,
    /// For the largest kernel, if the trace has counters.
    pub collect: Option<Collect>,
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
        let kernels = match counters.is_empty() {
            true => Vec::new(),
            false => unreadable.attempt("roofline", || roofline::rows(selection))?,
        };
        let lacks_figures =
            |row: &&roofline::Row| row.missing_counters.as_ref().is_some_and(|it| !it.is_empty());
        let (collect, roofline) =
            (kernels.first().filter(lacks_figures).and_then(collect), rates(kernels));
        let traced = instructions::read(selection, hotspots::Level::Instruction, false)?.rows;
        let instructions = traced.into_iter().take(MOST_LISTED).map(HotInstruction::of).collect();
        let hotspots = match found.iter().any(|it| it.rule.name == "unreadable_pc_samples") {
            true => Vec::new(),
            false => unreadable.attempt("hotspots", || hotspots(selection))?,
        };
        let events = if figures.kernels.is_empty() { events(selection)? } else { Vec::new() };
        Ok(Self { events, counters, roofline, hotspots, instructions, collect, unreadable })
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

fn rates(kernels: Vec<roofline::Row>) -> Vec<Rates> {
    let rows = kernels.into_iter().filter(|it| it.tflops.or(it.memory_gbps).is_some());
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
    rows.iter().map(describe).collect()
}

fn hotspots(selection: &Selection) -> Result<Vec<Hotspot>> {
    let rows = hotspots::rows(selection, hotspots::Level::Instruction)?;
    Ok(rows.into_iter().take(MOST_LISTED).map(Hotspot::of).collect())
}

impl Hotspot {
    pub fn of(row: hotspots::Row) -> Self {
        let percent = row.percent();
        let main = row.stall_reasons.into_iter().rev().max_by_key(|(_, count)| *count);
        Self {
            percent,
            kernel_label: row.kernel.as_ref().and_then(|kernel| kernel.readable_name().cloned()),
            main_stall: main.map(|(reason, _)| reason),
            instruction: row.instruction,
            source: row.source,
            samples: row.samples,
        }
    }
}

#[derive(Serialize)]
pub struct HotInstruction {
    pub instruction: Option<Arc<str>>,
    source: Option<Arc<str>>,
    pub kernel_label: Option<Arc<str>>,
    code_offset: Option<i64>,
    hits: i64,
    latency_cycles: i64,
    stall_cycles: i64,
    pub percent: Option<f64>,
}

impl HotInstruction {
    pub fn of(instructions::Row { code, percent, .. }: instructions::Row) -> Self {
        Self {
            kernel_label: code.kernel.and_then(|kernel| kernel.readable_name().cloned()),
            instruction: code.text,
            source: code.source,
            code_offset: code.offset,
            hits: code.hits,
            latency_cycles: code.latency,
            stall_cycles: code.stall,
            percent,
        }
    }
}

/// How to record the figures that a kernel lacks.
#[derive(Serialize)]
pub struct Collect {
    /// Empty if it has none at all.
    missing_counters: Vec<&'static str>,
    commands: [String; 2],
}

impl Collect {
    pub fn new(
        missing_counters: Vec<&'static str>,
        architecture: Option<&str>,
        kernel: &Label,
    ) -> Self {
        // Only words go into a command, so that a name from a trace does nothing in a shell.
        let word = |name: &str| {
            let words = name.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
            words
                .max_by_key(|word| word.len())
                .filter(|word| !word.is_empty())
                .map(|word| word[..word.len().min(28)].to_owned())
        };
        let option = |name, text: Option<&str>| {
            text.and_then(word).map(|word| format!(" {name} {word}")).unwrap_or_default()
        };
        let filter = option("--kernel-include-regex", kernel.short_name().map(|name| &**name));
        let commands = [
            format!(
                "rocprof-sqlite plan @speed_of_light{} -o passes.json",
                option("--device", architecture)
            ),
            format!("rocprofv3 -i passes.json -d counters{filter} -- ./app"),
        ];
        Self { missing_counters, commands }
    }
}

/// None if it lacks nothing.
pub fn collect(kernel: &roofline::Row) -> Option<Collect> {
    let missing =
        BTreeSet::from_iter(speed_of_light::of_kernel(kernel).flat_map(|it| it.missing_counters));
    let architecture = kernel.architecture.as_deref();
    (!missing.is_empty())
        .then(|| Collect::new(Vec::from_iter(missing), architecture, &kernel.label))
}
