//! One process as a what-if replays it: which part of it, from which start, and what is measured.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::build;
use super::changes::Changes;
use super::graph::{Graph, Id, Role};
use super::joins::{Join, Joins};
use super::pass::{Range, Rank};
use crate::analysis::time::steps::totals::{self, OfGpu};
use crate::analysis::time::utilization::Wall;
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::trace::event::runtime_calls::Effect;
use crate::trace::{Reader, Span};

pub struct Subject {
    pub graph: Arc<Graph>,
    /// Those with steps in the window.
    gpus: Vec<OfGpu>,
    /// From its first launch to the end of its last work, within the window.
    pub extent: Span,
    pub range: Range,
    joins: HashMap<Id, Join>,
}

/// The mean step of one kind on the slowest GPU, or with no steps the extent.
pub struct Timed {
    pub kind: Option<Arc<str>>,
    pub steps: usize,
    pub time: f64,
}

/// How much longer than recorded each step of each GPU took, or else the extent.
pub type Growths = Vec<Vec<i64>>;

impl Subject {
    /// None if it has no timeline, or no work in the window.
    pub fn read(reader: &Reader, uses_steps: bool) -> Result<Option<Self>> {
        let wall = Wall::read(reader, true)?;
        let Some((mut extent, all)) = wall.span.zip(wall.work.extent()) else { return Ok(None) };
        let (graph, mut gpus) = (build::graph(reader)?, totals::of_process(reader)?);
        gpus.retain(|gpu| !gpu.steps.is_empty());
        let steps = || gpus.iter().flat_map(|gpu| &gpu.steps).map(|(_, step)| step);
        let launches = (0..wall.work.all.len() as Id).filter_map(|id| graph.recorded.call_of(id));
        let first = launches
            .filter(|_| graph.has_calls())
            .map(|call| call.span.start)
            .fold(all.start, i64::min);
        let limits = Span { start: first, ..all };
        extent = if reader.window.is_some() { extent.clip(limits) } else { limits };
        let numbers = || steps().map(|step| step.number as u32).filter(|_| uses_steps);
        let range = match numbers().min().zip(numbers().max()) {
            Some((first, last)) => Range::Steps(first..=last),
            None => Range::Times(extent.start..=extent.end),
        };
        gpus.retain(|_| uses_steps);
        Ok((extent.start < extent.end).then(|| Self {
            graph,
            gpus,
            extent,
            range,
            joins: HashMap::default(),
        }))
    }

    pub fn has_collectives(&self) -> bool {
        self.graph.nodes.last().is_some_and(|node| matches!(node.role, Role::Arrival(_)))
    }

    pub fn join(&mut self, process: usize, joins: &Joins) -> Result<()> {
        let work = &self.graph.recorded.work;
        for node in &self.graph.nodes[work.all.len()..] {
            if let Role::Arrival(id) = node.role {
                self.joins.try_reserve(1)?;
                let join = joins.find(process, self.graph.gpu_of(id), node.at);
                self.joins.extend(join.map(|join| (id, join)));
            }
        }
        Ok(())
    }

    pub fn join_of(&self, work: Id) -> Option<Join> {
        self.joins.get(&work).copied()
    }

    /// Whether its steps can be repeated until the host's lead has settled.
    pub fn can_loop(&self) -> bool {
        matches!(&self.range, Range::Steps(steps) if steps.end() - steps.start() >= 2)
    }

    /// For the first pass. A lead that the host had from before is no gain of a change, so it has none.
    pub fn rank<'a>(&'a self, changes: Option<&'a Changes>) -> Result<Rank<'a>> {
        let graph = &*self.graph;
        let mut shifts = vec![0; graph.lane_queue(graph.lanes.count) as usize];
        let start = self.gpus.iter().map(|gpu| gpu.steps[0].1.span.start).min();
        let hosts = graph.nodes[graph.recorded.work.all.len()..].iter().filter(|it| it.is_host());
        if let Some((start, first)) =
            start.zip(hosts.filter(|it| !self.range.is_before(it)).map(|it| it.at).min())
        {
            shifts[graph.lane_queue(0) as usize..].fill(start.saturating_sub(first).max(0));
        }
        let times = try_collect(graph.nodes.iter().map(|node| node.at))?;
        Ok(Rank {
            graph,
            changes,
            joins: &self.joins,
            range: self.range.clone(),
            shifts,
            last_wait: None,
            times,
        })
    }

    /// Prepares another pass over all steps but the first, from where the last pass left each queue.
    pub fn wrap(&self, rank: &mut Rank) {
        let (Range::Steps(steps), graph) = (&self.range, &*self.graph) else { return };
        // Each queue's last recorded time in the first step, and its last replayed one.
        let mut tails = vec![(None, None); rank.shifts.len()];
        let mut completions = [i64::MIN; 2];
        for (node, time) in
            graph.nodes.iter().zip(&rank.times).filter(|it| !self.range.is_after(it.0))
        {
            let tail = &mut tails[node.queue as usize];
            *tail = (
                tail.0.max((node.place <= *steps.start()).then_some(node.at)),
                tail.1.max(Some(*time)),
            );
            completions =
                [completions[0].max(tail.0.unwrap_or(i64::MIN)), completions[1].max(*time)];
        }
        let period = completions[1].saturating_sub(completions[0]);
        for (shift, (first, last)) in rank.shifts.iter_mut().zip(tails) {
            *shift = first
                .zip(last)
                .map_or(0, |(first, last)| last.saturating_sub(first).saturating_sub(period));
        }
        rank.range = Range::Steps(steps.start() + 1..=*steps.end());
    }

    /// A wait for the whole GPU at the end of the last step, if the step before has none.
    pub fn last_wait(&self) -> Option<Id> {
        let (graph, calls) = (&self.graph, &self.graph.recorded.calls);
        let mut waits = (0..graph.nodes.len() as Id).rev().filter_map(|id| match graph[id].role {
            Role::Return(call) if calls[call as usize].effect == Effect::WaitsForDevice => {
                Some((id, call as usize))
            }
            _ => None,
        });
        let (last, call) = waits.find(|(id, _)| !self.range.is_after(&graph[*id]))?;
        let is_usual = waits.next().is_some_and(|(id, _)| graph[id].place + 1 >= graph[last].place);
        let is_followed = calls[call..].iter().any(|it| it.effect.launches_kernels());
        (!is_usual && !is_followed).then_some(last)
    }

    pub fn growths(&self, times: &[i64]) -> Result<Growths> {
        let (graph, work) = (&*self.graph, &self.graph.recorded.work);
        let both = |id: Id| [graph[id].at, times[id as usize]];
        let later = |a: [i64; 2], b: [i64; 2]| [a[0].max(b[0]), a[1].max(b[1])];
        let delay = |[recorded, replayed]: [i64; 2]| replayed.saturating_sub(recorded);
        let Range::Steps(steps) = &self.range else {
            let ends = 0..work.all.len() as Id;
            let last = ends.filter(|id| !self.range.is_after(&graph[*id])).map(both).reduce(later);
            return Ok(vec![vec![last.map_or(0, delay)]]);
        };
        let of_gpu = |gpu: &OfGpu| {
            // When each step was complete, as recorded and as replayed.
            let mut ends = try_collect((0..=*steps.end()).map(|_| [i64::MIN; 2]))?;
            let own = work.ids_on(gpu.gpu).chain(graph.marker_ends.iter().copied());
            for id in own.filter(|id| !self.range.is_after(&graph[*id])) {
                ends[graph[id].place as usize] = later(ends[graph[id].place as usize], both(id));
            }
            (1..ends.len()).for_each(|place| ends[place] = later(ends[place], ends[place - 1]));
            let start = |number: usize| {
                if number == *steps.start() as usize { 0 } else { delay(ends[number - 1]) }
            };
            try_collect(
                gpu.steps
                    .iter()
                    .map(|(_, it)| delay(ends[it.number]).saturating_sub(start(it.number))),
            )
        };
        self.gpus.iter().map(of_gpu).collect()
    }

    /// The first step is not in a loop, and so keeps its time from the first pass.
    pub fn settle(&self, first: &mut Growths, looped: Growths) {
        let Range::Steps(steps) = &self.range else { return };
        for ((gpu, first), looped) in self.gpus.iter().zip(first).zip(looped) {
            let skipped = usize::from(gpu.steps[0].1.number == *steps.start() as usize);
            first[skipped..].copy_from_slice(&looped[skipped..]);
        }
    }

    /// As a comparison does, it leaves out the first of three or more steps of a kind.
    pub fn times(&self, growths: Option<&Growths>) -> Vec<Timed> {
        let growth = |gpu: usize, step: usize| growths.map_or(0.0, |all| all[gpu][step] as f64);
        if self.gpus.is_empty() {
            return vec![Timed {
                kind: None,
                steps: 0,
                time: self.extent.length() as f64 + growth(0, 0),
            }];
        }
        let mut all = BTreeMap::<_, Timed>::new();
        for (number, gpu) in self.gpus.iter().enumerate() {
            let mut by_kind = BTreeMap::<_, Vec<f64>>::new();
            for (at, (kind, step)) in gpu.steps.iter().enumerate() {
                by_kind.entry(kind).or_default().push(step.duration as f64 + growth(number, at));
            }
            for (kind, times) in by_kind {
                let judged = &times[usize::from(times.len() >= 3)..];
                let timed = all.entry(kind).or_insert(Timed {
                    kind: Some(kind.clone()),
                    steps: 0,
                    time: 0.0,
                });
                timed.steps = timed.steps.max(times.len());
                timed.time = timed.time.max(judged.iter().sum::<f64>() / judged.len() as f64);
            }
        }
        all.into_values().collect()
    }
}
