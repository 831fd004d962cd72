//! Ranges one by one, with the GPU work that was launched inside each.

use std::sync::Arc;

use super::launched::{AnyThread, Launched, Work};
use super::ranges::{self, ArgumentKeys, Range, Ranges};
use crate::analysis::operators::{self};
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::trace::event::batch::Nullable;
use crate::trace::event::span::nanoseconds;
use crate::trace::source::query::Domains;
use crate::trace::{Label, Reader, Span};

const BATCH: usize = 256;

/// The parts of a row that take extra work. The others are left empty.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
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
    if wanted.work || wanted.process_work {
        reader.retain_regions()?;
    }
    let ranges = Ranges::with_operators(reader)?;
    let needs_work = (wanted.work || wanted.process_work) && !ranges.all().is_empty();
    let mut launched = needs_work.then(|| Launched::read(reader)).transpose()?;
    let any_thread = (launched.as_ref().filter(|_| wanted.process_work))
        .map(|launched| AnyThread::new(launched, &reader.workers))
        .transpose()?;
    let operators = wanted.is_operator.then(|| operators::names(&ranges));
    let (threads, window) = (reader.threads()?.clone(), reader.window);
    let admit = move |span| window.map_or(Some(span), |window| window.admit(span, None));
    let mut arguments = Vec::new();
    if wanted.arguments {
        let keys = ArgumentKeys::read(reader, Domains::Ranges)?;
        for range in ranges.all() {
            let key = admit(range.span).and_then(|_| keys.of(range));
            arguments.try_push(key.map_or(Ok(None), |key| reader.source.arguments(key))?)?;
            if arguments.len() % 4096 == 0 {
                reader.workers.advance(0)?;
            }
        }
    }
    let count = ranges.all().len();
    let mut tid = (None, None);
    let mut add = move |rows: &mut Vec<Row>, index: usize| -> Result<()> {
        let range = &ranges.all()[index];
        let Some(span) = admit(range.span) else { return Ok(()) };
        let work = launched.as_mut().map_or(Work::NONE, |all| all.inside(range.opening()));
        if tid.0 != range.thread {
            tid = (range.thread, range.thread.and_then(|thread| *threads.get(&thread)?));
        }
        let label = |range: &Range| &ranges.labels[range.label as usize];
        let details = || -> Result<_> {
            let (process_kernels, process_time) =
                any_thread.as_ref().map_or((0, 0), |all| all.during(range.opening()));
            let outwards = std::iter::successors(Some(range), |range| ranges.parent(range));
            let path = wanted.path.then(|| ranges::path(outwards.map(|range| &**label(range))));
            Ok(Box::new(Details {
                process_kernels,
                process_gpu_time: nanoseconds(process_time)?,
                path: path.transpose()?.flatten(),
                arguments: arguments.get(index).cloned().flatten(),
            }))
        };
        let has_details = wanted.process_work || wanted.path || wanted.arguments;
        rows.push(Row {
            id: range.id,
            parent_id: ranges.parent(range).map(|parent| parent.id).into(),
            tid: tid.1.into(),
            label: label(range).clone(),
            depth: range.depth,
            span,
            self_time: (span.length() - i128::from(range.nested)) as i64,
            kernels: work.kernels,
            gpu_time: nanoseconds(work.time)?,
            gpu_start: work.extent().map(|span| span.start).into(),
            gpu_end: work.extent().map(|span| span.end).into(),
            is_operator: (operators.as_ref())
                .is_some_and(|names| names[range.label as usize].is_some()),
            details: has_details.then(details).transpose()?,
        });
        Ok(())
    };
    Ok((0..count).step_by(BATCH).map(move |first| {
        let mut rows = Vec::with_capacity(BATCH);
        (first..count.min(first + BATCH)).try_for_each(|index| add(&mut rows, index)).map(|()| rows)
    }))
}
