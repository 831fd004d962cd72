//! The change to each node.

use crate::analysis::replay::graph::{Graph, Id};
use crate::base::error::Result;
use crate::base::memory::try_collect;

/// Of two, the later counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Kept,
    /// Work follows its stream as closely as in a graph.
    InGraph,
    /// Work takes no place on its stream, and a call waits for nothing.
    Gone,
}

/// By node.
pub struct Changes {
    /// Of its own time.
    pub factors: Vec<f64>,
    pub fates: Vec<Fate>,
}

impl Changes {
    pub fn none(graph: &Graph) -> Result<Self> {
        let factors = try_collect(graph.nodes.iter().map(|_| 1.0))?;
        Ok(Self { factors, fates: try_collect(graph.nodes.iter().map(|_| Fate::Kept))? })
    }

    pub fn scale(&mut self, id: Id, factor: f64, fate: Option<Fate>) {
        self.factors[id as usize] *= factor;
        self.fates[id as usize] = self.fates[id as usize].max(fate.unwrap_or(Fate::Kept));
    }
}
