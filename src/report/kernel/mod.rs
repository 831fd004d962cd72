//! All that is known of one kernel. Its keys are only ever added to.

mod verdict;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

use super::overview::inside::{self, Collect, HotInstruction, Hotspot};
use crate::analysis::compare::counters;
use crate::analysis::events::summary::{self, Options};
use crate::analysis::findings::{self, Finding, Severity};
use crate::analysis::kernels::hotspots::{self, Level};
use crate::analysis::kernels::roofline::{self, Bound, speed_of_light};
use crate::analysis::kernels::{instructions, occupancy};
use crate::base::error::{Result, bail};
use crate::base::{limits, text};
use crate::device::Agent;
use crate::trace::settings::glob_matches;
use crate::trace::{Label, Selection, domain};

const MOST_LISTED: usize = 8;

#[derive(Serialize)]
pub struct Kernel {
    pub name: Arc<str>,
    kernel_label: Arc<str>,
    /// How many kernels the pattern matches. This is the one with the most time.
    matches: usize,
    verdict: String,
    bound: Option<&'static str>,
    busiest_unit: Option<&'static str>,
    times: Option<Times>,
    launches: Vec<Launch>,
    speed_of_light: Vec<speed_of_light::Row>,
    instructions: Vec<HotInstruction>,
    hotspots: Vec<Hotspot>,
    findings: Vec<Remark>,
    collect: Option<Collect>,
    pub counter_changes: Option<Vec<counters::Row>>,
}

#[derive(Serialize)]
struct Times {
    calls: u64,
    total_ns: i64,
    avg_ns: f64,
    min_ns: i64,
    max_ns: i64,
    percent: Option<f64>,
}

#[derive(Serialize)]
struct Launch {
    calls: u64,
    workgroups: Option<i64>,
    workgroup_size: Option<i64>,
    vgprs: Option<i64>,
    sgprs: Option<i64>,
    lds_bytes: Option<i64>,
    waves_per_simd: Option<f64>,
    max_waves_per_simd: Option<i64>,
    limited_by: Option<&'static str>,
    grid_rounds: Option<f64>,
}

#[derive(Serialize)]
struct Remark {
    rule: &'static str,
    detail: String,
    advice: &'static str,
}

/// The position of the first that matches, and how many do. A pattern that matches no whole name is
/// looked for within them.
fn choose(pattern: &str, labels: &[Label]) -> Result<(usize, usize)> {
    if pattern.len() > limits::ANCHOR_BYTES {
        bail!("expected a pattern of at most {} bytes; shorten it with *", limits::ANCHOR_BYTES);
    }
    let tests: [&dyn Fn(&str) -> bool; 2] =
        [&|name| name == pattern || glob_matches(pattern, name), &|name| name.contains(pattern)];
    for test in tests {
        let names = |it: &Label| {
            [it.name.as_ref(), it.readable_name(), it.short_name()]
                .into_iter()
                .flatten()
                .any(|it| test(it))
        };
        let found = Vec::from_iter((0..labels.len()).filter(|at| names(&labels[*at])));
        if let Some(first) = found.first() {
            return Ok((*first, found.len()));
        }
    }
    let names = || labels.iter().map(Label::plain_name);
    let largest = match labels {
        [] => "it has no kernels".into(),
        _ => format!("its largest are {}", text::list(names().take(5))),
    };
    bail!(
        "no kernel in the window matches {}{}; {largest}",
        text::quote(pattern),
        text::suggest_by_part(pattern, names())
    )
}

/// Some recorders end a name with `.kd` or leave its arguments out, and others do not.
fn is_same(a: &Label, b: Option<&Label>) -> bool {
    let stem = |it: &Label| {
        Some(
            it.name.as_deref()?.trim_end_matches(" [clone .kd]").trim_end_matches(".kd").to_owned(),
        )
    };
    b.is_some_and(|b| stem(a) == stem(b) || (a.mangled_name.is_some() && a.mangled_name == b.name))
}

impl Kernel {
    pub fn of(selection: &Selection, pattern: &str) -> Result<Self> {
        let options = Options { domain: Some(domain::KERNELS.into()), ..Options::default() };
        let mut totals = summary::overall(selection, &options)?;
        totals.sort_by_key(|row| Reverse(row.figures.total));
        let mut traced = instructions::read(selection, Level::Instruction, true)?;
        let mut sampled = hotspots::rows(selection, Level::Instruction)?;
        let named = |name: Option<&Arc<str>>| Label::of_kernel(name.map_or("(no name)", |it| it));
        let mut labels = Vec::from_iter(totals.iter().map(|row| named(row.key.name.as_ref())));
        if labels.is_empty() {
            let others = traced
                .rows
                .iter()
                .map(|it| &it.code.kernel)
                .chain(sampled.iter().map(|it| &it.kernel));
            let mut seen = BTreeSet::new();
            labels.extend(
                others
                    .flatten()
                    .filter(|it| seen.insert(&it.name))
                    .map(|it| named(it.name.as_ref())),
            );
        }
        let (at, matches) = choose(pattern, &labels)?;
        let label = &labels[at];
        traced.rows.retain(|row| is_same(label, row.code.kernel.as_deref()));
        sampled.retain(|row| is_same(label, row.kernel.as_deref()));
        let rates = roofline::rows(selection)?;
        let own = rates.iter().find(|row| is_same(label, Some(&row.label)));
        let mut shapes = occupancy::rows(selection)?;
        shapes.retain(|row| is_same(label, Some(&row.label)));

        let all = rates.iter().map(roofline::Row::steady_time).sum();
        let mut found = own.map(|row| findings::roofline::of_kernel(row, all)).unwrap_or_default();
        found.extend(findings::stalls::of_thread_traces(&traced));
        found.extend(findings::stalls::of_samples(&sampled));
        let architecture = || {
            let agents = selection
                .collect(|reader| Ok(Vec::from_iter(Agent::recorded_by(reader)?.into_values())));
            agents.ok()?.into_iter().find_map(|(_, it)| it.gpu.and(it.name))
        };
        Ok(Self {
            name: label.name.clone().unwrap_or_default(),
            kernel_label: label.listed_name(),
            matches,
            verdict: verdict::write(
                own,
                shapes.first(),
                found.iter().find(|it| it.rule.severity == Severity::Advice),
            ),
            bound: own.and_then(|row| row.bound).map(Bound::name),
            busiest_unit: own.and_then(|row| Some(row.uses.first()?.unit)),
            times: totals.get(at).map(|summary::Row { figures, percent, .. }| Times {
                calls: figures.calls,
                total_ns: figures.total,
                avg_ns: figures.average,
                min_ns: figures.min,
                max_ns: figures.max,
                percent: *percent,
            }),
            launches: shapes.iter().take(MOST_LISTED).map(Launch::of).collect(),
            speed_of_light: own.into_iter().flat_map(speed_of_light::of_kernel).collect(),
            instructions: traced
                .rows
                .into_iter()
                .take(MOST_LISTED)
                .map(HotInstruction::of)
                .collect(),
            hotspots: sampled.into_iter().take(MOST_LISTED).map(Hotspot::of).collect(),
            findings: found.into_iter().map(Remark::of).collect(),
            collect: match own {
                Some(row) => inside::collect(row),
                None => Some(Collect::new(Vec::new(), architecture().as_deref(), label)),
            },
            counter_changes: None,
        })
    }
}

impl Launch {
    fn of(row: &occupancy::Row) -> Self {
        Self {
            calls: row.calls,
            workgroups: row.workgroups,
            workgroup_size: row.workgroup_size,
            vgprs: row.vgprs,
            sgprs: row.sgprs,
            lds_bytes: row.lds_bytes,
            waves_per_simd: row.waves_per_simd,
            max_waves_per_simd: row.max_waves_per_simd,
            limited_by: row.limited_by.map(|it| it.name()),
            grid_rounds: row.grid_rounds,
        }
    }
}

impl Remark {
    fn of(finding: Finding) -> Self {
        let detail = format!("{}.", finding.detail.trim_end_matches('.'));
        Self { rule: finding.rule.name, detail, advice: finding.rule.advice }
    }
}
