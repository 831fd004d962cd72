//! From a file's top-level keys and a rank's events to a process.

use serde_json::Value;

use super::backward::Ends;
use super::devices::{Devices, is_figure};
use super::graphs::use_of_captures;
use super::launches::{self, RequestedWork, Requests};
use super::merged::Member;
use crate::base::error::{Result, error};
use crate::base::memory::Grow;
use crate::base::workers::Workers;
use crate::formats::store::{EventTables, Names, Recorded};
use crate::storage::json::Document;
use crate::storage::json::scalar::{integer, unreadable};
use crate::trace::reader::recording::{Excerpt, GraphUse, ProcessInfo};
use crate::trace::{Field, Kind, Span};

const BAD_METADATA: &str = "the metadata that starts here is no valid JSON, or the file is cut off \
    in it; PyTorch writes what add_metadata_json and add_metadata are given unchecked, so mend or \
    remove that line";

/// The known keys beside `traceEvents`.
#[derive(Default)]
pub struct Header {
    pub has_schema: bool,
    base_time: i64,
    rank: Option<i64>,
    world_size: Option<i64>,
    pub hostname: Option<String>,
    devices: Vec<Value>,
    is_from_sdk: bool,
    is_from_roctracer: bool,
    is_cuda: bool,
}

impl Header {
    pub fn read(&mut self, document: &mut Document, key: &[u8]) -> Result<()> {
        self.has_schema |= key == b"schemaVersion";
        self.is_from_sdk |= key == b"rocprofiler-sdk_version";
        self.is_from_roctracer |= key == b"roctracer_version";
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
                    _ if matches!(document.peek()?, Some(b',' | b'}')) => return Ok(()),
                    _ => return document.skip(),
                };
                let found = document.small(|cursor| cursor.lenient_raw(None).map(integer))?;
                *number = found.filter(|number| *number >= 0);
                Ok(())
            })?,
            (b"host_name", Some(b'"')) => {
                let name = document.small(|cursor| cursor.value())?;
                self.hostname = name.as_str().filter(|name| !name.is_empty()).map(String::from);
            }
            (b"deviceProperties", Some(b'[')) => {
                self.devices.clear();
                document.array(|document| self.devices.try_push(document.properties(is_figure)?))?
            }
            (b"schemaVersion" | b"displayTimeUnit" | b"traceName", _) => document.skip()?,
            _ if key.ends_with(b"_version") => document.skip()?,
            _ => document.skip_unchecked(BAD_METADATA)?,
        }
        Ok(())
    }
}

/// What some of the file says about one process.
#[derive(Default)]
pub struct Part {
    pub events: EventTables,
    pub launches: Vec<RequestedWork>,
    pub devices: Devices,
    pub pid: Option<i64>,
    /// It shows that the writer swapped every `grid` and `block`.
    pub has_oversized_block: bool,
    pub backward: Ends,
    pub full_queue: Vec<Span>,
    /// The launch id of each call that waits for a stream or makes one wait, and that stream.
    pub waiting_streams: Vec<(i64, i64)>,
    pub begins_capture: bool,
    pub launches_graph: bool,
}

impl Part {
    pub fn append(&mut self, later: Self) -> Result<()> {
        self.devices.merge(later.devices);
        self.pid = self.pid.or(later.pid);
        self.has_oversized_block |= later.has_oversized_block;
        self.begins_capture |= later.begins_capture;
        self.launches_graph |= later.launches_graph;
        self.backward.append(later.backward)?;
        self.full_queue.try_append(later.full_queue)?;
        self.waiting_streams.try_append(later.waiting_streams)?;
        self.launches.try_append(later.launches)?;
        self.events.append(later.events)
    }

    pub fn finish(
        self,
        (member, merged_rank): (Member, Option<i64>),
        header: &Header,
        (names, launched): (&Names, &Names),
        workers: &Workers,
    ) -> Result<Recorded> {
        let Self { mut events, mut devices, mut full_queue, pid, .. } = self;
        let launches = Requests::new(self.launches);
        launches::join(&mut events, &launches, self.has_oversized_block, names, workers)?;
        if self.begins_capture {
            launches::name_kernels(&mut events, &launches, launched, names)?;
        }
        drop(launches);
        add_streams(&mut events, self.waiting_streams)?;
        let graph_use = match (self.launches_graph, self.begins_capture) {
            (true, _) => GraphUse::Launches,
            (false, true) => use_of_captures(&events, names)?,
            (false, false) => GraphUse::Other,
        };
        let span = events.first_start().zip(events.last_end());
        let span = span.map(|(start, end)| Span { start, end });
        // Kineto writes 0 for any time before its base, which is up to three months ago.
        let is_zero_lost = span.is_some_and(|span| span.start >= Span::EARLIEST);
        events.shift(header.base_time, |kind, duration| {
            is_zero_lost || (duration == 0 && kind.is_gpu_work())
        })?;
        let mut backward_links = self.backward.links(workers)?;
        backward_links.retain(|link| !is_zero_lost || link.forward.time != 0);
        full_queue.retain(|span| !span.is_reversed() && (!is_zero_lost || span.start != 0));
        full_queue.sort_unstable();
        let ends =
            backward_links.iter_mut().flat_map(|it| [&mut it.forward.time, &mut it.backward.time]);
        for time in ends.chain(full_queue.iter_mut().flat_map(|it| [&mut it.start, &mut it.end])) {
            let moved = time.checked_add(header.base_time);
            *time = moved.ok_or_else(|| error!("its times do not fit in 64 bits"))?;
        }
        devices.is_cuda |= header.is_cuda;
        let is_from_sdk =
            header.is_from_sdk || (!header.is_from_roctracer && devices.look_like_sdks());
        devices.place_downloads(is_from_sdk, &mut events, names)?;
        let excerpt = span.map(|span| Excerpt {
            span,
            events: Kind::DISJOINT.iter().map(|kind| events.count(*kind)).sum(),
            is_merged: member != Member::Only,
        });
        Ok(Recorded {
            name: member.name(),
            info: ProcessInfo {
                rank: merged_rank.or(header.rank),
                world_size: header.world_size,
                pid,
                hostname: header.hostname.clone(),
                clock_hint: Some("epoch".into()),
                excerpt,
                graph_use,
                ..ProcessInfo::default()
            },
            agents: devices.agents(&header.devices, is_from_sdk, &mut events)?,
            events,
            backward_links,
            full_queue,
            ..Recorded::default()
        })
    }
}

fn add_streams(events: &mut EventTables, mut streams: Vec<(i64, i64)>) -> Result<()> {
    if streams.is_empty() {
        return Ok(());
    }
    streams.sort_unstable();
    events.edit(Kind::Region, |call| {
        let place = |id| streams.binary_search_by_key(&id, |(own, _)| *own).ok();
        call.set(Field::Stream, call.get(Field::Launch).and_then(place).map(|at| streams[at].1));
        Ok(())
    })
}
