//! ROCm's aqlprofile library, which knows each GPU's counter blocks and needs no device.
//!
//! It mixes up the GPUs that one process registers, so a worker registers only one. It is never
//! asked to build packets, which can abort the process.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsString, c_char, c_void};

use super::host;
use super::library::Library;
use super::question::{Fault, Model};
use crate::device::blocks::{Axes, Block, Dimension, Topology};

const BLOCK_COUNTERS: u32 = 4;
const BLOCK_ID: u32 = 5;

#[repr(C)]
struct AgentInfo {
    architecture: *const c_char,
    dies: u32,
    engines: u32,
    compute_units: u32,
    arrays_per_engine: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Event {
    block_index: u32,
    event_id: u32,
    flags: u32,
    block_id: u32,
}

#[repr(C)]
struct Profile {
    agent: u64,
    events: *const Event,
    event_count: u32,
}

#[repr(C)]
struct IdQuery {
    name: *const c_char,
    id: u32,
    instances: u32,
}

type VisitAxis = unsafe extern "C" fn(i32, i32, i32, i32, *const c_char, *mut c_void) -> u32;

struct Functions {
    register_agent: unsafe extern "C" fn(*mut u64, *const AgentInfo) -> u32,
    get_pmc_info: unsafe extern "C" fn(*const Profile, u32, *mut c_void) -> u32,
    iterate_event_coord: unsafe extern "C" fn(u64, Event, u64, VisitAxis, *mut c_void) -> u32,
}

/// The library, with one GPU registered.
struct Registered {
    functions: Functions,
    agent: u64,
    /// The library may keep the pointer to it.
    _architecture: CString,
}

fn functions(library: &Library) -> Result<Functions, Fault> {
    // SAFETY: these are the types in aql_profile_v2.h.
    unsafe {
        Ok(Functions {
            register_agent: library.function("aqlprofile_register_agent")?,
            get_pmc_info: library.function("aqlprofile_get_pmc_info")?,
            iterate_event_coord: library.function("aqlprofile_iterate_event_coord")?,
        })
    }
}

fn register(functions: Functions, model: &Model) -> Option<Registered> {
    let (name, mut agent) = (CString::new(&*model.architecture).ok()?, 0);
    let Topology { dies, engines, arrays_per_engine, compute_units } = model.topology;
    let info =
        AgentInfo { architecture: name.as_ptr(), dies, engines, compute_units, arrays_per_engine };
    // SAFETY: both pointers outlive the call, and a `Topology` holds no zero to divide by.
    let status = unsafe { (functions.register_agent)(&mut agent, &info) };
    (status == 0).then_some(Registered { functions, agent, _architecture: name })
}

/// Goes by the axis's name, since releases differ in its position. An unknown one spoils the list.
unsafe extern "C" fn keep_axis(
    _position: i32,
    _id: i32,
    extent: i32,
    _at: i32,
    name: *const c_char,
    axes: *mut c_void,
) -> u32 {
    // SAFETY: `ask` passes its own list, and the library a C string or null.
    let (axes, name) = unsafe {
        (
            &mut *axes.cast::<Option<Axes>>(),
            (!name.is_null()).then(|| CStr::from_ptr(name).to_bytes()),
        )
    };
    let dimension = match name {
        Some(b"XCD") => Some(Dimension::Xcc),
        Some(b"AID") => Some(Dimension::Aid),
        Some(b"SE") => Some(Dimension::ShaderEngine),
        Some(b"SA") => Some(Dimension::ShaderArray),
        Some(b"WGP") => Some(Dimension::Wgp),
        Some(b"INSTANCE") => Some(Dimension::Instance),
        _ => None,
    };
    match (axes.as_mut(), dimension, usize::try_from(extent)) {
        (Some(axes), Some(dimension), Ok(extent @ 1..)) => axes.push((dimension, extent)),
        _ => *axes = None,
    }
    0
}

impl Registered {
    fn ask(&self, block: &str) -> Option<Block> {
        let name = CString::new(block).ok()?;
        let (mut query, mut registers, mut axes) =
            (IdQuery { name: name.as_ptr(), id: 0, instances: 0 }, 0u32, Some(Axes::new()));
        let info = |events: &[Event], attribute, answer: *mut c_void| {
            let events_start = events.first().map_or(std::ptr::null(), std::ptr::from_ref);
            let profile = Profile {
                agent: self.agent,
                events: events_start,
                event_count: events.len() as u32,
            };
            // SAFETY: the profile outlives the call, and `answer` has the attribute's type.
            (unsafe { (self.functions.get_pmc_info)(&profile, attribute, answer) } == 0)
                .then_some(())
        };
        info(&[], BLOCK_ID, (&raw mut query).cast())?;
        let event = Event { block_id: query.id, ..Event::default() };
        info(&[event], BLOCK_COUNTERS, (&raw mut registers).cast())?;
        // SAFETY: the callback gets the list that it expects.
        let status = unsafe {
            (self.functions.iterate_event_coord)(
                self.agent,
                event,
                0,
                keep_axis,
                (&raw mut axes).cast(),
            )
        };
        let block = Block {
            id: query.id,
            registers,
            instances: Some(query.instances as usize),
            axes,
            source: "aqlprofile",
        };
        (status == 0 && registers > 0).then_some(block)
    }
}

/// The library's file, if it has the functions that are needed.
pub fn locate(library: &Library) -> Result<OsString, Fault> {
    let file = host::file_at(functions(library)?.register_agent as *const c_void)
        .and_then(|file| std::path::absolute(file).ok());
    file.map(OsString::from).ok_or_else(|| library.fault("the loader does not say where it is"))
}

/// What the library says of each block, or None where it does not know.
pub fn blocks(
    library: &Library,
    model: &Model,
    names: &[String],
) -> Result<Vec<Option<Block>>, Fault> {
    let registered = register(functions(library)?, model);
    Ok(names.iter().map(|name| registered.as_ref()?.ask(name)).collect())
}
