//! How many waves of each kernel a SIMD can hold, and what limits that.

mod achieved;
mod launches;
mod registers;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use self::achieved::Cycles;
use self::launches::{Halvings, LaunchShapes, Setup, Totals};
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::device::occupancy::{Demand, Family, LARGEST_WORKGROUP, Limiter};
use crate::trace::{Label, Process, Reader, Repeats, Selection};

/// One kernel with one launch shape. What a trace cannot tell is None.
pub struct Row {
    pub label: Arc<Label>,
    pub arch: Option<Arc<str>>,
    pub calls: u64,
    pub total_ns: i128,
    pub workgroup_size: Option<i64>,
    pub workgroups: Option<i64>,
    pub vgprs: Option<i64>,
    pub sgprs: Option<i64>,
    pub lds_bytes: Option<i64>,
    pub waves_per_simd: Option<f64>,
    pub max_waves_per_simd: Option<i64>,
    pub limited_by: Option<Limiter>,
    pub grid_rounds: Option<f64>,
    pub vgprs_for_more: Option<i64>,
    pub lds_for_more: Option<i64>,
    pub achieved_waves_per_simd: Option<f64>,
}

/// The dispatches of one row.
struct Group {
    label: Arc<Label>,
    /// The run that the calls and the time are of: the one that counts, unless it lacks them.
    repeat: Option<usize>,
    calls: u64,
    time: i128,
    cycles: Cycles,
}

#[derive(Default)]
struct Groups(HashMap<Setup, Group>);

impl Groups {
    fn add(
        &mut self,
        launches: &LaunchShapes,
        of_others: &Halvings,
        repeat: Option<usize>,
    ) -> Result<()> {
        for (setup, label, Totals { calls, time, cycles }) in launches.setups(of_others) {
            self.0.try_reserve(1)?;
            let empty = || Group {
                label: label.clone(),
                repeat,
                calls: 0,
                time: 0,
                cycles: Cycles::default(),
            };
            let group = self.0.entry(setup).or_insert_with(empty);
            group.cycles.merge(cycles);
            if repeat < group.repeat {
                (group.repeat, group.calls, group.time) = (repeat, 0, 0);
            }
            if repeat == group.repeat {
                group.calls += calls;
                group.time += time;
            }
        }
        Ok(())
    }

    fn rows(self) -> Result<Vec<Row>> {
        let mut rows = try_collect(self.0.into_iter().map(|(setup, group)| row(setup, group)))?;
        rows.sort_unstable_by(|a, b| {
            let figures = |row: &Row| {
                let shape = [row.workgroup_size, row.workgroups];
                let derived = [row.waves_per_simd, row.grid_rounds].map(|it| it.map(f64::to_bits));
                (shape, row.vgprs, row.sgprs, row.lds_bytes, row.calls, derived)
            };
            (Reverse(a.total_ns), &a.label.name, &a.arch)
                .cmp(&(Reverse(b.total_ns), &b.label.name, &b.arch))
                .then_with(|| figures(a).cmp(&figures(b)))
        });
        Ok(rows)
    }
}

fn row(setup: Setup, group: Group) -> Row {
    let Setup { arch, limits, units, workgroup_size, workgroups, vgprs, sgprs, lds_bytes, .. } =
        setup;
    let occupancy = limits.and_then(|limits| {
        let demand = Demand {
            workgroup_size: workgroup_size.filter(|size| *size <= LARGEST_WORKGROUP)?,
            vgprs: vgprs?,
            sgprs: sgprs.unwrap_or(0),
            lds_bytes: lds_bytes?,
        };
        // It ran, so if it does not fit, the record is wrong.
        Some(limits.occupancy(demand)).filter(|occupancy| occupancy.workgroups > 0)
    });
    let held = occupancy.zip(units).map(|(each, units)| each.workgroups as f64 * units as f64);
    // RDNA counts these cycles in other units.
    let has_other_units = limits.is_some_and(|limits| limits.family == Family::Rdna);
    Row {
        arch,
        calls: group.calls,
        total_ns: group.time,
        label: group.label,
        workgroup_size,
        workgroups,
        vgprs,
        sgprs,
        lds_bytes,
        waves_per_simd: occupancy.map(|it| it.waves_per_simd),
        max_waves_per_simd: limits.map(|limits| limits.slots),
        limited_by: occupancy.map(|it| it.limited_by),
        grid_rounds: workgroups.zip(held).map(|(workgroups, held)| workgroups as f64 / held),
        vgprs_for_more: occupancy.and_then(|it| it.vgprs_for_more),
        lds_for_more: occupancy.and_then(|it| it.lds_for_more),
        achieved_waves_per_simd: group.cycles.waves_per_simd().filter(|_| !has_other_units),
    }
}

/// Over all processes, the largest total first.
pub fn rows(selection: &Selection) -> Result<Vec<Row>> {
    fn folder(process: &Process) -> Option<&Path> {
        process.path()?.parent()
    }
    let found =
        selection.map(|reader| LaunchShapes::read(reader, &reader.source.registers()?, true))?;
    // The files of one folder are taken to come from one version of the profiler.
    let mut by_folder = BTreeMap::<_, Halvings>::new();
    for (process, launches) in &found {
        let shared = by_folder.entry(folder(process)).or_default();
        for (arch, halving) in &launches.halvings {
            let known = shared.entry(arch.clone()).or_default();
            *known = known.and(*halving);
        }
    }
    let Repeats(repeats) = selection.repeats()?;
    let mut groups = Groups::default();
    for (process, launches) in &found {
        groups.add(launches, &by_folder[&folder(process)], repeats[process.index])?;
        selection.workers.advance(0)?;
    }
    groups.rows()
}

/// The rows of one process, without counters. None, and no scan, if it recorded no registers.
pub fn rows_with_registers(reader: &Reader) -> Result<Vec<Row>> {
    let (recorded, mut groups) = (reader.source.registers()?, Groups::default());
    if recorded.has_counts {
        groups.add(&LaunchShapes::read(reader, &recorded, false)?, &Halvings::new(), None)?;
    }
    groups.rows()
}
