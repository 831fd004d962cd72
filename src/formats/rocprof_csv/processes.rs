//! Sorting dispatches into processes and counter passes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use foldhash::HashMap;

use super::layout::{FIELDS, Layout, is_dispatch_header};
use super::pids;
use super::rows::{Context, CounterNames, Dispatch, Parsed, RowReader};
use super::system::System;
use crate::base::error::{Fault, Result};
use crate::base::memory::Grow;
use crate::base::sync::lock;
use crate::base::text;
use crate::base::workers::Workers;
use crate::formats::store::{Counters, EventWriter, Names, Recorded};
use crate::storage::csv::Table;
use crate::storage::text::TextFile;
use crate::trace::source::counters::RecordedCounter;
use crate::trace::source::registers::RecordedRegisters;
use crate::trace::{Field, Kind};

#[derive(Default)]
struct Process {
    file: usize,
    events: EventWriter,
    gpus: BTreeSet<i64>,
    counters: Counters,
    /// Its own id for each of the counter names.
    counter_ids: Vec<Option<u32>>,
}

/// One run of a dispatch: its file, its start, and its value of `Field::CounterKey`.
type Run = (usize, i64, i64);

#[derive(Default)]
pub struct Processes {
    by_pass_and_pid: BTreeMap<(usize, Option<i64>), Process>,
    /// By dispatch and GPU. Each pass runs the program again, so it has the same numbers.
    runs: HashMap<[Option<i64>; 2], Vec<Run>>,
    counter_names: Mutex<CounterNames>,
    dispatches: i64,
    has_gpu_index: bool,
    faults: Vec<Fault>,
    folder: Option<String>,
}

impl Processes {
    /// `pass` is that of a file that holds one of several.
    pub fn read(
        &mut self,
        file: &TextFile,
        index: usize,
        pass: Option<usize>,
        names: &Names,
        workers: &Workers,
    ) -> Result<()> {
        let mut table = Table::open(file, is_dispatch_header)?;
        let layout = Layout::of(&table.header).map_err(|error| file.blame(error))?;
        table.free_text = Some(layout.name);
        let counter_names = &self.counter_names;
        let column_ids = (layout.counters.iter())
            .map(|counter| lock(counter_names).id(&counter.name, counter.instance.is_none()))
            .collect();
        let context = Context { layout: &layout, names, counter_names, column_ids };
        let (mut pieces, faults) = table.rows(
            workers,
            RowReader::default,
            |reader, row| reader.add(row, &context),
            |reader| Ok(std::mem::take(&mut reader.parsed)),
        )?;
        pids::fill_in(&mut pieces).map_err(|error| file.blame(error))?;
        let has_mean_times = pieces.iter().any(|piece| piece.has_mean_times);
        let is_rounded = faults.iter().any(|fault| fault.rule == "rounded_times");
        self.faults.extend(faults);
        self.faults.extend((has_mean_times && !is_rounded).then(|| mean_times(file)));
        self.has_gpu_index = layout.has_gpu_index;
        self.folder = file.path.parent().map(|folder| folder.to_string_lossy().into());
        for piece in pieces {
            self.add(piece, index, pass, layout.long.is_some())
                .map_err(|error| file.blame(error))?;
            workers.advance(0)?;
        }
        // A program that ran no kernel still was a process.
        if self.by_pass_and_pid.is_empty() {
            self.by_pass_and_pid.insert((0, None), Process { file: index, ..Process::default() });
        }
        Ok(())
    }

    /// The pass of a dispatch and its counter key, which is `new_key` unless it was seen before.
    fn place(&mut self, dispatch: &Dispatch, file: usize, new_key: i64) -> Result<(usize, i64)> {
        self.runs.try_reserve(1)?;
        let runs = self.runs.entry([dispatch.fields[0], dispatch.fields[1]]).or_default();
        let pass = runs.iter().rposition(|run| (run.0, run.1) == (file, dispatch.span.start));
        if pass.is_none() {
            runs.try_push((file, dispatch.span.start, new_key))?;
        }
        let pass = pass.unwrap_or(runs.len() - 1);
        Ok((pass, runs[pass].2))
    }

    fn add(
        &mut self,
        piece: Parsed,
        file: usize,
        pass: Option<usize>,
        is_long: bool,
    ) -> Result<()> {
        let ends = piece.dispatches.iter().skip(1).map(|(_, first)| *first);
        for ((dispatch, first), end) in
            piece.dispatches.iter().zip(ends.chain([piece.values.len()]))
        {
            let new_key = self.dispatches;
            self.dispatches += 1;
            let (run, key) =
                if is_long { self.place(dispatch, file, new_key)? } else { (0, new_key) };
            let pass = pass.unwrap_or(run);
            let new = || Process { file, ..Process::default() };
            let process = self.by_pass_and_pid.entry((pass, dispatch.pid)).or_insert_with(new);
            if key == new_key {
                process.add_kernel(dispatch, key)?;
            }
            for &(counter, value) in &piece.values[*first..end] {
                let id = process.counter_id(counter as usize, &self.counter_names);
                process.counters.add(key, id, value)?;
            }
        }
        Ok(())
    }

    pub fn finish(self, system: &System) -> Result<Vec<Recorded>> {
        let has_passes = self.by_pass_and_pid.keys().any(|(pass, _)| *pass > 0);
        let mut all = Vec::new();
        for ((pass, pid), mut process) in self.by_pass_and_pid {
            let agent = |(id, place): (&i64, i64)| {
                (*id, system.gpu(if self.has_gpu_index { *id } else { place }))
            };
            all.try_push(Recorded {
                name: format!("{pass} {pid:?}"),
                file: process.file,
                info: system.process(pid, self.folder.clone()),
                pass: has_passes.then_some(pass as i64),
                events: process.events.finish()?,
                agents: process.gpus.iter().zip(0..).map(agent).collect(),
                // Only early versions of rocprof v1 have no column for accumulation registers.
                registers: RecordedRegisters { counts_blocks_as_four: true, ..Default::default() },
                counters: process.counters,
                faults: self.faults.iter().chain(&system.faults).cloned().collect(),
                ..Recorded::default()
            })?;
        }
        Ok(all)
    }
}

impl Process {
    fn add_kernel(&mut self, dispatch: &Dispatch, key: i64) -> Result<()> {
        let mut kernel = self.events.push(Kind::Kernel, dispatch.label, dispatch.span)?;
        FIELDS
            .iter()
            .zip(dispatch.fields)
            .for_each(|((field, _), value)| kernel.set(*field, value));
        for [product, y, z] in [Field::GRID, Field::WORKGROUP] {
            let one = kernel.get(product).map(|_| 1);
            kernel.set(y, one);
            kernel.set(z, one);
        }
        kernel.set(Field::CounterKey, key);
        self.gpus.extend(kernel.get(Field::Agent));
        Ok(())
    }

    fn counter_id(&mut self, counter: usize, names: &Mutex<CounterNames>) -> u32 {
        if self.counter_ids.len() <= counter {
            self.counter_ids.resize(counter + 1, None);
        }
        *self.counter_ids[counter].get_or_insert_with(|| {
            let (name, is_summed) = lock(names).all[counter].clone();
            let counter = RecordedCounter::named(Some(name), self.gpus.first().copied());
            self.counters.define(counter, is_summed)
        })
    }
}

fn mean_times(file: &TextFile) -> Fault {
    Fault {
        rule: "mean_times",
        subject: file.path.file_name().map(|name| name.to_string_lossy().into()),
        detail: format!(
            "The times in {} are means over several runs, so durations hold and gaps do not.",
            text::quote_path(&file.path)
        ),
        advice: "For utilization and gaps, record one run with rocprofv3 --kernel-trace.",
    }
}
