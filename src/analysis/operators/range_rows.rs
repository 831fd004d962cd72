//! Ranges one by one, with the GPU work that was launched inside each.

use std::sync::Arc;

use super::launched::{AnyThread, Launched, Work};
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::execution::containment::{self, Held};
use crate::execution::operators;
use crate::execution::tree::Tree;
use crate::trace::event::batch::Nullable;
use crate::trace::event::span::nanoseconds;
use crate::trace::window::Mode;
use crate::trace::{Field, Label, Reader, Span};

const BATCH: usize = 256;

/// The parts of a row that take extra work. The others are left empty.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    pub nesting: bool,
    pub work: bool,
    pub process_work: bool,
    pub is_operator: bool,
    pub path: bool,
    pub arguments: bool,
}

pub struct Row {
    pub id: i64,
    pub parent_id: Nullable,
    pub tid: Nullable,
    pub label: Arc<Label>,
    pub depth: u32,
    pub span: Span,
    pub self_time: i64,
    pub kernels: u64,
    pub gpu_time: i64,
    pub gpu_start: Nullable,
    pub gpu_end: Nullable,
    pub is_operator: bool,
    /// Boxed, so that plain rows stay small.
    pub details: Option<Box<Details>>,
}

pub struct Details {
    /// What any thread launched meanwhile.
    pub process_kernels: u64,
    pub process_gpu_time: i64,
    pub path: Option<String>,
    pub arguments: Option<Arc<str>>,
}

/// The ranges in the reader's window.
pub fn batches(
    reader: &Reader,
    wanted: Wanted,
) -> Result<impl Iterator<Item = Result<Vec<Row>>> + use<>> {
    let (tree, window) = (Tree::regions(reader)?, reader.window);
    // Only clipping changes the time that ranges spend in others.
    let clipped = window.filter(|it| it.mode == Mode::Clipped && !it.span.is_reversed());
    let limits = clipped.map_or(Span { start: i64::MIN, end: i64::MAX }, |window| window.span);
    let ranges = match wanted.nesting || wanted.path {
        true => containment::of_ranges(&tree, limits, &reader.workers)?,
        false => Vec::new(),
    };
    let count = tree.nodes().iter().filter(|node| !tree.is_call(node)).count();
    let needs_work = (wanted.work || wanted.process_work) && count > 0;
    let mut launched = needs_work.then(|| Launched::read(reader)).transpose()?;
    let any_thread = (launched.as_ref().filter(|_| wanted.process_work))
        .map(|launched| AnyThread::new(launched, &reader.workers))
        .transpose()?;
    let operators = wanted.is_operator.then(|| operators::names(&tree)).transpose()?;
    let threads = reader.threads()?.clone();
    let admit = move |span| window.map_or(Some(span), |window| window.admit(span, None));
    let mut arguments = Vec::new();
    if wanted.arguments {
        let keys = Tree::field(reader, Field::Arguments, false)?;
        for range in tree.nodes().iter().filter(|node| !tree.is_call(node)) {
            let key = admit(range.span).and_then(|_| keys.of(range.id));
            arguments.try_push(key.map_or(Ok(None), |key| reader.source.arguments(key))?)?;
            if arguments.len() % 4096 == 0 {
                reader.workers.advance(0)?;
            }
        }
    }
    let (mut next_node, mut tid) = (0, (None, None));
    Ok((0..count).step_by(BATCH).map(move |first| {
        let mut rows = Vec::with_capacity(BATCH);
        let nodes = tree.iter_from(next_node).filter(|(_, node)| !tree.is_call(node));
        for ((id, range), index) in nodes.zip(first..).take(BATCH) {
            next_node = id.index() + 1;
            let Some(span) = admit(range.span) else { continue };
            let work = launched.as_mut().map_or(Work::NONE, |all| all.inside(id));
            if tid.0 != Some(range.thread) {
                tid = (Some(range.thread), tree.thread(range).and_then(|it| *threads.get(&it)?));
            }
            let (held, parent) = (ranges.get(index), |it: &Held| ranges.get(it.parent as usize));
            let details = || -> Result<_> {
                let (process_kernels, process_time) =
                    any_thread.as_ref().map_or((0, 0), |all| all.during(&tree, range));
                let outwards = std::iter::successors(held.filter(|_| wanted.path), |it| parent(it));
                Ok(Box::new(Details {
                    process_kernels,
                    process_gpu_time: nanoseconds(process_time)?,
                    path: tree.path(outwards.map(|it| it.node))?,
                    arguments: arguments.get(index).cloned().flatten(),
                }))
            };
            let has_details = wanted.process_work || wanted.path || wanted.arguments;
            rows.push(Row {
                id: range.id,
                parent_id: held.and_then(parent).map(|parent| tree[parent.node].id).into(),
                tid: tid.1.into(),
                label: tree.label(id).clone(),
                depth: held.map_or(0, |it| it.depth),
                span,
                self_time: (span.length() - i128::from(held.map_or(0, |it| it.nested))) as i64,
                kernels: work.kernels,
                gpu_time: nanoseconds(work.time)?,
                gpu_start: work.extent().map(|span| span.start).into(),
                gpu_end: work.extent().map(|span| span.end).into(),
                is_operator: (operators.as_ref())
                    .is_some_and(|it| it[range.label as usize].is_some()),
                details: has_details.then(details).transpose()?,
            });
        }
        Ok(rows)
    }))
}
