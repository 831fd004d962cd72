//! Counter tracks: rocprof-sys's readings, and rocprofv3's bytes in flight and allocated.

use super::messages::CounterDescriptor;
use super::numbers::number_after;
use crate::base::text;
use crate::trace::source::readings::Sensor;

/// By their tracks' names, under the names that rocprof-sys gives them in rocpd.
const NAMES: [(&str, &str); 7] = [
    ("GPU GFX Busy [", "device_busy_gfx"),
    ("GPU UMC Busy [", "device_busy_umc"),
    ("GPU MM Busy [", "device_busy_mm"),
    ("GPU Busy [", "device_busy"),
    ("GPU Temperature [", "device_temp"),
    ("GPU Current Power [", "device_power"),
    ("GPU Memory Usage [", "device_memory_usage"),
];

const UNIT_OF_BYTES: u32 = 3;

/// What a counter track measures.
pub struct Gauge {
    name: String,
    unit: Option<String>,
    gpu: Option<i64>,
    /// rocprofv3 names a GPU by its node.
    node: Option<i64>,
    pub multiplier: f64,
}

impl Gauge {
    pub fn new(track: &[u8], counter: &CounterDescriptor) -> Self {
        let name = text::escape_invalid(track);
        let known = NAMES.iter().find(|(start, _)| name.starts_with(start));
        let unit = match &counter.unit_name[..] {
            b"" => (counter.unit == UNIT_OF_BYTES).then(|| "B".into()),
            b"watts" => Some("W".into()),
            b"deg C" => Some("°C".into()),
            b"megabytes" => Some("MB".into()),
            other => Some(text::escape_invalid(other).into()),
        };
        let number = number_after(track, "[");
        let is_index = name.starts_with("GPU ") || name.contains(" GPU [");
        Self {
            name: known.map_or(name.trim_end_matches(" (S)"), |(_, name)| name).into(),
            unit,
            gpu: number.filter(|_| is_index),
            node: number.filter(|_| name.ends_with("(GPU)")),
            multiplier: counter.multiplier.unwrap_or(1) as f64,
        }
    }

    pub fn sensor(&self, gpu_of_node: impl Fn(i64) -> Option<i64>) -> Sensor {
        let gpu = self.gpu.or_else(|| gpu_of_node(self.node?));
        Sensor { gpu, name: Some(self.name.clone()), unit: self.unit.clone() }
    }
}
