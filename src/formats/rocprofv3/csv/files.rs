//! What a file holds, by its header, and which others it goes with, by its name.

use std::path::Path;

use crate::storage::csv::Header;
use crate::storage::text::without_extension;

/// How the names of files with events end, after the prefix.
const EVENT_ENDINGS: [&str; 7] = [
    "kernel_trace",
    "counter_collection",
    "counter_collection_trace",
    "regions_trace",
    "memory_copy_trace",
    "memory_allocation_trace",
    "scratch_memory_trace",
];

const OTHER_ENDINGS: [&str; 6] = [
    "agent_info",
    "kernel_stats",
    "domain_stats",
    "memory_copy_stats",
    "memory_allocation_stats",
    "scratch_memory_stats",
];

pub const SAMPLE_ENDINGS: [&str; 2] = ["pc_sampling_host_trap", "pc_sampling_stochastic"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    Kernels,
    Counters,
    /// API calls and markers.
    Calls,
    Copies,
    Allocations,
    Scratch,
    Agents,
    PcSamples,
    /// Statistics, and samples of streamed counters.
    Other,
}

impl Content {
    /// Most have two marks, so that a file that lost a column gets an error that names it.
    pub fn of(header: &Header) -> Option<Self> {
        let has = |names: &[&str]| names.iter().all(|name| header.has(name));
        Some(if has(&["GPU_ID"]) && !has(&["Agent_Type"]) {
            // rocprof v2 and rocprof-compute have many of the same names.
            return None;
        } else if has(&["Sample_Timestamp", "Exec_Mask"])
            || has(&["Instruction_Comment", "Dispatch_Id"])
        {
            Self::PcSamples
        } else if has(&["Name", "Calls", "TotalDurationNs", "StdDev"])
            || has(&["Counter_Name", "Agent_Id", "Timestamp"])
        {
            Self::Other
        } else if has(&["Agent_Type", "Node_Id"]) || has(&["Logical_Node_Id", "Simd_Count"]) {
            Self::Agents
        } else if has(&["Counter_Name", "Dispatch_Id"]) || has(&["Counter_Value", "Agent_Id"]) {
            Self::Counters
        } else if has(&["Kernel_Name", "Agent_Id"]) || has(&["Kind", "Kernel_Id"]) {
            Self::Kernels
        } else if has(&["Function", "Thread_Id"]) || has(&["Domain", "Process_Id"]) {
            Self::Calls
        } else if has(&["Kind", "Direction"]) || has(&["Source_Agent_Id", "Destination_Agent_Id"]) {
            Self::Copies
        } else if has(&["Alloc_Flags", "Agent_Id"]) {
            Self::Scratch
        } else if has(&["Address", "Allocation_Size"]) {
            Self::Allocations
        } else {
            return None;
        })
    }

    pub fn has_events(self) -> bool {
        self < Self::Agents
    }
}

/// The prefix of a name that rocprofv3 would give, and whether such a file has events.
pub fn split_name(file_name: &str) -> Option<(&str, bool)> {
    let stem = without_extension(file_name, "csv")?;
    let before = |ending: &&str| {
        stem.strip_suffix(ending).filter(|prefix| prefix.is_empty() || prefix.ends_with('_'))
    };
    // Each traced library has its own, such as `hip_api_trace`.
    let before_library = |ending| Some(stem.strip_suffix(ending)?.trim_end_matches(|at| at != '_'));
    let of_events = EVENT_ENDINGS.iter().find_map(before).or(before_library("_api_trace"));
    let of_others = OTHER_ENDINGS
        .iter()
        .chain(&SAMPLE_ENDINGS)
        .find_map(before)
        .or(before_library("_api_stats"));
    of_events.map(|prefix| (prefix, true)).or(of_others.map(|prefix| (prefix, false)))
}

pub fn is_named_like_samples(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_ending = |rest: &str| SAMPLE_ENDINGS.iter().any(|ending| rest.starts_with(ending));
    split_name(&name).is_some_and(|(prefix, _)| is_ending(&name[prefix.len()..]))
}
