//! Which phase of training a launch is in, and the edge from a backward node to its forward operator.

use std::sync::Arc;

use super::frames::{Frames, Stack};
use super::tree::{Nesting, NodeId, Tree};
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::trace::source::BackwardLink;
use crate::trace::{Label, Reader};

/// What autograd's engine puts around each node of a backward pass.
const BACKWARD_NODE: &str = "autograd::engine::evaluate_function";

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Forward,
    Backward,
    Recompute,
    Optimizer,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Forward => "forward",
            Self::Backward => "backward",
            Self::Recompute => "recompute",
            Self::Optimizer => "optimizer",
        }
    }

    fn of(label: &Label) -> Option<Self> {
        match label.name.as_deref().filter(|_| label.is_range())? {
            name if name.starts_with(BACKWARD_NODE) => Some(Self::Backward),
            name if name.starts_with("Optimizer.") && name.contains('#') => Some(Self::Optimizer),
            _ => None,
        }
    }
}

/// Where in the program a launch comes from.
#[derive(Clone, Default, PartialEq)]
pub struct Place {
    pub stack: Arc<Stack>,
    /// The stack of a backward kernel's forward operator, and of any other kernel its own.
    pub source: Arc<Stack>,
    pub phase: Option<Phase>,
}

pub struct Places {
    frames: Frames,
    phases: Nesting,
    /// By the thread and time of the backward node.
    links: Vec<BackwardLink>,
    /// When a phase is seen on any thread, in order.
    signs: Vec<(i64, Phase)>,
}

impl Places {
    pub fn read(reader: &Reader) -> Result<Self> {
        let tree = Tree::regions(reader)?;
        let phases = tree.nesting(tree.select(|label| Phase::of(label).is_some())?)?;
        let mut links = reader.source.backward_links()?;
        reader.workers.sort(&mut links, &|a, b| a.backward.cmp(&b.backward))?;
        // The gradients may be cleared before the forward pass or after it.
        let clears = tree.select(|it| {
            it.name.as_ref().is_some_and(|it| it.starts_with("Optimizer.zero_grad"))
        })?;
        let marked =
            tree.iter().filter(|(_, node)| phases.has(node) && !clears[node.label as usize]);
        let marked =
            marked.filter_map(|(id, node)| Some((node.span.start, Phase::of(tree.label(id))?)));
        let forward = links.iter().map(|link| (link.forward.time, Phase::Forward));
        let mut signs = try_collect(marked.chain(forward))?;
        reader.workers.sort(&mut signs, &|a, b| a.0.cmp(&b.0))?;
        Ok(Self { frames: Frames::read(reader)?, phases, links, signs })
    }

    pub fn of(&mut self, launcher: NodeId) -> Result<Place> {
        let tree = &self.phases.tree;
        let (thread, time) = (tree.thread(&tree[launcher]), tree[launcher].span.start);
        let stack = self.frames.at(thread, time)?;
        let own = |phase| Place { source: stack.clone(), stack: stack.clone(), phase };
        let Some(around) = self.phases.around(launcher).next() else {
            return Ok(own(self.is_forward(time, &stack).then_some(Phase::Forward)));
        };
        let (span, label) = (tree[around].span, tree.label(around));
        if Phase::of(label) == Some(Phase::Optimizer) {
            return Ok(own(Some(Phase::Optimizer)));
        }
        // Reentrant checkpointing runs the forward pass again, and then backward nodes of its own.
        let is_checkpoint = label.name.as_ref().is_some_and(|it| it.contains("CheckpointFunction"));
        if is_checkpoint || self.frames.runs_forward(thread, span.start, time) {
            return Ok(own(Some(Phase::Recompute)));
        }
        let place = |link: &BackwardLink| (Some(link.backward.thread), link.backward.time);
        let next = self.links.partition_point(|link| place(link) < (thread, span.start));
        let source = match self.links.get(next).filter(|link| place(link) < (thread, span.end)) {
            Some(link) => self.frames.at(Some(link.forward.thread), link.forward.time)?,
            None => stack.clone(),
        };
        Ok(Place { source, ..own(Some(Phase::Backward)) })
    }

    /// Whether a backward pass follows, and this is not the logging or loading before its forward
    /// pass.
    fn is_forward(&self, time: i64, stack: &Stack) -> bool {
        let (before, after) = self.signs.split_at(self.signs.partition_point(|it| it.0 <= time));
        let has_begun = self.links.is_empty()
            || stack.modules.is_some()
            || before.last().is_some_and(|(_, phase)| *phase == Phase::Forward);
        has_begun && after.first().is_some_and(|(_, phase)| *phase != Phase::Optimizer)
    }
}
