//! Cuts a stretch of a thread's time where its innermost call or range changes.

use std::sync::Arc;

use crate::base::error::Result;
use crate::execution::operators::Operators;
use crate::execution::tree::{Nesting, NodeId, ThreadId, Tree};
use crate::trace::{Label, Span};

pub struct Names {
    nesting: Nesting,
    pub operators: Option<Operators>,
}

/// A span, with its innermost region and operator.
pub type Named = (Span, Option<Arc<Label>>, Option<Arc<str>>);

impl Names {
    pub fn new(tree: &Arc<Tree>) -> Result<Self> {
        Ok(Self { nesting: tree.nesting(tree.select(|_| true)?)?, operators: None })
    }

    pub fn split(&self, thread: Option<ThreadId>, span: Span) -> Vec<Named> {
        let (tree, mut pieces, mut reached) = (&*self.nesting.tree, Vec::new(), span.start);
        let key = thread.and_then(|thread| tree.thread_of(thread));
        let mut open = Vec::from_iter(self.nesting.at(key, span.start));
        open.reverse();
        let later = tree.iter_from(tree.count_before(key, span.start + 1));
        let later =
            later.take_while(|(_, it)| Some(it.thread) == thread && it.span.start < span.end);
        let later = later
            .filter(|(_, it)| it.span.start < it.span.end)
            .map(|(id, it)| (Some(id), it.span.start));
        for (id, until) in later.chain([(None, span.end)]) {
            while reached < until {
                while open.pop_if(|it| tree[*it].span.end <= reached).is_some() {}
                let end = open.last().map_or(until, |it| tree[*it].span.end.min(until));
                let label = open.last().map(|it| tree.label(*it).clone());
                pieces.push((Span { start: reached, end }, label, self.operator(&open)));
                reached = end;
            }
            open.extend(id);
        }
        pieces
    }

    fn operator(&self, open: &[NodeId]) -> Option<Arc<str>> {
        let operators = self.operators.as_ref()?;
        open.iter().rev().take(64).find_map(|it| operators.name(*it)).cloned()
    }
}
