//! When each GPU of a process worked in a window: its utilization and its busy time by bucket.

use std::sync::Arc;

use crate::base::error::Result;
use crate::execution::gpu_work::{Activity, Class, Timeline};
use crate::trace::event::intervals;
use crate::trace::event::span::nanoseconds;
use crate::trace::window::Mode;
use crate::trace::{OfProcess, Reader, Selection, Span};

#[derive(Clone)]
pub struct GpuWork {
    pub timeline: Arc<Timeline>,
    /// The time that is looked at. None if there is none.
    pub extent: Option<Span>,
    /// The same, unless the process's times give no timeline. Nothing is measured without it.
    pub wall: Option<Span>,
}

pub struct Utilization {
    pub gpu: i64,
    pub wall: i64,
    pub compute: i64,
    /// The part of `compute` in which only kernels of the category `copy` ran.
    pub copy_kernels: i64,
    pub exposed_communication: i64,
    pub exposed_copy: i64,
    pub busy: i64,
    pub summed: i64,
}

pub struct Bucket {
    pub gpu: i64,
    pub index: usize,
    pub span: Span,
    /// The span's length, less any pause.
    pub recorded: i128,
    pub busy: i128,
}

/// The length of a union of spans that are added in order of start.
#[derive(Clone, Copy)]
struct Cover {
    length: i64,
    reach: i64,
}

impl Cover {
    #[inline]
    fn add(&mut self, span: Span) {
        let end = span.end.max(self.reach);
        self.length += end - span.start.max(self.reach);
        self.reach = end;
    }
}

impl GpuWork {
    pub fn read(reader: &Reader, with_launch_ids: bool) -> Result<Self> {
        let goes_by_launch = reader.goes_by_launch()?;
        let timeline = Timeline::read(reader, with_launch_ids || goes_by_launch)?;
        let mut wall = None;
        match reader.window {
            None => wall = timeline.extent(),
            Some(_) if goes_by_launch => {
                for (gpu, activities) in &timeline.by_gpu {
                    for work in activities {
                        if reader
                            .admit(Some(*gpu), work.span, work.launch_id.map(i64::from))?
                            .is_some()
                        {
                            work.span.widen(&mut wall);
                        }
                    }
                    reader.workers.advance(0)?;
                }
            }
            Some(window) => wall = Some(window.span).filter(|span| !span.is_reversed()),
        }
        // Every length inside the wall then fits too.
        nanoseconds(wall.map_or(0, Span::length))?;
        let has_timeline = reader.has_timeline()?;
        Ok(Self { timeline, extent: wall, wall: wall.filter(|_| has_timeline) })
    }

    /// The length of a span, less the pauses in it.
    pub fn recorded(&self, span: Span) -> i128 {
        intervals::outside(span, &self.timeline.paused).map(Span::length).sum()
    }

    /// Each GPU's activities in the wall and perhaps a few before it, with the wall, if there is one.
    pub fn gpus(&self) -> impl Iterator<Item = (i64, &[Activity], Span)> {
        let of_gpu = |gpu: &i64| Some((*gpu, self.timeline.near(*gpu, self.wall?), self.wall?));
        self.timeline.by_gpu.keys().filter_map(of_gpu)
    }

    pub fn utilization(&self) -> Result<Vec<Utilization>> {
        let Timeline { classes, is_copy_kernel, .. } = &*self.timeline;
        let of_gpu = |(gpu, activities, wall): (i64, &[Activity], Span)| {
            let [mut compute, mut kernels, mut other_kernels, mut busy] =
                [Cover { length: 0, reach: wall.start }; 4];
            let mut summed = 0;
            for Activity { span, label, .. } in activities {
                let (span, class) = (span.clip(wall), classes[*label as usize]);
                summed += span.length();
                busy.add(span);
                if class != Class::Copy {
                    kernels.add(span);
                    if !is_copy_kernel[*label as usize] {
                        other_kernels.add(span);
                    }
                }
                if class == Class::Compute {
                    compute.add(span);
                }
            }
            Ok(Utilization {
                gpu,
                wall: self.recorded(wall) as i64,
                compute: compute.length,
                copy_kernels: kernels.length - other_kernels.length,
                exposed_communication: kernels.length - compute.length,
                exposed_copy: busy.length - kernels.length,
                busy: busy.length,
                summed: nanoseconds(summed)?,
            })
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
                recorded: self.recorded(span),
                busy,
            })
        })
    }
}

/// A join may ask with a window for each of its rows, so files are opened only if they must be.
pub fn utilization(selection: &Selection) -> Result<Vec<OfProcess<Utilization>>> {
    let mut rows = Vec::new();
    for (process, window) in selection.windows() {
        let wall = window.filter(|window| window.mode != Mode::Launched).map(|window| window.span);
        let wall = wall.filter(|wall| !wall.is_reversed() && nanoseconds(wall.length()).is_ok());
        let timing = process.recording.timing.peek();
        let (Some(_), Some(timing), Some(timeline)) = (wall, timing, Timeline::known(process)?)
        else {
            return selection.collect(|reader| GpuWork::read(reader, false)?.utilization());
        };
        let own =
            GpuWork { timeline, extent: wall, wall: wall.filter(|_| timing.gives_timeline()) }
                .utilization();
        let own = own.map_err(|error| process.recording.blame(error))?;
        rows.extend(own.into_iter().map(|row| (process.clone(), row)));
    }
    Ok(rows)
}
