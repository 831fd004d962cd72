//! What counters, thread traces and PC samples show, and the host's calls and ranges.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::figures::figure;
use super::table::Format::*;
use super::table::{TableId, Tables, cells};
use crate::analysis::events::summary::{self, Options};
use crate::analysis::kernels::hotspots::{self, Level};
use crate::analysis::kernels::instructions;
use crate::analysis::kernels::roofline::{self, Bound, speed_of_light};
use crate::base::error::Result;
use crate::base::statistics::percent;
use crate::base::text;
use crate::report::overview::Overview;
use crate::report::overview::inside::Unreadable;
use crate::trace::{Selection, domain};

/// The kernels whose speed of light is on the page.
const MOST_LIGHTS: usize = 100;

#[derive(Default, Serialize)]
pub struct Inside {
    pub counters: Option<Counters>,
    instructions: Option<TableId>,
    hotspots: Option<TableId>,
    calls: Option<TableId>,
}

#[derive(Serialize)]
pub struct Counters {
    table: TableId,
    has_roofline: bool,
    /// In TFLOP/s by the types that kernels compute in, and in TB/s under `memory`.
    peaks: BTreeMap<String, f64>,
    /// By row, the table of its speed of light.
    lights: Vec<Option<TableId>>,
    first_kernel: String,
}

impl Inside {
    pub fn read(
        selection: &Selection,
        overview: &Overview,
        tables: &mut Tables,
        unreadable: &mut Unreadable,
    ) -> Result<Self> {
        unreadable.0.extend(
            overview.inside.unreadable.0.get("counters").map(|cause| ("Counters", cause.clone())),
        );
        let read = || {
            if overview.inside.counters.is_empty() {
                Ok(Vec::new())
            } else {
                roofline::rows(selection)
            }
        };
        let kernels = unreadable.attempt("Counters", read)?;
        let samples =
            unreadable.attempt("PC samples", || hotspots::rows(selection, Level::Instruction))?;
        let traced = instructions::read(selection, Level::Instruction, true)?.rows;
        let events = unreadable.attempt("Calls and ranges", || {
            summary::overall(&selection.one_pass()?, &Options::default())
        })?;
        Ok(Self {
            counters: Counters::of(&kernels, tables),
            instructions: slow_instructions(&traced, tables),
            hotspots: hot_spots(&samples, tables),
            calls: calls(&events, tables),
        })
    }
}

fn without_parameters(name: &str) -> &str {
    name.find(">(").map_or(name, |at| &name[..=at])
}

impl Counters {
    fn of(kernels: &[roofline::Row], tables: &mut Tables) -> Option<Self> {
        let mut namesakes = HashMap::<_, usize>::default();
        kernels.iter().for_each(|it| *namesakes.entry(it.label.plain_name()).or_default() += 1);
        // Variants of a template share a label.
        let name = |it: &roofline::Row| {
            let full = it.label.name.as_deref().filter(|_| namesakes[it.label.plain_name()] > 1);
            full.map_or(it.label.plain_name().into(), |name| {
                text::shorten(without_parameters(name.trim_start_matches("void ")), 160)
            })
        };
        let all = kernels.iter().map(|it| it.time).sum();
        let columns = [
            ("Kernel", Name),
            ("Full name", Folded),
            ("Time", Time),
            ("Share", Share),
            ("Bound", Text),
            ("FLOP/byte", Figure),
            ("TFLOP/s", Figure),
            ("Of peak FLOP/s", Percent),
            ("GB/s", Figure),
            ("Of peak GB/s", Percent),
            ("Calls", Count),
        ];
        let rows = kernels.iter().map(|it| {
            let full = it.label.name.as_ref().filter(|full| !full.ends_with(&name(it)));
            cells![
                name(it),
                full,
                it.time,
                percent(it.time, all),
                it.bound.map(Bound::name),
                it.intensity,
                it.tflops,
                it.compute_percent,
                it.memory_gbps,
                it.memory_percent,
                it.calls
            ]
        });
        let table = tables.add("kernel", &columns, rows)?;
        let placed = Vec::from_iter(
            kernels.iter().filter(|it| it.intensity > Some(0.0) && it.tflops > Some(0.0)),
        );
        let is_used = |name: &str| {
            name == "memory"
                || placed
                    .iter()
                    .flat_map(|it| &it.flops_by_type)
                    .any(|(own, flops)| *own == name && *flops > 0.0)
        };
        // Kernels of several architectures have no roofs in common.
        let first = placed
            .first()
            .filter(|first| placed.iter().all(|it| it.architecture == first.architecture));
        let peaks = first.iter().flat_map(|it| &it.peaks).filter(|it| is_used(it.name));
        Some(Self {
            table,
            has_roofline: !placed.is_empty(),
            peaks: peaks.map(|it| (it.name.replace('_', " "), it.per_ns / 1000.0)).collect(),
            lights: kernels.iter().take(MOST_LIGHTS).map(|it| light(it, tables)).collect(),
            first_kernel: name(&kernels[0]),
        })
    }
}

fn light(kernel: &roofline::Row, tables: &mut Tables) -> Option<TableId> {
    let mut rows =
        Vec::from_iter(speed_of_light::of_kernel(kernel).filter(|it| it.value.is_some()));
    rows.sort_by(|a, b| {
        b.percent_of_peak.unwrap_or(-1.0).total_cmp(&a.percent_of_peak.unwrap_or(-1.0))
    });
    let value = |it: &speed_of_light::Row| {
        it.value.map(|value| {
            if it.unit == "%" {
                Percent.write(value)
            } else {
                format!("{} {}", figure(value), it.unit)
            }
        })
    };
    let columns = [("Metric", Name), ("Of peak", Share), ("Value", Text), ("Section", Text)];
    tables.add(
        "metric",
        &columns,
        rows.iter().map(|it| {
            cells![it.metric.replace('_', " "), it.percent_of_peak, value(it), it.section]
        }),
    )
}

/// A source line without its folders, which the page has no need to pass on.
fn place(kernel: Option<&str>, source: Option<&str>) -> String {
    let line = source.and_then(|chain| chain.split(" -> ").next()?.rsplit('/').next());
    Vec::from_iter(kernel.into_iter().chain(line)).join(" · ")
}

fn slow_instructions(rows: &[instructions::Row], tables: &mut Tables) -> Option<TableId> {
    let columns = [
        ("Instruction", Name),
        ("Kernel and source", Under),
        ("Waits for", Folded),
        ("Of its waves' time", Share),
        ("Cycles", Count),
        ("Stalled", Percent),
        ("Hits", Count),
        ("Offset", Count),
    ];
    let rows = rows.iter().filter(|it| it.code.hits > 0).map(
        |instructions::Row { code, percent: share, .. }| {
            let place =
                place(code.kernel.as_ref().map(|it| it.plain_name()), code.source.as_deref());
            let waits = code.waits_for.as_ref().map(|all| all.join(" | "));
            cells![
                code.text.as_ref(),
                place,
                waits,
                *share,
                code.latency,
                percent(code.stall.into(), code.latency.into()),
                code.hits,
                code.offset
            ]
        },
    );
    tables.add("instruction", &columns, rows)
}

fn hot_spots(rows: &[hotspots::Row], tables: &mut Tables) -> Option<TableId> {
    let columns = [
        ("Instruction", Name),
        ("Kernel and source", Under),
        ("Samples", Count),
        ("Of its kernel", Share),
        ("Stalled", Percent),
        ("Mostly on", Text),
        ("Method", Text),
    ];
    let rows = rows.iter().map(|it| {
        let place = place(it.kernel.as_ref().map(|it| it.plain_name()), it.source.as_deref());
        let stalled = it.stalled.and_then(|stalled| percent(stalled.into(), it.samples.into()));
        let reason = it
            .stall_reasons
            .iter()
            .rev()
            .max_by_key(|(_, count)| **count)
            .map(|(reason, _)| reason);
        cells![
            it.instruction.as_ref(),
            place,
            it.samples,
            it.percent(),
            stalled,
            reason,
            it.method.name()
        ]
    });
    tables.add("instruction", &columns, rows)
}

fn calls(rows: &[summary::Row], tables: &mut Tables) -> Option<TableId> {
    let apart =
        [domain::KERNELS, domain::PYTHON, domain::OPERATORS, domain::ALLOCATIONS, domain::SCRATCH];
    let mut rows = Vec::from_iter(
        rows.iter().filter(|it| !apart.contains(&it.key.domain.as_deref().unwrap_or_default())),
    );
    rows.sort_by_key(|it| std::cmp::Reverse(it.figures.total));
    let columns = [
        ("Name", Name),
        ("Time", Time),
        ("Calls", Count),
        ("Mean", Time),
        ("Longest", Time),
        ("Domain", Text),
    ];
    let rows = rows.iter().map(|summary::Row { key, figures, .. }| {
        cells![
            key.name.as_deref().map(|it| text::shorten(it, 400)),
            figures.total,
            figures.calls,
            figures.average,
            figures.max,
            key.domain.as_ref()
        ]
    });
    tables.add("name", &columns, rows)
}
