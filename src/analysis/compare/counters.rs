//! What changed in each kernel's counters.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::figures::KernelCounters;
use crate::trace::settings::glob_matches;

/// About how many cycles of a CU one count takes at the peak rate. The first pattern that matches
/// counts. The counters that are not here mostly restate the time, and so explain nothing.
const WEIGHTS: [(&str, f64); 14] = [
    ("*LEVEL*", 0.0),
    ("SQ*_LDS_BANK_CONFLICT", 1.0),
    ("SQ_LDS_UNALIGNED_STALL", 1.0),
    ("SQ_LDS_ADDR_CONFLICT", 1.0),
    // It holds those three, which say more.
    ("SQ*_LDS_IDX_ACTIVE", 0.5),
    ("SQ_INSTS_VALU_MFMA_MOPS_*", 0.25),
    ("SQ_INSTS", 0.5),
    ("SQ_INSTS_*", 1.0),
    ("*_EA*_[RW][DR]REQ", 8.0),
    ("*C_MISS", 4.0),
    ("TCP_TCC_*_REQ", 2.0),
    ("TCP_TOTAL_CACHE_ACCESSES", 1.0),
    ("FETCH_SIZE", 128.0),
    ("WRITE_SIZE", 128.0),
];

#[derive(Serialize)]
pub struct Row {
    pub name: Arc<str>,
    pub base_name: Arc<str>,
    pub counter: Arc<str>,
    pub base_value: f64,
    pub value: f64,
    pub change_percent: Option<f64>,
    pub base_dispatch_ns: f64,
    pub dispatch_ns: f64,
}

impl Row {
    /// How well it explains the change in time, and then how much it moved.
    fn rank(&self) -> [f64; 2] {
        let weight =
            WEIGHTS.iter().find(|it| glob_matches(it.0, &self.counter)).map_or(0.0, |it| it.1);
        let (moved, is_quicker) =
            (self.value - self.base_value, self.dispatch_ns < self.base_dispatch_ns);
        let explained = if (moved < 0.0) == is_quicker { weight * moved.abs() } else { 0.0 };
        let relative = moved.abs() / self.value.abs().max(self.base_value.abs()).max(1.0);
        // Counters of one kernel scatter by a few percent.
        [if relative < 0.02 { 0.0 } else { explained }, relative]
    }
}

/// For each kernel of the other run, its position in the base.
fn pairs([base, other]: &[Vec<KernelCounters>; 2]) -> Result<Vec<Option<usize>>> {
    let named: HashMap<_, _> =
        base.iter().zip(0..).map(|(it, at): (_, usize)| (&it.name, at)).collect();
    let mut found = try_collect(other.iter().map(|it| named.get(&it.name).copied()))?;
    let mut is_taken = try_collect(base.iter().map(|_| false))?;
    found.iter().flatten().for_each(|at| is_taken[*at] = true);
    // Those that are left, by the last kernel before them that both runs have.
    let mut places = BTreeMap::<Option<usize>, [Vec<usize>; 2]>::new();
    let own = try_collect((0..base.len()).map(|at| is_taken[at].then_some(at)))?;
    for (side, (kernels, partners)) in [(base, &own), (other, &found)].into_iter().enumerate() {
        let mut last = None;
        for (at, partner) in partners
            .iter()
            .enumerate()
            .filter(|it| !kernels[it.0].name.starts_with("__amd_rocclr_"))
        {
            match partner {
                Some(_) => last = *partner,
                None => places.entry(last).or_default()[side].try_push(at)?,
            }
        }
    }
    for [mut gone, mut new] in places.into_values() {
        if gone.len() != new.len() {
            gone.sort_by(|a, b| base[*b].time.total_cmp(&base[*a].time));
            new.sort_by(|a, b| other[*b].time.total_cmp(&other[*a].time));
        }
        gone.into_iter().zip(new).for_each(|(gone, new)| found[new] = Some(gone));
    }
    Ok(found)
}

/// The kernel whose time changed most comes first.
pub fn rows(runs: &[Vec<KernelCounters>; 2]) -> Result<Vec<Row>> {
    let paired = runs[1].iter().zip(pairs(runs)?).filter_map(|(it, at)| Some((&runs[0][at?], it)));
    let (mut paired, mut rows) = (try_collect(paired)?, Vec::new());
    let moved = |(base, other): &(&KernelCounters, &KernelCounters)| (other.time - base.time).abs();
    paired.sort_by(|a, b| moved(b).total_cmp(&moved(a)));
    for (base, other) in paired {
        let row = |(counter, &value): (&Arc<str>, &f64)| {
            let base_value = *base.counters.get(counter)?;
            let change_percent =
                Some(100.0 * (value - base_value) / base_value).filter(|it| it.is_finite());
            let row = Row {
                name: other.name.clone(),
                base_name: base.name.clone(),
                counter: counter.clone(),
                base_value,
                value,
                change_percent: change_percent.or((value == base_value).then_some(0.0)),
                base_dispatch_ns: base.time,
                dispatch_ns: other.time,
            };
            Some((row.rank(), row))
        };
        let mut own = try_collect(other.counters.iter().filter_map(row))?;
        own.sort_by(|(a, _), (b, _)| b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1])));
        rows.try_append(own.into_iter().map(|(_, row)| row).collect())?;
    }
    Ok(rows)
}
