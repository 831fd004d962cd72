//! What was launched while a stream recorded a graph, with all that was open around each launch.

use std::sync::Arc;

use super::operators::{Operation, Operators};
use super::training::{Place, Places};
use super::tree::{NodeId, Tree};
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::event::runtime_calls::Effect;
use crate::trace::{Field, Kind, Label, Reader, Span};

/// An operator has far fewer around it.
const MOST_NESTED: usize = 64;

/// One node of a graph.
#[derive(Clone)]
pub struct Captured {
    pub kind: Kind,
    /// Its kernel, if the call names it.
    pub kernel: Option<Arc<Label>>,
    /// From the inside out. The ids tell their calls apart within this capture.
    pub operators: Vec<(NodeId, Arc<Operation>)>,
    pub place: Place,
}

pub struct Capture {
    /// When it was over, if it is in the trace of its replays.
    pub end: i64,
    pub batch_size: Option<i64>,
    pub nodes: Vec<Captured>,
}

pub struct Captures(pub Vec<Capture>);

impl Weigh for Captures {
    fn bytes(&self) -> usize {
        self.0.iter().map(|capture| 4 * capture.nodes.bytes()).sum()
    }
}

/// The spans in which some stream recorded a graph, so that launches ran nothing. In order.
pub fn spans(reader: &Reader) -> Result<Vec<Span>> {
    let (calls, effects) = (reader.launches()?, Effect::by_label(&reader.labels.all())?);
    let mut edges =
        try_collect(calls.all().iter().filter_map(|call| match effects[call.label as usize]? {
            Effect::BeginsCapture => Some((call.span.start, true)),
            Effect::EndsCapture => Some((call.span.end, false)),
            _ => None,
        }))?;
    edges.sort_unstable();
    let (mut captures, mut open) = (Vec::<Span>::new(), 0usize);
    for (time, begins) in edges {
        if begins && open == 0 {
            captures.try_push(Span { start: time, end: i64::MAX })?;
        }
        open = if begins { open + 1 } else { open.saturating_sub(1) };
        match captures.last_mut() {
            Some(last) if open == 0 && last.end == i64::MAX => last.end = time,
            // The recording began inside it.
            None => captures.push(Span { start: i64::MIN, end: time }),
            _ => {}
        }
    }
    Ok(captures)
}

/// The position of the span that holds a time.
pub fn find(spans: &[Span], time: i64) -> Option<usize> {
    let last = spans.partition_point(|span| span.start <= time).checked_sub(1)?;
    (time < spans[last].end).then_some(last)
}

/// The batch in a server's marker or in the name of its capture's file, as in `capture_32_DECODE`,
/// `execute_32_context_0`, `step[DECODE bs=32]` and `bs_32_rank0.json`.
pub fn batch_size_in(name: &str) -> Option<i64> {
    let after_start = ["capture_", "execute_", "bs_"].iter().find_map(|it| name.strip_prefix(it));
    let rest = after_start.or_else(|| Some(name.strip_prefix("step[")?.split_once("bs=")?.1))?;
    rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

/// For any node of a tree, the batch size in the innermost marker around it that has one.
pub fn batch_sizes(tree: &Arc<Tree>) -> Result<impl Fn(NodeId) -> Option<i64> + use<>> {
    let size = |label: &Label| batch_size_in(label.name.as_deref().filter(|_| label.is_marker())?);
    let nesting = tree.nesting(tree.select(|label| size(label).is_some())?)?;
    Ok(move |node| size(nesting.tree.label(nesting.around(node).next()?)))
}

impl Captures {
    /// The whole captures of a recording, in order.
    pub fn read(reader: &Reader) -> Result<Arc<Self>> {
        let (tree, spans) = (Tree::regions(reader)?, spans(reader)?);
        reader.shared(0, || {
            if spans.is_empty() { Ok(Self(Vec::new())) } else { Self::of(reader, &tree, &spans) }
        })
    }

    fn of(reader: &Reader, tree: &Arc<Tree>, spans: &[Span]) -> Result<Self> {
        let effects = Effect::by_label(&tree.labels)?;
        let mut calls = try_collect(tree.iter().filter_map(|(id, call)| {
            let kind = match effects[call.label as usize]? {
                Effect::LaunchesKernel => Kind::Kernel,
                Effect::CopiesAsync | Effect::Fills => Kind::Copy,
                _ => return None,
            };
            Some((find(spans, call.span.start)?, call.span.start, id, kind))
        }))?;
        reader.workers.sort(&mut calls, &Ord::cmp)?;
        let (mut operators, mut places) = (Operators::read(reader)?, Places::read(reader)?);
        let (kernels, batch_size) =
            (Tree::field(reader, Field::KernelLabel, true)?, batch_sizes(tree)?);
        let in_name =
            reader.process.path().and_then(|path| batch_size_in(path.file_name()?.to_str()?));
        let mut captures = Vec::new();
        for calls in calls.chunk_by(|a, b| a.0 == b.0) {
            reader.workers.advance(0)?;
            let (span, mut nodes) = (spans[calls[0].0], Vec::new());
            for &(_, _, call, kind) in calls {
                let around: Vec<_> = operators.nesting.around(call).take(MOST_NESTED).collect();
                let operation = |node| Ok((node, operators.operation(reader, node)?.clone()));
                nodes.try_push(Captured {
                    kind,
                    kernel: kernels
                        .of(tree[call].id)
                        .map(|label| tree.labels[label as usize].clone()),
                    operators: around.into_iter().map(operation).collect::<Result<_>>()?,
                    place: places.of(call)?,
                })?;
            }
            if span.start != i64::MIN && span.end != i64::MAX {
                let batch_size = batch_size(calls[0].2).or(in_name);
                captures.try_push(Capture { end: span.end, batch_size, nodes })?;
            }
        }
        Ok(Self(captures))
    }
}
