//! Events and kernels one by one, with the query's constraints applied during the scan.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::details::{self, Details, Finder};
use crate::base::error::Result;
use crate::execution::launchers::Launchers;
use crate::trace::event::batch::Nullable;
use crate::trace::event::span::nanoseconds;
use crate::trace::reader::agents::gpu_fields;
use crate::trace::source::query::Naming;
use crate::trace::{Event, Field, Kind, Label, Query, Reader, Span};

/// Which events a query can use, and which of the columns that take extra work.
#[derive(Clone)]
pub struct Filter {
    pub kind: Option<String>,
    pub domain: Option<String>,
    pub name: Option<String>,
    pub gpu: Option<i64>,
    pub start: RangeInclusive<i64>,
    pub end: RangeInclusive<i64>,
    /// Columns that come from other fields are NULL.
    pub fields: Vec<Field>,
    pub with_gpu: bool,
    pub with_launch_call: bool,
    pub with_range: bool,
    pub naming: Naming,
    pub details: details::Wanted,
}

pub struct EventRow {
    pub rowid: i64,
    pub label: Arc<Label>,
    pub gpu: Nullable,
    pub queue: Nullable,
    pub stream: Nullable,
    pub tid: Nullable,
    pub span: Span,
    pub bytes: Nullable,
    pub launch_id: Nullable,
    pub details: Option<Box<Details>>,
}

pub struct KernelRow {
    pub event: EventRow,
    /// In the order of `RESOURCES`, if the query needs any.
    resources: Option<Box<[Nullable; RESOURCES.len()]>>,
    /// The launch call, and the time from its end to the kernel's start.
    pub launch: Option<(Arc<Label>, i64)>,
    pub range: Option<(i64, Arc<Label>)>,
}

const RESOURCES: [Field; 12] = [
    Field::DispatchId,
    Field::GridX,
    Field::GridY,
    Field::GridZ,
    Field::WorkgroupX,
    Field::WorkgroupY,
    Field::WorkgroupZ,
    Field::LdsBytes,
    Field::ScratchBytes,
    Field::Vgprs,
    Field::AccumVgprs,
    Field::Sgprs,
];

impl KernelRow {
    #[inline]
    pub fn get(&self, field: Field) -> Option<i64> {
        let place = RESOURCES.iter().position(|own| *own == field)?;
        self.resources.as_ref()?[place].get()
    }

    pub fn shape(&self) -> Shape {
        let read = |fields: [Field; 3]| fields.map(|field| self.get(field));
        Shape { grid: read(Field::GRID), workgroup: read(Field::WORKGROUP) }
    }
}

/// How many work-items a kernel was launched with, and how they are grouped.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    pub grid: [Option<i64>; 3],
    pub workgroup: [Option<i64>; 3],
}

impl Shape {
    #[inline]
    pub fn of(kernel: &Event) -> Self {
        let read = |fields: [Field; 3]| fields.map(|field| kernel.get(field));
        Self { grid: read(Field::GRID), workgroup: read(Field::WORKGROUP) }
    }

    /// A partial workgroup at the edge of the grid counts as one.
    pub fn workgroups(&self) -> Option<i64> {
        self.grid.iter().zip(&self.workgroup).try_fold(1i64, |product, (grid, workgroup)| {
            let (grid, workgroup) = (
                u64::try_from((*grid)?).ok()?,
                u64::try_from((*workgroup)?).ok().filter(|size| *size > 0)?,
            );
            product.checked_mul(grid.div_ceil(workgroup) as i64)
        })
    }
}

type Picked = Result<Option<EventRow>>;

/// A query for the events of one kind, and what makes a row of each that passes the filter.
fn picker(
    reader: &Reader,
    kind: Kind,
    filter: Filter,
) -> Result<(Query, impl FnMut(&Reader, &Event) -> Picked + use<>)> {
    let query = Query::of(kind)
        .in_domain(filter.domain.as_deref())
        .naming(filter.naming)
        .with(&filter.fields)
        .with(if filter.with_gpu { gpu_fields(kind) } else { &[] })
        .with_launch_id(filter.with_launch_call || filter.with_range);
    let mut finder = Finder::new(reader, kind, filter.details)?;
    let query = finder.iter().fold(query, |query, finder| finder.widen(query));
    let (agents, threads) = (reader.agents()?.clone(), reader.threads()?.clone());
    let mut wanted_labels = Vec::<Option<Option<Arc<Label>>>>::new();
    let pick = move |reader: &Reader, event: &Event| {
        if !filter.start.contains(&event.span.start) || !filter.end.contains(&event.span.end) {
            return Ok(None);
        }
        let is_wanted = |label: &Arc<Label>| {
            filter.name.is_none() || label.name.as_deref() == filter.name.as_deref()
        };
        let label = event
            .slot(&mut wanted_labels)
            .get_or_insert_with(|| Some(reader.labels.get(event.label)).filter(is_wanted));
        let Some(label) = label else { return Ok(None) };
        let gpu = if filter.with_gpu { agents.gpu_of(reader.events(), kind, event)? } else { None };
        if filter.gpu.is_some() && gpu != filter.gpu {
            return Ok(None);
        }
        Ok(Some(EventRow {
            rowid: event.row,
            label: label.clone(),
            gpu: gpu.into(),
            queue: event.get(Field::Queue).into(),
            stream: event.get(Field::Stream).into(),
            tid: event.get(Field::Thread).and_then(|thread| *threads.get(&thread)?).into(),
            span: event.span,
            bytes: event.get(Field::Bytes).into(),
            launch_id: event.launch_id().into(),
            details: finder
                .as_mut()
                .map(|finder| finder.details(reader, event, label))
                .transpose()?,
        }))
    };
    Ok((query, pick))
}

/// The events of each kind in turn, in the order in which they were recorded.
pub fn events(
    reader: Arc<Reader>,
    filter: &Filter,
) -> Result<impl Iterator<Item = Result<Vec<EventRow>>> + use<>> {
    let is_wanted = |kind: &Kind| {
        filter.kind.as_deref().is_none_or(|name| name == kind.name())
            && filter.domain.as_deref().is_none_or(|domain| kind.can_be_in(domain))
            && (filter.gpu.is_none() || kind.domain().is_some())
    };
    let open = |kind| {
        let (query, pick) = picker(&reader, kind, filter.clone())?;
        reader.clone().stream(query, pick)
    };
    Ok(Kind::ALL
        .into_iter()
        .filter(is_wanted)
        .map(open)
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten())
}

pub fn kernels(
    reader: Arc<Reader>,
    filter: &Filter,
) -> Result<impl Iterator<Item = Result<Vec<KernelRow>>> + use<>> {
    let (query, mut pick) = picker(&reader, Kind::Kernel, filter.clone())?;
    let launchers = filter.with_range.then(|| Launchers::read(&reader)).transpose()?;
    let markers = launchers.as_ref().map(|launchers| launchers.tree.markers()).transpose()?;
    let launches = filter.with_launch_call.then(|| reader.launches().cloned()).transpose()?;
    let has_resources = RESOURCES.iter().any(|field| query.wants(*field));
    // The kernels of a graph share a launch, and so a range.
    let (labels, mut last_launch, mut range) = (reader.labels.all(), None, None);
    reader.stream(query, move |reader, kernel| {
        let Some(event) = pick(reader, kernel)? else { return Ok(None) };
        let launch = launches.as_ref().and_then(|all| all.find(kernel.launch_id())).map(|call| {
            let delay = Span { start: call.span.end, end: kernel.recorded_start() }.length().max(0);
            nanoseconds(delay).map(|delay| (labels[call.label as usize].clone(), delay))
        });
        if let Some((launchers, markers)) = launchers.as_ref().zip(markers.as_ref())
            && last_launch != kernel.launch_id()
        {
            last_launch = kernel.launch_id();
            let marker =
                launchers.of(reader, last_launch)?.and_then(|it| markers.around(it).next());
            range = marker.map(|it| (markers.tree[it].id, markers.tree.label(it).clone()));
        }
        Ok(Some(KernelRow {
            event,
            resources: has_resources.then(|| Box::new(RESOURCES.map(|own| kernel.get(own).into()))),
            launch: launch.transpose()?,
            range: range.clone(),
        }))
    })
}
