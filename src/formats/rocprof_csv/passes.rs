//! Which tables of dispatches in a workload are its counter passes.

use crate::storage::text::TextFile;

/// The starts of the names of what `--torch-trace` copies each pass to.
const COPIES: [&str; 2] = ["ml_api_trace_", "torch_trace_"];
/// The GPU, the times of all dispatches, and the list of them that an analysis leaves.
const NO_PASSES: [&str; 4] = ["sysinfo", "roofline", "timestamps", "pmc_dispatch_info"];

/// Their positions, in the order of the numbers in their names.
pub fn among(files: &[TextFile]) -> Vec<usize> {
    let stem = |file: &TextFile| {
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        name.trim_end_matches(".gz").trim_end_matches(".csv").to_string()
    };
    let mut stems: Vec<_> = files.iter().map(stem).zip(0..).collect();
    stems.retain(|(stem, _)| !NO_PASSES.contains(&stem.as_str()));
    let is_copy = |stem: &str| COPIES.iter().any(|start| stem.starts_with(start));
    if !stems.iter().all(|(stem, _)| is_copy(stem)) {
        stems.retain(|(stem, _)| !is_copy(stem));
    }
    stems.sort_by_cached_key(|(stem, position)| {
        let number = stem.split('_').find_map(|word| word.parse::<u32>().ok());
        (number.is_none(), number, stem.clone(), *position)
    });
    // A file that was unpacked may lie beside its gzip.
    stems.dedup_by(|a, b| a.0 == b.0);
    stems.into_iter().map(|(_, position)| position).collect()
}
