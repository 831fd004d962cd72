//! PyTorch's operators by name and inputs, with the GPU work that they launched.

mod flops;
pub mod launched;
mod naming;
pub mod range_rows;
pub mod ranges;
pub mod surroundings;

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;

use self::launched::Launched;
use self::ranges::{ArgumentKeys, Range, Ranges};
use crate::base::error::Result;
use crate::base::memory::{Grow, room_for_tree};
use crate::trace::event::span::nanoseconds;
use crate::trace::source::query::Domains;
use crate::trace::{Label, Reader, Selection, domain};

pub struct Row {
    pub name: Arc<str>,
    /// JSON lists, with an element for each input.
    pub input_shapes: Option<String>,
    pub input_types: Option<String>,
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

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    name: Arc<str>,
    shapes: Option<String>,
    types: Option<String>,
    flops: Option<i64>,
}

#[derive(Default)]
struct Sums {
    calls: u64,
    host_time: i128,
    kernels: u64,
    gpu_time: i128,
    total_gpu_time: i128,
    /// The calls that `total_gpu_time` comes from. One that a graph captured has no work.
    working_calls: u64,
}

struct Group {
    key: Key,
    sums: Sums,
    /// The thread and the end of its last call that was not inside another of its calls.
    reached: Option<(Option<i64>, i64)>,
}

/// The operator that each label of a process's ranges names, if any.
pub fn names(ranges: &Ranges) -> Vec<Option<Arc<str>>> {
    naming::by_label(&ranges.labels, ranges.all().iter().map(|range| range.label))
}

/// Over the processes of one pass, with the most GPU time first.
pub fn rows(selection: &Selection) -> Result<Vec<Row>> {
    let mut all = HashMap::<Key, Sums>::default();
    for (_, Group { key, sums, .. }) in selection.one_pass()?.collect(groups)? {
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
    for (Key { name, shapes, types, flops }, sums) in all {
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
fn groups(reader: &Reader) -> Result<Vec<Group>> {
    let ranges = Ranges::with_operators(reader)?;
    let names = names(&ranges);
    let name = |range: &Range| names[range.label as usize].as_ref();
    let mut calls = ranges.all().iter().filter_map(|range| Some((range, name(range)?))).peekable();
    if calls.peek().is_none() {
        return Ok(Vec::new());
    }
    let mut launched = Launched::read(reader)?;
    let is_recorded = |label: &Arc<Label>| label.domain.as_deref() == Some(domain::OPERATORS);
    let arguments = (ranges.labels.iter().any(is_recorded))
        .then(|| ArgumentKeys::read(reader, Domains::Only(domain::OPERATORS.into())))
        .transpose()?;

    let (mut groups, mut by_key) = (Vec::<Group>::new(), HashMap::<Key, usize>::default());
    let (mut by_ids, mut grouped) = (HashMap::default(), Vec::new());
    for (range, name) in calls {
        if grouped.len() % 4096 == 0 {
            reader.workers.advance(0)?;
        }
        let whole = range.span;
        let Some(span) = reader.window.map_or(Some(whole), |window| window.admit(whole, None))
        else {
            grouped.try_push((range, None))?;
            continue;
        };
        let ids = (range.label, arguments.as_ref().and_then(|keys| keys.of(range)));
        let index = match by_ids.get(&ids) {
            Some(index) => *index,
            None => {
                let key = key(reader, name, &ranges.labels[range.label as usize], ids.1)?;
                by_key.try_reserve(1)?;
                by_ids.try_reserve(1)?;
                let index = *by_key.entry(key.clone()).or_insert(groups.len());
                if index == groups.len() {
                    groups.try_push(Group { key, sums: Sums::default(), reached: None })?;
                }
                *by_ids.entry(ids).or_insert(index)
            }
        };
        grouped.try_push((range, Some(index)))?;
        let Group { sums, reached, .. } = &mut groups[index];
        sums.calls += 1;
        // An operator that calls itself would count its time twice.
        if !reached.is_some_and(|(thread, end)| thread == range.thread && whole.end <= end) {
            *reached = Some((range.thread, whole.end));
            let work = launched.inside(range.opening());
            sums.host_time += span.length();
            sums.total_gpu_time += work.time;
            sums.working_calls += u64::from(work.kernels > 0);
        }
    }
    add_direct_work(&mut groups, &grouped, &launched)?;
    Ok(groups)
}

/// Gives each launch to the innermost call around it. One outside the window has no group.
fn add_direct_work(
    groups: &mut [Group],
    calls: &[(&Range, Option<usize>)],
    launched: &Launched,
) -> Result<()> {
    let (mut unopened, mut open) = (calls.iter().peekable(), Vec::new());
    for (moment, work) in launched.each() {
        while let Some(call) = unopened.next_if(|(range, _)| range.opening() <= moment) {
            open.try_push(*call)?;
        }
        while open.pop_if(|(range, _)| range.has_closed(moment)).is_some() {}
        if let Some((_, Some(group))) = open.last() {
            groups[*group].sums.kernels += work.kernels;
            groups[*group].sums.gpu_time += work.time;
        }
    }
    Ok(())
}

fn key(reader: &Reader, name: &Arc<str>, label: &Label, arguments: Option<i64>) -> Result<Key> {
    let text = arguments.map(|key| reader.source.arguments(key)).transpose()?.flatten();
    room_for_tree(text.as_deref().unwrap_or_default().as_bytes())?;
    let recorded: Value =
        text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let in_message = label.name.as_deref().and_then(naming::shapes_in_message);
    let shapes = in_message.as_ref().unwrap_or(&recorded["Input Dims"]);
    let types = &recorded["Input type"];
    let json = |list: &Value| list.is_array().then(|| list.to_string());
    let flops = flops::of_call(name, shapes, types);
    Ok(Key { name: name.clone(), shapes: json(shapes), types: json(types), flops })
}
