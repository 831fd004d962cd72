//! From packets to the events of each process.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::annotations::{Annotations, Arguments};
use super::categories::{Categories, Meaning};
use super::messages::{BEGIN, COUNTER, END, INSTANT, Packet, TrackEvent, Value};
use super::process::{Process, Slice};
use super::sequence::Sequence;
use super::tracks::Tracks;
use crate::base::error::{Fault, Result, bail};
use crate::base::memory::{Grow, Tally};
use crate::base::text::counted;
use crate::formats::store::{Names, Recorded};
use crate::trace::{Field, Kind, Span};

/// A slice that has begun. It is None if it is left out, or was added since it told its own end.
type Open = Option<Box<(u64, Slice<Vec<(Field, i64)>>)>>;

pub struct Reader<'a> {
    names: &'a Names,
    sequences: HashMap<u32, Sequence>,
    categories: Categories,
    tracks: Tracks,
    /// By sequence and track.
    open: HashMap<(u32, u64), Vec<Open>>,
    /// By the uuid of their track.
    processes: BTreeMap<u64, Process>,
    annotations: Annotations,
    arguments: Arguments,
    has_overflowed: bool,
    /// Events whose category or name was in a packet that is not there.
    nameless: u64,
    tally: Tally,
}

impl<'a> Reader<'a> {
    pub fn new(names: &'a Names) -> Self {
        let (sequences, categories, tracks, open, processes, annotations, arguments, tally) =
            Default::default();
        Self {
            names,
            sequences,
            categories,
            tracks,
            open,
            processes,
            annotations,
            arguments,
            has_overflowed: false,
            nameless: 0,
            tally,
        }
    }

    pub fn add(&mut self, packet: &Packet) -> Result<()> {
        if !packet.compressed.is_empty() {
            bail!(
                "its packets are compressed; unpack them with Perfetto's traceconv decompress_packets"
            );
        }
        if let Some(track) = &packet.track {
            self.tracks.describe(track, &mut self.tally)?;
        }
        let mut buffers = packet.statistics.iter().flat_map(|it| &it.buffers);
        self.has_overflowed |=
            buffers.any(|it| it.chunks_overwritten | it.chunks_discarded | it.writer_losses != 0);
        self.sequences.try_reserve(1)?;
        let sequence = self.sequences.entry(packet.sequence).or_default();
        sequence.update(packet, &mut self.categories, &mut self.tally)?;
        let (event, time) = (&packet.event, sequence.time(packet));
        let track = event.track.unwrap_or(sequence.default_track);
        let owner = || {
            self.tracks
                .process_of(track)
                .or_else(|| self.tracks.process_of(sequence.default_track))
                .unwrap_or(0)
        };
        match event.phase {
            END => {
                let open =
                    self.open.get_mut(&(packet.sequence, track)).and_then(Vec::pop).flatten();
                let Some((owner, mut slice)) = open.map(|open| *open) else { return Ok(()) };
                slice.span.end = time?;
                process(&mut self.processes, owner, &mut self.tally)?
                    .add(&slice, self.tracks.get(track))
            }
            COUNTER => {
                // rocprofv3 begins some tracks with a zero from before the clock started.
                let Ok(time) = time else { return Ok(()) };
                let value = event.real.unwrap_or(event.integer as f64);
                process(&mut self.processes, owner(), &mut self.tally)?
                    .readings
                    .try_push((track, time, value))
            }
            BEGIN => {
                let owner = owner();
                let open = self.begin(packet, owner, track, time?)?;
                self.open.try_reserve(1)?;
                self.open.entry((packet.sequence, track)).or_default().try_push(open)
            }
            INSTANT => {
                let owner = owner();
                self.begin(packet, owner, track, time?).map(drop)
            }
            _ => Ok(()),
        }
    }

    fn begin(&mut self, packet: &Packet, owner: u64, track: u64, time: i64) -> Result<Open> {
        let (event, sequence) = (&packet.event, &self.sequences[&packet.sequence]);
        let Some((category, name)) =
            sequence.category(event, &mut self.categories)?.zip(sequence.name(event))
        else {
            self.nameless += 1;
            return Ok(None);
        };
        let (is_instant, own) = (event.phase == INSTANT, &mut self.annotations);
        let Some(meaning) = self.categories.meaning(category, name, is_instant, self.names)? else {
            return Ok(None);
        };
        let Meaning { kind, .. } = meaning;
        own.read(event, sequence, kind.is_gpu_work())?;
        if own.get(Field::Launch).is_none() {
            own.fields.extend(launch_id(event, owner).map(|id| (Field::Launch, id)));
        }
        if kind == Kind::Region {
            let arguments = self.arguments.read(event, sequence, self.names)?;
            own.fields.extend(arguments.map(|key| (Field::Arguments, key)));
        }
        let process = process(&mut self.processes, owner, &mut self.tally)?;
        if kind == Kind::Kernel && !own.counters.is_empty() {
            let values = own.counters.iter().map(|at| &event.annotations[*at]).filter_map(|it| {
                match it.value {
                    Some(Value::Real(value)) => Some((sequence.named_key(it)?.1, value)),
                    _ => None,
                }
            });
            let key = process.counted.add(values, meaning.label, own.is_converted)?;
            own.fields.push((Field::CounterKey, key));
        }
        let end = if is_instant { Some(time) } else { own.end };
        let span = Span { start: time, end: end.unwrap_or(time) };
        if end.is_some() {
            return process
                .add(&Slice { meaning, span, fields: &own.fields }, self.tracks.get(track))
                .map(|()| None);
        }
        self.tally.add(128)?;
        Ok(Some(Box::new((owner, Slice { meaning, span, fields: own.fields.clone() }))))
    }

    /// `cut_at` is the offset of a packet within which the file ends.
    pub fn finish(mut self, cut_at: Option<u64>) -> Result<Vec<Recorded>> {
        let unfinished = self.open.values().flatten().flatten().count() as u64;
        let faults = Vec::from_iter(
            loss(cut_at, self.has_overflowed, self.nameless)
                .or_else(|| unfinished_events(unfinished)),
        );
        if self.processes.is_empty() {
            self.processes
                .insert(self.tracks.processes().first().copied().unwrap_or(0), Process::default());
        }
        let finish = |(uuid, process): (u64, Process)| {
            let mut recorded = process.finish(uuid, &self.tracks)?;
            recorded.faults.extend(faults.iter().cloned());
            Ok(recorded)
        };
        self.processes.into_iter().map(finish).collect()
    }
}

#[inline]
fn process<'a>(
    all: &'a mut BTreeMap<u64, Process>,
    uuid: u64,
    tally: &mut Tally,
) -> Result<&'a mut Process> {
    if !all.contains_key(&uuid) {
        tally.add(4096)?;
    }
    Ok(all.entry(uuid).or_default())
}

/// A flow's id is the correlation id, which most writers mix with their process's uuid.
fn launch_id(event: &TrackEvent, process: u64) -> Option<i64> {
    event.flows.first().map(|flow| ((flow ^ process).min(*flow) & i64::MAX as u64) as i64)
}

fn loss(cut_at: Option<u64>, has_overflowed: bool, nameless: u64) -> Option<Fault> {
    const LARGER: &str = "Totals are too low, and idle time is not the run's. Record a shorter run, or \
        raise rocprofv3's --perfetto-buffer-size or rocprof-sys's ROCPROFSYS_PERFETTO_BUFFER_SIZE_KB.";
    let (detail, advice) = match cut_at {
        Some(offset) => (
            format!(
                "the file is cut off within the packet at byte {offset}, so it lacks all later events"
            ),
            "Totals are too low, and idle time is not the run's. Copy the file again, or record again if the job was killed.",
        ),
        None if has_overflowed => {
            ("the profiler's buffer overflowed, and it dropped events".into(), LARGER)
        }
        None if nameless > 0 => (
            format!(
                "the trace lacks the names of {}, which are left out",
                counted(nameless, "event")
            ),
            LARGER,
        ),
        None => return None,
    };
    Some(Fault { rule: "lost_work", subject: None, detail, advice })
}

fn unfinished_events(count: u64) -> Option<Fault> {
    (count > 0).then(|| Fault {
        rule: "unfinished_events",
        subject: None,
        detail: format!("left out {} that began and never ended", counted(count, "event")),
        advice: "They were running when the recording stopped. Let the program exit normally if they matter.",
    })
}
