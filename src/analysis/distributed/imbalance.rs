//! How unevenly the processes of a run spend their time on each name.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::analysis::events::summary::{self, Key, Options};
use crate::base::error::Result;
use crate::trace::event::span::nanoseconds;
use crate::trace::peers::Peers;
use crate::trace::{OfProcess, Process, Repeats, Selection};

pub struct Row {
    pub pass: Option<i64>,
    pub key: Key,
    pub processes: usize,
    pub min: OfProcess<i64>,
    pub max: OfProcess<i64>,
    pub average: f64,
}

impl Row {
    pub fn percent(&self) -> Option<f64> {
        (self.average != 0.0).then(|| self.max.1 as f64 * 100.0 / self.average - 100.0)
    }
}

/// The names whose slowest process is furthest above the average come first.
pub fn rows(selection: &Selection) -> Result<Vec<Row>> {
    of_domain(selection, None)
}

/// The same for one domain, if one is given.
pub fn of_domain(selection: &Selection, domain: Option<&str>) -> Result<Vec<Row>> {
    let options = Options { domain: domain.map(String::from), ..Options::default() };
    let mut peers = BTreeMap::<_, BTreeMap<usize, Arc<Process>>>::new();
    let mut totals = BTreeMap::<_, BTreeMap<usize, i64>>::new();
    // A repeat that is in no pass would be taken for one more rank.
    let Repeats(repeats) = selection.repeats()?;
    let selection =
        &selection.only(|process| process.pass.is_some() || repeats[process.index].is_none());
    let files = Peers::of(selection)?;
    for (file, row) in summary::by_process(selection, &options)? {
        let process = files.first_file(&file);
        peers
            .entry((process.pass, row.key.domain.clone()))
            .or_default()
            .insert(process.index, process.clone());
        let total =
            totals.entry((process.pass, row.key)).or_default().entry(process.index).or_default();
        *total = nanoseconds(i128::from(*total) + i128::from(row.figures.total))?;
    }
    let row = |((pass, key), totals): ((Option<i64>, Key), BTreeMap<usize, i64>)| {
        let peers = &peers[&(pass, key.domain.clone())];
        let with_total = || {
            peers
                .values()
                .map(|process| (process, totals.get(&process.index).copied().unwrap_or(0)))
        };
        let owned = |(process, total): (&Arc<Process>, i64)| (process.clone(), total);
        // Of equal totals, `min_by_key` takes the first process.
        let (min, max) = (
            with_total().min_by_key(|(_, total)| *total)?,
            with_total().min_by_key(|(_, total)| Reverse(*total))?,
        );
        let average = totals.values().map(|total| i128::from(*total)).sum::<i128>() as f64
            / peers.len() as f64;
        Some(Row { pass, key, processes: totals.len(), min: owned(min), max: owned(max), average })
    };
    let mut rows: Vec<_> = totals.into_iter().filter_map(row).collect();
    let excess = |row: &Row| row.max.1 as f64 - row.average;
    rows.sort_by(|a, b| excess(b).total_cmp(&excess(a)).then(b.max.1.cmp(&a.max.1)));
    Ok(rows)
}
