//! Is a kernel bound by memory or by compute?
//!
//! Every formula is linear, so counters are added up first, and evaluated once for each kernel.

mod groups;
pub mod means;
mod recipe;
mod rotation;
mod row;
pub mod speed_of_light;
mod sums;

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use self::recipe::{Coverage, Recipe};
use self::row::Kernel;
pub use self::row::{Bound, Row, Use};
use self::sums::Rank;
use super::metrics::pairing;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::{Repeats, Selection};

/// A kernel's name, coverage and repeat.
type KernelKey = (Option<Arc<str>>, usize, Option<usize>);

#[derive(Default)]
struct Kernels {
    coverages: Vec<Arc<Coverage>>,
    all: Vec<Kernel>,
    places: HashMap<KernelKey, usize>,
}

impl Kernels {
    fn add(&mut self, rank: Rank, repeat: Option<usize>, selection: &Selection) -> Result<()> {
        let columns = rank.layouts.iter().flat_map(|layout| &layout.columns);
        let (collected, mut recipes) = (columns.map(|column| &*column.name).collect(), Vec::new());
        for layout in &rank.layouts {
            selection.workers.advance(0)?;
            let (recipe, coverage) = Recipe::new(layout, &collected);
            let known = self.coverages.iter().position(|known| **known == coverage);
            recipes.try_push((recipe, known.unwrap_or(self.coverages.len())))?;
            if known.is_none() {
                self.coverages.try_push(coverage.into())?;
            }
        }
        for group in rank.groups {
            let (recipe, coverage) = (&recipes[group.layout].0, recipes[group.layout].1);
            self.places.try_reserve(1)?;
            let place = *self
                .places
                .entry((group.label.name.clone(), coverage, repeat))
                .or_insert(self.all.len());
            if place == self.all.len() {
                let totals = vec![[0.0; 2]; self.coverages[coverage].figures.len()];
                let label = group.label;
                self.all.try_push(Kernel {
                    label,
                    coverage,
                    repeat,
                    calls: 0,
                    time: 0,
                    warm_up: 0,
                    totals,
                })?;
            }
            let kernel = &mut self.all[place];
            kernel.calls += group.calls;
            kernel.time += group.time;
            kernel.warm_up += group.warm_up;
            recipe.add(&group.sums, &mut kernel.totals);
        }
        Ok(())
    }

    /// The figures of a row must be of the same dispatches. So where those of a kernel differ in
    /// their counters, the ones with the most figures stand for it.
    fn rows(self) -> Result<Vec<Row>> {
        let Self { coverages, mut all, .. } = self;
        let gpu = |coverage: &Arc<Coverage>| {
            let is_same = |other: &Arc<Coverage>| {
                other.architecture == coverage.architecture && other.peaks == coverage.peaks
            };
            coverages.iter().position(is_same)
        };
        let gpus: Vec<_> = coverages.iter().map(gpu).collect();
        all.sort_by_cached_key(|kernel| {
            let Coverage { figures, missing, .. } = &*coverages[kernel.coverage];
            let fullness = (Reverse(figures.len()), missing.as_ref().map(Vec::len));
            (
                kernel.label.name.clone(),
                gpus[kernel.coverage],
                fullness,
                kernel.repeat,
                Reverse(kernel.time),
            )
        });
        all.dedup_by(|a, b| a.label.name == b.label.name && gpus[a.coverage] == gpus[b.coverage]);
        all.sort_by_key(|kernel| Reverse(kernel.time));
        try_collect(all.into_iter().map(|kernel| {
            let coverage = &coverages[kernel.coverage];
            Row::new(kernel, coverage)
        }))
    }
}

/// A row for each kernel that has counters and each kind of GPU, largest time first.
pub fn rows(selection: &Selection) -> Result<Vec<Row>> {
    let (mut kernels, Repeats(repeats)) = (Kernels::default(), selection.repeats()?);
    for candidates in pairing::candidates(&selection.trace) {
        for partners in candidates.partners(selection)? {
            let rank = Rank::read(selection, &partners)?;
            let repeat = partners.iter().map(|partner| repeats[*partner]).min().flatten();
            kernels.add(rank, repeat, selection)?;
        }
    }
    kernels.rows()
}
