//! From a file's top-level keys and a rank's events to a process.

use serde_json::Value;

use super::devices::Devices;
use super::launches::{self, Launch};
use crate::error::Result;
use crate::formats::json::Document;
use crate::formats::json::scalar::{integer, unreadable};
use crate::formats::store::{EventTables, Names, Recorded};
use crate::memory::Grow;
use crate::trace::recording::ProcessInfo;
use crate::workers::Workers;

/// The known keys beside `traceEvents`.
#[derive(Default)]
pub struct Header {
    pub has_schema: bool,
    base_time: i64,
    rank: Option<i64>,
    world_size: Option<i64>,
    hostname: Option<String>,
    devices: Vec<Value>,
    is_from_sdk: bool,
    is_cuda: bool,
}

impl Header {
    pub fn read(&mut self, document: &mut Document, key: &[u8]) -> Result<()> {
        self.has_schema |= key == b"schemaVersion";
        self.is_from_sdk |= key == b"rocprofiler-sdk_version";
        self.is_cuda |= key == b"cupti_version";
        match (key, document.peek()?) {
            (b"baseTimeNanoseconds", _) => {
                self.base_time = document.small(|cursor| {
                    let raw = cursor.raw()?;
                    integer(raw).ok_or_else(|| unreadable("a time", "baseTimeNanoseconds", raw))
                })?
            }
            (b"distributedInfo", Some(b'{')) => document.object(|document, key| {
                let number = match key {
                    b"rank" => &mut self.rank,
                    b"world_size" => &mut self.world_size,
                    _ => return document.skip(),
                };
                *number = document.small(|cursor| cursor.raw().map(integer))?.filter(|it| *it >= 0);
                Ok(())
            })?,
            (b"host_name", Some(b'"')) => {
                let name = document.small(|cursor| cursor.value())?;
                self.hostname = name.as_str().filter(|name| !name.is_empty()).map(String::from);
            }
            (b"deviceProperties", Some(b'[')) => {
                if let Value::Array(devices) = document.small(|cursor| cursor.value())? {
                    self.devices = devices;
                }
            }
            _ => document.skip()?,
        }
        Ok(())
    }
}

/// What some of the file says about one process.
#[derive(Default)]
pub struct Part {
    pub events: EventTables,
    pub launches: Vec<Launch>,
    pub devices: Devices,
    pub pid: Option<i64>,
    /// It shows that the writer swapped every `grid` and `block`.
    pub has_oversized_block: bool,
}

impl Part {
    pub fn append(&mut self, later: Self) -> Result<()> {
        self.devices.merge(later.devices);
        self.pid = self.pid.or(later.pid);
        self.has_oversized_block |= later.has_oversized_block;
        self.launches.try_append(later.launches)?;
        self.events.append(later.events)
    }

    pub fn finish(
        self,
        merged_rank: Option<i64>,
        header: &Header,
        names: &Names,
        workers: &Workers,
    ) -> Result<Recorded> {
        let Self { mut events, launches, mut devices, pid, has_oversized_block } = self;
        launches::join(&mut events, launches, has_oversized_block, names, workers)?;
        events.shift(header.base_time)?;
        devices.is_cuda |= header.is_cuda;
        Ok(Recorded {
            name: merged_rank.map_or(String::new(), |rank| format!("rank {rank}")),
            info: ProcessInfo {
                rank: merged_rank.or(header.rank),
                world_size: header.world_size,
                pid,
                hostname: header.hostname.clone(),
                clock_hint: Some("epoch".into()),
                ..ProcessInfo::default()
            },
            agents: devices.agents(&header.devices, header.is_from_sdk, &mut events)?,
            events,
            ..Recorded::default()
        })
    }
}
