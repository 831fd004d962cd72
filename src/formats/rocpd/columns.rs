//! Where each kind of event keeps each of its fields.

use crate::storage::scan::Wanted::{self, Optional, Required, Skipped};
use crate::trace::{Field, Kind};

pub fn table(kind: Kind) -> &'static str {
    match kind {
        Kind::Kernel => "kernel_dispatch",
        Kind::Copy => "memory_copy",
        Kind::Allocation | Kind::Scratch => "memory_allocate",
        Kind::Region => "region",
        Kind::Instant => "sample",
    }
}

/// The columns of an event's start, end and name.
pub fn heads(kind: Kind) -> [&'static str; 3] {
    match kind {
        Kind::Kernel => ["start", "end", "kernel_id"],
        Kind::Copy | Kind::Region => ["start", "end", "name_id"],
        Kind::Allocation | Kind::Scratch => ["start", "end", "type"],
        Kind::Instant => ["timestamp", "timestamp", "track_id"],
    }
}

/// Skipped for a field that is not in the event's own row.
pub fn column(kind: Kind, field: Field) -> Wanted {
    match (field, kind) {
        (Field::Id, _) => Optional("id"),
        (Field::CounterKey, _) => Required("event_id"),
        (Field::Arguments, _) => Optional("event_id"),
        (Field::Agent, Kind::Copy) => Required("dst_agent_id"),
        (Field::Agent, Kind::Kernel) => Required("agent_id"),
        (Field::Agent, _) => Optional("agent_id"),
        (Field::SourceAgent, Kind::Copy) => Required("src_agent_id"),
        (Field::SourceAgent, _) => Skipped,
        (Field::Queue, _) => Optional("queue_id"),
        (Field::Stream, _) => Optional("stream_id"),
        (Field::Thread, Kind::Region) => Required("tid"),
        (Field::Thread, _) => Optional("tid"),
        (Field::Bytes, _) => Optional("size"),
        (Field::Address, _) => Optional("address"),
        (Field::DispatchId, _) => Optional("dispatch_id"),
        (Field::GridX, _) => Optional("grid_size_x"),
        (Field::GridY, _) => Optional("grid_size_y"),
        (Field::GridZ, _) => Optional("grid_size_z"),
        (Field::WorkgroupX, _) => Optional("workgroup_size_x"),
        (Field::WorkgroupY, _) => Optional("workgroup_size_y"),
        (Field::WorkgroupZ, _) => Optional("workgroup_size_z"),
        (Field::LdsBytes, _) => Optional("group_segment_size"),
        (Field::ScratchBytes, _) => Optional("private_segment_size"),
        (Field::Vgprs | Field::AccumVgprs | Field::Sgprs, _) => Skipped,
        (
            Field::Launch
            | Field::RegionLabel
            | Field::KernelLabel
            | Field::OperatorLabel
            | Field::Flaws,
            _,
        ) => Skipped,
    }
}
