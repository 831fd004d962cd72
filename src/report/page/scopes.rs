//! The kernels and operators of each kind of step, and of the whole window.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::flame::Frame;
use super::table::Format::*;
use super::table::{TableId, Tables, Texts, cells};
use super::views::View;
use super::visit::{Kind, Visit};
use crate::analysis::events::summary::{self, Options};
use crate::analysis::kernels::occupancy;
use crate::analysis::operators::efficiency;
use crate::analysis::operators::models::Family;
use crate::base::error::Result;
use crate::base::memory::Tally;
use crate::base::statistics::percent;
use crate::device::occupancy::Limiter;
use crate::report::overview::Overview;
use crate::report::overview::inside::Unreadable;
use crate::report::overview::work::Work;
use crate::trace::figures::tensor_shapes;
use crate::trace::{Label, OfProcess, Selection, domain};

/// The kinds of step that get tables and timelines of their own.
const MOST_KINDS: usize = 6;

#[derive(Serialize)]
pub struct Scope {
    kind: Kind,
    /// Over all GPUs.
    steps: usize,
    categories: Vec<(Arc<str>, Option<f64>)>,
    kernels: Option<TableId>,
    operators: Option<TableId>,
    has_roofline: bool,
    has_flame: bool,
    #[serde(skip)]
    peaks: BTreeMap<&'static str, f64>,
    #[serde(skip)]
    flame: Frame,
    pub views: Vec<View>,
}

/// The first is shown first: the main kind of step, unless most work is outside the steps.
pub fn kinds(overview: &Overview) -> Vec<Kind> {
    let kinds = overview.time.step_kinds.iter().take(MOST_KINDS);
    let mut kinds = Vec::from_iter(kinds.map(|it| Some(it.step_kind.clone())));
    let is_first = overview.time.kernel_percent_in_steps < Some(50.0);
    if !overview.work.all_kernels.is_empty() {
        kinds.insert(if is_first { 0 } else { kinds.len() }, None);
    }
    kinds
}

/// By label: the full names, and the launch shape that took the most time.
#[derive(Default)]
struct Details {
    names: HashMap<Arc<str>, Vec<Arc<str>>>,
    shapes: HashMap<Arc<str>, occupancy::Row>,
}

impl Details {
    fn read(selection: &Selection, unreadable: &mut Unreadable) -> Result<Self> {
        let (mut details, options) = (
            Self::default(),
            Options { domain: Some(domain::KERNELS.into()), ..Options::default() },
        );
        for name in summary::overall(&selection.one_pass()?, &options)?
            .into_iter()
            .filter_map(|it| it.key.name)
        {
            details.names.try_reserve(1)?;
            details.names.entry(Label::of_kernel(&name).listed_name()).or_default().push(name);
        }
        for row in unreadable.attempt("Occupancy", || occupancy::rows(selection))? {
            details.shapes.try_reserve(1)?;
            details.shapes.entry(row.label.listed_name()).or_insert(row);
        }
        Ok(details)
    }

    /// None if the label is all that there is to it.
    fn full_names(&self, label: &Arc<str>) -> Option<String> {
        const MOST: usize = 4;
        let names = self.names.get(label).filter(|names| names[..] != [label.clone()])?;
        let more = names
            .len()
            .checked_sub(MOST)
            .filter(|more| *more > 0)
            .map(|more| format!("and {more} more"));
        Some(
            Vec::from_iter(names.iter().take(MOST).map(|it| it.to_string()).chain(more))
                .join(" | "),
        )
    }
}

fn limit(shape: &occupancy::Row) -> String {
    let resource = shape.limited_by.map(Limiter::name).and_then(|name| match name {
        "slots" => None,
        "lds" => Some("LDS"),
        "vgprs" => Some("VGPRs"),
        "sgprs" => Some("SGPRs"),
        other => Some(other),
    });
    let grid = shape.grid_rounds.filter(|rounds| *rounds < 1.0).map(|_| "grid");
    Vec::from_iter(resource.into_iter().chain(grid)).join(", ")
}

fn kernels(work: &Work, details: &Details, tables: &mut Tables) -> Option<TableId> {
    let columns = [
        ("Kernel", Name),
        ("Full name", Folded),
        ("Time", Time),
        ("Share", Share),
        ("Calls", Figure),
        ("Mean", Time),
        ("Category", Text),
        ("Waves per SIMD", Figure),
        ("Limited by", Text),
    ];
    let rows = work.all_kernels.iter().map(|it| {
        let (shape, share) = (
            details.shapes.get(&it.name),
            (work.kernel_ns > 0.0).then(|| 100.0 * it.time / work.kernel_ns),
        );
        cells![
            &it.name,
            details.full_names(&it.name),
            it.time,
            share,
            it.calls,
            it.time / it.calls,
            it.category.as_ref(),
            shape.and_then(|it| it.waves_per_simd),
            shape.map(limit)
        ]
    });
    tables.add("kernel", &columns, rows)
}

fn intensity(row: &efficiency::Row) -> Option<f64> {
    Some(row.flops? as f64 / row.bytes.filter(|bytes| *bytes > 0)? as f64)
}

/// Kernels with no operator are rows too. Collectives have a table of their own.
fn operators(rows: &[efficiency::Row], scale: f64, tables: &mut Tables) -> Option<TableId> {
    rows.iter().find(|it| it.is_operator)?;
    let all: i128 = rows.iter().map(|it| i128::from(it.gpu_ns)).sum();
    let columns = [
        ("Operator", Name),
        ("Input shapes", Under),
        ("Time", Time),
        ("Share", Share),
        ("Calls", Figure),
        ("TFLOP/s", Figure),
        ("Of peak FLOP/s", Percent),
        ("GB/s", Figure),
        ("Of peak GB/s", Percent),
        ("FLOP/byte", Figure),
        ("Bound", Text),
        ("Type", Text),
        ("Family", Text),
    ];
    let rows = rows
        .iter()
        .filter(|it| it.kernels > 0 && it.family != Family::Collective.name())
        .map(|it| {
            let shapes = if it.is_operator {
                it.input_shapes.as_deref().map(tensor_shapes)
            } else {
                Some("a kernel with no operator".into())
            };
            let types: Vec<Value> = it
                .input_types
                .as_deref()
                .and_then(|text| serde_json::from_str(text).ok())
                .unwrap_or_default();
            let first_type =
                types.first().and_then(Value::as_str).map(|it| it.trim_start_matches("c10::"));
            cells![
                &it.name,
                shapes,
                it.gpu_ns as f64 * scale,
                percent(it.gpu_ns.into(), all),
                it.calls as f64 * scale,
                it.tflops,
                it.compute_percent,
                it.memory_gbps,
                it.memory_percent,
                intensity(it),
                it.bound,
                first_type,
                it.family,
            ]
        });
    tables.add("operator", &columns, rows)
}

/// One for each of `kinds`, with no timelines yet.
pub fn read(
    selection: &Selection,
    overview: &Overview,
    mut visits: Vec<OfProcess<Visit>>,
    kinds: Vec<Kind>,
    tables: &mut Tables,
    unreadable: &mut Unreadable,
) -> Result<Vec<Scope>> {
    let (details, mut tally) = (Details::read(selection, unreadable)?, Tally::default());
    let peaks = visits
        .iter()
        .map(|(_, it)| &it.peaks)
        .find(|it| !it.is_empty())
        .cloned()
        .unwrap_or_default();
    let mut scope = |kind: Kind| {
        let all_steps = visits.iter().flat_map(|(_, it)| &it.gpus).flat_map(|gpu| &gpu.steps);
        let (steps, mut flame) =
            (all_steps.filter(|(own, _)| Some(own) == kind.as_ref()).count(), Frame::default());
        visits
            .iter_mut()
            .filter_map(|(_, it)| it.stacks.remove(&kind))
            .try_for_each(|stacks| flame.add(stacks, &mut tally))?;
        let own = efficiency::add_up(
            visits.iter_mut().filter_map(|(_, it)| it.operators.remove(kind.as_ref()?)),
        )?;
        let of_kind =
            overview.time.step_kinds.iter().find(|it| Some(&it.step_kind) == kind.as_ref());
        let (work, rows) =
            of_kind.map_or((&overview.work, &overview.operations), |it| (&it.work, &own));
        Ok(Scope {
            categories: work.categories.iter().map(|it| (it.name.clone(), it.percent)).collect(),
            kernels: kernels(work, &details, tables),
            operators: operators(rows, 1.0 / steps.max(1) as f64, tables),
            has_roofline: rows.iter().any(|it| it.tflops > Some(0.0) && intensity(it).is_some()),
            has_flame: !flame.is_empty(),
            peaks: peaks.clone(),
            views: Vec::new(),
            kind,
            steps,
            flame,
        })
    };
    kinds.into_iter().map(&mut scope).collect()
}

impl Scope {
    pub fn data(&self, texts: &mut Texts, shrink: usize) -> Value {
        let views = Vec::from_iter(self.views.iter().map(|view| view.data(texts, shrink)));
        let flame = self.flame.data(1.0 / self.steps.max(1) as f64, texts, shrink);
        json!({"operators": self.operators, "peaks": self.peaks, "flame": flame, "views": views})
    }
}
