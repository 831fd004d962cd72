//! A CPU or GPU, as a trace describes it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RecordedAgent {
    /// `GPU`, `CPU` or `NIC`.
    pub kind: Option<String>,
    /// The index among GPUs, if it is one.
    pub gpu: Option<i64>,
    pub logical_index: Option<i64>,
    pub type_index: Option<i64>,
    /// The architecture, such as `gfx942`.
    pub name: Option<String>,
    pub product_name: Option<String>,
    pub model_name: Option<String>,
    pub vendor_name: Option<String>,
    /// The topology, under rocprofiler-sdk's names, if it was asked for.
    pub properties: Map<String, Value>,
}

/// Whether a property, under rocprofiler-sdk's name, is a count, a size or a clock rate. Peaks,
/// occupancy and counters' formulas rest on those. Identifiers may be text.
pub fn is_figure(name: &str) -> bool {
    let is_part = |word: &str| ["num", "max", "per", "count", "size"].contains(&word);
    name == "gfx_target_version" || name.split('_').any(is_part)
}

/// The property that holds the rates which were measured on a GPU, by the names of peaks.
pub const MEASURED_PEAKS: &str = "measured_peaks";

/// HIP gives the first two parts of the architecture's version, which some products share.
pub fn architecture(version: (u64, u64), product: &str) -> Option<&'static str> {
    let is_any = |names: &[&str]| names.iter().any(|name| product.contains(name));
    Some(match version {
        (9, 0) if is_any(&["MI210", "MI250"]) => "gfx90a",
        (9, 0) if is_any(&["MI100"]) => "gfx908",
        (9, 0) if is_any(&["MI50", "MI60", "Radeon VII"]) => "gfx906",
        // gfx940 and gfx941 were never sold.
        (9, 4) => "gfx942",
        (9, 5) => "gfx950",
        (11, 0) if is_any(&["RX 7900", "W7900"]) => "gfx1100",
        (11, 0) if is_any(&["RX 7800 XT", "RX 7700 XT"]) => "gfx1101",
        (11, 5) if is_any(&["8060S", "8050S"]) => "gfx1151",
        (12, 0) if is_any(&["RX 9060"]) => "gfx1200",
        (12, 0) if is_any(&["RX 9070", "R9700"]) => "gfx1201",
        _ => return None,
    })
}
