//! The extra columns of events and kernels. They are boxed, so that plain rows stay small.

use std::sync::Arc;

use foldhash::HashMap;

use crate::analysis::time::steps::Steps;
use crate::analysis::time::steps::kinds::Kinds;
use crate::base::error::Result;
use crate::execution::operators::Operation;
use crate::execution::origins::{Origins, Piece};
use crate::execution::training::Place;
use crate::execution::tree::Nesting;
use crate::trace::event::runtime_calls::HostSide;
use crate::trace::reader::agents::gpu_fields;
use crate::trace::{Event, Field, Kind, Label, LabelId, Query, Reader};

/// Which of them a query names.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Wanted {
    pub arguments: bool,
    pub route: bool,
    pub category: bool,
    pub operator: bool,
    pub inputs: bool,
    pub place: bool,
    pub marker_path: bool,
    pub step: bool,
    pub step_kind: bool,
}

#[derive(Default)]
pub struct Details {
    pub arguments: Option<Arc<str>>,
    /// The GPUs at the two ends of a copy.
    pub source: Option<i64>,
    pub destination: Option<i64>,
    pub category: Option<Arc<str>>,
    pub operator: Option<Arc<str>>,
    pub operation: Option<Arc<Operation>>,
    pub place: Option<Place>,
    pub marker_path: Option<String>,
    pub step: Option<i64>,
    pub step_kind: Option<Arc<str>>,
}

/// Finds the details of one kind of event.
pub struct Finder {
    kind: Kind,
    wanted: Wanted,
    categories: HashMap<LabelId, Option<Arc<str>>>,
    host_sides: HashMap<LabelId, Option<HostSide>>,
    origins: Option<Origins>,
    markers: Option<Nesting>,
    steps: Option<Arc<Steps>>,
    kinds: Option<Arc<Kinds>>,
}

impl Finder {
    /// None if nothing is wanted.
    pub fn new(reader: &Reader, kind: Kind, wanted: Wanted) -> Result<Option<Box<Self>>> {
        let wanted = Wanted { route: wanted.route && kind == Kind::Copy, ..wanted };
        if wanted == Wanted::default() {
            return Ok(None);
        }
        let needs_origins = wanted.operator || wanted.inputs || wanted.place || wanted.marker_path;
        let origins = needs_origins.then(|| Origins::read(reader)).transpose()?;
        let markers =
            origins.as_ref().filter(|_| wanted.marker_path).map(|it| it.launchers.tree.markers());
        let steps = wanted.step.then(|| Steps::read(reader, None)).transpose()?;
        let kinds = steps
            .as_ref()
            .filter(|_| wanted.step_kind)
            .map(|it| Kinds::read(reader, it))
            .transpose()?;
        let (categories, host_sides) = Default::default();
        Ok(Some(Box::new(Self {
            kind,
            wanted,
            categories,
            host_sides,
            origins,
            markers: markers.transpose()?,
            steps,
            kinds,
        })))
    }

    /// The query with the fields that `details` reads.
    pub fn widen(&self, query: Query) -> Query {
        query
            .with(if self.wanted.arguments { &[Field::Arguments] } else { &[] })
            .with(if self.wanted.route || self.wanted.step || self.origins.is_some() {
                gpu_fields(self.kind)
            } else {
                &[]
            })
            .with_launch_id(self.origins.is_some() || self.wanted.step)
    }

    #[inline(never)]
    pub fn details(
        &mut self,
        reader: &Reader,
        event: &Event,
        label: &Label,
    ) -> Result<Box<Details>> {
        let mut details = Box::<Details>::default();
        if let Some(key) = event.get(Field::Arguments) {
            details.arguments = reader.source.arguments(key)?;
        }
        if self.wanted.route {
            (details.source, details.destination) = self.route(reader, event, label)?;
        }
        if self.wanted.category {
            let find = || reader.process.settings.category(label).map(Arc::from);
            details.category = self.categories.entry(event.label).or_insert_with(find).clone();
        }
        let gpu = || reader.agents()?.gpu_of(reader.events(), self.kind, event);
        if let Some(origins) = &mut self.origins {
            let (launch_id, start) = (event.launch_id(), event.recorded_start());
            let work = Piece { gpu: gpu()?, launch_id, label: event.label, start };
            if self.wanted.operator {
                details.operator = origins.operator(reader, work)?;
            }
            if self.wanted.inputs {
                details.operation = origins.operation(reader, work)?;
            }
            details.place = self.wanted.place.then(|| origins.place(reader, work)).transpose()?;
            if let Some(markers) = &self.markers
                && let Some(launcher) = origins.launchers.of(reader, launch_id)?
            {
                details.marker_path = markers.tree.path(markers.around(launcher))?;
            }
        }
        if let Some(steps) = &self.steps {
            let gpu = gpu()?;
            details.step = steps.number_of(gpu, event.recorded_start(), event.launch_id());
            let kind = |kinds: &Arc<Kinds>| kinds.name(gpu?, details.step? as usize).cloned();
            details.step_kind = self.kinds.as_ref().and_then(kind);
        }
        Ok(details)
    }

    /// The name comes first: PyTorch and rpd record one agent, and rocprof-sys one of them twice.
    fn route(
        &mut self,
        reader: &Reader,
        copy: &Event,
        label: &Label,
    ) -> Result<(Option<i64>, Option<i64>)> {
        let agents = reader.agents()?;
        let gpu = || agents.gpu_of(reader.events(), Kind::Copy, copy);
        let [source, destination] =
            [Field::SourceAgent, Field::Agent].map(|field| agents.gpu(copy.get(field)));
        Ok(match *self.host_sides.entry(copy.label).or_insert_with(|| HostSide::of(label)) {
            Some(HostSide::Source) => (None, gpu()?),
            Some(HostSide::Destination) => (gpu()?, None),
            Some(HostSide::Both) => (None, None),
            None => (source, destination),
        })
    }
}
