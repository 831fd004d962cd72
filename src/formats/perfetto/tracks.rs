//! The tracks that events lie on, and what each tells of them.

use foldhash::HashMap;

use super::messages::TrackDescriptor;
use super::numbers::number_after;
use super::readings::Gauge;
use crate::base::error::Result;
use crate::base::memory::Tally;

/// No writer nests tracks deeper, and a damaged file may have a circle.
const MOST_DEPTH: usize = 16;

#[derive(Default)]
pub struct Track {
    parent: u64,
    pub pid: Option<i64>,
    pub tid: Option<i64>,
    pub command: Option<String>,
    /// These are from its name, and all that GPU work has if annotations were switched off.
    pub gpu: Option<i64>,
    pub queue: Option<i64>,
    pub stream: Option<i64>,
    pub gauge: Option<Gauge>,
}

#[derive(Default)]
pub struct Tracks(HashMap<u64, Track>);

impl Tracks {
    /// Each sequence describes a track again, and some leave its name out.
    pub fn describe(&mut self, it: &TrackDescriptor, tally: &mut Tally) -> Result<()> {
        self.0.try_reserve(1)?;
        let track = self.0.entry(it.uuid).or_default();
        let name = if it.name.is_empty() { &it.static_name } else { &it.name };
        track.parent = if it.process.is_some() { 0 } else { it.parent };
        if let Some(process) = &it.process {
            let command = String::from_utf8_lossy(&process.command.join(&b' ')).into_owned();
            tally.add(command.len())?;
            track.pid = Some(process.pid.into());
            track.command = Some(command).filter(|it| !it.is_empty()).or(track.command.take());
        }
        if let Some(thread) = &it.thread {
            (track.pid, track.tid) = (Some(thread.pid.into()), Some(thread.tid));
        }
        if !name.is_empty() {
            track.gpu = number_after(name, "GPU Kernel Dispatch [");
            track.queue = number_after(name, "Queue ");
            track.stream = number_after(name, "HIP Activity Stream ");
            tally.add(64 + name.len())?;
            track.gauge = it.counter.as_ref().map(|counter| Gauge::new(name, counter));
        }
        Ok(())
    }

    #[inline]
    pub fn get(&self, uuid: u64) -> Option<&Track> {
        self.0.get(&uuid)
    }

    /// The uuid of a track's process, which need not be described yet.
    #[inline]
    pub fn process_of(&self, mut uuid: u64) -> Option<u64> {
        for depth in 0..MOST_DEPTH {
            match self.get(uuid) {
                None => return (depth > 0).then_some(uuid),
                Some(Track { parent: 0, pid, .. }) => return pid.map(|_| uuid),
                Some(track) => uuid = track.parent,
            }
        }
        None
    }

    /// The uuids of the described processes, in order.
    pub fn processes(&self) -> Vec<u64> {
        let is_process = |track: &Track| track.pid.is_some() && track.tid.is_none();
        let mut all = Vec::from_iter(self.0.iter().filter(|it| is_process(it.1)).map(|it| *it.0));
        all.sort_unstable();
        all
    }
}
