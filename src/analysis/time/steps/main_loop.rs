//! Finds a kernel that runs once in each turn of the main loop, from the order of kernels alone.
//!
//! A turn is what runs from one dispatch of a kernel to the next, and its length is a number of
//! kernels, less the copy kernels. Times are not used, so that a stall or a slow rank does not
//! change the answer.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::base::error::Result;
use crate::base::limits;
use crate::base::memory::{Grow, try_collect};
use crate::execution::gpu_work::GpuWork;
use crate::trace::event::runtime_calls::Effect;
use crate::trace::window::anchor::{Anchor, Target};
use crate::trace::{Kind, Label, LabelId, Reader};

/// A loop must hold one in this many of the GPU's kernels, copies aside.
const LEAST_SHARE: usize = 5;
/// Turns are alike if their lengths differ by at most one part in this many.
const TOLERANCE: usize = 8;
/// A loop that turns more often than this within another is no stack of layers.
const MOST_LAYERS: usize = 256;
/// From this length on, a turn that is half repeats is more than a block of layers.
const LONG_TURN: usize = 150;
/// No layer of a transformer has fewer kernels.
const SHORTEST_LAYER: usize = 8;
/// Kernels in a row that must recur to count as a repeat.
const PHRASE: usize = 4;
/// Kernels of a turn that are searched for repeats.
const MOST_SEARCHED: usize = 1 << 14;

/// The turns between the dispatches of one kernel.
#[derive(Clone, Copy)]
struct Loop {
    label: LabelId,
    /// The most common length, how many turns have it, and where the first of them starts.
    length: usize,
    steady: usize,
    first: usize,
    /// The place of the last dispatch.
    last: usize,
    /// The kernels in turns of about that length that are next to another such turn.
    covered: usize,
}

pub enum MainLoop {
    Kernel(Anchor),
    /// What repeats is the layers of a graph, which this call launches again and again.
    Graph(Arc<Label>),
    None,
}

pub fn find(reader: &Reader, work: &GpuWork) -> Result<MainLoop> {
    let categories: Vec<_> =
        work.labels.iter().map(|label| reader.process.settings.category(label)).collect();
    // Labels of one name are one kernel to a pattern.
    let mut by_name = HashMap::default();
    let kernels: Vec<Option<LabelId>> = (work.labels.iter().zip(0..))
        .map(|(label, id)| {
            let counts = label.kind == Kind::Kernel && categories[id as usize] != Some("copy");
            counts.then(|| *by_name.entry(&label.name).or_insert(id))
        })
        .collect();
    let mut gpus: Vec<_> = work.by_gpu().map(|(_, all)| all).collect();
    gpus.sort_by_key(|activities| Reverse(activities.len()));
    for activities in gpus {
        let order = try_collect(activities.iter().filter_map(|work| kernels[work.label as usize]))?;
        let mut loops = loops(reader, &order, kernels.len())?;
        loops.retain(|found| work.labels[found.label as usize].name.is_some());
        if let Some(main) = main_loop(reader, loops, &order, &categories)? {
            let graph =
                if main.has_layers(&order) { None } else { graph_around(reader, main.label)? };
            return Ok(
                graph.map_or_else(|| MainLoop::Kernel(name(work, main.label)), MainLoop::Graph)
            );
        }
    }
    Ok(MainLoop::None)
}

/// The call that launches graphs, if three of them each run a kernel as often as a model has layers.
fn graph_around(reader: &Reader, kernel: LabelId) -> Result<Option<Arc<Label>>> {
    let labels = reader.labels.all();
    let is_graph = |label: &Arc<Label>| Effect::of(label) == Some(Effect::LaunchesGraph);
    if !labels.iter().any(is_graph) {
        return Ok(None);
    }
    let (work, calls) = (GpuWork::read(reader, true)?, reader.launches()?);
    let own =
        try_collect(work.all.iter().filter(|it| it.label == kernel).map(|it| it.launch_id()))?;
    let repeats = own.chunk_by(PartialEq::eq).filter(|run| (2..=MOST_LAYERS).contains(&run.len()));
    let launches = repeats.filter_map(|run| labels.get(calls.find(run[0])?.label as usize));
    Ok(launches.filter(|call| is_graph(call)).nth(2).cloned())
}

/// The loops that hold a fair share of the kernels.
fn loops(reader: &Reader, order: &[LabelId], labels: usize) -> Result<Vec<Loop>> {
    let mut places = vec![Vec::new(); labels];
    for (place, label) in order.iter().enumerate() {
        places[*label as usize].try_push(place)?;
    }
    let mut loops = Vec::new();
    for (places, label) in places.iter().zip(0..).filter(|(places, _)| places.len() >= 3) {
        reader.workers.advance(0)?;
        let found = Loop::of(label, places)?;
        loops.extend(found.filter(|found| found.covered * LEAST_SHARE >= order.len()));
    }
    Ok(loops)
}

impl Loop {
    fn of(label: LabelId, places: &[usize]) -> Result<Option<Self>> {
        let lengths = try_collect(places.windows(2).map(|pair| pair[1] - pair[0]))?;
        let mut counts = HashMap::<usize, usize>::default();
        for run in lengths.chunk_by(usize::eq) {
            counts.try_reserve(1)?;
            *counts.entry(run[0]).or_default() += run.len();
        }
        let Some((steady, length)) =
            counts.into_iter().map(|(length, count)| (count, length)).max()
        else {
            return Ok(None);
        };
        let equal_at =
            |distance| lengths.iter().zip(&lengths[distance..]).filter(|(a, b)| a == b).count();
        // A kernel that runs twice in each turn cuts it into two lengths that alternate.
        let alternates = equal_at(2) > 2 * equal_at(1) + 1;
        if alternates || (steady < 2 && lengths.len() < 3) {
            return Ok(None);
        }
        let is_alike = |other: &usize| other.abs_diff(length) * TOLERANCE <= length;
        let runs = lengths.chunk_by(|a, b| is_alike(a) && is_alike(b));
        let covered = runs.filter(|run| run.len() > 1).flatten().sum();
        let first = lengths.iter().position(|other| *other == length).map(|turn| places[turn]);
        let last = places[places.len() - 1];
        Ok(first.map(|first| Self { label, length, steady, first, last, covered }))
    }

    fn turn<'a>(&self, order: &'a [LabelId]) -> &'a [LabelId] {
        &order[self.first..][..self.length.min(MOST_SEARCHED)]
    }

    /// Whether a turn is mostly repeats of its own parts, as a model's pass is and a layer is not.
    fn has_layers(&self, order: &[LabelId]) -> bool {
        let turn = self.turn(order);
        let phrases = turn.windows(PHRASE);
        let repeats = phrases.len() - phrases.collect::<HashSet<_>>().len();
        100 * repeats > turn.len() * if turn.len() < LONG_TURN { 85 } else { 50 }
    }

    /// Short turns repeat by chance, as when a model's weights are set up, so they must hold more
    /// of the kernels: half, and nearly all if one kernel merely follows itself.
    fn is_incidental(&self, kernels: usize) -> bool {
        match self.length {
            1 => 10 * (self.covered + 1) < 9 * kernels,
            length => length < LONG_TURN && 2 * self.covered < kernels,
        }
    }

    /// With one or two passes recorded, no outer loop gives a transformer's layers away. A turn is
    /// then one or two layers, and the model's head comes after the last.
    fn is_one_pass(&self, order: &[LabelId], categories: &[Option<&str>]) -> bool {
        if !(SHORTEST_LAYER..LONG_TURN).contains(&self.length) || self.steady > MOST_LAYERS {
            return false;
        }
        let turn = self.turn(order);
        let of =
            |category| turn.iter().filter(move |id| categories[**id as usize] == Some(category));
        let runs = |label| turn.iter().filter(|other| *other == label).count();
        of("gemm").next().is_some()
            && of("attention").map(runs).min().is_some_and(|layers| layers <= 2)
            && order[self.last..].iter().take(MOST_SEARCHED).any(|label| !turn.contains(label))
    }

    fn is_inside(&self, outer: &Self) -> bool {
        (2 * self.length..=(MOST_LAYERS + 1) * self.length).contains(&outer.length)
            && 2 * outer.covered >= self.covered
    }
}

/// Of the loops that are no layers, the one with the most steady turns.
fn main_loop(
    reader: &Reader,
    mut loops: Vec<Loop>,
    order: &[LabelId],
    categories: &[Option<&str>],
) -> Result<Option<Loop>> {
    loops.sort_by_key(|found| (Reverse(found.steady), Reverse(found.covered), found.first));
    // The kernels of one loop give the same figures, and the first of them stands for all.
    loops.dedup_by_key(|found| (found.steady, found.covered, found.length));
    for found in &loops {
        reader.workers.advance(0)?;
        let is_lesser = found.is_incidental(order.len())
            || found.is_one_pass(order, categories)
            || loops.iter().any(|outer| found.is_inside(outer));
        if !is_lesser || found.has_layers(order) {
            return Ok(Some(*found));
        }
    }
    Ok(None)
}

/// By the kernel's short name, if no other kernel has it.
fn name(work: &GpuWork, label: LabelId) -> Anchor {
    let label = &work.labels[label as usize];
    let short = label.short_name().map(|name| Anchor::exactly(Target::Kernel, name));
    let is_own = |anchor: &Anchor| {
        let mut others = work.labels.iter().filter(|other| other.name != label.name);
        !anchor.pattern.is_empty() && !others.any(|other| anchor.matches(other))
    };
    let name = label.name.as_deref().unwrap_or_default();
    let anchor = short.filter(is_own).unwrap_or_else(|| Anchor::exactly(Target::Kernel, name));
    if anchor.to_string().len() <= limits::ANCHOR_BYTES {
        return anchor;
    }
    let beginning: String = name.chars().take(limits::ANCHOR_BYTES / 8).collect();
    Anchor { pattern: Anchor::exactly(Target::Kernel, &beginning).pattern + "*", ..anchor }
}
