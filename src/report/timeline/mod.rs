//! A process's events, laid out on the tracks of a timeline viewer.

pub mod chrome;
pub(super) mod lanes;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use self::lanes::Lanes;
use crate::analysis::replay::joins::Joins;
use crate::analysis::replay::path;
use crate::analysis::time::steps::{self, Step, Steps};
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::execution::operators::Operation;
use crate::execution::origins::{Origins, Piece};
use crate::trace::event::batch::NULL;
use crate::trace::reader::agents::gpu_fields;
use crate::trace::source::query::Naming;
use crate::trace::source::readings::Sample;
use crate::trace::{Event, Field, Kind, Label, LabelId, Query, Reader, Span, domain};

/// In the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Track {
    CriticalPath,
    Gpu(Option<i64>, GpuTrack),
    Thread(Option<i64>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum GpuTrack {
    Steps,
    Queue(i64),
    Stream(i64),
    Kernels,
    Copies,
}

pub struct Slice {
    pub span: Span,
    pub label: LabelId,
    launch_id: i64,
    detail: i64,
    /// An operator itself, or the one that GPU work comes from.
    pub operation: Option<Arc<Operation>>,
}

impl Slice {
    pub fn launch_id(&self) -> Option<i64> {
        Some(self.launch_id).filter(|id| *id != NULL)
    }

    /// A kernel's dispatch id, the bytes of a copy or an allocation, or a step's number.
    pub fn detail(&self) -> Option<i64> {
        Some(self.detail).filter(|detail| *detail != NULL)
    }
}

/// Slices that nest or are apart, by start and the longest first.
pub struct Lane {
    pub track: Track,
    /// From 0 in its track.
    pub number: usize,
    pub slices: Vec<Slice>,
}

/// What must be known of every process before the first is laid out.
pub struct Survey {
    /// The earliest time that is shown.
    pub first: Option<i64>,
    /// Events with no time, or that end before they start.
    pub left_out: u64,
    pub steps: Vec<Step>,
}

pub struct Layout {
    pub lanes: Vec<Lane>,
    pub labels: Vec<Arc<Label>>,
    pub samples: Vec<Sample>,
    /// By launch id, the start of the earliest call and the index of its lane.
    calls: HashMap<i64, (i64, usize)>,
}

fn has_place(kind: Kind, span: Span) -> bool {
    !span.is_reversed() && (span != Span::UNTIMED || kind == Kind::Instant)
}

impl Survey {
    pub fn read(reader: &Reader) -> Result<Self> {
        let (mut starts, mut left_out) = (Vec::new(), 0);
        for kind in Kind::DISJOINT {
            let visit = |(extent, left_out): &mut (Option<Span>, u64), event: &Event| {
                if has_place(kind, event.span) {
                    event.span.widen(extent);
                } else {
                    *left_out += 1;
                }
                Ok(())
            };
            let query = Query::of(kind).naming(Naming::Unused);
            for (extent, count) in reader.fold(&query, Default::default, visit)? {
                starts.extend(extent.map(|extent| extent.start));
                left_out += count;
            }
        }
        starts.extend(reader.samples()?.first().map(|sample| sample.time));
        let steps = steps::rows(reader, &*Steps::read(reader, None)?)?;
        let first = starts.into_iter().chain(steps.iter().map(|step| step.span.start)).min();
        Ok(Self { first, left_out, steps })
    }
}

type Tracks = BTreeMap<Track, Vec<Slice>>;

fn read_kind(reader: &Reader, kind: Kind, tracks: &mut Tracks) -> Result<()> {
    let (fields, detail): (&[_], _) = match kind {
        Kind::Kernel => (&[Field::Queue, Field::Stream], Some(Field::DispatchId)),
        Kind::Copy => (&[], Some(Field::Bytes)),
        Kind::Allocation => (&[Field::Thread], Some(Field::Bytes)),
        Kind::Region => (&[Field::Thread], Some(Field::Arguments)),
        _ => (&[Field::Thread], None),
    };
    let query = Query::of(kind).with(fields).with(detail.as_slice()).with(gpu_fields(kind));
    let (agents, threads) = (reader.agents()?, reader.threads()?);
    let track = |event: &Event| -> Result<Track> {
        let own = match kind {
            Kind::Kernel => (event.get(Field::Queue).map(GpuTrack::Queue))
                .or(event.get(Field::Stream).map(GpuTrack::Stream))
                .unwrap_or(GpuTrack::Kernels),
            Kind::Copy => GpuTrack::Copies,
            _ => {
                return Ok(Track::Thread(
                    event.get(Field::Thread).and_then(|id| *threads.get(&id)?),
                ));
            }
        };
        Ok(Track::Gpu(agents.gpu_of(reader.events(), kind, event)?, own))
    };
    let visit = |own: &mut Tracks, event: &Event| {
        if !has_place(kind, event.span) {
            return Ok(());
        }
        own.entry(track(event)?).or_default().try_push(Slice {
            span: event.span,
            label: event.label,
            launch_id: event.launch_id().unwrap_or(NULL),
            detail: detail.and_then(|field| event.get(field)).unwrap_or(NULL),
            operation: None,
        })
    };
    let parts = reader.fold(&query.with_launch_id(true), Tracks::new, visit)?;
    let mut parts = parts.into_iter().flatten();
    parts.try_for_each(|(track, slices)| tracks.entry(track).or_default().try_append(slices))
}

/// Gives operators and GPU work their inputs. Until then, a region's detail is its arguments' key.
fn add_operations(reader: &Reader, tracks: &mut Tracks) -> Result<()> {
    let (labels, mut origins, mut known) =
        (reader.labels.all(), Origins::read(reader)?, HashMap::default());
    let has_operators = !origins.operators.is_empty() || !origins.graphs.replays.is_empty();
    for (track, slices) in tracks {
        reader.workers.advance(0)?;
        for slice in slices {
            let label = &labels[slice.label as usize];
            if let (Track::Gpu(gpu, _), true) = (track, has_operators) {
                let piece = Piece {
                    gpu: *gpu,
                    launch_id: slice.launch_id(),
                    label: slice.label,
                    start: slice.span.start,
                };
                slice.operation = origins.operation(reader, piece)?;
            } else if label.kind == Kind::Region {
                let key = std::mem::replace(&mut slice.detail, NULL);
                if key == NULL || label.domain.as_deref() != Some(domain::OPERATORS) {
                    continue;
                }
                if !known.contains_key(&(slice.label, key)) {
                    let operation =
                        Operation::new(label.listed_name(), label, reader.source.arguments(key)?);
                    known.try_reserve(1)?;
                    known.insert((slice.label, key), Arc::new(operation));
                }
                slice.operation = known.get(&(slice.label, key)).cloned();
            }
        }
    }
    Ok(())
}

/// Each segment is named by its kind and by what it runs through.
fn add_path(
    reader: &Reader,
    joins: &Joins,
    tracks: &mut Tracks,
    labels: &mut Vec<Arc<Label>>,
) -> Result<()> {
    let mut known = HashMap::default();
    for segment in path::segments(reader, joins, false)? {
        let key = (segment.part.name(), segment.label.map(|it| it.listed_name()));
        known.try_reserve(1)?;
        let next = labels.len() as LabelId;
        let label = *known.entry(key.clone()).or_insert(next);
        if label == next {
            let name = key.1.map_or(key.0.into(), |name| format!("{}: {name}", key.0));
            labels.try_push(
                Label::new(Kind::Region, Some("critical_path".into()), Some(name.into()), None)
                    .into(),
            )?;
        }
        let slice =
            Slice { span: segment.span, label, launch_id: NULL, detail: NULL, operation: None };
        tracks.entry(Track::CriticalPath).or_default().try_push(slice)?;
    }
    Ok(())
}

impl Layout {
    pub fn read(reader: &Reader, steps: &[Step], joins: &Joins) -> Result<Self> {
        let mut tracks = Tracks::new();
        Kind::DISJOINT.into_iter().try_for_each(|kind| read_kind(reader, kind, &mut tracks))?;
        add_operations(reader, &mut tracks)?;
        let mut labels = reader.labels.all();
        let step_label = labels.len() as LabelId;
        for step in steps {
            let span = step.span;
            let slice = Slice {
                span,
                label: step_label,
                launch_id: NULL,
                detail: step.number as i64,
                operation: None,
            };
            tracks
                .entry(Track::Gpu(Some(step.gpu), GpuTrack::Steps))
                .or_default()
                .try_push(slice)?;
        }
        labels.try_push(Label::new(Kind::Region, Some("steps".into()), None, None).into())?;
        add_path(reader, joins, &mut tracks, &mut labels)?;
        let (lanes, calls) = Default::default();
        let mut layout = Self { lanes, labels, samples: reader.samples()?, calls };
        tracks.into_iter().try_for_each(|(track, slices)| layout.add(reader, track, slices))?;
        Ok(layout)
    }

    fn add(&mut self, reader: &Reader, track: Track, mut slices: Vec<Slice>) -> Result<()> {
        let labels = &self.labels;
        let time = |slice: &Slice| (slice.span.start, Reverse(slice.span.end));
        // Not by label id, which depends on the threads. Of equal spans, a call is the inner one.
        let rest = |slice: &Slice| {
            let label = &labels[slice.label as usize];
            (label.is_call(), slice.launch_id, slice.detail, label.kind, &label.domain, &label.name)
        };
        let order =
            |a: &Slice, b: &Slice| time(a).cmp(&time(b)).then_with(|| rest(a).cmp(&rest(b)));
        reader.workers.sort(&mut slices, &order)?;
        // A kernel that runs during another is no part of it.
        let (first, mut lanes) = (self.lanes.len(), Lanes::new(matches!(track, Track::Thread(_))));
        for (index, slice) in slices.into_iter().enumerate() {
            if index % 4096 == 0 {
                reader.workers.advance(0)?;
            }
            let label = &labels[slice.label as usize];
            let number = if label.kind == Kind::Instant { 0 } else { lanes.place(slice.span)? };
            if first + number == self.lanes.len() {
                self.lanes.try_push(Lane { track, number, slices: Vec::new() })?;
            }
            if let Some(id) = slice.launch_id().filter(|_| label.is_call()) {
                let call = (slice.span.start, first + number);
                self.calls.try_reserve(1)?;
                self.calls.entry(id).and_modify(|known| *known = call.min(*known)).or_insert(call);
            }
            self.lanes[first + number].slices.try_push(slice)?;
        }
        Ok(())
    }

    /// The start and the lane of the call that launched some GPU work. No arrow can run backwards,
    /// as it would where the two clocks are skewed.
    pub fn launch_of(&self, work: &Slice) -> Option<(i64, usize)> {
        let id =
            work.launch_id().filter(|_| self.labels[work.label as usize].kind.is_gpu_work())?;
        self.calls.get(&id).copied().filter(|(start, _)| *start <= work.span.start)
    }
}
