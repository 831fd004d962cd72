//! The HSA runtime: started, asked about every agent, and shut down again.
#![allow(unsafe_code)]

use std::ffi::c_void;

use serde::{Deserialize, Serialize};

use super::library::Library;
use super::question::Fault;

const OUT_OF_RESOURCES: u32 = 0x1008;
const PC_SAMPLING: &str = "hsa_ven_amd_pcs_iterate_configuration";

type Visit<T> = unsafe extern "C" fn(T, *mut c_void) -> u32;

/// One way in which a GPU can sample its program counter, as HSA lays it out.
#[derive(Clone, Copy, Serialize, Deserialize)]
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
#[derive(Serialize, Deserialize)]
pub struct HsaAgent {
    /// 0 for a CPU, 1 for a GPU.
    pub device: Option<u32>,
    pub name: Option<String>,
    pub product_name: Option<String>,
    pub uuid: Option<String>,
    /// Named as in the driver's topology.
    pub figures: Vec<(String, u32)>,
    pub sampling: Vec<SamplingMode>,
}

#[derive(Serialize, Deserialize)]
pub struct Survey {
    pub path: String,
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

/// Asks a loaded runtime about every agent that it shows.
pub fn survey(library: &Library) -> Result<Survey, Fault> {
    // SAFETY: these are the types in hsa.h and hsa_ven_amd_pc_sampling.h.
    let (init, shut_down, iterate_agents, get_info, iterate_modes) = unsafe {
        (
            library.function::<unsafe extern "C" fn() -> u32>("hsa_init")?,
            library.function::<unsafe extern "C" fn() -> u32>("hsa_shut_down")?,
            library.function::<unsafe extern "C" fn(Visit<u64>, *mut c_void) -> u32>(
                "hsa_iterate_agents",
            )?,
            library.function::<unsafe extern "C" fn(u64, u32, *mut c_void) -> u32>(
                "hsa_agent_get_info",
            )?,
            library.function::<unsafe extern "C" fn(u64, Visit<*const SamplingMode>, *mut c_void) -> u32>(
                PC_SAMPLING,
            ),
        )
    };
    // SAFETY: takes no arguments.
    let started = unsafe { init() };
    if started != 0 {
        let cause = match started {
            OUT_OF_RESOURCES => ": there is no GPU, or no access to /dev/kfd",
            _ => "",
        };
        return Err(library.fault(format!("hsa_init failed with {started:#x}{cause}")));
    }
    let mut handles = Vec::<u64>::new();
    // SAFETY: the runtime is started, and the callback gets the list that it expects.
    let listed = unsafe { iterate_agents(keep_agent, (&raw mut handles).cast()) };
    let mut sampling_fault =
        iterate_modes.is_err().then(|| format!("it lacks {PC_SAMPLING}, which came with ROCm 6.3"));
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
        let figures = FIGURES
            .iter()
            .filter_map(|(name, id)| Some((name.to_string(), number(*id)?)))
            .collect();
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
        return Err(library.fault(format!("hsa_iterate_agents failed with {listed:#x}")));
    }
    Ok(Survey { path: library.name.clone(), agents, sampling_fault })
}
