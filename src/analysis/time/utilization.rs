//! When each GPU of a process worked in a window: its utilization and its busy time by bucket.

use std::sync::Arc;

use crate::base::error::Result;
use crate::execution::gpu_work::{Activity, Class, GpuWork};
use crate::trace::event::intervals;
use crate::trace::event::span::nanoseconds;
use crate::trace::window::Mode;
use crate::trace::{OfProcess, Reader, Selection, Span};

/// The time that is looked at in a process, with its GPU work.
#[derive(Clone)]
pub struct Wall {
    pub work: Arc<GpuWork>,
    /// None if there is none.
    pub extent: Option<Span>,
    /// The same, unless the process's times give no timeline. Nothing is measured without it.
    pub span: Option<Span>,
}

pub struct Utilization {
    pub gpu: i64,
    pub wall: i64,
    pub busy: Busy,
    pub summed: i64,
}

/// A GPU's busy time. Compute hides collectives, and both hide copies.
#[derive(Clone, Copy, Default)]
pub struct Busy {
    pub all: i64,
    pub compute: i64,
    /// The part of `compute` in which only kernels of the category `copy` ran.
    pub copy_kernels: i64,
    pub communication: i64,
    pub copies: i64,
}

pub struct Bucket {
    pub gpu: i64,
    pub index: usize,
    pub span: Span,
    /// The span's length, less any pause.
    pub recorded: i128,
    pub busy: i128,
}

/// The lengths of the unions of some work that is added in order of start, and how far each reaches:
/// of compute, of all kernels, of those that are no copies, and of all work.
#[derive(Clone, Copy)]
pub struct Unions([(u64, i64); 4]);

impl Unions {
    pub const EMPTY: Self = Self([(0, i64::MIN); 4]);

    #[inline]
    pub fn add(&mut self, class: Class, span: Span) {
        let counts = match class {
            Class::Compute => [true; 4],
            Class::CopyKernel => [true, true, false, true],
            Class::Collective => [false, true, true, true],
            Class::Copy => [false, false, false, true],
        };
        for ((length, reach), _) in self.0.iter_mut().zip(counts).filter(|(_, counts)| *counts) {
            let end = span.end.max(*reach);
            *length += end.abs_diff(span.start.max(*reach));
            *reach = end;
        }
    }

    /// Without what runs on past a time at which all of the work had started.
    pub fn until(self, time: i64) -> Self {
        Self(self.0.map(|(length, reach)| (length - reach.max(time).abs_diff(time), time)))
    }

    /// What they have gained since an earlier state, which must fit.
    pub fn since(self, earlier: Self) -> Busy {
        let [compute, kernels, others, all] =
            [0, 1, 2, 3].map(|at| (self.0[at].0 - earlier.0[at].0) as i64);
        let (communication, copies) = (kernels - compute, all - kernels);
        Busy { all, compute, copy_kernels: kernels - others, communication, copies }
    }
}

impl Wall {
    pub fn read(reader: &Reader, with_origins: bool) -> Result<Self> {
        let goes_by_launch = reader.goes_by_launch()?;
        let work = GpuWork::read(reader, with_origins || goes_by_launch)?;
        let mut extent = None;
        match reader.window {
            None => extent = work.extent(),
            Some(_) if goes_by_launch => {
                for (gpu, activities) in work.by_gpu() {
                    for work in activities {
                        if reader.admit(Some(gpu), work.span, work.launch_id())?.is_some() {
                            work.span.widen(&mut extent);
                        }
                    }
                    reader.workers.advance(0)?;
                }
            }
            Some(window) => extent = Some(window.span).filter(|span| !span.is_reversed()),
        }
        // Every length inside the wall then fits too.
        nanoseconds(extent.map_or(0, Span::length))?;
        let has_timeline = reader.has_timeline()?;
        Ok(Self { work, extent, span: extent.filter(|_| has_timeline) })
    }

    /// Its length less any pause, or 0 with no GPU work or no timeline.
    pub fn length(&self) -> i128 {
        self.span.map_or(0, |span| self.work.recorded(span))
    }

    /// Each GPU's activities in the wall and perhaps a few before it, with the wall, if there is one.
    pub fn gpus(&self) -> impl Iterator<Item = (i64, &[Activity], Span)> {
        let of_gpu = |(gpu, _)| Some((gpu, self.work.near(gpu, self.span?), self.span?));
        self.work.by_gpu().filter_map(of_gpu)
    }

    pub fn utilization(&self) -> Result<Vec<Utilization>> {
        let of_gpu = |(gpu, activities, wall): (i64, &[Activity], Span)| {
            let (mut unions, mut summed) = (Unions::EMPTY, 0);
            for activity in activities {
                let span = activity.span.clip(wall);
                summed += span.length();
                unions.add(self.work.class(activity), span);
            }
            let (wall, busy) = (self.length() as i64, unions.since(Unions::EMPTY));
            Ok(Utilization { gpu, wall, busy, summed: nanoseconds(summed)? })
        };
        self.gpus().map(of_gpu).collect()
    }

    pub fn buckets(&self, count: i64) -> impl Iterator<Item = Bucket> {
        self.gpus().flat_map(move |(gpu, activities, wall)| {
            let coverage =
                intervals::coverage(activities.iter().map(|activity| activity.span), wall, count);
            coverage.enumerate().map(move |(index, (span, busy))| Bucket {
                gpu,
                index,
                span,
                recorded: self.work.recorded(span),
                busy,
            })
        })
    }
}

/// A join may ask with a window for each of its rows, so files are opened only if they must be.
pub fn utilization(selection: &Selection) -> Result<Vec<OfProcess<Utilization>>> {
    let mut rows = Vec::new();
    for (process, window) in selection.windows() {
        let extent =
            window.filter(|window| window.mode != Mode::Launched).map(|window| window.span);
        let extent = extent.filter(|it| !it.is_reversed() && nanoseconds(it.length()).is_ok());
        let timing = process.recording.timing.peek();
        let (Some(_), Some(timing), Some(work)) = (extent, timing, GpuWork::known(process)?) else {
            return selection.collect(|reader| Wall::read(reader, false)?.utilization());
        };
        let own = Wall { work, extent, span: extent.filter(|_| timing.gives_timeline()) };
        let own = own.utilization().map_err(|error| process.recording.blame(error))?;
        rows.extend(own.into_iter().map(|row| (process.clone(), row)));
    }
    Ok(rows)
}
