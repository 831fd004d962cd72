//! What ties an operation to its call, and what that call recorded of it.

use super::calls::Notes;
use super::parts;
use super::strings::{self, Meanings, hexadecimal};
use crate::base::error::Result;
use crate::base::memory::{Grow, concatenate};
use crate::formats::store::{Names, Recorded};
use crate::storage::lookup::Lookup;
use crate::storage::row::Row;
use crate::storage::scan::Wanted::{self, Optional, Required};
use crate::storage::tables::Tables;
use crate::trace::event::runtime_calls::Effect;
use crate::trace::{Field, Kind, Span};

#[derive(Clone, Copy)]
pub struct Link {
    operation: i64,
    pub call: i64,
    /// Whether the call has no other operation.
    pub is_only: bool,
}

#[derive(Clone, Copy)]
pub struct KernelLaunch {
    call: i64,
    pub stream: Option<i64>,
    grid: [u32; 3],
    pub workgroup: [u32; 3],
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    takes_work_items: bool,
}

#[derive(Clone, Copy)]
pub struct CopyLaunch {
    call: i64,
    pub stream: Option<i64>,
    bytes: Option<i64>,
    /// If not, `bytes` is the size's lower 32 bits.
    is_exact: bool,
}

/// Each list is in order of the id that it is searched by.
pub struct LaunchTables {
    links: Vec<Link>,
    kernels: Vec<KernelLaunch>,
    copies: Vec<CopyLaunch>,
    /// Whether rocprofiler-sdk recorded it and not roctracer, which the file does not say.
    pub is_from_sdk: bool,
    largest_allocation: Option<i64>,
}

impl LaunchTables {
    pub fn read(tables: &Tables, notes: &Notes) -> Result<Self> {
        let (links, kernels, mut copies) = (links(tables)?, kernels(tables)?, copies(tables)?);
        for &(call, bytes) in &notes.copy_sizes {
            let first = copies.partition_point(|copy| copy.call < call);
            if let Some(copy) = copies.get_mut(first).filter(|copy| copy.call == call) {
                (copy.bytes, copy.is_exact) = (Some(bytes), true);
            }
        }
        let could_be_work_items = |launch: &KernelLaunch| {
            let mut axes = launch.grid.iter().zip(launch.workgroup);
            launch.takes_work_items || axes.all(|(grid, workgroup)| grid.is_multiple_of(workgroup))
        };
        let is_from_sdk = match names_sdk(tables)? {
            Some(is_named) => is_named,
            None => {
                notes.has_objects
                    || (!kernels.is_empty() && kernels.iter().all(could_be_work_items))
            }
        };
        let largest_allocation = notes.largest_allocation;
        Ok(Self { links, kernels, copies, is_from_sdk, largest_allocation })
    }

    /// The size of a copy, unless it may be 4 GiB more than was recorded: it took long enough for
    /// that, and the allocations do not rule it out.
    pub fn copied_bytes(&self, copy: &CopyLaunch, span: Span, is_within_gpus: bool) -> Option<i64> {
        // Bytes in a nanosecond, above what a GPU's memory and its link to the host can copy.
        let fastest = if is_within_gpus { 4000 } else { 128 };
        copy.bytes.filter(|bytes| {
            let wrapped = i128::from(*bytes) + (1 << 32);
            let has_room = self.largest_allocation.is_none_or(|it| i128::from(it) >= wrapped);
            copy.is_exact || !has_room || span.length() * fastest < wrapped
        })
    }

    pub fn link(&self, operation: i64) -> Option<Link> {
        find(&self.links, operation, |link| link.operation)
    }

    pub fn kernel(&self, call: i64) -> Option<KernelLaunch> {
        find(&self.kernels, call, |launch| launch.call)
    }

    pub fn copy(&self, call: i64) -> Option<CopyLaunch> {
        find(&self.copies, call, |launch| launch.call)
    }

    /// In work-items. roctracer records what the call was given, which is mostly workgroups.
    pub fn grid(&self, launch: &KernelLaunch) -> [Option<i64>; 3] {
        let is_scaled = launch.takes_work_items || self.is_from_sdk;
        let scale = |axis: usize| if is_scaled { 1 } else { launch.workgroup[axis].into() };
        std::array::from_fn(|axis| i64::from(launch.grid[axis]).checked_mul(scale(axis)))
    }
}

fn find<T: Copy>(items: &[T], id: i64, key: impl Fn(&T) -> i64) -> Option<T> {
    items.get(items.partition_point(|item| key(item) < id)).filter(|item| key(item) == id).copied()
}

/// What `pick` makes of the rows of a table, in order of `key`. The first column is a call's id.
fn sorted<S: Send, T: Send>(
    tables: &Tables,
    (table, wanted): (&str, &[Wanted]),
    start: impl Fn() -> Result<S> + Sync,
    pick: impl Fn(&mut S, &Row) -> Result<Option<T>> + Sync,
    key: impl Fn(&T) -> (i64, i64) + Sync,
) -> Result<Vec<T>> {
    let visit = |state: &mut S, items: &mut Vec<T>, row: &Row| {
        pick(state, row)?.map_or(Ok(()), |item| items.try_push(item))
    };
    let parts = parts::read(&tables.scan(table, wanted)?, &tables.workers, start, visit, Ok)?;
    let mut items = concatenate(parts)?;
    tables.workers.sort(&mut items, &|a, b| key(a).cmp(&key(b)))?;
    Ok(items)
}

fn links(tables: &Tables) -> Result<Vec<Link>> {
    let link = |(): &mut (), row: &Row| {
        Ok(Some(Link { call: row.required(0)?, operation: row.required(1)?, is_only: false }))
    };
    let table = ("api_ops", &["api_id", "op_id"].map(Required)[..]);
    let mut links = sorted(tables, table, || Ok(()), link, |link| (link.call, link.operation))?;
    for of_call in links.chunk_by_mut(|a, b| a.call == b.call) {
        of_call[0].is_only = of_call.len() == 1;
    }
    let key = |link: &Link| (link.operation, link.call);
    tables.workers.sort(&mut links, &|a, b| key(a).cmp(&key(b)))?;
    Ok(links)
}

fn kernels(tables: &Tables) -> Result<Vec<KernelLaunch>> {
    let mut wanted = vec![Required("api_ptr_id"), Optional("stream")];
    wanted.extend(["gridx", "gridy", "gridz"].map(Optional));
    wanted.extend(["workgroupx", "workgroupy", "workgroupz"].map(Optional));
    wanted.extend(["groupsegmentsize", "privatesegmentsize"].map(Optional));
    let calls = tables.index("api", &[Required("apiname_id")])?;
    let strings = strings::index(tables, "string")?;
    let start = || Ok((calls.lookup()?, strings.lookup()?, Meanings::default()));
    let launch = |(calls, strings, known): &mut (Lookup, Lookup, Meanings<_>), row: &Row| {
        let call = row.required(0)?;
        let Some(name) = calls.get(Some(call))?.map(|call| call.integer(0)).transpose()? else {
            return Ok(None);
        };
        let (is_graph, takes_work_items) = known.get([name, None], || {
            let name = strings::bytes(strings, name)?;
            let modules = [&b"hipExtModuleLaunchKernel"[..], b"hipHccModuleLaunchKernel"];
            Ok((name.starts_with(b"hipGraphLaunch"), modules.contains(&&name[..])))
        })?;
        // The tracer keeps these in signed 32 bits.
        let figure = |column| row.integer(column).ok().flatten().unwrap_or(0) as u32;
        // The one row of a graph's launch describes only one of its kernels.
        Ok((!is_graph).then(|| KernelLaunch {
            call,
            stream: hexadecimal(row.bytes(1)),
            grid: [2, 3, 4].map(figure),
            workgroup: [5, 6, 7].map(figure),
            lds_bytes: figure(8),
            scratch_bytes: figure(9),
            takes_work_items,
        }))
    };
    sorted(tables, ("kernelapi", &wanted), start, launch, |launch| (launch.call, 0))
}

/// Gives launch calls their `Field::KernelLabel`, if any call begins a capture.
pub fn name_kernels<'a>(
    tables: &Tables,
    names: &Names,
    processes: impl Iterator<Item = &'a mut Recorded>,
) -> Result<()> {
    let effects = Vec::from_iter(names.labels.all().iter().map(|label| Effect::of(label)));
    if !effects.contains(&Some(Effect::BeginsCapture)) {
        return Ok(());
    }
    let strings = strings::index(tables, "string")?;
    let start = || Ok((strings.lookup()?, Meanings::default()));
    let named = |(strings, known): &mut (Lookup, Meanings<_>), row: &Row| {
        let (call, name) = (row.required(0)?, row.integer(1)?);
        let label = known.get([name, None], || {
            let name = Some(strings::bytes(strings, name)?).filter(|name| !name.is_empty());
            name.map(|name| names.label(Kind::Kernel, None, &name)).transpose()
        })?;
        Ok(label.map(|label| (call, i64::from(label))))
    };
    let table = ("kernelapi", &[Required("api_ptr_id"), Optional("kernelname_id")][..]);
    let kernels = sorted(tables, table, start, named, |kernel| *kernel)?;
    for process in processes {
        process.events.edit(Kind::Region, |call| {
            let is_launch = effects[call.label() as usize] == Some(Effect::LaunchesKernel);
            let id = call.get(Field::Launch).filter(|_| is_launch);
            let kernel = id.and_then(|id| find(&kernels, id, |(call, _)| *call));
            call.set(Field::KernelLabel, kernel.map(|(_, label)| label));
            Ok(())
        })?;
    }
    Ok(())
}

fn copies(tables: &Tables) -> Result<Vec<CopyLaunch>> {
    let mut wanted = vec![Required("api_ptr_id")];
    wanted.extend(["stream", "size", "width", "height"].map(Optional));
    let launch = |(): &mut (), row: &Row| {
        // A size that is unknown, or that overflowed 32 bits, is an empty text.
        let size = |column| row.integer(column).ok().flatten().filter(|size| *size > 0);
        let bytes = size(2).or_else(|| size(3)?.checked_mul(size(4)?));
        let is_exact = size(2).is_none_or(|size| size > u32::MAX.into());
        Ok(Some(CopyLaunch {
            call: row.required(0)?,
            stream: hexadecimal(row.bytes(1)),
            bytes,
            is_exact,
        }))
    };
    sorted(tables, ("copyapi", &wanted), || Ok(()), launch, |launch| (launch.call, 0))
}

/// Whether the tracer's own names are those of rocprofiler-sdk or of roctracer, if it left any.
fn names_sdk(tables: &Tables) -> Result<Option<bool>> {
    let mut is_sdk = None;
    tables.scan("string", &[Required("string")])?.for_each(&tables.workers, |row| {
        match row.bytes(0) {
            b"RocprofDataSource::buffer_callback" => is_sdk = Some(true),
            b"hcc_activity_callback"
            | b"CopyHostToDevice"
            | b"CopyDeviceToHost"
            | b"FillBuffer" => is_sdk = is_sdk.or(Some(false)),
            _ => {}
        }
        Ok(())
    })?;
    Ok(is_sdk)
}
