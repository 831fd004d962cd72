//! An order of a graph's nodes in which each comes after those that it waits for.

use super::graph::{Graph, Id, Link};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::base::workers::Workers;

#[derive(Clone, Copy, PartialEq)]
enum State {
    New,
    Open,
    Placed,
}

/// It is that of time wherever the edges allow, so that ranks reach their collectives in one order.
pub fn find(graph: &mut Graph, workers: &Workers) -> Result<Vec<Id>> {
    let mut by_time = try_collect(0..graph.nodes.len() as Id)?;
    workers.sort(&mut by_time, &|a, b| (graph[*a].at, a).cmp(&(graph[*b].at, b)))?;
    let mut states = try_collect(graph.nodes.iter().map(|_| State::New))?;
    let (mut order, mut open) = (Vec::new(), Vec::<(Id, usize)>::new());
    order.try_reserve_exact(by_time.len())?;
    for first in by_time {
        open.extend((states[first as usize] == State::New).then_some((first, 0)));
        while let Some((id, position)) = open.pop() {
            states[id as usize] = State::Open;
            let edges = &graph.edges_of(&graph[id])[position..];
            let unplaced = edges
                .iter()
                .position(|it| it.link != Link::Fixed && states[it.from as usize] != State::Placed);
            match unplaced.map(|at| (position + at, edges[at].from)) {
                None => {
                    states[id as usize] = State::Placed;
                    order.push(id);
                }
                Some((position, from)) if states[from as usize] == State::Open => {
                    graph.cut(id, position);
                    open.push((id, position));
                }
                Some((position, from)) => {
                    open.try_push((id, position + 1))?;
                    open.try_push((from, 0))?;
                }
            }
        }
    }
    Ok(order)
}
