//! Collectives: what each one moved, and which rank the others waited for.

mod alignment;
mod calls;
mod description;
mod matching;
mod recorded;

use std::sync::Arc;

use foldhash::HashSet;

use self::description::Descriptions;
pub use self::description::Operation;
use self::recorded::{Kernel, Recorded, scan};
use crate::analysis::time::steps::Steps;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::trace::{Label, OfProcess, Process, Reader, Selection, Span};

/// One rank's kernel of a collective.
pub struct Collective {
    pub agent: Option<i64>,
    /// It has the kernel's name.
    pub label: Arc<Label>,
    pub launch_id: Option<i64>,
    pub step_number: Option<i64>,
    pub process_group: Option<Arc<str>>,
    pub sequence: Option<i64>,
    pub operation: Option<Operation>,
    pub bytes: Option<i64>,
    pub ranks: Option<i64>,
    pub start_ns: i64,
    pub end_ns: i64,
    pub duration_ns: i64,
    pub wait_ns: Option<i64>,
    pub last_rank: Option<i64>,
    pub last_process: Option<usize>,
    /// The same for the kernels of all its ranks, if they were matched.
    pub identity: Option<(usize, usize)>,
    /// How long after the last but one the last rank joined.
    pub lead_ns: i64,
    pub algorithm_gbps: Option<f64>,
    pub bus_gbps: Option<f64>,
}

/// In order of process and start, without step numbers.
pub fn rows(selection: &Selection) -> Result<Vec<OfProcess<Collective>>> {
    list(selection, false)
}

/// The same. Step numbers take another pass over all kernels.
pub fn list(selection: &Selection, with_steps: bool) -> Result<Vec<OfProcess<Collective>>> {
    let mut files = selection.map(|reader| read(reader, with_steps))?;
    let members: HashSet<_> = selection.processes().map(|process| process.index).collect();
    // A process that adds no rows is still a partner of those that do.
    let whole = Selection::whole(selection.trace.clone(), selection.workers.clone());
    let others = whole.only(|process| !members.contains(&process.index));
    files.try_append(others.map(|reader| read(reader, false))?)?;
    files.sort_by_key(|(process, _)| process.index);

    let matches = matching::find(&whole, &files)?;
    let mut rows = Vec::new();
    for ((process, recorded), matches) in files.into_iter().zip(matches) {
        selection.workers.advance(0)?;
        if members.contains(&process.index) {
            for (kernel, found) in recorded.kernels.into_iter().zip(matches) {
                if let Some(row) = row(kernel, found, &selection.trace.processes) {
                    rows.try_push((process.clone(), row))?;
                }
            }
        }
    }
    Ok(rows)
}

fn row(kernel: Kernel, found: matching::Match, processes: &[Arc<Process>]) -> Option<Collective> {
    let (span, own, partners) = (kernel.counted?, kernel.description, found.partners);
    let ranks = own.ranks.or(partners.map(|partners| partners.count));
    let bytes = own.bytes(ranks);
    let shortest = partners.map(|partners| partners.shortest);
    let time = shortest.filter(|time| *time > 0);
    let algorithm_gbps = bytes.zip(time).map(|(bytes, time)| bytes as f64 / time as f64);
    let factor = own.operation.zip(ranks).map(|(operation, ranks)| operation.bus_factor(ranks));
    let last_process = partners.map(|partners| partners.last_process);
    Some(Collective {
        agent: kernel.gpu,
        label: kernel.label,
        launch_id: kernel.launch_id,
        step_number: kernel.step_number,
        process_group: own.group.map(|group| group.name),
        sequence: found.sequence,
        operation: own.operation,
        bytes,
        ranks,
        start_ns: span.start,
        end_ns: span.end,
        duration_ns: span.end - span.start,
        wait_ns: shortest.map(|shortest| kernel.span.end - kernel.span.start - shortest),
        last_rank: last_process.and_then(|index| processes[index].info().rank),
        last_process,
        identity: partners.map(|it| (it.last_process, it.last_position)),
        lead_ns: partners.map_or(0, |partners| partners.lead),
        algorithm_gbps,
        bus_gbps: algorithm_gbps.zip(factor).map(|(rate, factor)| rate * factor),
    })
}

fn read(reader: &Reader, with_steps: bool) -> Result<Recorded> {
    let Recorded { mut kernels, runs_kernels } = scan(reader)?;
    reader.workers.sort(&mut kernels, &|a, b| (a.span, a.row).cmp(&(b.span, b.row)))?;
    let mut descriptions = Descriptions::new(reader);
    for kernel in &mut kernels {
        kernel.description.improve(&descriptions.of_arguments(kernel.arguments)?);
    }
    let unexplained = kernels.iter_mut().filter(|kernel| kernel.description.group.is_none());
    calls::describe(reader, try_collect(unexplained)?, &mut descriptions)?;
    if with_steps && !kernels.is_empty() {
        let steps = Steps::read(reader, None)?;
        for kernel in kernels.iter_mut().filter(|kernel| kernel.span != Span::UNTIMED) {
            kernel.step_number = steps.number_of(kernel.gpu, kernel.span.start, kernel.launch_id);
        }
    }
    Ok(Recorded { kernels, runs_kernels })
}
