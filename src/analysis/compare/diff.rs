//! What changed between two traces, name by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::scatter::welch;
use crate::analysis::events::summary::{self, Names, Options};
use crate::base::error::{Result, bail, error};
use crate::base::statistics::percent;
use crate::base::workers::Workers;
use crate::trace::event::Total;
use crate::trace::event::span::nanoseconds;
use crate::trace::kernel_names::parts::without_suffix;
use crate::trace::settings::Settings;
use crate::trace::{Selection, domain};

/// A change with a p-value of this or more may be noise.
const SIGNIFICANCE: f64 = 0.01;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub domain: Option<Arc<str>>,
    pub name: Option<Arc<str>>,
}

#[derive(Clone, Copy)]
pub struct Figures {
    pub calls: u64,
    pub total: i64,
    pub average: f64,
    /// Divided by n - 1, so None for one call.
    variance: Option<f64>,
}

/// One side of a comparison.
pub struct Side(BTreeMap<Key, Figures>);

impl Side {
    pub fn of_trace(selection: &Selection, names: Names) -> Result<Self> {
        let entry = |summary::Row { key, figures: it, .. }| {
            let (calls, total, average, variance) = (it.calls, it.total, it.average, it.variance);
            (
                Key { domain: key.domain, name: key.name },
                Figures { calls, total, average, variance },
            )
        };
        let rows = summary::overall(selection, &Options { names, ..Options::default() })?;
        Ok(Self(rows.into_iter().map(entry).collect()))
    }

    /// Full names are grouped by today's rules and settings, as those of the other side are.
    pub fn of_totals(
        totals: &[Total],
        names: Names,
        settings: &Settings,
        workers: &Workers,
    ) -> Result<Self> {
        if matches!(names, Names::Mangled | Names::Region) {
            bail!(
                "an export keeps no mangled or region names; compare by full, short, label, \
                category or none, or give the trace itself"
            );
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for total in totals {
            let (domain, name) = (total.label.domain.clone(), names.of(&total.label, settings));
            groups.entry(Key { domain, name }).or_default().push(total);
            workers.advance(1)?;
        }
        let pooled = groups.into_iter().map(|(key, parts)| Ok((key, pool(&parts)?)));
        pooled.collect::<Result<_>>().map(Self)
    }
}

/// The spread of the whole is that within the parts plus that between their means.
fn pool(parts: &[&Total]) -> Result<Figures> {
    let calls = i64::try_from(parts.iter().map(|part| i128::from(part.calls)).sum::<i128>())
        .map_err(|_| error!("the export's calls do not fit in 64 bits; export the trace again"))?
        .unsigned_abs();
    let total = nanoseconds(parts.iter().map(|part| i128::from(part.sum)).sum())?;
    let average = total as f64 / calls as f64;
    let squares = |part: &&Total| {
        let count = part.calls as f64;
        (count - 1.0) * part.deviation.powi(2) + count * (part.sum as f64 / count - average).powi(2)
    };
    let variance = (calls > 1).then(|| parts.iter().map(squares).sum::<f64>() / (calls - 1) as f64);
    Ok(Figures { calls, total, average, variance })
}

pub struct Row {
    pub key: Key,
    /// None on the side that never ran it.
    pub base: Option<Figures>,
    pub other: Option<Figures>,
    pub delta: i64,
    /// `delta` as a percentage of the base's total in the domain.
    pub share: Option<f64>,
    /// The percentage by which the mean may move and still count as the same.
    threshold: f64,
    /// Whether unlike events are mixed, so that their spread is no measure of noise.
    is_mixed: bool,
}

impl Row {
    pub fn change(&self) -> &'static str {
        let Some(base) = self.base else { return "new" };
        let Some(other) = self.other else { return "gone" };
        let moved = other.average - base.average;
        let may_be_noise = || !self.is_mixed && self.p_value().is_some_and(|p| p >= SIGNIFICANCE);
        if moved.abs() * 100.0 <= base.average.abs() * self.threshold || may_be_noise() {
            "same"
        } else if moved > 0.0 {
            "slower"
        } else {
            "faster"
        }
    }

    pub fn ratio(&self) -> Option<f64> {
        let base = self.base.filter(|base| base.average != 0.0)?;
        Some(self.other?.average / base.average)
    }

    /// Welch's two-sided test of equal means. It needs two calls on each side, and some spread.
    pub fn p_value(&self) -> Option<f64> {
        let (base, other) = (self.base?, self.other?);
        let side = |side: Figures| Some((side.calls as f64, side.variance?));
        welch(other.average - base.average, [side(base)?, side(other)?])
    }
}

/// Some profilers end a kernel's name in `.kd` or the like. Such a pair keeps the base's name.
fn pair_across_suffixes(sides: &mut BTreeMap<Key, [Option<Figures>; 2]>) {
    let mut unpaired = BTreeMap::<_, [Vec<Key>; 2]>::new();
    for (key, [base, other]) in sides.iter() {
        let is_kernel = key.domain.as_deref() == Some(domain::KERNELS);
        if let Some(name) =
            key.name.as_deref().filter(|_| is_kernel && base.is_some() != other.is_some())
        {
            let keys = unpaired.entry(without_suffix(name).to_string()).or_default();
            keys[usize::from(other.is_some())].push(key.clone());
        }
    }
    for [base, other] in unpaired.into_values() {
        if let ([base], [other]) = (&base[..], &other[..]) {
            let figures = sides.remove(other).and_then(|[_, figures]| figures);
            sides.entry(base.clone()).or_default()[1] = figures;
        }
    }
}

/// Largest change first.
pub fn rows(base: Side, other: Side, names: Names, threshold: f64) -> Result<Vec<Row>> {
    let mut sides = BTreeMap::<Key, [Option<Figures>; 2]>::new();
    for (index, side) in [base, other].into_iter().enumerate() {
        for (key, figures) in side.0 {
            sides.entry(key).or_default()[index] = Some(figures);
        }
    }
    pair_across_suffixes(&mut sides);
    let total = |side: Option<Figures>| side.map_or(0, |side| i128::from(side.total));
    let mut base_totals = BTreeMap::<_, i128>::new();
    for (key, [base, _]) in &sides {
        *base_totals.entry(key.domain.clone()).or_default() += total(*base);
    }
    let row = |(key, [base, other]): (Key, [_; 2])| {
        let delta = total(other) - total(base);
        let is_mixed = names == Names::None
            || (names == Names::Category && key.domain.as_deref() == Some(domain::KERNELS));
        let share = percent(delta, base_totals[&key.domain]);
        Ok(Row { key, base, other, delta: nanoseconds(delta)?, share, threshold, is_mixed })
    };
    let mut rows = sides.into_iter().map(row).collect::<Result<Vec<_>>>()?;
    rows.sort_by_key(|row| std::cmp::Reverse(row.delta.unsigned_abs()));
    Ok(rows)
}
