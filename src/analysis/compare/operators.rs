//! The GPU time of each operation in two runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::kinds::{Kind, work_of};
use super::verdict::DEFAULT_THRESHOLD;
use crate::analysis::operators::models::{Family, Model};
use crate::analysis::operators::{efficiency, totals};
use crate::base::error::Result;
use crate::trace::Selection;
use crate::trace::figures::{Part, RunFigures, Share};

pub struct Row {
    pub name: Arc<str>,
    pub family: Option<Arc<str>>,
    pub shapes: Option<Arc<str>>,
    /// Of the base and of the other run.
    pub calls: [f64; 2],
    pub times: [f64; 2],
}

impl Row {
    pub fn delta(&self) -> f64 {
        self.times[1] - self.times[0]
    }

    pub fn delta_percent(&self) -> Option<f64> {
        (self.times[0] > 0.0).then(|| 100.0 * self.delta() / self.times[0])
    }

    pub fn change(&self) -> &'static str {
        match self.calls {
            [0.0, _] => "new",
            [_, 0.0] => "gone",
            _ if 100.0 * self.delta().abs() <= DEFAULT_THRESHOLD * self.times[0] => "same",
            _ if self.delta() > 0.0 => "slower",
            _ => "faster",
        }
    }
}

/// The work of a mean step of each kind, if both runs have steps.
pub fn of_steps(runs: &[RunFigures; 2]) -> Option<[Vec<Share>; 2]> {
    let of_run = |run| Kind::all(run).iter().flat_map(|kind| work_of(&kind.series)).collect();
    runs.iter().all(|run| !run.series.is_empty()).then(|| runs.each_ref().map(of_run))
}

/// The work of a whole window. `by_innermost` groups it as older exports do.
pub fn of_window(selection: &Selection, by_innermost: bool) -> Result<Vec<Share>> {
    if by_innermost {
        let rows = totals::rows(selection)?.into_iter().filter(|it| it.gpu_time > 0);
        return Ok(rows
            .map(|it| {
                Share::of_operator(
                    it.name,
                    None,
                    it.input_shapes,
                    it.calls as f64,
                    it.gpu_time as f64,
                )
            })
            .collect());
    }
    Ok(shares(&efficiency::rows(selection)?))
}

pub fn shares(rows: &[efficiency::Row]) -> Vec<Share> {
    let share = |it: &efficiency::Row| {
        Share::of_operator(
            it.name.clone(),
            Some(it.family.into()),
            it.input_shapes.clone(),
            it.calls as f64,
            it.gpu_ns as f64,
        )
    };
    rows.iter()
        .filter(|it| it.is_operator && it.kernels > 0 && it.family != Family::Collective.name())
        .map(share)
        .collect()
}

/// The largest change first.
pub fn rows(work: &[Vec<Share>; 2]) -> Vec<Row> {
    let mut all = BTreeMap::new();
    for (side, shares) in work.iter().enumerate() {
        for it in shares.iter().filter(|it| it.part == Part::Operator) {
            let family =
                it.category.clone().or_else(|| Some(Model::of(&it.name)?.family.name().into()));
            let (name, shapes) = (it.name.clone(), it.shapes.clone());
            let new = Row { name, family, shapes, calls: [0.0; 2], times: [0.0; 2] };
            let row = all.entry((&it.name, it.tensor_shapes())).or_insert(new);
            (row.calls[side], row.times[side]) =
                (row.calls[side] + it.calls, row.times[side] + it.time);
        }
    }
    let is_compared = |row: &Row| row.family.as_deref() != Some(Family::Collective.name());
    let mut rows = Vec::from_iter(all.into_values().filter(is_compared));
    rows.sort_by(|a, b| b.delta().abs().total_cmp(&a.delta().abs()));
    rows
}
