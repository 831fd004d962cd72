//! The idle spans between each GPU's kernels and copies, cut to the wall and to the pauses.

use std::sync::Arc;

use super::utilization::Wall;
use crate::execution::gpu_work::GpuWork;
use crate::trace::event::intervals;
use crate::trace::reader::launches::Launches;
use crate::trace::{LabelId, Span};

/// Gaps that are found at a time.
const BATCH: usize = 512;
/// A wait after the launch that is well above its latency, and that of a wait for another stream.
pub const LEAST_QUEUED_NS: i128 = 200_000;

#[derive(Clone, Copy)]
pub struct Gap {
    pub gpu: i64,
    pub span: Span,
    pub previous: LabelId,
    pub next: LabelId,
    /// Whether the next work's launch call ended after the gap began. None if it is not traced.
    pub is_hosts: Option<bool>,
    /// When that call ended, if it is traced.
    pub launched: Option<i64>,
    /// The thread of that call, as a value of `Field::Thread`.
    pub thread: Option<i64>,
}

impl Gap {
    /// The part before the next work was launched, and the rest. None if its call is not traced.
    pub fn split(&self) -> Option<[Span; 2]> {
        let launched = self.launched?.clamp(self.span.start, self.span.end);
        Some([Span { end: launched, ..self.span }, Span { start: launched, ..self.span }])
    }
}

/// Gives them in batches, by GPU and in order of time.
pub struct Gaps {
    work: Arc<GpuWork>,
    launches: Option<Arc<Launches>>,
    wall: Span,
    /// Those that are not done, the last first.
    gpus: Vec<i64>,
    /// The next activity to look at, and of those before it the one that ends last.
    next: usize,
    latest: usize,
}

impl Gaps {
    pub fn new(wall: &Wall, launches: Option<Arc<Launches>>) -> Self {
        let gpus = wall.work.by_gpu().map(|(gpu, _)| gpu).rev().filter(|_| wall.span.is_some());
        let (gpus, span) = (gpus.collect(), wall.span.unwrap_or(Span::UNTIMED));
        Self { work: wall.work.clone(), launches, wall: span, gpus, next: 0, latest: 0 }
    }
}

impl Iterator for Gaps {
    type Item = Vec<Gap>;

    fn next(&mut self) -> Option<Vec<Gap>> {
        let (gpu, mut gaps) = (*self.gpus.last()?, Vec::with_capacity(BATCH));
        let (all, paused) = (self.work.on(gpu), &self.work.paused);
        while gaps.len() < BATCH {
            let previous = &all[self.latest];
            let Some(next) = all.get(self.next).filter(|_| previous.span.end < self.wall.end)
            else {
                self.gpus.pop();
                (self.next, self.latest) = (0, 0);
                break;
            };
            let whole = Span { start: previous.span.end, end: next.span.start };
            let span = whole.clip(self.wall);
            if span.start < span.end {
                let id = next.launch_id();
                let launch = self.launches.as_ref().and_then(|launches| launches.find(id));
                let gap = Gap {
                    gpu,
                    span,
                    previous: previous.label,
                    next: next.label,
                    is_hosts: launch.map(|launch| launch.span.end > whole.start),
                    launched: launch.map(|launch| launch.span.end),
                    thread: launch.and_then(|launch| launch.thread),
                };
                if paused.is_empty() {
                    gaps.push(gap);
                } else {
                    gaps.extend(intervals::outside(span, paused).map(|span| Gap { span, ..gap }));
                }
            }
            if next.span.end > previous.span.end {
                self.latest = self.next;
            }
            self.next += 1;
        }
        Some(gaps)
    }
}
