//! Collectives added up by kind, and by the rank that came last. There may be millions, so they
//! do not pass through SQL.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::queries::{Row, row};
use crate::analysis::distributed::collectives::{self, Collective};
use crate::base::error::Result;
use crate::sql::connection::Connection;

const MOST_KINDS: usize = 8;
const MOST_LATE_RANKS: usize = 4;

#[derive(Default)]
struct Sums {
    kernels: u64,
    time: i128,
    /// None if no kernel was matched with those of other ranks.
    wait: Option<i128>,
    rated: u64,
    rates: f64,
}

impl Sums {
    fn add(&mut self, one: &Collective) {
        self.kernels += 1;
        self.time += i128::from(one.duration_ns);
        if let Some(wait) = one.wait_ns {
            *self.wait.get_or_insert(0) += i128::from(wait);
        }
        self.rated += u64::from(one.bus_gbps.is_some());
        self.rates += one.bus_gbps.unwrap_or(0.0);
    }
}

/// The kinds with the most time, and the ranks for which the others waited longest.
pub fn summarize(connection: &Connection) -> Result<(Vec<Row>, Vec<Row>)> {
    let selection = connection.open_selection()?.one_pass()?;
    let all = collectives::rows(&selection)?;
    let (mut kinds, mut late) = (HashMap::<_, Sums>::default(), BTreeMap::<_, Sums>::new());
    let mut whole = Sums::default();
    for (_, one) in &all {
        let operation = one.operation.map(|operation| operation.name());
        let name = operation.or_else(|| one.label.readable_name().map(|name| &**name));
        kinds.try_reserve(1)?;
        kinds.entry((name, one.bytes, one.ranks)).or_default().add(one);
        whole.add(one);
        if let Some(process) = one.last_process {
            late.entry((process, one.last_rank)).or_default().add(one);
        }
    }
    let wait = |sums: &Sums| sums.wait.map(|wait| wait as f64);

    let mut kinds: Vec<_> = kinds.into_iter().collect();
    kinds.sort_by_key(|(kind, sums)| (Reverse(sums.time), *kind));
    let count = kinds.len();
    let kinds = kinds.into_iter().take(MOST_KINDS).map(|((name, bytes, ranks), sums)| {
        row! {
            name => name, bytes => bytes, ranks => ranks, calls => sums.kernels,
            total_ns => sums.time as f64, wait_ns => wait(&sums),
            bus_gbps => (sums.rated > 0).then(|| sums.rates / sums.rated as f64),
            kinds => count, all_ns => whole.time as f64, all_wait_ns => wait(&whole),
        }
    });

    let mut late: Vec<_> = late.into_iter().filter(|(_, sums)| sums.wait > Some(0)).collect();
    late.sort_by_key(|(_, sums)| Reverse(sums.wait));
    let late = late.into_iter().take(MOST_LATE_RANKS).map(|((process, rank), sums)| {
        let place = rank.map_or(format!("process {process}"), |rank| format!("rank {rank}"));
        row! { place => place, wait_ns => wait(&sums) }
    });
    Ok((kinds.collect(), late.collect()))
}
