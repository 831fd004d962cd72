//! Which figures a GPU's collected counters give, and how.

use foldhash::HashSet;

use super::groups::{Column, Layout};
use crate::counters::roofline::{Formula, Sum};
use crate::counters::speed_of_light;
use crate::device::peaks::{self, Peak};
use crate::device::{Agent, lists_architecture};

const CLOCK: &str = "GRBM_GUI_ACTIVE";

/// Positions among the columns, each with its weight.
type Terms = Vec<(f64, usize)>;

/// What the dispatches of one row share.
#[derive(PartialEq)]
pub struct Coverage {
    pub architecture: Option<String>,
    pub peaks: Vec<Peak>,
    pub figures: Vec<&'static str>,
    /// None if the GPU is not known.
    pub missing: Option<Vec<&'static str>>,
    /// The figures that the GPU has and that lack counters, with those.
    pub lacking: Vec<(&'static str, Vec<&'static str>)>,
    /// The size of a wave, and the waves that a SIMD holds.
    pub limits: [(&'static str, Option<i64>); 2],
}

/// The numerator and the denominator of each figure of a [`Coverage`].
pub struct Recipe(Vec<[Terms; 2]>);

/// What turns the sum of a clock counter into the cycles of all CUs. Each die counts its own.
fn clock_weight(agent: &Agent, column: &Column) -> Option<f64> {
    let dies = match column.instances {
        1 if lists_architecture("gfx94* gfx95*", agent.name.as_deref()?) => {
            agent.integer("num_xcc").filter(|dies| *dies > 0)? as f64
        }
        instances => instances as f64,
    };
    Some(agent.integer("cu_count")? as f64 / dies)
}

/// From one pass or from any. With `is_partial`, counters that were not collected are left out.
fn bind(
    layout: &Layout,
    formula: &Formula,
    pass: Option<usize>,
    is_partial: bool,
) -> Option<[Terms; 2]> {
    let term = |&(weight, name): &(f64, &str)| {
        let gives = |own: &Column| *own.name == *name && pass.is_none_or(|pass| pass == own.pass);
        let position = layout.columns.iter().position(gives)?;
        let scale = match name {
            CLOCK => clock_weight(&layout.agent, &layout.columns[position])?,
            _ => 1.0,
        };
        Some((weight * scale, position))
    };
    let terms = |sum: &Sum| {
        let found: Terms = sum.iter().filter_map(term).collect();
        (found.len() == sum.len() || is_partial && !found.is_empty()).then_some(found)
    };
    Some([terms(&formula.numerator)?, terms(&formula.denominator)?])
}

pub fn is_flops(figure: &str) -> bool {
    let kind = figure.strip_prefix("vector_").or_else(|| figure.strip_prefix("matrix_"));
    kind.is_some_and(|kind| kind.ends_with(|last: char| last.is_ascii_digit()))
}

impl Recipe {
    /// `collected` has the counters of all dispatches of the rank.
    pub fn new(layout: &Layout, collected: &HashSet<&str>) -> (Self, Coverage) {
        let architecture = layout.agent.name.clone();
        let formulas = speed_of_light::formulas(architecture.as_deref().unwrap_or("unknown"));
        let mut passes: Vec<_> = layout.columns.iter().map(|column| Some(column.pass)).collect();
        passes.dedup();
        // Counters of one run agree better than those of two.
        passes.push(None);
        let (mut terms, mut figures, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        let mut lacking = Vec::new();
        let is_collected = |name: &str| layout.columns.iter().any(|own| *own.name == *name);
        // With some of the counters that the user chose, the FLOPs would be too few.
        let misses_flops = (formulas.iter().filter(|formula| is_flops(formula.figure)))
            .flat_map(Formula::counters)
            .any(|name| collected.contains(name) && !is_collected(name));
        for choices in formulas.chunk_by(|a, b| a.figure == b.figure) {
            let preferred = &choices[0];
            let whole = choices.iter().find_map(|formula| {
                passes.iter().find_map(|pass| bind(layout, formula, *pass, false))
            });
            if whole.is_none() {
                let own = Vec::from_iter(preferred.counters().filter(|name| !is_collected(name)));
                missing.extend(own.iter().filter(|_| preferred.is_roofline));
                lacking.push((preferred.figure, own));
            }
            if misses_flops && is_flops(preferred.figure) {
                continue;
            }
            let part = || bind(layout, preferred, None, is_flops(preferred.figure));
            if let Some(found) = whole.or_else(part) {
                terms.push(found);
                figures.push(preferred.figure);
            }
        }
        missing.sort_unstable();
        missing.dedup();
        let missing =
            (architecture.is_some() && formulas.iter().any(|it| it.is_roofline)).then_some(missing);
        let limits = ["wave_front_size", "max_waves_per_simd"]
            .map(|name| (name, layout.agent.integer(name)));
        (
            Self(terms),
            Coverage {
                architecture,
                peaks: peaks::of(&layout.agent),
                figures,
                missing,
                lacking,
                limits,
            },
        )
    }

    /// Adds the sums of the columns to the numerators and denominators.
    pub fn add(&self, sums: &[f64], totals: &mut [[f64; 2]]) {
        for (terms, total) in self.0.iter().flatten().zip(totals.iter_mut().flatten()) {
            *total += terms.iter().map(|(weight, column)| weight * sums[*column]).sum::<f64>();
        }
    }
}
