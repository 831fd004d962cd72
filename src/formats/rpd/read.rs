//! From the tables of an rpd file to its processes.

use std::collections::BTreeMap;

use super::launches::{LaunchTables, name_kernels};
use super::operations::{self, Owners};
use super::parts::Owner;
use super::{arguments, calls, monitor, strings};
use crate::base::error::{Fault, Result, bail};
use crate::base::memory::Grow;
use crate::base::text;
use crate::formats::store::{Names, Recorded, Store};
use crate::storage::scan::Wanted::Required;
use crate::storage::tables::Tables;
use crate::trace::source::counters::RecordedCounter;
use crate::trace::source::recorded_agent::RecordedAgent;
use crate::trace::{Field, Kind};

type Processes = BTreeMap<Owner, Recorded>;

pub fn read(tables: &Tables) -> Result<Store> {
    if !tables.has("string") {
        bail!("expected the table rocpd_string, which holds an rpd file's names; record it again");
    }
    let (names, mut processes, mut sessions) =
        (Names::default(), Processes::new(), BTreeMap::new());
    let mut notes = calls::Notes::default();
    for part in calls::read(tables, &names)? {
        notes.merge(part.notes)?;
        for (session, first) in part.sessions {
            sessions.entry(session).or_insert(first);
        }
        for (owner, events) in part.events {
            processes.entry(owner).or_default().events.append(events)?;
        }
    }

    name_kernels(tables, &names, processes.values_mut())?;
    let launches = LaunchTables::read(tables, &notes)?;
    let calls = tables.index("api", &["pid", "tid"].map(Required))?;
    let owners = Owners { launches: &launches, calls, sessions: &sessions };
    let mut unknown = BTreeMap::<_, u64>::new();
    for part in operations::read(tables, &names, &owners)? {
        for (owner, events) in part.events {
            processes.entry(owner).or_default().events.append(events)?;
        }
        for (owner, gpu) in part.notes.gpus {
            processes.entry(owner).or_default().agents.entry(gpu).or_default();
        }
        for (owner, count) in part.notes.unknown {
            *unknown.entry(owner).or_default() += count;
        }
    }
    for (owner, count) in unknown {
        processes.entry(owner).or_default().faults.push(unknown_operations(count));
    }
    add_counters(tables, &owners, &mut processes)?;
    // One process takes the readings for all. If it made no calls, the first stands in for it.
    let first = processes.keys().next().copied().flatten();
    monitor::read(tables, |sample| {
        let owner = sessions.get(&calls::session(sample.row)).map_or(first, |(pid, _)| Some(*pid));
        processes.entry(owner).or_default().samples.try_push(sample)
    })?;
    tables.verify()?;

    if processes.is_empty() {
        processes.insert(None, Recorded::default());
    }
    // No host is recorded. The first call tells this file from any other but its copies.
    let clock = sessions.values().next().map(|(pid, start)| format!("rpd {pid} {start}"));
    for (pid, process) in &mut processes {
        process.name = pid.map_or("rpd".into(), |pid| format!("rpd {pid}"));
        (process.info.pid, process.info.clock_hint) = (*pid, clock.clone());
        for ((id, agent), position) in process.agents.iter_mut().zip(0..) {
            // roctracer's number may be a node's, which counts CPUs too.
            let gpu = Some(if launches.is_from_sdk { *id } else { position });
            *agent =
                RecordedAgent { kind: Some("GPU".into()), gpu, type_index: gpu, ..agent.clone() };
        }
        if notes.has_objects {
            arguments::drop_false_addresses(&mut process.events)?;
        }
        // `hipMalloc` does not name its GPU.
        if let [only] = Vec::from_iter(process.agents.keys().copied())[..] {
            process.events.edit(Kind::Allocation, |allocation| {
                allocation.set(Field::Agent, allocation.get(Field::Bytes).map(|_| only));
                Ok(())
            })?;
        }
    }
    Ok(Store::new(names, processes.into_values().collect()))
}

/// Schema 3 has one value for each counter of a kernel.
fn add_counters(tables: &Tables, owners: &Owners, processes: &mut Processes) -> Result<()> {
    let (mut calls, mut strings) =
        (owners.calls.lookup()?, strings::index(tables, "string")?.lookup()?);
    let mut ids = BTreeMap::new();
    let scan = tables.scan("counter", &["op_id", "name_id", "value"].map(Required))?;
    scan.for_each(&tables.workers, |row| {
        let (operation, name) = (row.required(0)?, row.integer(1)?);
        let (owner, _) = owners.of(&mut calls, operation)?;
        let Some(Recorded { counters, .. }) = processes.get_mut(&owner) else { return Ok(()) };
        let id = match ids.get(&(owner, name)) {
            Some(id) => *id,
            None => {
                let text = strings.get(name)?.and_then(|name| name.text(0)).map(Into::into);
                let counter = RecordedCounter::named(text, None);
                *ids.entry((owner, name)).or_insert(counters.define(counter, true))
            }
        };
        counters.add(operation, id, row.real(2)?)
    })
}

fn unknown_operations(count: u64) -> Fault {
    Fault {
        rule: "unknown_operations",
        subject: None,
        detail: format!(
            "left out {} whose type is no kernel, copy, memset or barrier",
            text::counted(count, "operation")
        ),
        advice: "GPU time may be short by that much. The file's own view `op` shows their types.",
    }
}
