//! The chain of work that decides when a process finishes.

mod naming;
mod walk;

use std::sync::Arc;

use self::naming::Names;
pub use self::walk::Part;
use self::walk::Stretch;
use super::graph::Graph;
use super::joins::Joins;
use super::subject::Subject;
use crate::analysis::time::steps::Steps;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::execution::origins::{Origins, Piece};
use crate::trace::{Label, OfProcess, Reader, Selection, Span};

#[derive(Clone)]
pub struct Segment {
    pub step_number: Option<u32>,
    pub span: Span,
    pub part: Part,
    pub label: Option<Arc<Label>>,
    pub operator: Option<Arc<str>>,
    pub gpu: Option<i64>,
    pub stream: Option<i64>,
    pub is_inferred: bool,
}

/// Those of all collectives of a trace, since a rank's path shows its waits for any other.
pub fn joins(selection: &Selection) -> Result<Joins> {
    Joins::of(&Selection::whole(selection.trace.clone(), selection.workers.clone()))
}

pub fn rows(
    selection: Selection,
    with_operators: bool,
) -> Result<impl Iterator<Item = Result<OfProcess<Segment>>>> {
    let joins = joins(&selection)?;
    Ok(selection.stream(move |reader| segments(reader, &joins, with_operators)))
}

/// In order of time.
pub fn segments(
    reader: &Reader,
    joins: &Joins,
    with_operators: bool,
) -> Result<impl Iterator<Item = Segment> + use<>> {
    let path = Subject::read(reader, true)?.map(|mut subject| {
        subject.join(reader.process.index, joins)?;
        Path::of(reader, &subject, with_operators)
    });
    Ok(path.transpose()?.into_iter().flatten())
}

/// Its lists hold the last first.
struct Path {
    graph: Arc<Graph>,
    stretches: Vec<Stretch>,
    operators: Vec<Option<Arc<str>>>,
    names: Names,
    steps: u32,
    end: i64,
    /// What is left of a stretch of the host's.
    pieces: Vec<Segment>,
}

impl Path {
    fn of(reader: &Reader, subject: &Subject, with_operators: bool) -> Result<Self> {
        let origins = with_operators.then(|| Origins::read(reader)).transpose()?;
        let (graph, mut operators, workers) = (subject.graph.clone(), Vec::new(), &*reader.workers);
        let (stretches, mut names) =
            workers.both(|| walk::back(subject, workers), || Names::new(&graph.recorded.tree))?;
        if let Some(origins) = &origins {
            for work in stretches.iter().map(|it| graph.work_of(it.node)) {
                let piece = work.map(|id| Piece::of(graph.gpu_of(id), &graph.recorded.work[id]));
                operators.try_push(
                    piece.map(|it| origins.operator(reader, it)).transpose()?.flatten(),
                )?;
            }
        }
        names.operators = origins.map(|it| it.operators);
        let steps = Steps::read(reader, None)?.count() as u32;
        Ok(Self {
            graph,
            stretches,
            operators,
            names,
            steps,
            end: subject.extent.end,
            pieces: Vec::new(),
        })
    }
}

impl Iterator for Path {
    type Item = Segment;

    fn next(&mut self) -> Option<Segment> {
        if let Some(piece) = self.pieces.pop() {
            return Some(piece);
        }
        let Stretch { start, part, node, is_inferred } = self.stretches.pop()?;
        let operator = self.operators.pop().flatten();
        let span = Span { start, end: self.stretches.last().map_or(self.end, |next| next.start) };
        let graph = &self.graph;
        let step_number = Some(graph[node].place).filter(|place| (1..=self.steps).contains(place));
        let segment = |(span, label, operator)| Segment {
            step_number,
            span,
            part,
            label,
            operator,
            gpu: None,
            stream: None,
            is_inferred,
        };
        let Some(id) = graph.work_of(node) else {
            self.pieces.extend(
                self.names.split(graph.thread_of(node), span).into_iter().rev().map(segment),
            );
            return self.pieces.pop();
        };
        let work = &graph.recorded.work;
        let (stream, label) =
            (work.streams[work[id].stream as usize], work.label(&work[id]).clone());
        Some(Segment {
            gpu: Some(stream.gpu),
            stream: stream.id,
            ..segment((span, Some(label), operator))
        })
    }
}
