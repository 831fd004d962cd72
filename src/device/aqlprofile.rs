//! ROCm's aqlprofile library, which knows each GPU's counter blocks and needs no device.
//!
//! It mixes up the GPUs that one process registers, so each model gets a private copy of the
//! library, loaded from memory. It has no lock of its own. It is never asked to build packets,
//! which can abort the process.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::blocks::{Axes, Block, Dimension, Topology};
use super::hsa::{self, symbol};
use crate::error::{Error, Result, error, lock};
use crate::limits;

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

/// A private copy of the library, with one GPU registered.
struct PrivateCopy {
    functions: Functions,
    agent: u64,
    /// The library may keep the pointer to it.
    _architecture: CString,
}

struct Loaded {
    /// The installed file, or the state and the reason of its absence.
    file: Result<PathBuf, (&'static str, Error)>,
    copies: Vec<(String, Topology, Option<PrivateCopy>)>,
    /// The loader tells copies apart by their descriptors' numbers, so these are never closed.
    memory_files: Vec<File>,
}

/// For the whole process, since a copy can never be unloaded. The lock serialises every call.
static LOADED: Mutex<Option<Loaded>> = Mutex::new(None);

fn with_loaded<T>(work: impl FnOnce(&mut Loaded) -> T) -> T {
    work(lock(&LOADED).get_or_insert_with(|| Loaded {
        file: find_file(),
        copies: Vec::new(),
        memory_files: Vec::new(),
    }))
}

fn functions(library: &Library) -> Result<Functions> {
    // SAFETY: these are the types in aql_profile_v2.h, and every library here stays mapped.
    unsafe {
        Ok(Functions {
            register_agent: symbol(library, "aqlprofile_register_agent")?,
            get_pmc_info: symbol(library, "aqlprofile_get_pmc_info")?,
            iterate_event_coord: symbol(library, "aqlprofile_iterate_event_coord")?,
        })
    }
}

/// Loads the installed library, which also loads what a copy in memory could not find by itself.
fn find_file() -> Result<PathBuf, (&'static str, Error)> {
    let _runtime = hsa::load_runtime();
    let (library, name) =
        hsa::load("libhsa-amd-aqlprofile64.so").map_err(|fault| ("missing", fault))?;
    let functions =
        functions(&library).map_err(|fault| ("failed", fault.within(name.display())))?;
    // SAFETY: `dladdr` fills the struct, whose file name lives as long as the library is mapped.
    let file = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(functions.register_agent as *const c_void, &mut info) != 0
            && !info.dli_fname.is_null();
        is_found
            .then(|| PathBuf::from(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes())))
    };
    file.ok_or(("failed", error!("the loader does not say where {} is", name.display())))
}

fn load_copy(
    file: &Path,
    architecture: &str,
    topology: Topology,
    memory_files: &mut Vec<File>,
) -> Option<PrivateCopy> {
    // SAFETY: the name ends in a NUL, and a descriptor that was just made has no other owner.
    let mut memory = unsafe {
        let descriptor = libc::memfd_create(c"aqlprofile".as_ptr(), libc::MFD_CLOEXEC);
        (descriptor >= 0).then(|| File::from_raw_fd(descriptor))?
    };
    std::io::copy(&mut File::open(file).ok()?, &mut memory).ok()?;
    let path = format!("/proc/self/fd/{}", memory.as_raw_fd());
    memory_files.push(memory);
    // SAFETY: it is a copy of a library that is already loaded.
    let library =
        unsafe { Library::open(Some(path.as_str()), RTLD_NOW | RTLD_LOCAL | libc::RTLD_NODELETE) }
            .ok()?;
    let (functions, name, mut agent) =
        (functions(&library).ok()?, CString::new(architecture).ok()?, 0);
    let Topology { dies, engines, arrays_per_engine, compute_units } = topology;
    let info =
        AgentInfo { architecture: name.as_ptr(), dies, engines, compute_units, arrays_per_engine };
    // SAFETY: both pointers outlive the call, and a `Topology` holds no zero to divide by.
    let status = unsafe { (functions.register_agent)(&mut agent, &info) };
    (status == 0).then_some(PrivateCopy { functions, agent, _architecture: name })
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

impl PrivateCopy {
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

/// The installed library's file.
pub fn locate() -> Result<PathBuf, (&'static str, Error)> {
    with_loaded(|loaded| loaded.file.clone())
}

/// What the library says of a block. None if it is not installed, or does not know.
pub fn block(architecture: &str, topology: Topology, name: &str) -> Option<Block> {
    with_loaded(|Loaded { file, copies, memory_files }| {
        let file = file.as_ref().ok()?;
        let is_model = |(other, its_topology, _): &(String, Topology, _)| {
            other == architecture && *its_topology == topology
        };
        if !copies.iter().any(is_model) && copies.len() < limits::AQLPROFILE_COPIES {
            copies.push((
                architecture.into(),
                topology,
                load_copy(file, architecture, topology, memory_files),
            ));
        }
        copies.iter().find(|copy| is_model(copy))?.2.as_ref()?.ask(name)
    })
}
