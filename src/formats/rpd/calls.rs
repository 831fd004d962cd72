//! The rows of `rocpd_api`: calls, ranges and marks, and the allocations that calls made.

use std::collections::BTreeMap;
use std::sync::Arc;

use memchr::memmem;

use super::arguments::Arguments;
use super::parts::{self, Owner, Writers};
use super::strings::{self, Meanings};
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::base::text;
use crate::formats::store::{EventTables, Names};
use crate::storage::lookup::Lookup;
use crate::storage::row::Row;
use crate::storage::scan::Wanted::{Optional, Required};
use crate::storage::tables::Tables;
use crate::trace::event::labels::category_domain;
use crate::trace::event::runtime_calls::Effect;
use crate::trace::{Field, Kind, LabelId, Span, domain};

/// The calls of one part of the table.
pub struct Calls {
    pub events: Vec<(Owner, EventTables)>,
    /// The pid and start of the first call of each session.
    pub sessions: BTreeMap<i64, (i64, i64)>,
    pub notes: Notes,
}

/// What the calls' arguments say beside their events.
#[derive(Default)]
pub struct Notes {
    /// The true size of each copy that `rocpd_copyapi` may not hold, by its call.
    pub copy_sizes: Vec<(i64, i64)>,
    pub largest_allocation: Option<i64>,
    /// Whether any are JSON, as under rocprofiler-sdk.
    pub has_objects: bool,
}

impl Notes {
    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.largest_allocation = self.largest_allocation.max(other.largest_allocation);
        self.has_objects |= other.has_objects;
        self.copy_sizes.try_append(other.copy_sizes)
    }
}

/// Each process numbers its rows from its session's number times 2^32.
pub fn session(id: i64) -> i64 {
    id >> 32
}

#[derive(Clone, Copy)]
enum Role {
    /// The tracer's record of its own work, much of it after the program's end.
    Overhead,
    /// Its message is where a call's arguments are.
    Marker,
    /// With the name of the allocation that it makes, if any, and whether it takes a stream.
    Call(LabelId, Option<&'static str>, bool),
}

struct Reader<'a> {
    names: &'a Names,
    strings: Lookup,
    /// The table that `args_id` points into.
    argument_strings: Lookup,
    roles: Meanings<Role>,
    messages: Meanings<LabelId>,
    allocations: Meanings<LabelId>,
    arguments: Meanings<(Option<i64>, Arguments)>,
}

pub fn read(tables: &Tables, names: &Names) -> Result<Vec<Calls>> {
    let mut wanted = ["id", "pid", "tid", "start", "end", "apiname_id"].map(Required).to_vec();
    wanted.extend(["args_id", "domain_id"].map(Optional));
    let scan = tables.scan("api", &wanted)?;
    let strings = strings::index(tables, "string")?;
    let arguments =
        strings::index(tables, if tables.has("ustring") { "ustring" } else { "string" })?;
    let start = || {
        Ok(Reader {
            names,
            strings: strings.lookup()?,
            argument_strings: arguments.lookup()?,
            roles: Meanings::default(),
            messages: Meanings::default(),
            allocations: Meanings::default(),
            arguments: Meanings::default(),
        })
    };
    let visit = |reader: &mut Reader,
                 (writers, sessions, notes): &mut (_, BTreeMap<_, _>, _),
                 row: &Row| {
        let first = (row.required(1)?, row.required(3)?);
        sessions.entry(session(row.required(0)?)).or_insert(first);
        reader.add(writers, notes, row)
    };
    let end =
        |(writers, sessions, notes)| Ok(Calls { events: parts::finish(writers)?, sessions, notes });
    parts::read(&scan, &tables.workers, start, visit, end)
}

impl Reader<'_> {
    fn add(&mut self, writers: &mut Writers, notes: &mut Notes, row: &Row) -> Result<()> {
        let (id, thread, names) = (row.required(0)?, row.integer(2)?, self.names);
        let span = Span { start: row.required(3)?, end: row.required(4)? };
        let (name, arguments, domain) = (row.integer(5)?, row.integer(6)?, row.integer(7)?);
        let role = self.roles.get([name, domain], || {
            let name = strings::bytes(&mut self.strings, name)?;
            role(names, &name, &strings::bytes(&mut self.strings, domain)?)
        })?;
        let mut argument_text = || strings::bytes(&mut self.argument_strings, arguments);
        let writer = writers.entry(Some(row.required(1)?)).or_default();
        let blame = |error: crate::base::error::Error| row.fault(&error.to_string());
        match role {
            Role::Overhead => {}
            Role::Marker => {
                let kind = if span.start == span.end { Kind::Instant } else { Kind::Region };
                let label = self.messages.get([arguments, Some(kind as i64)], || {
                    names.label(kind, Some(domain::MARKERS), &argument_text()?)
                })?;
                let mut marker = writer.push(kind, label, span).map_err(blame)?;
                marker.set(Field::Id, id);
                marker.set(Field::Thread, thread);
            }
            Role::Call(label, action, has_stream) => {
                let (key, recorded) = self.arguments.get([arguments, None], || {
                    let (object, recorded) = Arguments::read(&argument_text()?);
                    Ok((object.map(|object| names.arguments_key(&object)).transpose()?, recorded))
                })?;
                let Arguments { address, bytes, copied_bytes, stream, is_object } = recorded;
                notes.has_objects |= is_object;
                if let Some(copied) = copied_bytes {
                    notes.copy_sizes.try_push((id, copied))?;
                }
                let mut call = writer.push(Kind::Region, label, span).map_err(blame)?;
                call.set(Field::Id, id);
                call.set(Field::Launch, id);
                call.set(Field::Thread, thread);
                call.set(Field::Arguments, key);
                call.set(Field::Stream, stream.filter(|_| has_stream));

                let Some(action) = action else { return Ok(()) };
                notes.largest_allocation = notes.largest_allocation.max(bytes);
                if address.is_some_and(|address| address != 0)
                    && (action == FREE || bytes.is_some())
                {
                    let make = || names.label(Kind::Allocation, None, action.as_bytes());
                    let label = self.allocations.get([name, None], make)?;
                    let mut allocation = writer.push(Kind::Allocation, label, span)?;
                    allocation.set(Field::Launch, id);
                    allocation.set(Field::Thread, thread);
                    allocation.set(Field::Address, address);
                    allocation.set(Field::Bytes, bytes);
                }
            }
        }
        Ok(())
    }
}

const FREE: &str = "FREE";

/// Schema 2 records no domain, so there the name decides.
fn role(names: &Names, name: &[u8], recorded_domain: &[u8]) -> Result<Role> {
    let has = |part: &str| memmem::find(name, part.as_bytes()).is_some();
    let is_overhead = has("Table::writeRows")
        || has("DataSource::")
        || matches!(name, b"hcc_activity_callback" | b"rpdflush" | b"BLOCKING")
        || recorded_domain == b"rpd_tracer";
    if is_overhead {
        return Ok(Role::Overhead);
    } else if name == b"UserMarker" {
        return Ok(Role::Marker);
    }
    let prefixes =
        [("hip", "hip"), ("__hip", "hip"), ("hsa_", "hsa"), ("nccl", "rccl"), ("cuda", "cuda")];
    let by_name = prefixes.iter().find(|(prefix, _)| name.starts_with(prefix.as_bytes()));
    let domain = match recorded_domain {
        b"roctx" | b"nvtx" => Some(domain::MARKERS.into()),
        recorded => category_domain(&text::escape_invalid(recorded)),
    };
    let domain = domain.unwrap_or_else(|| Arc::from(by_name.map_or("other", |(_, own)| own)));
    let action = match name {
        b"hipMalloc" => Some("ALLOC"),
        b"hipFree" => Some(FREE),
        _ => None,
    };
    let label = names.label(Kind::Region, Some(&domain), name)?;
    let has_stream = Effect::of(&names.labels.get(label)).is_some_and(Effect::has_stream);
    Ok(Role::Call(label, action, has_stream))
}
