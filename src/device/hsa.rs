//! The HSA runtime: started, asked about every agent, and shut down again.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::path::PathBuf;
use std::sync::Mutex;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::rocm;
use crate::error::{Result, bail, error, lock};

const OUT_OF_RESOURCES: u32 = 0x1008;
const PC_SAMPLING: &str = "hsa_ven_amd_pcs_iterate_configuration";

type Visit<T> = unsafe extern "C" fn(T, *mut c_void) -> u32;

/// One way in which a GPU can sample its program counter, as HSA lays it out.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SamplingMode {
    method: u32,
    unit: u32,
    pub min_interval: usize,
    pub max_interval: usize,
    flags: u64,
}

impl SamplingMode {
    pub fn method(&self) -> Option<&'static str> {
        ["host_trap", "stochastic"].get(self.method as usize).copied()
    }

    pub fn unit(&self) -> Option<&'static str> {
        ["time", "cycle", "instructions"].get(self.unit as usize).copied()
    }

    pub fn needs_power_of_two(&self) -> bool {
        self.flags & 1 == 1
    }
}

/// What HSA says of an agent. An old runtime lacks some attributes.
pub struct HsaAgent {
    /// 0 for a CPU, 1 for a GPU.
    pub device: Option<u32>,
    pub name: Option<String>,
    pub product_name: Option<String>,
    pub uuid: Option<String>,
    /// Named as in the driver's topology.
    pub figures: Vec<(&'static str, u32)>,
    pub sampling: Vec<SamplingMode>,
}

pub struct Survey {
    pub path: PathBuf,
    pub agents: Vec<HsaAgent>,
    /// Why PC sampling could not be listed for some GPU.
    pub sampling_fault: Option<String>,
}

const FIGURES: [(&str, u32); 10] = [
    ("node_id", 0xA004),
    ("gpu_id", 0xA112),
    ("cu_count", 0xA002),
    ("num_shader_banks", 0xA00C),
    ("simd_arrays_per_engine", 0xA00D),
    ("num_xcc", 0xA111),
    ("wave_front_size", 6),
    ("max_waves_per_cu", 0xA00A),
    ("simd_per_cu", 0xA00B),
    ("device_id", 0xA000),
];

/// Loads the first of a library's candidates that loads. It stays mapped, as ROCm's libraries
/// leave threads and exit handlers behind.
pub(super) fn load(name: &str) -> Result<(Library, PathBuf)> {
    let mut first_fault = None;
    for path in rocm::library_candidates(name) {
        // SAFETY: the path comes from the environment, which already decides what this process
        // loads.
        match unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_LOCAL | libc::RTLD_NODELETE) } {
            Ok(library) => return Ok((library, path)),
            Err(fault) => first_fault.get_or_insert(
                std::error::Error::source(&fault).map_or(fault.to_string(), ToString::to_string),
            ),
        };
    }
    bail!("{}; set ROCM_PATH to where ROCm is", first_fault.unwrap_or_default())
}

/// A function of a library.
///
/// # Safety
/// `F` is the function's type, and it is not called once the library is unmapped.
pub(super) unsafe fn symbol<F: Copy>(library: &Library, name: &str) -> Result<F> {
    // SAFETY: promised by the caller.
    unsafe { library.get::<F>(name) }.map(|symbol| *symbol).map_err(|_| error!("it lacks {name}"))
}

unsafe extern "C" fn keep_agent(agent: u64, agents: *mut c_void) -> u32 {
    // SAFETY: `survey` passes its own list.
    unsafe { &mut *agents.cast::<Vec<u64>>() }.push(agent);
    0
}

unsafe extern "C" fn keep_mode(mode: *const SamplingMode, modes: *mut c_void) -> u32 {
    // SAFETY: `survey` passes its own list, and HSA a mode that lives for this call.
    unsafe { (*modes.cast::<Vec<SamplingMode>>()).extend(mode.as_ref()) };
    0
}

pub fn load_runtime() -> Result<(Library, PathBuf)> {
    load("libhsa-runtime64.so")
}

/// Asks a loaded runtime about every agent that it shows.
pub fn survey(library: &Library, path: PathBuf) -> Result<Survey> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = lock(&ONE_AT_A_TIME);
    // SAFETY: these are the types in hsa.h and hsa_ven_amd_pc_sampling.h, and the library stays
    // mapped.
    let (init, shut_down, iterate_agents, get_info, iterate_modes) = unsafe {
        (
            symbol::<unsafe extern "C" fn() -> u32>(library, "hsa_init")?,
            symbol::<unsafe extern "C" fn() -> u32>(library, "hsa_shut_down")?,
            symbol::<unsafe extern "C" fn(Visit<u64>, *mut c_void) -> u32>(
                library,
                "hsa_iterate_agents",
            )?,
            symbol::<unsafe extern "C" fn(u64, u32, *mut c_void) -> u32>(
                library,
                "hsa_agent_get_info",
            )?,
            symbol::<unsafe extern "C" fn(u64, Visit<*const SamplingMode>, *mut c_void) -> u32>(
                library,
                PC_SAMPLING,
            ),
        )
    };
    // SAFETY: takes no arguments.
    match unsafe { init() } {
        0 => {}
        OUT_OF_RESOURCES => bail!(
            "hsa_init failed with {OUT_OF_RESOURCES:#x}: there is no GPU, or no access to /dev/kfd"
        ),
        status => bail!("hsa_init failed with {status:#x}"),
    }
    let mut handles = Vec::<u64>::new();
    // SAFETY: the runtime is started, and the callback gets the list that it expects.
    let listed = unsafe { iterate_agents(keep_agent, (&raw mut handles).cast()) };
    let mut sampling_fault =
        iterate_modes.as_ref().err().map(|fault| format!("{fault}, which came with ROCm 6.3"));
    let describe = |handle: u64| {
        let attribute = |attribute| {
            #[repr(align(8))]
            struct Buffer([u8; 256]);
            let mut buffer = Buffer([0; 256]);
            // SAFETY: the runtime is started, and no attribute asked for is larger than 64 bytes.
            (unsafe { get_info(handle, attribute, (&raw mut buffer).cast()) } == 0)
                .then_some(buffer.0)
        };
        let number = |id| {
            attribute(id).map(|bytes| u32::from_ne_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
        };
        let text = |id| {
            Some(
                String::from_utf8_lossy(attribute(id)?.split(|byte| *byte == 0).next()?)
                    .trim()
                    .to_string(),
            )
            .filter(|text| !text.is_empty())
        };
        let (device, mut sampling) = (number(17), Vec::new());
        if let (Some(1), Ok(iterate_modes)) = (device, &iterate_modes) {
            // SAFETY: the runtime is started, and the callback gets the list that it expects.
            let status = unsafe { iterate_modes(handle, keep_mode, (&raw mut sampling).cast()) };
            if status != 0 {
                sampling_fault = Some(format!(
                    "{PC_SAMPLING} failed with {status:#x}: the GPU or its driver does not \
                        support it"
                ));
            }
        }
        let figures = FIGURES.iter().filter_map(|(name, id)| Some((*name, number(*id)?))).collect();
        HsaAgent {
            device,
            name: text(0),
            product_name: text(0xA009),
            uuid: text(0xA011),
            figures,
            sampling,
        }
    };
    let agents = handles.into_iter().map(describe).collect();
    // SAFETY: pairs with the `init` above. Nothing between the two returns early.
    unsafe { shut_down() };
    if listed != 0 {
        bail!("hsa_iterate_agents failed with {listed:#x}");
    }
    Ok(Survey { path, agents, sampling_fault })
}
