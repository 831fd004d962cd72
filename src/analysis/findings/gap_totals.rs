//! A process's gaps added up by cause.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::rule::reaches;
use super::tally::CountAndTime;
use crate::analysis::time::gaps::{Gap, Gaps, LEAST_QUEUED_NS};
use crate::analysis::time::host_activity::HostGap;
use crate::analysis::time::unmatched::Unmatched;
use crate::analysis::time::utilization::Wall;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::execution::edges::Edges;
use crate::execution::gpu_work::WorkId;
use crate::execution::waits::Waits;
use crate::trace::reader::launches::Launches;
use crate::trace::{Label, Reader, Span};

/// The gaps of one GPU that have one cause.
pub struct Idle {
    pub all: CountAndTime,
    pub longest: Span,
    pub after_longest: Arc<Label>,
    /// The work on another GPU that the longest gap waited for.
    pub behind: Option<(i64, Arc<Label>)>,
}

#[derive(Default)]
pub struct Idleness {
    /// By GPU, where its launch is not traced.
    pub unexplained: BTreeMap<i64, Idle>,
    /// By GPU, where it was launched long before it started.
    pub queued: BTreeMap<i64, Idle>,
    /// The parts of gaps in which the next work was not yet launched, by GPU and time.
    pub host_gaps: Vec<HostGap<i64>>,
    /// The time of gaps in which kernels may have run that the trace lacks.
    pub in_doubt: i128,
}

impl Idleness {
    pub fn measure(wall: &Wall, launches: &Arc<Launches>, lost: &Unmatched) -> Result<Self> {
        let mut idleness = Self::default();
        let add = |by_gpu: &mut BTreeMap<i64, Idle>, gap: &Gap, span: Span| {
            let next = || wall.work.labels[gap.next as usize].clone();
            let idle = by_gpu.entry(gap.gpu).or_insert_with(|| Idle {
                all: CountAndTime::default(),
                longest: span,
                after_longest: next(),
                behind: None,
            });
            idle.all.add(span.length());
            if span.length() > idle.longest.length() {
                (idle.longest, idle.after_longest) = (span, next());
            }
        };
        for gap in Gaps::new(wall, Some(launches.clone())).flatten() {
            if lost.is_lost_in(gap.span) {
                idleness.in_doubt += gap.span.length();
                continue;
            }
            let Some([span, queued]) = gap.split() else {
                add(&mut idleness.unexplained, &gap, gap.span);
                continue;
            };
            if span.start < span.end {
                idleness.host_gaps.try_push(HostGap {
                    span,
                    owner: gap.gpu,
                    thread: gap.thread,
                })?;
            }
            if queued.length() >= LEAST_QUEUED_NS {
                add(&mut idleness.queued, &gap, queued);
            }
        }
        Ok(idleness)
    }

    /// Looks for what was going on in the gaps that matter.
    pub fn explain(&mut self, reader: &Reader, wall: &Wall) -> Result<()> {
        let matter = |by_gpu: &BTreeMap<i64, Idle>| {
            by_gpu.values().any(|it| reaches(it.all.time, 5, wall.length()))
        };
        if matter(&self.queued) && wall.work.by_gpu().nth(1).is_some() {
            self.explain_queued(reader)?;
        }
        Ok(())
    }

    fn explain_queued(&mut self, reader: &Reader) -> Result<()> {
        let edges = Edges::read(reader)?;
        let gpu_of = |work: WorkId| edges.work.streams[edges.work[work].stream as usize].gpu;
        for wait in &Waits::read(reader)?.of_work {
            let (waiter, on) = (&edges.work[wait.waiter], &edges.work[wait.on]);
            if let Some(idle) = self.queued.get_mut(&gpu_of(wait.waiter))
                && (idle.longest.end == waiter.span.start && idle.longest.start < on.span.end)
            {
                idle.behind = Some((gpu_of(wait.on), edges.work.label(on).clone()));
            }
        }
        Ok(())
    }
}
