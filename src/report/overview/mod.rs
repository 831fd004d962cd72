//! All that the summary prints and the report's first screen shows. Its keys are only ever added to.

mod advice;
mod headline;
pub(super) mod inside;
mod next;
pub(super) mod time;
pub(super) mod work;

use std::collections::BTreeSet;

use serde::Serialize;

use self::advice::Advice;
use self::inside::Inside;
use self::next::Question;
use self::time::Time;
use self::work::Work;
use crate::analysis::compare::measured::{self, Measured};
use crate::analysis::compare::{operators, verdict};
use crate::analysis::findings::{self, Examined};
use crate::analysis::operators::efficiency;
use crate::base::error::Result;
use crate::trace::source::program::program;
use crate::trace::{OfProcess, Reader, Selection};

#[derive(Serialize)]
pub struct Overview {
    pub headline: String,
    #[serde(flatten)]
    pub run: Run,
    #[serde(flatten)]
    pub time: Time,
    /// Of the whole window, over all processes.
    pub work: Work,
    pub efficiency: Vec<efficiency::Row>,
    /// Every row, of which `efficiency` holds those with the most to gain.
    #[serde(skip)]
    pub operations: Vec<efficiency::Row>,
    #[serde(flatten)]
    pub inside: Inside,
    pub findings: Vec<Advice>,
    pub next_queries: Vec<Question>,
    pub comparison: Option<Vec<verdict::Row>>,
}

/// What was recorded.
#[derive(Serialize)]
pub struct Run {
    pub program: Option<String>,
    formats: BTreeSet<&'static str>,
    processes: usize,
    processes_in_totals: usize,
    counter_passes: usize,
    hosts: usize,
    gpu_models: BTreeSet<String>,
    window: Option<String>,
    lost_work: Option<String>,
}

impl Overview {
    /// `window` describes that of the selection.
    pub fn of(selection: &Selection, window: Option<String>) -> Result<Self> {
        Ok(Self::with(selection, window, |_| Ok(()))?.0)
    }

    /// The same, with what `also` reads of each file that counts.
    pub fn with<T: Send>(
        selection: &Selection,
        window: Option<String>,
        also: impl Fn(&Reader) -> Result<T> + Sync,
    ) -> Result<(Self, Vec<OfProcess<T>>)> {
        let (repeats, counted) = (selection.repeats()?, selection.one_pass()?);
        // One visit to each file, since the next may push its events out of memory.
        let visited = selection.map(|reader| {
            let examined = Examined::read(reader, &repeats, true)?;
            let measure = |reader: &Reader| {
                let measured = Measured::read(reader, examined.loss.clone())?;
                Ok((
                    measured,
                    time::OfFile::read(reader)?,
                    efficiency::OfFile::read(reader)?,
                    also(reader)?,
                ))
            };
            let measured: Option<Result<_>> =
                repeats.0[reader.process.index].is_none().then(|| measure(reader));
            Ok((measured.transpose()?, examined))
        })?;
        let (mut examined, mut measured, mut timed) = (Vec::new(), Vec::new(), Vec::new());
        let (mut operations, mut more) = (Vec::new(), Vec::new());
        for (file, (figures, found)) in visited {
            if let Some((mut figures, times, own, extra)) = figures {
                more.push((file.clone(), extra));
                operations.push(own);
                timed.push((file.clone(), (std::mem::take(&mut figures.gpus), times)));
                measured.push((file.clone(), figures));
            }
            examined.push((file, found));
        }
        let found = findings::conclude(selection, examined, findings::Depth::Gains)?;
        let found = advice::worth_showing(found);
        let figures = measured::gather(&counted, measured)?;
        let (time, inside) =
            (Time::of(&counted, timed, &figures)?, Inside::read(selection, &figures, &found)?);
        let operations = efficiency::add_up(operations)?;
        let work = Work::of(figures.kernels.iter().chain(&operators::shares(&operations)), 1.0);
        let all = || selection.trace.processes.iter();
        let run = Run {
            program: all().next().and_then(|it| program(it.info().command.as_deref()?)),
            formats: all().map(|it| it.recording.origin.format).collect(),
            processes: all().count(),
            processes_in_totals: repeats.0.iter().filter(|it| it.is_none()).count(),
            counter_passes: BTreeSet::from_iter(all().filter_map(|it| it.pass)).len(),
            hosts: BTreeSet::from_iter(all().filter_map(|it| it.info().hostname.as_ref())).len(),
            gpu_models: figures.gpu_models,
            window,
            lost_work: figures.loss,
        };
        let overview = Self {
            headline: headline::write(run.lost_work.as_deref(), &time, &work, &inside, &found),
            next_queries: next::questions(&time, &work, &inside, &found),
            findings: found.iter().map(|it| Advice::of(it, &selection.trace)).collect(),
            efficiency: work::most_to_gain(&operations, work.kernel_ns),
            comparison: None,
            run,
            time,
            work,
            inside,
            operations,
        };
        Ok((overview, more))
    }
}
