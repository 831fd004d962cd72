//! One process's lanes in a view of the timeline: its critical path, its threads and its streams.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::on_path::{self, OnPath};
use super::slices::{Colour, Lane, Look, Room, Slice, condense, events, name};
use super::table::Texts;
use crate::analysis::operators::calls::Calls;
use crate::analysis::replay::joins::Joins;
use crate::analysis::replay::path::{self, Part, Segment};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::base::text;
use crate::execution::gpu_work::{Class, WorkId};
use crate::execution::operators::Operators;
use crate::execution::tree::NodeId;
use crate::report::timeline::lanes::Lanes;
use crate::trace::event::runtime_calls::Effect;
use crate::trace::figures::tensor_shapes;
use crate::trace::{Reader, Span, domain};

const MOST_THREADS: usize = 3;
const MOST_DEPTH: usize = 6;
const MOST_GPU_LANES: usize = 16;

pub struct Group {
    title: String,
    window: Span,
    lanes: Vec<Lane<Look>>,
    /// Events on lanes past the limits.
    left_out: usize,
}

impl Group {
    /// `margin` is the part of its window that lies before the time 0.
    pub fn data(&self, margin: i64, texts: &mut Texts, shrink: usize) -> Value {
        let count: usize = self.lanes.iter().map(|lane| lane.slices.len()).sum();
        let zero = i128::from(self.window.start) + i128::from(margin);
        let lanes = condense(self.lanes.clone(), self.window, count / shrink);
        json!({"title": self.title, "leftOut": self.left_out, "lanes": Vec::from_iter(lanes.iter().map(|lane| lane.data(zero, texts)))})
    }
}

struct Process<'a> {
    reader: &'a Reader,
    calls: Arc<Calls>,
    operators: Operators,
}

/// A group for each window, with at most about `budget` slices.
pub fn read(reader: &Reader, joins: &Joins, windows: &[Span], budget: usize) -> Result<Vec<Group>> {
    let mut process =
        Process { reader, calls: Calls::read(reader)?, operators: Operators::read(reader)? };
    let rooms = Vec::from_iter(windows.iter().map(|&window| Room { window, slices: budget }));
    let drafts = rooms.iter().map(|room| process.draft(*room)).collect::<Result<Vec<_>>>()?;
    let shown = try_collect(drafts.iter().flat_map(|draft| process.spans(draft)))?;
    let (path, lanes) = OnPath::read(path::segments(reader, joins, false)?, &rooms, shown)?;
    drafts.into_iter().zip(lanes).map(|(draft, lane)| process.group(draft, lane, &path)).collect()
}

/// A group whose events are chosen, and not yet described.
struct Draft {
    room: Room,
    threads: Vec<Lane<NodeId>>,
    streams: Vec<Lane<WorkId>>,
    left_out: usize,
}

impl Process<'_> {
    fn draft(&self, room: Room) -> Result<Draft> {
        let (mut left_out, most) = (0, 2 * room.slices / 5);
        let streams = condense(self.streams(room, &mut left_out)?, room.window, most);
        self.reader.workers.advance(0)?;
        let threads = condense(self.threads(room, &mut left_out)?, room.window, most);
        Ok(Draft { room, threads, streams, left_out })
    }

    fn spans(&self, draft: &Draft) -> impl Iterator<Item = Span> {
        let regions = draft.threads.iter().flat_map(|lane| &lane.slices);
        let work = draft.streams.iter().flat_map(|lane| &lane.slices);
        (regions.map(|it| self.operators.nesting.tree[it.what].span))
            .chain(work.map(|it| self.calls.work[it.what].span))
    }

    fn group(&mut self, draft: Draft, path_lane: Lane<Segment>, path: &OnPath) -> Result<Group> {
        let (Room { window, slices }, left_out, mut lanes) =
            (draft.room, draft.left_out, Vec::new());
        for lane in condense(vec![path_lane], window, slices / 5) {
            lanes.push(lane.described(|it| Ok(on_path::look(&it.what)))?);
        }
        for lane in draft.threads {
            lanes.push(lane.described(|it| self.host_look(it, path))?);
        }
        for lane in draft.streams {
            lanes.push(lane.described(|it| Ok(self.work_look(it, path)))?);
        }
        lanes.retain(|lane| !lane.slices.is_empty());
        Ok(Group { title: self.reader.process.title(), window, lanes, left_out })
    }

    fn streams(&self, room: Room, left_out: &mut usize) -> Result<Vec<Lane<WorkId>>> {
        let (work, mut streams) = (&self.calls.work, BTreeMap::<_, (Lanes, Vec<Vec<_>>)>::new());
        for (it, id) in work.all.iter().zip(0..).filter(|(it, _)| it.span.overlaps(room.window)) {
            let (lanes, slices) =
                streams.entry(it.stream).or_insert_with(|| (Lanes::new(false), Vec::new()));
            let number = lanes.place(it.span)?;
            slices.resize_with(slices.len().max(number + 1), Vec::new);
            room.add(&mut slices[number], Slice::new(it.span, id))?;
        }
        let lanes = streams.into_iter().flat_map(|(stream, (_, all))| {
            all.into_iter()
                .zip(0..)
                .map(move |(slices, number)| (work.streams[stream as usize], number, slices))
        });
        let mut lanes = try_collect(lanes)?;
        // Those with the most time stay. Streams are numbered as threads meet them, so their ids order them.
        lanes.sort_by_cached_key(|(stream, number, slices)| {
            (Reverse(slices.iter().map(|it| it.span.length()).sum::<i128>()), *stream, *number)
        });
        *left_out += lanes.iter().skip(MOST_GPU_LANES).map(|it| events(&it.2)).sum::<usize>();
        lanes.truncate(MOST_GPU_LANES);
        lanes.sort_by_key(|(stream, number, _)| (*stream, *number));
        Ok(lanes
            .into_iter()
            .map(|(stream, number, slices)| Lane {
                title: if number == 0 { stream.title() } else { String::new() },
                is_gpu: true,
                slices,
            })
            .collect())
    }

    fn threads(&self, room: Room, left_out: &mut usize) -> Result<Vec<Lane<NodeId>>> {
        let (tree, mut threads, mut open) =
            (&self.operators.nesting.tree, Vec::<(_, Vec<Vec<_>>)>::new(), Vec::new());
        for (id, node) in tree
            .iter()
            .filter(|(_, it)| it.span.overlaps(room.window) && it.span.start < it.span.end)
        {
            if threads.last().is_none_or(|(thread, _)| *thread != node.thread) {
                threads.try_push((node.thread, vec![Vec::new(); MOST_DEPTH]))?;
                open.clear();
            }
            while open.pop_if(|end| *end <= node.span.start).is_some() {}
            // A call is what the path and the GPU wait for, so it is shown however deep it lies.
            let depth = if tree.is_call(node) && open.len() >= MOST_DEPTH - 1 {
                MOST_DEPTH - 1
            } else {
                open.len()
            };
            let lane = threads
                .last_mut()
                .and_then(|(_, lanes)| lanes.get_mut(depth))
                .filter(|_| tree.is_call(node) || depth < MOST_DEPTH - 1);
            match lane.filter(|lane| {
                lane.last().is_none_or(|last: &Slice<_>| last.span.end <= node.span.start)
            }) {
                Some(lane) => room.add(lane, Slice::new(node.span, id))?,
                None => *left_out += 1,
            }
            open.try_push(node.span.end)?;
        }
        let count = |lanes: &[Vec<Slice<NodeId>>]| lanes.iter().map(|it| events(it)).sum::<usize>();
        let ids = self.reader.threads()?;
        let tid = |thread| tree.thread_of(thread).and_then(|key| *ids.get(&key)?);
        threads.sort_by_key(|(thread, lanes)| (Reverse(count(lanes)), tid(*thread)));
        *left_out +=
            threads.iter().skip(MOST_THREADS).map(|(_, lanes)| count(lanes)).sum::<usize>();
        threads.truncate(MOST_THREADS);
        threads.sort_by_key(|(thread, _)| tid(*thread));
        let lanes = threads.into_iter().flat_map(|(thread, lanes)| {
            let title = tid(thread).map_or("Host".into(), |tid| format!("Thread {tid}"));
            lanes.into_iter().zip(0..).map(move |(slices, depth)| Lane {
                title: if depth == 0 { title.clone() } else { String::new() },
                is_gpu: false,
                slices,
            })
        });
        Ok(lanes.collect())
    }

    fn host_look(&mut self, slice: &Slice<NodeId>, path: &OnPath) -> Result<Look> {
        let (id, tree) = (slice.what, self.operators.nesting.tree.clone());
        let (label, is_operator) = (tree.label(id), self.operators.name(id).is_some());
        let shapes = is_operator
            .then(|| self.operators.operation(self.reader, id).map(|it| it.shapes.clone()))
            .transpose()?;
        let colour = match label.domain.as_deref() {
            _ if is_operator => Colour::Operator,
            Some(domain::MARKERS) => Colour::Range,
            Some(domain::MPI) => Colour::Communication,
            _ if Effect::of(label).is_some_and(Effect::blocks) => Colour::Wait,
            _ => Colour::Call,
        };
        let detail =
            text::shorten(&shapes.flatten().as_deref().map(tensor_shapes).unwrap_or_default(), 300)
                .into();
        Ok(Look {
            name: name(label),
            detail,
            colour,
            is_critical: 2 * path.time(tree[id].span, label, |it| it.part == Part::Host)
                > tree[id].span.length(),
        })
    }

    fn work_look(&self, slice: &Slice<WorkId>, path: &OnPath) -> Look {
        let (work, id) = (&self.calls.work, slice.what);
        let (label, stream) = (work.label(&work[id]), work.streams[work[id].stream as usize]);
        let operator = self.calls.owner(id).map(|call| self.calls.task(call));
        let operator = operator.map(|it| {
            format!("{} {}", it.name, it.shapes.as_deref().map(tensor_shapes).unwrap_or_default())
        });
        let colour = match work.class(&work[id]) {
            Class::Compute => Colour::Compute,
            Class::Collective => Colour::Communication,
            Class::Copy | Class::CopyKernel => Colour::Copy,
        };
        let is_own = |it: &Segment| {
            (it.gpu, it.stream) == (Some(stream.gpu), stream.id)
                && !matches!(it.part, Part::Launch | Part::Queue)
        };
        let detail = text::shorten(operator.as_deref().unwrap_or_default().trim_end(), 300).into();
        Look {
            name: name(label),
            detail,
            colour,
            is_critical: path.time(work[id].span, label, is_own) > 0,
        }
    }
}
