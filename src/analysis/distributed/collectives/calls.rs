//! The host's side of a collective: RCCL's call, or PyTorch's operator or range, around a launch.

use std::cmp::Reverse;

use super::Kernel;
use super::description::{Description, Descriptions, Operation};
use crate::base::error::Result;
use crate::base::memory::{Grow, concatenate, try_collect};
use crate::trace::{Field, Kind, Label, Query, Reader, Span};

/// An operator, a range, a call and the end of a group can all be around one launch.
const MOST_NESTED: usize = 4;

#[derive(Clone, Copy)]
enum Role {
    /// With the operation that its name gives.
    Collective(Option<Operation>),
    GroupStart,
    /// RCCL launches the kernels of all calls since the start only here.
    GroupEnd,
}

impl Role {
    fn of(label: &Label) -> Option<Self> {
        match label.name.as_deref()? {
            "record_param_comms" => Some(Self::Collective(None)),
            "ncclGroupStart" => Some(Self::GroupStart),
            "ncclGroupEnd" => Some(Self::GroupEnd),
            name if name.starts_with("nccl") => {
                Some(Self::Collective(Some(Operation::of_call(name)?)))
            }
            _ => None,
        }
    }
}

struct Call {
    thread: Option<i64>,
    span: Span,
    row: i64,
    role: Role,
    arguments: Option<i64>,
    description: Description,
}

/// Adds to each kernel what was open on its thread when it was launched.
pub fn describe(
    reader: &Reader,
    mut kernels: Vec<&mut Kernel>,
    descriptions: &mut Descriptions,
) -> Result<()> {
    kernels.retain(|kernel| kernel.launch_id.is_some());
    let calls = if kernels.is_empty() { Vec::new() } else { read(reader, descriptions)? };
    if calls.is_empty() {
        return Ok(());
    }
    let launches = reader.launches()?;
    let mut launched = try_collect(kernels.into_iter().filter_map(|kernel| {
        let launch = launches.find(kernel.launch_id)?;
        Some(((launch.thread, launch.span.start), kernel))
    }))?;
    reader.workers.sort(&mut launched, &|a, b| a.0.cmp(&b.0))?;
    let (mut unopened, mut open) = (calls.iter().peekable(), Vec::new());
    for ((thread, time), kernel) in launched {
        let is_open = |call: &Call| call.thread == thread && time < call.span.end;
        while let Some(call) = unopened.next_if(|it| (it.thread, it.span.start) <= (thread, time)) {
            if is_open(call) {
                open.try_push(call)?;
            }
        }
        while open.pop_if(|call| !is_open(call)).is_some() {}
        let innermost = &open[open.len().saturating_sub(MOST_NESTED)..];
        for call in innermost.iter().filter(|call| is_open(call)) {
            kernel.description.improve(&call.description);
        }
    }
    Ok(())
}

/// By thread and start, with each before those that it holds.
fn read(reader: &Reader, descriptions: &mut Descriptions) -> Result<Vec<Call>> {
    let query = Query::of(Kind::Region).with(&[Field::Thread, Field::Arguments]);
    let start = || (Vec::<Option<Option<Role>>>::new(), Vec::new());
    let parts = reader.events().fold(&query, start, |(roles, calls), event| {
        let find = || Role::of(&reader.labels.get(event.label));
        let Some(role) = *event.slot(roles).get_or_insert_with(find) else { return Ok(()) };
        calls.try_push(Call {
            thread: event.get(Field::Thread),
            span: event.span,
            row: event.row,
            role,
            arguments: event.get(Field::Arguments),
            description: Description::default(),
        })
    })?;
    let mut calls = concatenate(parts.into_iter().map(|(_, calls)| calls))?;
    let key = |call: &Call| (call.thread, call.span.start, Reverse(call.span.end), call.row);
    reader.workers.sort(&mut calls, &|a, b| key(a).cmp(&key(b)))?;
    for of_thread in calls.chunk_by_mut(|a, b| a.thread == b.thread) {
        let (mut depth, mut grouped) = (0usize, None::<Description>);
        for call in of_thread {
            match call.role {
                Role::GroupStart => depth += 1,
                Role::GroupEnd => {
                    depth = depth.saturating_sub(1);
                    call.description = grouped.take_if(|_| depth == 0).unwrap_or_default();
                }
                Role::Collective(operation) => {
                    let own = descriptions.of_arguments(call.arguments)?;
                    call.description =
                        Description { operation: own.operation.or(operation), ..own };
                    if depth > 0 && operation.is_some() {
                        grouped = Some(together(grouped, &call.description));
                    }
                }
            }
        }
    }
    Ok(calls)
}

/// How several calls were shared out among kernels is not recorded, so their size is unknown.
fn together(earlier: Option<Description>, next: &Description) -> Description {
    let Some(earlier) = earlier else { return next.clone() };
    let operation = earlier.operation.filter(|own| Some(*own) == next.operation);
    Description { operation, ..Description::default() }
}
