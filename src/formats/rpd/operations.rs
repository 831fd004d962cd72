//! The rows of `rocpd_op`: kernels, copies and fills.

use std::collections::{BTreeMap, BTreeSet};

use super::calls::session;
use super::launches::LaunchTables;
use super::parts::{self, Owner, Writers};
use super::strings::{self, Meanings};
use crate::base::error::Result;
use crate::formats::store::{EventTables, Names, Record};
use crate::storage::lookup::{Index, Lookup};
use crate::storage::row::Row;
use crate::storage::scan::Wanted::{Optional, Required};
use crate::storage::tables::Tables;
use crate::trace::{Field, Kind, LabelId, Span};

/// What one part of the table holds beside its events.
#[derive(Default)]
pub struct Notes {
    /// Each value of `gpuId` that a process used.
    pub gpus: BTreeSet<(Owner, i64)>,
    /// How many operations of a process are of no known type.
    pub unknown: BTreeMap<Owner, u64>,
}

pub struct Operations {
    pub events: Vec<(Owner, EventTables)>,
    pub notes: Notes,
}

/// What finds the process of an operation.
pub struct Owners<'a> {
    pub launches: &'a LaunchTables,
    /// With the columns `pid` and `tid`.
    pub calls: Index,
    pub sessions: &'a BTreeMap<i64, (i64, i64)>,
}

impl Owners<'_> {
    /// The pid and tid of its call. Without a call, it is of the process of its session.
    pub fn of(&self, calls: &mut Lookup, operation: i64) -> Result<(Owner, Option<i64>)> {
        Ok(match calls.get(self.launches.link(operation).map(|link| link.call))? {
            Some(call) => (call.integer(0)?, call.integer(1)?),
            None => (self.sessions.get(&session(operation)).map(|(pid, _)| *pid), None),
        })
    }
}

#[derive(Clone, Copy)]
enum Role {
    Kernel(LabelId),
    /// With the fields that its GPU goes in, and whether the host has no part in it.
    Copy(LabelId, &'static [Field], bool),
    /// A barrier or a marker in a queue, which is no work.
    Wait,
    Unknown,
}

fn role(names: &Names, kind: &[u8], description: &[u8]) -> Result<Role> {
    let letters = kind.iter().filter(|byte| byte.is_ascii_alphabetic());
    let letters: String = letters.map(|letter| letter.to_ascii_lowercase() as char).collect();
    let has = |words: &[&str]| words.iter().any(|word| letters.contains(word));
    Ok(if has(&["copy", "memcpy", "fill", "memset"]) {
        let sides: &[Field] = match () {
            // rocprofiler-sdk's copies all claim GPU 0.
            () if letters.starts_with("memorycopy") || letters == "memcpy" => &[],
            () if has(&["devicetohost"]) => &[Field::SourceAgent],
            () if has(&["devicetodevice"]) => &[Field::SourceAgent, Field::Agent],
            () => &[Field::Agent],
        };
        // Under rocprofv3's names, so that a diff pairs them.
        let name: &[u8] = match kind {
            b"CopyHostToDevice" => b"MEMORY_COPY_HOST_TO_DEVICE",
            b"CopyDeviceToHost" => b"MEMORY_COPY_DEVICE_TO_HOST",
            b"CopyDeviceToDevice" => b"MEMORY_COPY_DEVICE_TO_DEVICE",
            other => other,
        };
        Role::Copy(names.label(Kind::Copy, None, name)?, sides, !has(&["host"]))
    } else if has(&["kernel", "task"]) || (kind.is_empty() && !description.is_empty()) {
        Role::Kernel(names.label(Kind::Kernel, None, description)?)
    } else if has(&["barrier", "marker"]) {
        Role::Wait
    } else {
        Role::Unknown
    })
}

pub fn read(tables: &Tables, names: &Names, owners: &Owners) -> Result<Vec<Operations>> {
    let mut wanted =
        ["id", "start", "end", "optype_id", "description_id", "gpuid"].map(Required).to_vec();
    wanted.push(Optional("queueid"));
    let (scan, strings) = (tables.scan("op", &wanted)?, strings::index(tables, "string")?);
    let has_counters = tables.scan("counter", &[Required("value")])?.has_rows()?;
    let start = || Ok((owners.calls.lookup()?, strings.lookup()?, Meanings::default()));
    let visit = |(calls, strings, roles): &mut (Lookup, Lookup, Meanings<Role>),
                 (writers, notes): &mut (Writers, Notes),
                 row: &Row| {
        let (id, kind, description) = (row.required(0)?, row.integer(3)?, row.integer(4)?);
        let role = roles.get([kind, description], || {
            role(names, &strings::bytes(strings, kind)?, &strings::bytes(strings, description)?)
        })?;
        let (owner, thread) = owners.of(calls, id)?;
        let (kind, label, sides) = match role {
            Role::Kernel(label) => (Kind::Kernel, label, &[Field::Agent][..]),
            Role::Copy(label, sides, _) => (Kind::Copy, label, sides),
            Role::Wait => return Ok(()),
            Role::Unknown => {
                *notes.unknown.entry(owner).or_default() += 1;
                return Ok(());
            }
        };
        let span = Span { start: row.required(1)?, end: row.required(2)? };
        let work = writers.entry(owner).or_default().push(kind, label, span);
        let mut work = work.map_err(|error| row.fault(&error.to_string()))?;
        if let (Some(gpu), [_, ..]) = (row.integer(5)?, sides) {
            sides.iter().for_each(|side| work.set(*side, gpu));
            work.set(Field::Queue, row.integer(6)?);
            notes.gpus.insert((owner, gpu));
        }
        work.set(Field::Thread, thread);
        work.set(Field::CounterKey, has_counters.then_some(id));
        add_launch(&mut work, role, id, owners.launches);
        Ok(())
    };
    let end = |(writers, notes)| Ok(Operations { events: parts::finish(writers)?, notes });
    parts::read(&scan, &tables.workers, start, visit, end)
}

fn add_launch(work: &mut Record, role: Role, operation: i64, launches: &LaunchTables) {
    let Some(link) = launches.link(operation) else { return };
    work.set(Field::Launch, link.call);
    if let Some(copy) = launches.copy(link.call) {
        work.set(Field::Stream, copy.stream);
        // The size is that of all of a call's pieces together.
        if let (Role::Copy(.., is_within_gpus), true) = (role, link.is_only) {
            work.set(Field::Bytes, launches.copied_bytes(&copy, work.span(), is_within_gpus));
        }
    }
    let (Role::Kernel(_), Some(launch)) = (role, launches.kernel(link.call)) else { return };
    work.set(Field::Stream, launch.stream);
    if launch.workgroup.contains(&0) {
        return;
    }
    for (axis, grid) in launches.grid(&launch).into_iter().enumerate() {
        work.set(Field::GRID[axis], grid);
        work.set(Field::WORKGROUP[axis], i64::from(launch.workgroup[axis]));
    }
    work.set(Field::LdsBytes, i64::from(launch.lds_bytes));
    // roctracer does not know it, and writes 0.
    work.set(Field::ScratchBytes, launches.is_from_sdk.then_some(launch.scratch_bytes.into()));
}
