//! Which forward operator each of autograd's nodes is the backward of.

use super::event::Event;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::base::workers::Workers;
use crate::storage::json::scalar::integer;
use crate::trace::source::{BackwardLink, Moment};

/// One end of a link.
#[derive(Clone, Copy)]
struct End {
    /// Both ends have the same.
    number: i64,
    at: Moment,
    /// None at the forward end. At the other, PyTorch's own number for the forward's thread.
    forward_thread: Option<i64>,
}

#[derive(Default)]
pub struct Ends {
    /// Those of the arrows that the profiler drew.
    drawn: Vec<End>,
    /// The operators that have a sequence number.
    numbered: Vec<End>,
}

impl Ends {
    pub fn add_arrow(&mut self, arrow: &Event) -> Result<()> {
        let forward_thread = (arrow.phase == b"f").then_some(0);
        let Some((number, at)) = integer(arrow.id).zip(arrow.moment()) else { return Ok(()) };
        self.drawn.try_push(End { number, at, forward_thread })
    }

    pub fn add_operator(&mut self, operator: &Event) -> Result<()> {
        let Some(number) = integer(operator.sequence_number) else { return Ok(()) };
        // The engine's range around a node has the node's number too.
        let is_node = !operator.name.starts_with(b"autograd::engine::");
        let Some(at) = operator.moment().filter(|_| is_node && number >= 0) else { return Ok(()) };
        let forward_thread = integer(operator.forward_thread).filter(|thread| *thread > 0);
        self.numbered.try_push(End { number, at, forward_thread })
    }

    pub fn append(&mut self, later: Self) -> Result<()> {
        self.drawn.try_append(later.drawn)?;
        self.numbered.try_append(later.numbered)
    }

    /// A node belongs to the last forward end of its number before it. Each operator shows the
    /// number that the next node will get, and a merge of several files repeats the arrows' ids.
    pub fn links(self, workers: &Workers) -> Result<Vec<BackwardLink>> {
        let is_drawn = !self.drawn.is_empty();
        let mut ends = if is_drawn { self.drawn } else { self.numbered };
        if ends.iter().all(|end| end.forward_thread.is_none()) {
            return Ok(Vec::new());
        }
        let key = |end: &End| (end.number, end.at.time, end.forward_thread, end.at.thread);
        workers.sort(&mut ends, &|a, b| key(a).cmp(&key(b)))?;
        let mut links = Vec::new();
        let all = ends.chunk_by(|a, b| a.number == b.number);
        for ends in all.filter(|ends| is_drawn || are_of_one_thread(ends)) {
            let mut forward = None;
            for end in ends {
                match (end.forward_thread, forward) {
                    (None, _) => forward = Some(end.at),
                    (_, Some(forward)) => {
                        links.try_push(BackwardLink { forward, backward: end.at })?
                    }
                    _ => {}
                }
            }
        }
        workers.sort(&mut links, &|a, b| (a.backward, a.forward).cmp(&(b.backward, b.forward)))?;
        Ok(links)
    }
}

/// Each thread counts for itself, and the file does not say which thread has which of PyTorch's
/// numbers.
fn are_of_one_thread(ends: &[End]) -> bool {
    fn are_equal(mut threads: impl Iterator<Item = i64>) -> bool {
        threads.next().is_none_or(|first| threads.all(|thread| thread == first))
    }
    let forwards = ends.iter().filter(|end| end.forward_thread.is_none());
    are_equal(forwards.map(|end| end.at.thread))
        && are_equal(ends.iter().filter_map(|end| end.forward_thread))
}
