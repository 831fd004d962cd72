//! Joining what the files of one prefix say about a process.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::agents;
use super::files::Content;
use super::layout::NUMBERS;
use crate::base::error::Result;
use crate::formats::store::{Counters, EventTables, EventWriter, Recorded};
use crate::trace::reader::recording::ProcessInfo;
use crate::trace::source::recorded_agent::RecordedAgent;
use crate::trace::{Field, Kind};

/// What some rows say about one process.
#[derive(Default)]
pub struct Part {
    pub events: EventTables,
    pub counters: Counters,
    pub pid: Option<i64>,
    /// The keys of agents that must be GPUs.
    pub gpus: BTreeSet<i64>,
    /// Those that launched kernels.
    pub threads: BTreeSet<i64>,
}

impl Part {
    pub fn is_empty(&self) -> bool {
        Kind::ALL.iter().all(|kind| self.events.count(*kind) == 0)
    }

    fn append(&mut self, later: Self) -> Result<()> {
        self.pid = self.pid.or(later.pid);
        self.gpus.extend(later.gpus);
        self.threads.extend(later.threads);
        self.counters.append(later.counters)?;
        self.events.append(later.events)
    }

    /// Adds the counters, and once each of their kernels that is not here yet.
    fn add_counted(&mut self, mut counted: Self) -> Result<()> {
        let (mut registers, mut known) = (HashMap::default(), HashSet::default());
        counted.events.for_each(Kind::Kernel, |kernel| {
            registers.try_reserve(1)?;
            registers
                .insert(kernel.get(Field::CounterKey), Field::REGISTERS.map(|of| kernel.get(of)));
            Ok(())
        })?;
        // Older kernel files lack the registers that counter files have.
        self.events.edit(Kind::Kernel, |kernel| {
            let key = kernel.get(Field::CounterKey);
            for (field, count) in
                Field::REGISTERS.into_iter().zip(registers.get(&key).into_iter().flatten())
            {
                kernel.set(field, kernel.get(field).or(*count));
            }
            known.try_reserve(1)?;
            known.insert(key);
            Ok(())
        })?;
        let mut writer = EventWriter::default();
        counted.events.for_each(Kind::Kernel, |kernel| {
            known.try_reserve(1)?;
            if known.insert(kernel.get(Field::CounterKey)) {
                let mut added = writer.push(Kind::Kernel, kernel.label(), kernel.span())?;
                let others = [Field::Agent, Field::Launch, Field::Thread, Field::CounterKey];
                let fields = NUMBERS.iter().map(|(field, _)| *field).chain(others);
                fields.for_each(|field| added.set(field, kernel.get(field)));
            }
            Ok(())
        })?;
        counted.events = writer.finish()?;
        self.append(counted)
    }
}

/// Each part is with the position of its first file.
#[derive(Default)]
pub struct Process {
    traced: Option<(usize, Part)>,
    /// It has a kernel for each run of rows, so some may be there twice.
    counted: Option<(usize, Part)>,
}

impl Process {
    pub fn add(&mut self, content: Content, file: usize, part: Part) -> Result<()> {
        let own = if content == Content::Counters { &mut self.counted } else { &mut self.traced };
        own.get_or_insert_with(|| (file, Part::default())).1.append(part)
    }

    /// There are two if a run with counters and one without were given the same output name.
    pub fn finish(self, prefix: &str, listed: &[RecordedAgent]) -> Result<Vec<Recorded>> {
        let mut runs = Vec::from_iter(self.traced);
        if let Some((file, counted)) = self.counted {
            let is_same_run = |(_, traced): &(_, Part)| {
                let (own, other) = (&traced.threads, &counted.threads);
                traced.pid.zip(counted.pid).is_none_or(|(own, other)| own == other)
                    && (own.is_empty() || other.is_empty() || !own.is_disjoint(other))
            };
            if !runs.iter().any(is_same_run) {
                runs.push((file, Part::default()));
            }
            runs.last_mut().expect("there is a run").1.add_counted(counted)?;
        }
        let record = |(run, (file, part)): (usize, (usize, Part))| {
            // The default prefix is the pid, but -o can make it any number.
            let named = prefix.trim_end_matches('_').parse().ok();
            let pid = part.pid.or(named.filter(|pid| part.threads.contains(pid)));
            Recorded {
                name: format!("{prefix}{run}"),
                file,
                info: ProcessInfo { pid, ..ProcessInfo::default() },
                agents: agents::by_key(listed, &part.gpus),
                events: part.events,
                counters: part.counters,
                ..Recorded::default()
            }
        };
        Ok(runs.into_iter().enumerate().map(record).collect())
    }
}
