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
