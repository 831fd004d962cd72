//! What GPU work takes from the call that launched it: its thread, shape and size.

use memchr::memmem;

use super::event::Event;
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::formats::store::{EventTables, NameCache, Names, Record};
use crate::storage::json::Cursor;
use crate::storage::json::scalar::integer;
use crate::trace::{Field, Kind, Label, LabelId};

/// No GPU runs a workgroup of more work-items.
const LARGEST_WORKGROUP: u128 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It launches a kernel, and counts the grid in workgroups.
    Launch,
    /// The same in work-items.
    LaunchOfItems,
    /// It starts a graph, a copy or a fill.
    Submit,
    /// Early builds on rocprofiler-sdk repeat a call under a wrong name, with its kernel's shape.
    Repeat,
    Other,
}

impl Role {
    pub fn of(call: &Event) -> Self {
        let has = |part: &str| memmem::find(call.name, part.as_bytes()).is_some();
        match call.name {
            b"hipExtModuleLaunchKernel" | b"hipHccModuleLaunchKernel" => Self::LaunchOfItems,
            _ if has("GraphLaunch") => Self::Submit,
            _ if has("Launch") => Self::Launch,
            _ if has("Memcpy") || has("Memset") => Self::Submit,
            _ if !call.grid.is_empty() => Self::Repeat,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Shape {
    grid: [u32; 3],
    block: [u32; 3],
}

fn axes(raw: &[u8]) -> Option<[u32; 3]> {
    raw.first()?;
    let (mut axes, mut count) = ([0; 3], 0);
    let read = Cursor::new(raw).array(|cursor| {
        let extent = integer(cursor.raw()?).and_then(|extent| extent.try_into().ok());
        if let Some(axis) = axes.get_mut(count) {
            *axis = extent.unwrap_or(0);
        }
        count += 1;
        Ok(())
    });
    (read.is_ok() && !axes.contains(&0)).then_some(axes)
}

impl Shape {
    pub fn of(event: &Event) -> Option<Self> {
        Some(Self { grid: axes(event.grid)?, block: axes(event.block)? })
    }

    pub fn is_oversized(&self) -> bool {
        self.block.iter().map(|extent| u128::from(*extent)).product::<u128>() > LARGEST_WORKGROUP
    }

    /// As it was written, until the launch call is known.
    pub fn store(&self, kernel: &mut Record) {
        for axis in 0..3 {
            kernel.set(Field::GRID[axis], i64::from(self.grid[axis]));
            kernel.set(Field::WORKGROUP[axis], i64::from(self.block[axis]));
        }
    }

    fn stored(kernel: &Record) -> Option<Self> {
        let axes = |fields: [Field; 3]| {
            let [x, y, z] = fields.map(|field| kernel.get(field));
            Some([x? as u32, y? as u32, z? as u32])
        };
        Some(Self { grid: axes(Field::GRID)?, block: axes(Field::WORKGROUP)? })
    }
}

pub struct RequestedWork {
    id: i64,
    role: Role,
    thread: Option<i64>,
    shape: Option<Shape>,
    /// A kernel's dynamic LDS, or a copy's size.
    bytes: Option<i64>,
    /// What a copy is called that goes the way that the call asked for, to or from the host.
    direction: Option<&'static [u8]>,
    /// The kernel that it names, among labels that are not the trace's.
    kernel: Option<LabelId>,
}

impl RequestedWork {
    pub fn new(id: i64, role: Role, call: &Event, kernel: Option<LabelId>) -> Self {
        let is_submit = role == Role::Submit;
        let bytes = integer(if is_submit { call.bytes } else { call.shared_memory });
        let shape = Shape::of(call).filter(|_| !is_submit);
        let direction = match integer(call.direction).filter(|_| is_submit) {
            Some(1) => Some(&b"Memcpy HtoD (Host -> Device)"[..]),
            Some(2) => Some(&b"Memcpy DtoH (Device -> Host)"[..]),
            _ => None,
        };
        Self { id, role, thread: call.thread(), shape, bytes, direction, kernel }
    }
}

/// In order of id.
pub struct Requests(Vec<RequestedWork>);

impl Requests {
    pub fn new(mut launches: Vec<RequestedWork>) -> Self {
        launches.sort_by_key(|launch| launch.id);
        Self(launches)
    }

    fn of(&self, event: &Record) -> Option<&RequestedWork> {
        let id = event.get(Field::Launch)?;
        self.0.get(self.0.partition_point(|launch| launch.id < id)).filter(|it| it.id == id)
    }
}

/// Gives launch calls their `Field::KernelLabel`.
pub fn name_kernels(
    events: &mut EventTables,
    launches: &Requests,
    launched: &Names,
    names: &Names,
) -> Result<()> {
    let launched = launched.labels.all();
    let mut known = vec![None; launched.len()];
    events.edit(Kind::Region, |call| {
        if let Some(kernel) = launches.of(call).and_then(|launch| launch.kernel) {
            let label = &mut known[kernel as usize];
            if let (None, Some(name)) = (*label, &launched[kernel as usize].name) {
                *label = Some(names.labels.add(Label::of_kernel(name))?);
            }
            call.set(Field::KernelLabel, label.map(i64::from));
        }
        Ok(())
    })
}

/// `is_swapped` says that `block` holds the work-items, and `grid` the workgroup.
pub fn join(
    events: &mut EventTables,
    launches: &Requests,
    is_swapped: bool,
    names: &Names,
    workers: &Workers,
) -> Result<()> {
    let labels = names.labels.all();
    events.edit(Kind::Kernel, |kernel| {
        let launch = launches.of(kernel);
        kernel.set(Field::Thread, launch.and_then(|launch| launch.thread));
        if let Some(launch) = launch.filter(|launch| launch.role != Role::Submit) {
            kernel.set(Field::LdsBytes, kernel.get(Field::LdsBytes).or(launch.bytes));
        }
        let Some(Shape { grid, block }) = Shape::stored(kernel).or_else(|| launch?.shape) else {
            return Ok(());
        };
        // Tensile's kernels are launched in work-items, which tells if the call is missing.
        let name = labels[kernel.label() as usize].name.as_deref().unwrap_or_default();
        let is_in_items =
            launch.map_or(name.starts_with("Cijk_"), |launch| launch.role == Role::LaunchOfItems);
        let (grid, block) = if is_swapped { (block, grid) } else { (grid, block) };
        for axis in 0..3 {
            let unit = if is_swapped || is_in_items { 1 } else { block[axis] };
            kernel.set(Field::GRID[axis], i64::from(grid[axis]).checked_mul(unit.into()));
            kernel.set(Field::WORKGROUP[axis], i64::from(block[axis]));
        }
        Ok(())
    })?;
    workers.advance(0)?;
    let mut renamed = NameCache::default();
    events.edit(Kind::Copy, |copy| {
        if let Some(launch) = launches.of(copy) {
            copy.set(Field::Thread, launch.thread);
            let bytes = launch.bytes.filter(|_| launch.role == Role::Submit);
            copy.set(Field::Bytes, copy.get(Field::Bytes).or(bytes));
            // ROCm reports pinned host memory as a device's.
            let name = labels[copy.label() as usize].name.as_deref().unwrap_or_default();
            if let Some(direction) = launch.direction.filter(|_| name.starts_with("Memcpy DtoD")) {
                copy.set_label(
                    renamed.get(direction, || names.label(Kind::Copy, None, direction))?,
                );
            }
        }
        Ok(())
    })
}
