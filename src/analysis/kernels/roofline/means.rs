//! Each kernel's counters for one dispatch.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::sums::Rank;
use crate::analysis::kernels::metrics::pairing;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::Selection;
use crate::trace::figures::KernelCounters;

/// A sum, and the dispatches that it is of.
#[derive(Clone, Copy, Default)]
struct Mean(f64, f64);

/// In the order of their first dispatches.
pub fn of_kernels(selection: &Selection) -> Result<Vec<KernelCounters>> {
    let mut all = Vec::<(Arc<str>, Mean, BTreeMap<Arc<str>, Mean>)>::new();
    let mut places = HashMap::default();
    for candidates in pairing::candidates(&selection.trace) {
        for partners in candidates.partners(selection)? {
            let rank = Rank::read(selection, &partners)?;
            for group in rank.groups {
                let name = group.label.name.clone().unwrap_or_default();
                places.try_reserve(1)?;
                let place = *places.entry(name.clone()).or_insert(all.len());
                if place == all.len() {
                    all.try_push((name, Mean::default(), BTreeMap::new()))?;
                }
                let (_, time, counters) = &mut all[place];
                let add = |mean: &mut Mean, sum: f64| {
                    *mean = Mean(mean.0 + sum, mean.1 + group.calls as f64)
                };
                add(time, group.time as f64);
                for (column, sum) in rank.layouts[group.layout].columns.iter().zip(&group.sums) {
                    add(counters.entry(Arc::from(&*column.name)).or_default(), *sum);
                }
            }
        }
    }
    try_collect(all.into_iter().map(|(name, time, counters)| KernelCounters {
        name,
        time: time.0 / time.1,
        counters: counters.into_iter().map(|(name, mean)| (name, mean.0 / mean.1)).collect(),
    }))
}
