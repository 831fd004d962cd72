//! How the GPUs differ, and their collectives.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::steps::shares;
use super::table::Format::*;
use super::table::{TableId, Tables, cells};
use crate::analysis::distributed::collectives::Collective;
use crate::analysis::distributed::imbalance;
use crate::base::error::Result;
use crate::base::statistics::percent;
use crate::report::overview::Overview;
use crate::report::overview::inside::Unreadable;
use crate::trace::{Label, OfProcess, Selection, domain};

const MOST_LATE_RANKS: usize = 4;

#[derive(Default, Serialize)]
pub struct Ranks {
    gpus: Option<TableId>,
    imbalance: Option<TableId>,
    collectives: Option<TableId>,
    collective_ns: f64,
    /// None if no kernel was matched with those of other ranks.
    wait_percent: Option<f64>,
    /// Those for which the others waited longest, and how long.
    late: Vec<(String, f64)>,
}

#[derive(Default)]
struct Sums {
    kernels: u64,
    time: i128,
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

    fn wait_percent(&self) -> Option<f64> {
        percent(self.wait?, self.time)
    }
}

impl Ranks {
    pub fn read(
        counted: &Selection,
        overview: &Overview,
        collectives: &[OfProcess<Collective>],
        tables: &mut Tables,
        unreadable: &mut Unreadable,
    ) -> Result<Self> {
        let mut gpus =
            Vec::from_iter(overview.time.all_gpus.iter().filter(|_| overview.time.gpu_count > 1));
        gpus.sort_by(|a, b| b.time.parts.compute.total_cmp(&a.time.parts.compute));
        let columns = [
            ("GPU", Name),
            ("Wall", Time),
            ("Compute time", Time),
            ("Compute", Share),
            ("Communication", Share),
            ("Copies", Share),
            ("Idle", Share),
        ];
        let rows = gpus.iter().map(|it| {
            [
                cells![&it.title, it.time.wall_ns, it.time.parts.compute],
                shares(it.time.parts).into(),
            ]
            .concat()
        });
        let mut ranks = Self { gpus: tables.add("GPU", &columns, rows), ..Self::default() };
        if counted.processes().nth(1).is_some() {
            let rows = unreadable.attempt("The differences between ranks", || {
                imbalance::of_domain(counted, Some(domain::KERNELS))
            })?;
            ranks.imbalance = differences(&rows, tables);
        }
        ranks.add_collectives(counted, collectives, tables).map(|()| ranks)
    }

    fn add_collectives(
        &mut self,
        counted: &Selection,
        all: &[OfProcess<Collective>],
        tables: &mut Tables,
    ) -> Result<()> {
        let (mut kinds, mut late, mut whole) =
            (HashMap::<_, Sums>::default(), BTreeMap::<_, Sums>::new(), Sums::default());
        for (_, one) in all {
            let name = one.operation.map_or_else(|| one.label.plain_name(), |it| it.name());
            kinds.try_reserve(1)?;
            kinds.entry((name, one.bytes, one.ranks)).or_default().add(one);
            whole.add(one);
            one.last_process
                .into_iter()
                .for_each(|process| late.entry(process).or_default().add(one));
        }
        let mut kinds = Vec::from_iter(kinds);
        kinds.sort_by_key(|(kind, sums)| (Reverse(sums.time), *kind));
        let columns = [
            ("Collective", Name),
            ("Size", Size),
            ("Time", Time),
            ("Share", Share),
            ("Waiting", Percent),
            ("Kernels", Count),
            ("Mean", Time),
            ("Ranks", Count),
            ("Bus GB/s", Figure),
        ];
        let rows = kinds.iter().map(|((name, bytes, ranks), it)| {
            cells![
                *name,
                *bytes,
                it.time,
                percent(it.time, whole.time),
                it.wait_percent(),
                it.kernels,
                it.time as f64 / it.kernels as f64,
                *ranks,
                it.rates / it.rated as f64
            ]
        });
        self.collectives = tables.add("collective", &columns, rows);
        let mut late = Vec::from_iter(
            late.into_iter()
                .filter_map(|(process, it)| Some((process, it.wait.filter(|wait| *wait > 0)?))),
        );
        late.sort_by_key(|(_, wait)| Reverse(*wait));
        self.late = late
            .iter()
            .take(MOST_LATE_RANKS)
            .map(|(process, wait)| (counted.trace.processes[*process].title(), *wait as f64))
            .collect();
        (self.collective_ns, self.wait_percent) = (whole.time as f64, whole.wait_percent());
        Ok(())
    }
}

fn differences(rows: &[imbalance::Row], tables: &mut Tables) -> Option<TableId> {
    let columns = [
        ("Kernel", Name),
        ("Most", Time),
        ("On", Text),
        ("Over the mean", Percent),
        ("Mean", Time),
        ("Least", Time),
        ("On", Text),
    ];
    let rows = rows.iter().filter(|it| it.percent() >= Some(1.0)).map(|it| {
        let name = it.key.name.as_deref().map(|name| Label::of_kernel(name).listed_name());
        cells![
            name,
            it.max.1,
            it.max.0.title(),
            it.percent(),
            it.average,
            it.min.1,
            it.min.0.title()
        ]
    });
    tables.add("kernel", &columns, rows)
}
