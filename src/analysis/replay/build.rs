//! Makes the graph of a process.

use std::sync::Arc;

use super::graph::{Edge, Graph, Id, Link, Node, Role};
use super::lanes::Lanes;
use super::latencies::Latencies;
use super::{host, order};
use crate::analysis::time::gaps::LEAST_QUEUED_NS;
use crate::analysis::time::steps::{self, Steps};
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::execution::edges::{Edges, NONE};
use crate::execution::gpu_work::Class;
use crate::execution::waits::Waits;
use crate::trace::event::span::nanoseconds;
use crate::trace::{Reader, Span};

/// Whatever the window.
pub fn graph(reader: &Reader) -> Result<Arc<Graph>> {
    // Steps come last, since they then find their markers in the tree and need no scan.
    let (recorded, waits, steps) =
        (Edges::read(reader)?, Waits::read(reader)?, Steps::read(reader, None)?);
    reader.shared(steps.variant, || {
        let work = &recorded.work;
        // Every difference of two of its times then fits.
        let calls = recorded.calls.iter().map(|call| call.span);
        let markers = steps.marker_ends.iter().map(|&end| Span { start: end, end });
        nanoseconds(
            Span::around(calls.chain(markers).chain(work.extent())).map_or(0, |it| 2 * it.length()),
        )?;
        let places = work.by_gpu().flat_map(|(gpu, all)| steps.places(gpu, all));
        let places =
            try_collect(places.map(|(_, place)| place.map_or(NONE, |place| place as u32)))?;
        let latencies = Latencies::of(&recorded, &waits);
        let mut graph = Graph {
            lanes: Lanes::find(&recorded)?,
            nodes: Vec::new(),
            edges: Vec::new(),
            order: Vec::new(),
            issues: Vec::new(),
            marker_ends: Vec::new(),
            graph_gap: latencies.graph_gap,
            recorded: recorded.clone(),
        };
        let count =
            work.all.len() + recorded.calls.len() + waits.of_calls.len() + 2 * steps.count();
        graph.nodes.try_reserve_exact(count)?;
        graph.edges.try_reserve_exact(count + recorded.calls.len() + waits.of_work.len())?;
        let ends = work.all.iter().zip(&places);
        graph
            .nodes
            .extend(ends.map(|(it, place)| Node::new(it.span.end, *place, it.stream, Role::Work)));
        host::add(&mut graph, reader, &steps, &waits, &places)?;
        let all_steps = steps::all(reader, &steps)?;
        let beginning = all_steps.iter().map(|step| step.span.start).min();
        add_work(&mut graph, reader, &waits, &latencies, beginning)?;
        graph.order = order::find(&mut graph, &reader.workers)?;
        Ok(graph)
    })
}

/// `beginning` is that of the first step. What was long queued before it waited for unrecorded work.
fn add_work(
    graph: &mut Graph,
    reader: &Reader,
    waits: &Waits,
    latencies: &Latencies,
    beginning: Option<i64>,
) -> Result<()> {
    let (recorded, mut edges, mut later) = (graph.recorded.clone(), Vec::new(), &waits.of_work[..]);
    let (work, backlog) = (&recorded.work, recorded.backlog());
    let mut marks = try_collect(work.all.len() as Id..graph.nodes.len() as Id)?;
    reader.workers.sort(&mut marks, &|a, b| (graph[*a].at, a).cmp(&(graph[*b].at, b)))?;
    for (it, id) in work.all.iter().zip(0..) {
        if id % 4096 == 0 {
            reader.workers.advance(0)?;
        }
        let (own_waits, call, previous);
        (own_waits, later) =
            later.split_at(later.iter().take_while(|wait| wait.waiter == id).count());
        (call, previous) = (recorded.launched_by[id as usize], recorded.previous_of(id));
        let issue = graph.issues.get(call as usize).copied();
        let is_in_graph =
            issue.is_some() && previous.is_some_and(|it| recorded.launched_by[it as usize] == call);
        edges.clear();
        edges.extend(previous.map(|from| Edge::new(from, Link::Stream, false, latencies.gap)));
        edges.extend(
            own_waits
                .iter()
                .map(|wait| Edge::new(wait.on, Link::Wait, wait.is_inferred, latencies.gap)),
        );
        let free = edges.iter().map(|edge| graph[edge.from].at).max();
        let waited = |since: i64| Span { start: since, end: it.span.start }.length();
        match issue {
            Some(_) if is_in_graph => {}
            Some(issue) => {
                let held = free.map_or(graph[issue].at, |free| free.max(graph[issue].at));
                if Some(it.span.start) <= beginning && waited(held) >= LEAST_QUEUED_NS {
                    edges.push(Edge::new(id, Link::Fixed, true, it.span.start));
                }
                edges.push(Edge::new(issue, Link::Launch, false, latencies.launch));
            }
            None if Some(id) <= backlog[it.stream as usize] => {}
            // Its launch is not traced, so after a gap it follows whatever the host did last.
            None if free.is_none_or(|free| waited(free) > 4 * i128::from(latencies.launch)) => {
                let before =
                    &marks[..marks.partition_point(|mark| graph[*mark].at <= it.span.start)];
                edges.extend(before.last().map(|mark| Edge::new(*mark, Link::Launch, true, 0)));
            }
            None => {}
        }
        let mut node = graph[id];
        if node.place == NONE {
            let places =
                edges.iter().map(|edge| graph[edge.from].place).filter(|place| *place != NONE);
            node.place = places.max().unwrap_or(0);
        }
        if work.class(it) == Class::Collective {
            let arrival = Node::new(it.span.start, node.place, node.queue, Role::Arrival(id));
            let arrival = graph.tie(arrival, it.span.start, &mut edges)?;
            edges.clear();
            edges.push(Edge::new(graph.push(arrival)?, Link::Stream, false, 0));
        }
        graph.nodes[id as usize] = graph.tie(node, it.span.start, &mut edges)?;
    }
    Ok(())
}
