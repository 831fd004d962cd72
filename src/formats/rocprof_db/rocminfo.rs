//! The GPUs in rocminfo's output, as the JSON's `otherData` has it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::trace::source::recorded_agent::RecordedAgent;

/// Each as rocprofiler-sdk and as rocminfo name it.
const PROPERTIES: [(&str, &str); 7] = [
    ("cu_count", "ComputeUnit"),
    ("simd_per_cu", "SIMDsperCU"),
    ("max_engine_clk_fcompute", "MaxClockFreq.(MHz)"),
    ("device_id", "ChipID"),
    ("wave_front_size", "WavefrontSize"),
    ("max_waves_per_cu", "MaxWavesPerCU"),
    ("workgroup_max_size", "WorkgroupMaxSize"),
];

/// By their nodes.
pub fn gpus(data: &Value) -> BTreeMap<i64, RecordedAgent> {
    let agents = data.as_object().into_iter().flatten().filter(|(_, kind)| *kind == "GPU");
    let describe = |agent: &str| {
        // rocprof takes some keys for members of the heading above them.
        let text = |key: &str| {
            ["", "MemoryProperties."]
                .iter()
                .find_map(|heading| data[format!("{agent}.{heading}{key}")].as_str())
        };
        let number = |key: &str| text(key)?.split('(').next()?.parse::<u32>().ok();
        let properties = PROPERTIES
            .iter()
            .filter_map(|(name, key)| Some((name.to_string(), number(key)?.into())));
        let gpu = RecordedAgent {
            kind: Some("GPU".into()),
            name: text("Name").map(String::from),
            // It drops the spaces.
            product_name: text("MarketingName")
                .filter(|it| !it.is_empty())
                .map(|it| it.replace("AMDInstinct", "AMD Instinct ")),
            vendor_name: text("VendorName").map(String::from),
            properties: properties.collect(),
            ..RecordedAgent::default()
        };
        Some((i64::from(number("Node")?), gpu))
    };
    let mut gpus = BTreeMap::from_iter(
        agents.filter_map(|(key, _)| describe(key.strip_suffix(".DeviceType")?)),
    );
    for (gpu, index) in gpus.values_mut().zip(0..) {
        (gpu.gpu, gpu.type_index) = (Some(index), Some(index));
    }
    gpus
}
