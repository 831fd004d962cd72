//! The edge from each kernel of a graph's replay to its node in the graph's capture.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::captures::{self, Capture, Captured, Captures};
use super::edges::runs_after;
use super::gpu_work::{GpuWork, WorkId};
use super::launchers::Launchers;
use super::operators::Operation;
use super::tree::NodeId;
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::event::runtime_calls::Effect;
use crate::trace::{Kind, Label, LabelId, Reader};

/// A replay may lack one in so many of its capture's nodes, and always one.
const MOST_MISSING: usize = 50;

/// One launch of a graph.
pub struct Replay {
    launch_id: i64,
    pub call: NodeId,
    gpu: i64,
    /// In order.
    pub work: Vec<WorkId>,
    /// Its position in `Graphs::matchings`.
    pub matching: usize,
}

/// For each piece of a replay's work, its node, if that is certain.
pub type Matching = Vec<Option<Captured>>;

#[derive(Default)]
pub struct Graphs {
    /// Those whose capture is known, by launch id.
    pub replays: Vec<Replay>,
    pub matchings: Vec<Matching>,
    /// There is none if there are no replays.
    pub work: Option<Arc<GpuWork>>,
}

impl Weigh for Graphs {
    fn bytes(&self) -> usize {
        let work: usize = self.replays.iter().map(|replay| replay.work.bytes()).sum();
        work + self.replays.bytes() + 4 * self.matchings.iter().map(Weigh::bytes).sum::<usize>()
    }
}

impl Graphs {
    pub fn read(reader: &Reader) -> Result<Arc<Self>> {
        let launchers = Launchers::read(reader)?;
        let effects = Effect::by_label(&launchers.tree.labels)?;
        if !effects.contains(&Some(Effect::LaunchesGraph)) {
            return Ok(Arc::default());
        }
        let own = Captures::read(reader)?;
        reader.shared(reader.process.capture_serial(), || {
            let beside = reader.process.captures(&reader.workers)?;
            let beside =
                beside.iter().map(|file| Reader::with(file, &reader.workers, Captures::read));
            let beside = beside.collect::<Result<Vec<_>>>()?;
            let earlier = beside.iter().flat_map(|all| &all.0).map(|capture| (capture, i64::MIN));
            let all: Vec<_> = own.0.iter().map(|it| (it, it.end)).chain(earlier).collect();
            if all.is_empty() {
                Ok(Self::default())
            } else {
                Self::of(reader, &launchers, &effects, &all)
            }
        })
    }

    /// Each capture comes with the time from which it can be replayed.
    fn of(
        reader: &Reader,
        launchers: &Launchers,
        effects: &[Option<Effect>],
        captures: &[(&Capture, i64)],
    ) -> Result<Self> {
        let (work, tree) = (GpuWork::read(reader, true)?, &launchers.tree);
        let mut by_launch = BTreeMap::<(i64, i64), (NodeId, Vec<WorkId>)>::new();
        for (activity, id) in work.all.iter().zip(0..) {
            let Some(call) = launchers.of(reader, activity.launch_id())? else { continue };
            if effects[tree[call].label as usize] == Some(Effect::LaunchesGraph) {
                let key = (tree[call].id, work.streams[activity.stream as usize].gpu);
                by_launch.entry(key).or_insert((call, Vec::new())).1.try_push(id)?;
            }
        }
        // Replays with the same kernels, batch and captures to choose from are matched together.
        let (batch_size, mut alike) =
            (captures::batch_sizes(tree)?, HashMap::<_, Vec<_>>::default());
        for ((launch_id, gpu), (call, own)) in by_launch {
            reader.workers.advance(0)?;

            let labels: Vec<LabelId> = try_collect(own.iter().map(|at| work[*at].label))?;
            let ready =
                captures.iter().map(|it| it.1).filter(|end| *end <= tree[call].span.start).max();
            let is_serial = own
                .windows(2)
                .map(|it| (&work[it[0]], &work[it[1]]))
                .all(|(a, b)| a.stream == b.stream && runs_after(a, b));
            let replay = Replay { launch_id, call, gpu, work: own, matching: 0 };
            alike.try_reserve(1)?;
            alike
                .entry((labels, is_serial, batch_size(call), ready))
                .or_default()
                .try_push(replay)?;
        }
        let (mut graphs, mut unnamed) = (Self::default(), HashMap::<usize, Vec<_>>::default());
        let mut chosen = Vec::new();
        for ((ids, is_serial, batch_size, ready), replays) in &mut alike {
            reader.workers.advance(0)?;
            let labels = try_collect(ids.iter().map(|id| &*work.labels[*id as usize]))?;
            let mut candidates = Vec::new();
            for (number, (capture, _)) in
                captures.iter().enumerate().filter(|(_, it)| Some(it.1) <= *ready)
            {
                let has_names = capture.nodes.iter().any(|node| node.kernel.is_some());
                if let Some(nodes) =
                    align(&labels, capture, has_names).filter(|_| has_names || *is_serial)
                {
                    if !has_names {
                        unnamed.entry(number).or_default().push(ids);
                    }
                    candidates.push(Candidate { number, capture, nodes });
                }
            }
            chosen.push((for_batch(candidates, *batch_size), std::mem::take(replays)));
        }
        for (candidates, replays) in chosen {
            // With no names, a graph whose capture was not recorded can fit another's by its size.
            let is_contested = |it: &Candidate| {
                unnamed.get(&it.number).is_some_and(|all| all.iter().any(|ids| *ids != all[0]))
            };
            if !candidates.is_empty() && !candidates.iter().any(is_contested) {
                graphs.add(&candidates, replays)?;
            }
        }
        graphs.replays.sort_unstable_by_key(|replay| (replay.launch_id, replay.gpu));
        Ok(Self { work: Some(work.clone()), ..graphs })
    }

    fn add(&mut self, candidates: &[Candidate], replays: Vec<Replay>) -> Result<()> {
        let (first, size) = (self.matchings.len(), candidates[0].nodes.len());
        let operations = |it: &Candidate| -> Vec<Vec<_>> {
            let all = it.nodes.iter().flatten();
            all.map(|node| node.operators.iter().map(|it| it.1.clone()).collect()).collect()
        };
        // The pieces of a model that is cut into a graph for each layer are launched in turn.
        let take_turns = replays.len().is_multiple_of(candidates.len())
            && candidates.iter().all(|it| operations(it) == operations(&candidates[0]));
        if take_turns {
            for candidate in candidates {
                self.matchings
                    .try_push(try_collect(candidate.nodes.iter().map(|it| it.cloned()))?)?;
            }
        } else {
            let shared = |at: usize| what_they_share(candidates.iter().map(|it| it.nodes[at]));
            self.matchings.try_push(try_collect((0..size).map(shared))?)?;
        }
        let count = self.matchings.len() - first;
        let matched = |(turn, replay)| Replay { matching: first + turn % count, ..replay };
        self.replays.try_append(try_collect(replays.into_iter().enumerate().map(matched))?)
    }

    /// The replay that a launch call started on a GPU, if its capture is known.
    pub fn replay(&self, launch_id: Option<i64>, gpu: Option<i64>) -> Option<&Replay> {
        let key = launch_id.zip(gpu)?;
        let found =
            self.replays.binary_search_by_key(&key, |replay| (replay.launch_id, replay.gpu));
        Some(&self.replays[found.ok()?])
    }

    /// The node of a replay's kernel that started at a time.
    pub fn node(&self, replay: &Replay, start: i64, label: LabelId) -> Option<&Captured> {
        let work = self.work.as_ref()?;
        let activity = |at: &WorkId| &work[*at];
        let first = replay.work.partition_point(|at| activity(at).span.start < start);
        let mut together =
            replay.work[first..].iter().map(activity).take_while(|it| it.span.start == start);
        self.matchings[replay.matching][first + together.position(|it| it.label == label)?].as_ref()
    }
}

struct Candidate<'a> {
    number: usize,
    capture: &'a Capture,
    nodes: Vec<Option<&'a Captured>>,
}

/// The node of each piece of work, if all of it fits the capture in order. Where the replay lacks
/// a node and its neighbours could be either, they have none.
fn align<'a>(
    work: &[&Label],
    capture: &'a Capture,
    has_names: bool,
) -> Option<Vec<Option<&'a Captured>>> {
    let nodes = &capture.nodes;
    let missing = nodes.len().checked_sub(work.len())?;
    if missing > if has_names { 1.max(nodes.len() / MOST_MISSING) } else { 0 } {
        return None;
    }
    let fits = |label: &Label, node: &Captured| match (&node.kernel, node.kind) {
        (Some(kernel), _) => {
            kernel.name == label.name || kernel.readable_name() == label.readable_name()
        }
        // The runtime may do a graph's copies and fills with kernels of its own.
        (None, Kind::Copy) => label.kind == Kind::Copy || label.category() == Some("copy"),
        (None, _) => label.kind == Kind::Kernel,
    };
    let (mut forwards, mut backwards) = (0..nodes.len(), 0..nodes.len());
    let earliest = work.iter().map(|label| forwards.find(|at| fits(label, &nodes[*at])));
    let earliest: Vec<_> = earliest.collect::<Option<_>>()?;
    let latest: Vec<_> =
        work.iter().rev().map(|label| backwards.rfind(|at| fits(label, &nodes[*at]))).collect();
    let certain =
        |(first, last): (usize, Option<usize>)| (Some(first) == last).then(|| &nodes[first]);
    Some(earliest.into_iter().zip(latest.into_iter().rev()).map(certain).collect())
}

/// A server pads a batch to the next size that it has captured.
fn for_batch(mut candidates: Vec<Candidate>, batch_size: Option<i64>) -> Vec<Candidate> {
    let fewest = candidates.iter().map(|it| it.capture.nodes.len()).min();
    candidates.retain(|it| Some(it.capture.nodes.len()) == fewest);
    if batch_size.is_some() && candidates.iter().all(|it| it.capture.batch_size.is_some()) {
        let padded =
            candidates.iter().map(|it| it.capture.batch_size).filter(|it| *it >= batch_size).min();
        candidates.retain(|it| Some(it.capture.batch_size) == padded);
    }
    candidates
}

/// What holds whichever of some nodes is the right one.
fn what_they_share<'a>(mut nodes: impl Iterator<Item = Option<&'a Captured>>) -> Option<Captured> {
    let mut shared = nodes.next()??.clone();
    for node in nodes {
        let node = node?;
        let names = |it: &Captured| Vec::from_iter(it.operators.iter().map(|it| it.1.name.clone()));
        if names(node) != names(&shared) {
            return None;
        }
        for ((_, own), (_, other)) in shared.operators.iter_mut().zip(&node.operators) {
            if own != other {
                let name = own.name.clone();
                *own = Operation { name, shapes: None, types: None, arguments: None }.into();
            }
        }
        if node.place != shared.place {
            shared.place = Default::default();
        }
    }
    Some(shared)
}
