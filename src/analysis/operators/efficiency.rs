//! Each operation against the peaks of its GPU. Every kernel counts in exactly one row.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use super::calls::{Calls, Task};
use super::models::Family;
use super::roofs::Ideal;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::execution::gpu_work::{Activity, Class, GpuWork, WorkId};
use crate::trace::event::runtime_calls::HostSide;
use crate::trace::event::span::nanoseconds;
use crate::trace::{Reader, Selection, Span};

#[derive(Clone, Serialize)]
pub struct Row {
    pub name: Arc<str>,
    pub family: &'static str,
    pub input_shapes: Option<Arc<str>>,
    pub input_types: Option<Arc<str>>,
    pub calls: u64,
    pub kernels: u64,
    pub gpu_ns: i64,
    pub flops: Option<i64>,
    pub bytes: Option<i64>,
    pub tflops: Option<f64>,
    pub memory_gbps: Option<f64>,
    pub compute_percent: Option<f64>,
    pub memory_percent: Option<f64>,
    pub bound: Option<&'static str>,
    pub ideal_ns: Option<f64>,
    /// The time above that at rates which good kernels attain.
    #[serde(skip)]
    pub excess: Option<f64>,
    #[serde(skip)]
    pub is_operator: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    name: Arc<str>,
    shapes: Option<Arc<str>>,
    types: Option<Arc<str>>,
    family: Family,
    is_operator: bool,
    has_kernels: bool,
    /// Inputs that are no tensors, such as a stride, change the FLOPs and bytes too.
    cost: [Option<i64>; 2],
    /// Whether it has a time at each peak.
    has_ideals: [bool; 2],
}

#[derive(Clone, Default)]
struct Sums {
    calls: u64,
    kernels: u64,
    time: i128,
    /// The whole time of those calls, of which a window may hold a part.
    whole: f64,
    /// FLOPs, bytes, and the time at each of the two peaks and at both.
    figures: [f64; 5],
}

impl Key {
    fn of(task: &Task, has_kernels: bool) -> Self {
        let figure = |it: Option<f64>| it.map(|it| if task.is_paged { 0 } else { it as i64 });
        Self {
            name: task.name.clone(),
            shapes: task.shapes.clone(),
            types: task.types.clone(),
            family: task.family,
            is_operator: true,
            has_kernels,
            cost: [task.cost.flops, task.cost.bytes].map(figure),
            has_ideals: [task.ideal.compute, task.ideal.memory]
                .map(|it| it.is_some() && has_kernels),
        }
    }
}

/// Whether it is a copy within the GPU that stands in for the kernel of an operator.
fn is_cloning(calls: &Calls, copy: WorkId) -> bool {
    let is_main =
        |call: usize| calls.all[call].main == copy && calls.task(call).family == Family::Copy;
    calls.owner(copy).is_some_and(is_main)
        && HostSide::of(calls.work.label(&calls.work[copy])).is_none()
}

/// `counted` gives the part of a kernel or a copy that counts.
fn of_process(
    reader: &Reader,
    counted: impl Fn(WorkId, &Activity, &GpuWork) -> Result<Option<Span>>,
) -> Result<Vec<(Key, Sums)>> {
    let calls = Calls::read(reader)?;
    let (work, mut is_counted) = (&calls.work, try_collect(calls.all.iter().map(|_| false))?);
    let mut by_task = try_collect(calls.tasks.iter().map(|_| Sums::default()))?;
    let mut by_label = try_collect(work.labels.iter().map(|_| Sums::default()))?;
    for (kernel, id) in work.all.iter().zip(0..) {
        let is_kernel = work.class(kernel) != Class::Copy;
        if !is_kernel && !is_cloning(&calls, id) {
            continue;
        }
        let Some(span) = counted(id, kernel, work)? else { continue };
        let sums = match calls.owner(id) {
            Some(call) => {
                let (sums, task) = (&mut by_task[calls.all[call].task as usize], calls.task(call));
                if !std::mem::replace(&mut is_counted[call], true) {
                    let own = [
                        task.cost.flops,
                        task.cost.bytes,
                        task.ideal.compute,
                        task.ideal.memory,
                        task.ideal.time(),
                    ];
                    let figures = own.map(|it| it.unwrap_or(0.0));
                    sums.add(&Sums {
                        calls: 1,
                        whole: calls.all[call].time,
                        figures,
                        ..Sums::default()
                    });
                }
                sums
            }
            None => {
                by_label[kernel.label as usize].calls += 1;
                &mut by_label[kernel.label as usize]
            }
        };
        if is_kernel {
            (sums.kernels, sums.time) = (sums.kernels + 1, sums.time + span.length());
        }
    }
    let of_labels =
        work.labels.iter().zip(by_label).filter(|it| it.1.calls > 0).map(|(label, sums)| {
            let (name, family) =
                (label.listed_name(), Family::named(reader.process.settings.category(label)));
            let (shapes, types, cost, has_ideals) = Default::default();
            (
                Key {
                    name,
                    shapes,
                    types,
                    family,
                    is_operator: false,
                    has_kernels: true,
                    cost,
                    has_ideals,
                },
                sums,
            )
        });
    let of_tasks = calls.tasks.iter().zip(by_task).filter(|it| it.1.calls > 0);
    try_collect(
        of_tasks.map(|(task, sums)| (Key::of(task, sums.kernels > 0), sums)).chain(of_labels),
    )
}

impl Sums {
    fn add(&mut self, more: &Self) {
        (self.calls, self.kernels) = (self.calls + more.calls, self.kernels + more.kernels);
        (self.time, self.whole) = (self.time + more.time, self.whole + more.whole);
        self.figures.iter_mut().zip(more.figures).for_each(|(sum, more)| *sum += more);
    }

    fn row(&self, key: Key) -> Result<Row> {
        let has =
            [key.cost[0].is_some(), key.cost[1].is_some(), key.has_ideals[0], key.has_ideals[1]];
        let [flops, bytes, compute, memory] =
            [0, 1, 2, 3].map(|at| has[at].then_some(self.figures[at]));
        let per_call = |sum: f64| (sum / self.calls as f64).round() as i64;
        let rate = |sum: Option<f64>, scale: f64| {
            sum.filter(|_| self.whole > 0.0).map(|it| scale * it / self.whole)
        };
        let ideal = Some(Ideal { compute, memory })
            .filter(|_| has[if key.family.has_flops() { 2 } else { 3 }]);
        Ok(Row {
            name: key.name,
            family: key.family.name(),
            input_shapes: key.shapes,
            input_types: key.types,
            calls: self.calls,
            kernels: self.kernels,
            gpu_ns: nanoseconds(self.time)?,
            flops: flops.map(per_call),
            bytes: bytes.map(per_call),
            tflops: rate(flops, 1e-3),
            memory_gbps: rate(bytes, 1.0),
            compute_percent: rate(compute, 100.0),
            memory_percent: rate(memory, 100.0),
            bound: match (compute, memory) {
                (Some(compute), Some(memory)) if compute > memory => Some("compute"),
                (Some(_), Some(_)) => Some("memory"),
                _ => bytes.filter(|_| !key.family.has_flops()).map(|_| "memory"),
            },
            ideal_ns: ideal.map(|_| self.figures[4]),
            excess: ideal.and_then(Ideal::attainable).map(|least| self.whole - least),
            is_operator: key.is_operator,
        })
    }
}

/// Over the processes of one pass, with the most GPU time first.
pub fn rows(selection: &Selection) -> Result<Vec<Row>> {
    add_up(selection.one_pass()?.map(OfFile::read)?.into_iter().map(|(_, own)| own))
}

/// What one file adds.
pub struct OfFile(Vec<(Key, Sums)>);

impl OfFile {
    pub fn read(reader: &Reader) -> Result<Self> {
        let gpu = |it: &Activity, work: &GpuWork| Some(work.streams[it.stream as usize].gpu);
        of_process(reader, |_, it, work| reader.admit(gpu(it, work), it.span, it.launch_id()))
            .map(Self)
    }

    /// Of some of its work, whatever the window.
    pub fn of_part(reader: &Reader, is_in: impl Fn(WorkId) -> bool) -> Result<Self> {
        of_process(reader, |id, it, _| Ok(is_in(id).then_some(it.span))).map(Self)
    }
}

pub fn add_up(files: impl IntoIterator<Item = OfFile>) -> Result<Vec<Row>> {
    let mut all = HashMap::<Key, Sums>::default();
    for (key, sums) in files.into_iter().flat_map(|file| file.0) {
        all.try_reserve(1)?;
        all.entry(key).or_default().add(&sums);
    }
    let (mut all, mut rows) = (try_collect(all)?, Vec::new());
    all.sort_unstable_by(|a, b| (Reverse(a.1.time), &a.0).cmp(&(Reverse(b.1.time), &b.0)));
    all.into_iter().try_for_each(|(key, sums)| rows.try_push(sums.row(key)?))?;
    Ok(rows)
}
