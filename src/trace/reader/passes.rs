//! Which counter pass a file belongs to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::process::{Process, Trace};

/// rocprof-compute gives each of these counters a pass of its own, which has a name and no number.
const NAMED_PASSES: [&str; 7] = [
    "SQ_IFETCH_LEVEL",
    "SQ_INST_LEVEL_LDS",
    "SQ_INST_LEVEL_SMEM",
    "SQ_INST_LEVEL_VMEM",
    "SQ_LEVEL_WAVES",
    "SQC_DCACHE_INFLIGHT_LEVEL",
    "SQC_ICACHE_INFLIGHT_LEVEL",
];
const FIRST_NAMED_PASS: u32 = 1000;

/// The pass that a file's name, or else the nearest of its folders, places it in.
pub fn pass_of(path: &Path) -> Option<i64> {
    place(path).map(|(_, pass)| pass.into())
}

/// The number of each process's experiment, or None if it is in no pass. An experiment is a folder
/// with several passes. Passes that are each alone in their folder make one experiment together.
pub fn experiments(trace: &Trace) -> Vec<Option<usize>> {
    fn folder(process: &Process) -> Option<&Path> {
        let path = process.path()?;
        if process.recording.pass.is_some() { path.parent() } else { Some(place(path)?.0) }
    }
    let mut passes = BTreeMap::<_, BTreeSet<i64>>::new();
    for process in &trace.processes {
        passes.entry(folder(process)).or_default().extend(process.pass);
    }
    passes.retain(|_, passes| passes.len() > 1);
    let numbers: BTreeMap<_, usize> = passes.into_keys().zip(1..).collect();
    let number = |process: &Process| numbers.get(&folder(process)).copied().unwrap_or(0);
    trace.processes.iter().map(|process| process.pass.map(|_| number(process))).collect()
}

fn place(path: &Path) -> Option<(&Path, u32)> {
    let by_name = || Some((path.parent()?, compute_pass(path.file_stem()?.to_str()?)?));
    by_name().or_else(|| {
        path.ancestors().skip(1).find_map(|folder| {
            let name = folder.file_name()?.to_str()?;
            let mut prefixes = ["pass_", "pmc_", "pmc_perf_"].into_iter();
            let pass = prefixes.find_map(|prefix| name.strip_prefix(prefix)?.parse().ok())?;
            Some((folder.parent()?, pass))
        })
    })
}

/// Reads rocprof-compute's `pmc_perf_3` and `SQ_LEVEL_WAVES`, each with or without `_<pid>`.
fn compute_pass(stem: &str) -> Option<u32> {
    let pass = |name: &str| {
        let rest = name.strip_prefix("pmc_perf_");
        let counter = rest.unwrap_or(name).trim_end_matches("_ACCUM");
        let named = NAMED_PASSES.iter().zip(FIRST_NAMED_PASS..).find(|(own, _)| **own == counter);
        named.map(|(_, pass)| pass).or_else(|| rest?.parse().ok())
    };
    let without_pid = stem.rsplit_once('_').filter(|(_, pid)| pid.parse::<u32>().is_ok());
    pass(stem).or_else(|| pass(without_pid?.0))
}
