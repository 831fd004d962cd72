//! PyTorch's operators by name and inputs, with the GPU work that they launched.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::launched::Launched;
use super::models::{self, Family, Inputs, Model};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::execution::graphs::Graphs;
use crate::execution::operators::{Operation, Operators};
use crate::execution::tree::{NodeId, ThreadId};
use crate::trace::event::span::nanoseconds;
use crate::trace::{Kind, Reader, Selection};

pub struct Row {
    pub name: Arc<str>,
    /// JSON lists, with an element for each input.
    pub input_shapes: Option<Arc<str>>,
    pub input_types: Option<Arc<str>>,
    pub calls: u64,
    pub host_time: i64,
    /// What it launched outside any nested operator.
    pub kernels: u64,
    pub gpu_time: i64,
    pub total_gpu_time: i64,
    /// Of one call.
    pub flops: Option<i64>,
    pub tflops: Option<f64>,
}

/// An operator's name, shapes and types.
type Key = (Arc<str>, Option<Arc<str>>, Option<Arc<str>>);

#[derive(Default)]
struct Sums {
    calls: u64,
    host_time: i128,
    kernels: u64,
    gpu_time: i128,
    total_gpu_time: i128,
    /// The calls that `total_gpu_time` comes from. The capture of a graph has no work.
    working_calls: u64,
}

/// The sums of one process.
#[derive(Default)]
struct Groups {
    all: Vec<(Key, Sums)>,
    by_key: HashMap<Key, usize>,
}

impl Groups {
    fn position(&mut self, operation: &Operation) -> Result<usize> {
        let key = (operation.name.clone(), operation.shapes.clone(), operation.types.clone());
        self.by_key.try_reserve(1)?;
        let position = *self.by_key.entry(key.clone()).or_insert(self.all.len());
        if position == self.all.len() {
            self.all.try_push((key, Sums::default()))?;
        }
        Ok(position)
    }

    /// Each replay of a graph counts as a call of the operators that it captured.
    fn add_replays(
        &mut self,
        graphs: &Graphs,
        is_in_window: impl Fn(NodeId) -> bool,
    ) -> Result<()> {
        let Some(work) = &graphs.work else { return Ok(()) };
        let mut totals = try_collect(graphs.matchings.iter().map(|_| (0, Vec::new())))?;
        for replay in graphs.replays.iter().filter(|replay| is_in_window(replay.call)) {
            let (count, times) = &mut totals[replay.matching];
            *count += 1;
            times.resize(replay.work.len(), 0);
            times
                .iter_mut()
                .zip(&replay.work)
                .for_each(|(time, id)| *time += work[*id].span.length());
        }
        for (matching, (count, times)) in graphs.matchings.iter().zip(totals) {
            let (mut called, mut working) = (HashSet::default(), HashSet::default());
            for (node, time) in
                matching.iter().zip(times).filter_map(|(node, time)| Some((node.as_ref()?, time)))
            {
                let kernels = if node.kind == Kind::Kernel { count } else { 0 };
                let mut inner = Vec::new();
                for (call, operation) in &node.operators {
                    let group = self.position(operation)?;
                    let sums = &mut self.all[group].1;
                    sums.calls += if called.insert(*call) { count } else { 0 };
                    if inner.is_empty() {
                        (sums.kernels, sums.gpu_time) =
                            (sums.kernels + kernels, sums.gpu_time + time);
                    }
                    if !inner.contains(&group) {
                        sums.total_gpu_time += time;
                        sums.working_calls +=
                            if kernels > 0 && working.insert(*call) { count } else { 0 };
                    }
                    inner.push(group);
                }
            }
        }
        Ok(())
    }
}

/// Over the processes of one pass, with the most GPU time first.
pub fn rows(selection: &Selection) -> Result<Vec<Row>> {
    let mut all = HashMap::<Key, Sums>::default();
    for (_, (key, sums)) in selection.one_pass()?.collect(groups)? {
        all.try_reserve(1)?;
        let total = all.entry(key).or_default();
        total.calls += sums.calls;
        total.host_time += sums.host_time;
        total.kernels += sums.kernels;
        total.gpu_time += sums.gpu_time;
        total.total_gpu_time += sums.total_gpu_time;
        total.working_calls += sums.working_calls;
    }
    let mut rows = Vec::new();
    for ((name, shapes, types), sums) in all {
        let flops = product_flops(&name, &shapes, &types);
        let rate = |flops| flops as f64 * sums.working_calls as f64 / sums.total_gpu_time as f64;
        rows.try_push(Row {
            name,
            input_shapes: shapes,
            input_types: types,
            calls: sums.calls,
            host_time: nanoseconds(sums.host_time)?,
            kernels: sums.kernels,
            gpu_time: nanoseconds(sums.gpu_time)?,
            total_gpu_time: nanoseconds(sums.total_gpu_time)?,
            flops,
            tflops: flops.filter(|_| sums.total_gpu_time > 0).map(|flops| rate(flops) / 1000.0),
        })?;
    }
    fn order(row: &Row) -> impl Ord {
        let times = Reverse((row.gpu_time, row.total_gpu_time, row.host_time));
        (times, &row.name, &row.input_shapes, &row.input_types)
    }
    selection.workers.sort(&mut rows, &|a, b| order(a).cmp(&order(b)))?;
    Ok(rows)
}

/// The operators of one process that are in its window.
fn groups(reader: &Reader) -> Result<Vec<(Key, Sums)>> {
    let (mut operators, graphs) = (Operators::read(reader)?, Graphs::read(reader)?);
    let tree = operators.nesting.tree.clone();
    if graphs.replays.is_empty() && !tree.nodes().iter().any(|node| operators.nesting.has(node)) {
        return Ok(Vec::new());
    }
    let (mut launched, mut groups) = (Launched::read(reader)?, Groups::default());
    let admit = |node: NodeId| {
        reader.window.map_or(Some(tree[node].span), |it| it.admit(tree[node].span, None))
    };
    // For each group, the thread and the end of its last call that was not inside another.
    let mut reached = HashMap::<usize, (ThreadId, i64)>::default();
    for (id, call) in tree.iter() {
        if id.index() % 4096 == 0 {
            reader.workers.advance(0)?;
        }
        let Some(span) = admit(id).filter(|_| operators.nesting.has(call)) else { continue };
        let group = groups.position(operators.operation(reader, id)?)?;
        let sums = &mut groups.all[group].1;
        sums.calls += 1;
        // An operator that calls itself would count its time twice.
        if reached
            .get(&group)
            .is_none_or(|(thread, end)| *thread != call.thread || *end < call.span.end)
        {
            reached.try_reserve(1)?;
            reached.insert(group, (call.thread, call.span.end));
            let work = launched.inside(id);
            sums.host_time += span.length();
            sums.total_gpu_time += work.time;
            sums.working_calls += u64::from(work.kernels > 0);
        }
    }
    let replayed: HashSet<_> = graphs.replays.iter().map(|replay| replay.call).collect();
    for (launcher, work) in launched.each().filter(|(launcher, _)| !replayed.contains(launcher)) {
        let innermost = operators.nesting.around(launcher).next();
        if let Some(call) = innermost.filter(|call| admit(*call).is_some()) {
            let group = groups.position(operators.operation(reader, call)?)?;
            groups.all[group].1.kernels += work.kernels;
            groups.all[group].1.gpu_time += work.time;
        }
    }
    groups.add_replays(&graphs, |call| admit(call).is_some())?;
    Ok(groups.all)
}

fn product_flops(
    name: &Arc<str>,
    shapes: &Option<Arc<str>>,
    types: &Option<Arc<str>>,
) -> Option<i64> {
    Model::of(name).filter(|model| model.family == Family::Gemm)?;
    let arguments = types.as_ref().map(|types| format!(r#"{{"Input type":{types}}}"#).into());
    let operation =
        Operation { name: name.clone(), shapes: shapes.clone(), types: None, arguments };
    Some(models::cost(name, Family::Gemm, &Inputs::of(&operation, ""), None).flops? as i64)
}
