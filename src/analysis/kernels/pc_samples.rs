//! The PC samples of a process that are in its window, each with its dispatch.

use std::sync::Arc;

use crate::base::error::Result;
use crate::trace::source::pc_samples::{PcSample, PcSamples, Site};
use crate::trace::window::Window;
use crate::trace::{Field, Kind, Label, LabelId, Query, Reader, Span};

pub struct Dispatch {
    id: i64,
    row: i64,
    pub label: LabelId,
    gpu: Option<i64>,
    /// None unless the window goes by launches.
    is_in_window: Option<bool>,
}

pub struct Joined {
    pub samples: Arc<dyn PcSamples>,
    /// In order of id.
    dispatches: Vec<Dispatch>,
    window: Option<Window>,
}

impl Joined {
    /// None for a process without samples.
    pub fn read(reader: &Reader) -> Result<Option<Self>> {
        let Some(files) = &reader.process.pc_samples else { return Ok(None) };
        let samples = files.opener.open(&reader.workers)?;
        if samples.chunks() == 0 {
            return Ok(None);
        }
        let (agents, by_launch) = (reader.agents()?, reader.goes_by_launch()?);
        let query = Query::of(Kind::Kernel).with(&[Field::DispatchId, Field::Agent]);
        let mut dispatches =
            reader.events().collect(&reader.with_window_fields(query)?, |kernel| {
                let Some(id) = kernel.get(Field::DispatchId) else { return Ok(None) };
                let admitted =
                    by_launch.then(|| reader.admit_work(Kind::Kernel, kernel)).transpose()?;
                Ok(Some(Dispatch {
                    id,
                    row: kernel.row,
                    label: kernel.label,
                    gpu: agents.gpu(kernel.get(Field::Agent)),
                    is_in_window: admitted.map(|span| span.is_some()),
                }))
            })?;
        reader.workers.sort(&mut dispatches, &|a, b| (a.id, a.row).cmp(&(b.id, b.row)))?;
        dispatches.dedup_by_key(|dispatch| dispatch.id);
        Ok(Some(Self { samples, dispatches, window: reader.window }))
    }

    /// The samples of a chunk that are in the window, each with its position in the chunk.
    pub fn chunk(
        &self,
        index: usize,
    ) -> impl Iterator<Item = (usize, PcSample, Option<&Dispatch>)> {
        self.samples.chunk(index).into_iter().enumerate().filter_map(|(position, sample)| {
            let find = |id| self.dispatches.binary_search_by_key(&id, |it| it.id).ok();
            let dispatch = sample.dispatch_id.and_then(find).map(|at| &self.dispatches[at]);
            let moment = Span { start: sample.time, end: sample.time };
            let by_time = || self.window.is_none_or(|window| window.admit(moment, None).is_some());
            let is_in_window = dispatch.and_then(|it| it.is_in_window).unwrap_or_else(by_time);
            is_in_window.then_some((position, sample, dispatch))
        })
    }
}

pub struct Row {
    /// Tells it from the others of its process.
    pub position: (usize, usize),
    pub sample: PcSample,
    pub site: Arc<Site>,
    pub gpu: Option<i64>,
    pub kernel: Option<Arc<Label>>,
    pub code_offset: Option<i64>,
}

/// In the order of recording, a chunk at a time.
pub fn stream(reader: Arc<Reader>) -> Result<impl Iterator<Item = Result<Vec<Row>>>> {
    let joined = Joined::read(&reader)?;
    let (mut only_gpu, mut labels) = (None, Vec::new());
    if joined.is_some() {
        let gpus = Vec::from_iter(reader.agents()?.by_id.values().filter_map(|agent| agent.gpu));
        only_gpu = gpus.first().copied().filter(|_| gpus.len() == 1);
        labels = reader.labels.all();
    }
    let chunks = joined.as_ref().map_or(0, |joined| joined.samples.chunks());
    Ok((0..chunks).map(move |chunk| {
        let Some(joined) = &joined else { return Ok(Vec::new()) };
        let row = |(position, sample, dispatch): (usize, PcSample, Option<&Dispatch>)| {
            let site = &joined.samples.sites()[sample.site];
            let (kernel, code_offset) = site.place(dispatch.map(|it| &labels[it.label as usize]));
            let gpu = dispatch.and_then(|dispatch| dispatch.gpu).or(only_gpu);
            let (site, kernel) = (site.clone(), kernel.cloned());
            Row { position: (chunk, position), sample, site, gpu, kernel, code_offset }
        };
        let rows: Vec<_> = joined.chunk(chunk).map(row).collect();
        reader.workers.advance(rows.len()).map(|()| rows)
    }))
}
