//! Where in the program each piece of GPU work comes from: its launch, or its graph's capture.

use std::sync::Arc;

use foldhash::HashMap;

use super::captures::Captured;
use super::gpu_work::Activity;
use super::graphs::Graphs;
use super::launchers::Launchers;
use super::operators::{self, Operation, Operators};
use super::training::{Place, Places};
use super::tree::{NodeId, Tree};
use crate::base::error::Result;
use crate::trace::event::runtime_calls::Effect;
use crate::trace::{Field, Kind, LabelId, Query, Reader};

/// What tells a kernel or a copy from others.
#[derive(Clone, Copy)]
pub struct Piece {
    pub gpu: Option<i64>,
    pub launch_id: Option<i64>,
    pub label: LabelId,
    /// As recorded.
    pub start: i64,
}

impl Piece {
    pub fn of(gpu: i64, work: &Activity) -> Self {
        Self {
            gpu: Some(gpu),
            launch_id: work.launch_id(),
            label: work.label,
            start: work.span.start,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Launched(NodeId),
    Captured(&'a Captured),
    Unknown,
}

/// The operators that work names itself, by its launch, label and start.
type Named = HashMap<(Option<i64>, LabelId, i64), Arc<Operation>>;

pub struct Origins {
    pub launchers: Arc<Launchers>,
    pub graphs: Arc<Graphs>,
    pub operators: Operators,
    named: Named,
    /// Read when the first is asked for, since they need the Python frames.
    places: Option<Places>,
}

impl Origins {
    pub fn read(reader: &Reader) -> Result<Self> {
        let (launchers, graphs) = (Launchers::read(reader)?, Graphs::read(reader)?);
        Ok(Self {
            launchers,
            graphs,
            operators: Operators::read(reader)?,
            named: named_operators(reader)?,
            places: None,
        })
    }

    /// Whether any operator may have its inputs recorded. It is much quicker than looking at each.
    pub fn may_have_inputs(reader: &Reader) -> Result<bool> {
        let labels = &Tree::regions(reader)?.labels;
        let has_graphs = Effect::by_label(labels)?.contains(&Some(Effect::LaunchesGraph));
        Ok(labels.iter().any(|label| operators::may_have_inputs(label))
            || (has_graphs && !reader.process.captures(&reader.workers)?.is_empty()))
    }

    fn named(&self, work: Piece) -> Option<&Arc<Operation>> {
        self.named.get(&(work.launch_id, work.label, work.start))
    }

    /// `graphs` is its own, apart from it so that the result does not borrow it.
    pub fn origin<'a>(
        &self,
        graphs: &'a Graphs,
        reader: &Reader,
        work: Piece,
    ) -> Result<Origin<'a>> {
        Ok(match graphs.replay(work.launch_id, work.gpu) {
            Some(replay) => graphs
                .node(replay, work.start, work.label)
                .map_or(Origin::Unknown, Origin::Captured),
            None => {
                self.launchers.of(reader, work.launch_id)?.map_or(Origin::Unknown, Origin::Launched)
            }
        })
    }

    /// Its node, if a graph ran it whose capture is known.
    pub fn captured(&self, work: Piece) -> Option<&Captured> {
        self.graphs.node(self.graphs.replay(work.launch_id, work.gpu)?, work.start, work.label)
    }

    /// The name of the innermost operator.
    pub fn operator(&self, reader: &Reader, work: Piece) -> Result<Option<Arc<str>>> {
        if let Some(operation) = self.named(work) {
            return Ok(Some(operation.name.clone()));
        }
        Ok(match self.origin(&self.graphs, reader, work)? {
            Origin::Launched(node) => {
                let innermost = self.operators.nesting.around(node).next();
                innermost.and_then(|node| self.operators.name(node)).cloned()
            }
            Origin::Captured(node) => node.operators.first().map(|(_, it)| it.name.clone()),
            Origin::Unknown => None,
        })
    }

    /// The same with its inputs, which take longer to read.
    pub fn operation(&mut self, reader: &Reader, work: Piece) -> Result<Option<Arc<Operation>>> {
        if let Some(operation) = self.named(work) {
            return Ok(Some(operation.clone()));
        }
        match self.origin(&self.graphs, reader, work)? {
            Origin::Launched(node) => {
                let innermost = self.operators.nesting.around(node).next();
                innermost.map(|node| self.operators.operation(reader, node).cloned()).transpose()
            }
            Origin::Captured(node) => Ok(node.operators.first().map(|(_, it)| it.clone())),
            Origin::Unknown => Ok(None),
        }
    }

    pub fn place(&mut self, reader: &Reader, work: Piece) -> Result<Place> {
        match self.origin(&self.graphs, reader, work)? {
            Origin::Launched(node) => self.place_of(reader, node),
            Origin::Captured(node) => Ok(node.place.clone()),
            Origin::Unknown => Ok(Place::default()),
        }
    }

    /// That of any call or range.
    pub fn place_of(&mut self, reader: &Reader, node: NodeId) -> Result<Place> {
        match &mut self.places {
            Some(places) => places.of(node),
            unread => unread.insert(Places::read(reader)?).of(node),
        }
    }
}

fn named_operators(reader: &Reader) -> Result<Named> {
    let (mut named, mut operations) = (Named::default(), HashMap::default());
    for kind in Kind::GPU_WORK.into_iter().filter(|_| reader.process.info().work_names_operators) {
        let query = Query::of(kind).with_launch_id(true).with(&[Field::OperatorLabel]).unwindowed();
        let all = reader.events().collect(&query, |work| {
            Ok(work
                .get(Field::OperatorLabel)
                .map(|it| ((work.launch_id(), work.label, work.span.start), it)))
        })?;
        named.try_reserve(all.len())?;
        for (key, label) in all {
            let name =
                || reader.source.labels().get(label as LabelId).name.clone().unwrap_or_default();
            let new =
                || Arc::new(Operation { name: name(), shapes: None, types: None, arguments: None });
            operations.try_reserve(1)?;
            named.insert(key, operations.entry(label).or_insert_with(new).clone());
        }
    }
    Ok(named)
}
