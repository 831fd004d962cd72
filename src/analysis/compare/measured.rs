//! The figures of a trace that a comparison needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::analysis::distributed::collectives;
use crate::analysis::events::summary::{self, Options};
use crate::analysis::findings;
use crate::analysis::time::steps::series;
use crate::analysis::time::steps::{self, Steps, totals};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::device::Agent;
use crate::execution::gpu_work::GpuWork;
use crate::trace::figures::{self, Part, RunFigures, Series, Share};
use crate::trace::peers::Peers;
use crate::trace::settings::Settings;
use crate::trace::{Label, OfProcess, Reader, Selection, domain};

/// What one file adds.
pub struct Measured {
    pub gpus: Vec<totals::OfGpu>,
    series: Vec<Series>,
    models: Vec<String>,
    working: Vec<i64>,
    loss: Option<String>,
    found_by: Option<String>,
}

impl Measured {
    /// `loss` is as [`findings::loss`] gives it.
    pub fn read(reader: &Reader, loss: Option<String>) -> Result<Self> {
        let gpus = totals::add_arithmetic(reader, totals::of_process(reader)?)?;
        let working: Vec<_> = GpuWork::read(reader, true)?.by_gpu().map(|(gpu, _)| gpu).collect();
        let is_used =
            |it: &Agent| it.gpu.is_some_and(|gpu| working.is_empty() || working.contains(&gpu));
        let agents = Agent::recorded_by(reader)?.into_values().filter(is_used);
        let models =
            agents.filter_map(|it| it.product_name.filter(|it| !it.is_empty()).or(it.name));
        let series = series::of_process(reader, &gpus)?;
        let found_by = Steps::read(reader, None)?
            .anchor
            .as_ref()
            .filter(|_| !series.is_empty())
            .map(ToString::to_string);
        Ok(Self { series, found_by, models: models.collect(), gpus, working, loss })
    }
}

pub fn of_trace(selection: &Selection) -> Result<RunFigures> {
    let selection = selection.one_pass()?;
    let files = selection.map(|reader| Measured::read(reader, findings::loss(reader)?))?;
    let mut run = gather(&selection, files)?;
    add_waits(&mut run, &selection)?;
    Ok(run)
}

/// From the files of one pass. No step has its time of waiting yet.
pub fn gather(selection: &Selection, files: Vec<OfProcess<Measured>>) -> Result<RunFigures> {
    let (peers, mut run) = (Peers::of(selection)?, RunFigures::default());
    let (mut series, mut gpus) = (BTreeMap::<_, Series>::new(), Vec::new());
    for (file, measured) in files {
        let (process, info) = (peers.first_file(&file).index, file.info());
        run.gpu_models.extend(measured.models);
        run.ranks.extend(info.rank);
        run.world_size = run.world_size.max(info.world_size);
        run.loss = run.loss.or(measured.loss);
        run.found_by = run.found_by.or(measured.found_by);
        gpus.extend(measured.working.iter().map(|gpu| (process, *gpu)));
        for mut own in measured.series {
            match series.get_mut(&(process, own.gpu, own.kind.clone())) {
                None => _ = series.insert((process, own.gpu, own.kind.clone()), own),
                Some(earlier) => {
                    let last = earlier.steps.last().map_or(0, |step| step.number);
                    own.steps.iter_mut().for_each(|step| step.number += last);
                    earlier.steps.try_append(own.steps)?;
                    earlier.host_wait += own.host_wait;
                    own.work.into_iter().try_for_each(|more| earlier.work[1].try_append(more))?;
                }
            }
        }
    }
    if series.is_empty() {
        steps::require_match(selection, None)?;
    }
    gpus.sort_unstable();
    gpus.dedup();
    (run.series, run.gpus) = (try_collect(series.into_values())?, gpus.len());
    run.no_steps_reason = selection.timings()?.into_iter().find_map(|it| it.why_no_timeline());
    let options = Options { domain: Some(domain::KERNELS.into()), ..Options::default() };
    let settings = selection.processes().next().map(|it| it.settings.clone()).unwrap_or_default();
    let kernels = summary::overall(selection, &options)?.into_iter().map(|row| {
        let label = Label::of_kernel(row.key.name.as_deref().unwrap_or("(no name)"));
        kernel_share(&label, row.figures.calls, row.figures.total, &settings)
    });
    run.kernels = figures::add_up(&try_collect(kernels)?, 1.0);
    Ok(run)
}

pub fn kernel_share(label: &Label, calls: u64, time: i64, settings: &Settings) -> Share {
    let (name, category) = (label.listed_name(), settings.category(label).map(Arc::from));
    Share {
        part: Part::Kernel,
        name,
        category,
        shapes: None,
        calls: calls as f64,
        time: time as f64,
    }
}

pub fn add_waits(run: &mut RunFigures, selection: &Selection) -> Result<()> {
    if run.gpus < 2 || !run.series.iter().flat_map(|it| &it.steps).any(|it| it.communication > 0) {
        return Ok(());
    }
    let mut waits = foldhash::HashMap::<_, i64>::default();
    for (file, it) in collectives::list(selection, true)? {
        waits.try_reserve(1)?;
        let sum = waits.entry((file.index, it.agent, it.step_number)).or_default();
        *sum = sum.saturating_add(it.wait_ns.unwrap_or(0));
    }
    for series in &mut run.series {
        for step in &mut series.steps {
            let waited = waits.get(&(series.process, Some(series.gpu), Some(step.number)));
            step.waiting = waited.map_or(0, |waited| step.communication.min(*waited));
        }
    }
    Ok(())
}
