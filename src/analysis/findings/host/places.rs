//! Says where in the user's program something happens.

use std::sync::Arc;

use crate::analysis::findings::rule::name;
use crate::analysis::time::host_activity::is_vague;
use crate::base::error::Result;
use crate::base::text;
use crate::execution::frames::Frames;
use crate::execution::operators;
use crate::execution::tree::{Nesting, Tree};
use crate::trace::Reader;

pub struct Places<'a> {
    reader: &'a Reader,
    tree: &'a Arc<Tree>,
    /// Read for the first finding that needs them. The list says which labels are operators.
    known: Option<(Nesting, Vec<bool>, Frames)>,
}

impl<'a> Places<'a> {
    pub fn new(reader: &'a Reader, tree: &'a Arc<Tree>) -> Self {
        Self { reader, tree, known: None }
    }

    /// Such as ` in aten::item, within log_metrics, at train.py(42): step`, or nothing.
    pub fn at(&mut self, thread: Option<i64>, time: i64) -> Result<String> {
        let tree = self.tree;
        let (ranges, is_operator, frames) = match &mut self.known {
            Some(known) => known,
            unread => {
                let ranges = tree.nesting(tree.select(|it| it.is_range() && !is_vague(it))?)?;
                let is_operator = operators::names(tree)?.iter().map(Option::is_some).collect();
                unread.insert((ranges, is_operator, Frames::read(self.reader)?))
            }
        };
        let open = Vec::from_iter(ranges.at(thread, time).take(64));
        let is_operator = |id: &&_| is_operator[tree[**id].label as usize];
        // The user called the outermost of PyTorch's operators.
        let is_aten =
            |id: &&_| is_operator(id) && tree.label(**id).plain_name().starts_with("aten::");
        let (operator, range) =
            (open.iter().rfind(is_aten), open.iter().find(|id| !is_operator(id)));
        let named = [("in", operator), ("within", range)]
            .map(|(word, id)| Some(format!(" {word} {}", name(tree.label(*id?)))));
        let frame = frames
            .at(thread, time)?
            .user_frame
            .as_ref()
            .map(|it| format!(" at {}", text::shorten_name(it, 80)));
        Ok(Vec::from_iter(named.into_iter().chain([frame]).flatten()).join(","))
    }
}
