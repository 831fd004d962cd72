//! GPUs that can be asked about without having one.

use serde_json::Value;

use super::{Agent, Source};
use crate::base::error::{Result, bail};
use crate::base::text;

/// The name, the product, the `gfx_target_version`, and then the dies, shader engines, arrays
/// in an engine, CUs that are enabled, and CUs that an array has room for.
/// The first of each architecture is its flagship.
const MODELS: [(&str, &str, u64, [u64; 5]); 22] = [
    ("Radeon VII", "AMD Radeon VII", 90006, [1, 4, 1, 60, 16]),
    ("MI100", "AMD Instinct MI100", 90008, [1, 8, 1, 120, 16]),
    ("MI250X", "AMD Instinct MI250X (one GCD)", 90010, [1, 8, 1, 110, 14]),
    ("MI210", "AMD Instinct MI210", 90010, [1, 8, 1, 104, 14]),
    ("MI300X", "AMD Instinct MI300X", 90402, [8, 32, 1, 304, 10]),
    ("MI300X-CPX", "AMD Instinct MI300X (one CPX partition)", 90402, [1, 4, 1, 38, 10]),
    ("MI300A", "AMD Instinct MI300A", 90402, [6, 24, 1, 228, 10]),
    ("MI308X", "AMD Instinct MI308X", 90402, [4, 16, 1, 80, 10]),
    ("MI325X", "AMD Instinct MI325X", 90402, [8, 32, 1, 304, 10]),
    ("MI355X", "AMD Instinct MI355X", 90500, [8, 32, 1, 256, 9]),
    ("MI350X", "AMD Instinct MI350X", 90500, [8, 32, 1, 256, 9]),
    ("RX 6900 XT", "AMD Radeon RX 6900 XT", 100300, [1, 4, 2, 80, 10]),
    ("RX 7900 XTX", "AMD Radeon RX 7900 XTX", 110000, [1, 6, 2, 96, 8]),
    ("W7900", "AMD Radeon PRO W7900", 110000, [1, 6, 2, 96, 8]),
    ("W7800", "AMD Radeon PRO W7800", 110000, [1, 6, 2, 70, 8]),
    ("RX 7800 XT", "AMD Radeon RX 7800 XT", 110001, [1, 3, 2, 60, 10]),
    ("RX 7600", "AMD Radeon RX 7600", 110002, [1, 2, 2, 32, 8]),
    ("Radeon 890M", "AMD Radeon 890M", 110500, [1, 1, 2, 16, 8]),
    ("Radeon 8060S", "AMD Radeon 8060S", 110501, [1, 2, 2, 40, 10]),
    ("RX 9060 XT", "AMD Radeon RX 9060 XT", 120000, [1, 2, 2, 32, 8]),
    ("RX 9070 XT", "AMD Radeon RX 9070 XT", 120001, [1, 4, 2, 64, 8]),
    ("R9700", "AMD Radeon AI PRO R9700", 120001, [1, 4, 2, 64, 8]),
];

fn agent(
    &(_, product, version, [dies, engines, arrays, units, room]): &(&str, &str, u64, [u64; 5]),
) -> Agent {
    let (simds, wave, waves) = match version {
        ..90010 => (4, 64, 10),
        90010..100_000 => (4, 64, 8),
        _ => (2, 32, 16),
    };
    let properties = [
        ("gfx_target_version", version),
        ("cpu_cores_count", 0),
        ("num_xcc", dies),
        ("array_count", engines * arrays),
        ("simd_arrays_per_engine", arrays),
        ("cu_per_simd_array", room),
        ("simd_count", units * simds),
        ("simd_per_cu", simds),
        ("wave_front_size", wave),
        ("max_waves_per_simd", waves),
        ("lds_size_in_kb", if version == 90500 { 160 } else { 64 }),
        ("vendor_id", 0x1002),
    ];
    let properties =
        properties.into_iter().map(|(name, value)| (name.into(), Value::from(value))).collect();
    Agent { product_name: Some(product.into()), ..Agent::new(Source::Model, Some(0), properties) }
}

/// Without letter case, punctuation and brand names.
fn simplify(name: &str) -> String {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    ["amd", "instinct", "radeon"]
        .iter()
        .fold(letters.to_ascii_lowercase(), |name, brand| name.trim_start_matches(brand).into())
}

/// The GPU of a model's or an architecture's name.
pub fn find(name: &str) -> Result<Agent> {
    let wanted = simplify(name);
    let is_named = |(short, agent): &(&str, Agent)| {
        [Some(*short), agent.product_name.as_deref(), agent.name.as_deref()]
            .into_iter()
            .flatten()
            .any(|name| simplify(name) == wanted)
    };
    if let Some((_, agent)) = MODELS.iter().map(|model| (model.0, agent(model))).find(is_named) {
        return Ok(agent);
    }
    let architectures: Vec<_> = MODELS.iter().filter_map(|model| agent(model).name).collect();
    let names = || MODELS.iter().map(|model| model.0);
    let near = text::suggest(
        name,
        names().chain(architectures.iter().map(String::as_str)).chain(["machine", "trace"]),
    );
    bail!(
        "unknown device {}{near}; expected 'machine', 'trace', an agent's number, an \
            architecture such as 'gfx942', or one of {}",
        text::quote(name),
        text::list(names())
    )
}
