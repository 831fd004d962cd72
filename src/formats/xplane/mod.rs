//! The profiles of JAX and XLA: a plane for each GPU and one for the host, each with lines of events.

mod gpu;
mod host;
mod messages;
mod planes;
mod process;
mod stats;

use std::path::Path;

use self::messages::{Events, Named};
use self::planes::{EVENTS, LINES, PLANES, Role, Space};
use self::process::Process;
use self::stats::Stats;
use super::format::{Claim, Format};
use super::store::{Names, Recorded};
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::storage::protobuf::{Fields, Frame, merge};
use crate::storage::text::TextFile;

pub struct Xplane;

/// Whether the first plane, after its id, has a name such as XLA gives.
fn begins_with_plane(head: &[u8]) -> Option<bool> {
    let plane = Frame::of(head).ok()?.filter(|it| it.number == PLANES && it.is_delimited)?;
    let (mut rest, mut own) = (&head[plane.header..], Named::default());
    for _ in 0..2 {
        let (field, after) = rest.split_at_checked(Frame::of(rest).ok()??.length())?;
        merge(&mut own, field).ok()?;
        if !own.name.is_empty() {
            break;
        }
        rest = after;
    }
    Some(["/host:", "/device:", "Task Env"].iter().any(|it| own.name.starts_with(it.as_bytes())))
}

impl Format for Xplane {
    fn name(&self) -> &'static str {
        "xplane"
    }

    fn advice_without_kernels(&self) -> &'static str {
        "Check that jax.devices() lists a GPU, call block_until_ready() before the trace stops, \
         and run under no other profiler."
    }

    fn is_named_like(&self, name: &str) -> bool {
        name.trim_end_matches(".gz").ends_with(".xplane.pb")
    }

    fn claims_text(&self, path: &Path, head: &[u8]) -> Option<Claim> {
        // Reading a damaged one says where and why.
        let is_damaged = || {
            head.first().is_some_and(|it| *it != 0) && self.is_named_like(&path.to_string_lossy())
        };
        (begins_with_plane(head) == Some(true) || is_damaged()).then_some(Claim::ALONE)
    }

    /// A plane's names come after its events, so the file is read twice.
    fn parse(&self, files: &[TextFile], names: &Names, workers: &Workers) -> Result<Vec<Recorded>> {
        let (file, space) = (&files[0], Space::read(&files[0], workers)?);
        let (mut process, mut planes, mut events) =
            (Process::new(names, &space), space.planes.iter(), Events::default());
        Fields::of_file(file, workers, |fields, frame| {
            let plane = (frame.number == PLANES).then(|| planes.next()).flatten();
            let Some(plane) = plane.filter(|it| it.role != Role::Other) else { return Ok(()) };
            let mut lines = plane.lines.iter();
            fields.enter(frame, |fields, frame| {
                let line = (frame.number == LINES).then(|| lines.next()).flatten();
                let Some((line, lane)) = line.and_then(|it| Some((it, process.lane(plane, it)?)))
                else {
                    return Ok(());
                };
                fields.enter(frame, |fields, frame| {
                    if frame.number != EVENTS {
                        return Ok(());
                    }
                    fields.add_to(frame, &mut events)?;
                    let mut add = |event| process.add(lane, &Stats::of(&event, plane, line)?);
                    events.all.drain(..).try_for_each(&mut add).map_err(|cause| fields.fault(cause))
                })
            })
        })?;
        Ok(vec![process.finish(&space).map_err(|error| file.blame(error))?])
    }
}
