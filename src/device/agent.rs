//! One CPU or GPU, whatever it was learnt from.

use serde_json::{Map, Value, json};

use super::blocks::Topology;

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Machine,
    Trace,
    Model,
}

impl Source {
    pub fn name(self) -> &'static str {
        ["machine", "trace", "model"][self as usize]
    }
}

#[derive(Clone)]
pub struct Agent {
    pub source: Source,
    /// The index among GPUs, if it is one.
    pub gpu: Option<i64>,
    /// `GPU` or `CPU`.
    pub kind: Option<String>,
    /// For a GPU, its architecture.
    pub name: Option<String>,
    pub product_name: Option<String>,
    pub model_name: Option<String>,
    pub vendor_name: Option<String>,
    pub uuid: Option<String>,
    pub memory_bytes: Option<u64>,
    /// Whether HSA and HIP would show it.
    pub visibility: Option<Value>,
    /// As its source gave them.
    pub properties: Map<String, Value>,
    /// What follows from the properties, and its place among the agents.
    pub derived: Map<String, Value>,
}

impl Agent {
    /// An agent with the figures that follow from its properties.
    pub(super) fn new(source: Source, gpu: Option<i64>, properties: Map<String, Value>) -> Self {
        let get = |name: &str| properties.get(name).and_then(Value::as_u64);
        let ratio = |whole, part| get(whole)?.checked_div(get(part)?);
        let mut derived = vec![(
            "cu_count",
            if gpu.is_some() { ratio("simd_count", "simd_per_cu") } else { get("cpu_cores_count") },
        )];
        if gpu.is_some() {
            let engines = ratio("array_count", "simd_arrays_per_engine");
            derived.extend([
                ("num_shader_banks", engines),
                (
                    "cu_per_engine",
                    derived[0]
                        .1
                        .zip(engines)
                        .and_then(|(units, engines)| units.checked_div(engines)),
                ),
                (
                    "max_waves_per_cu",
                    get("simd_per_cu")
                        .zip(get("max_waves_per_simd"))
                        .and_then(|(simds, waves)| simds.checked_mul(waves)),
                ),
                // Only drivers from before GPUs had several dies leave it out.
                ("num_xcc", (source == Source::Machine).then_some(1)),
            ]);
        }
        let mut derived: Map<_, _> = derived
            .into_iter()
            .filter_map(|(name, value)| Some((name.into(), value?.into())))
            .collect();
        if gpu.is_some() && source != Source::Trace {
            derived.insert("workgroup_max_dim".into(), json!({"x": 1024, "y": 1024, "z": 1024}));
            derived.insert("grid_max_dim".into(), json!({"x": i32::MAX, "y": 65535, "z": 65535}));
        }
        Self {
            source,
            gpu,
            kind: gpu.map(|_| "GPU".into()),
            name: get("gfx_target_version")
                .filter(|version| gpu.is_some() && *version > 0)
                .map(architecture),
            product_name: None,
            model_name: None,
            vendor_name: gpu.map(|_| "AMD".into()),
            uuid: get("unique_id")
                .filter(|id| gpu.is_some() && *id != 0)
                .map(|id| format!("GPU-{id:016x}")),
            memory_bytes: None,
            visibility: None,
            properties,
            derived,
        }
    }

    /// A trace's GPU whose row is missing.
    pub fn unknown() -> Self {
        Self::new(Source::Trace, None, Map::new())
    }

    /// A property, or else a derived figure.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.properties.get(name).or(self.derived.get(name))
    }

    pub fn integer(&self, name: &str) -> Option<i64> {
        self.get(name)?.as_i64()
    }

    /// The names that an expression may use as constants.
    pub fn constants(&self) -> impl Iterator<Item = &str> {
        let derived = self.derived.iter().filter(|(name, _)| !self.properties.contains_key(*name));
        self.properties
            .iter()
            .chain(derived)
            .filter(|(_, value)| value.is_number())
            .map(|(name, _)| name.as_str())
    }

    /// aqlprofile divides by these figures, and by the engines of one die.
    pub(super) fn topology(&self) -> Option<Topology> {
        let figure = |name| {
            self.integer(name)
                .filter(|figure| (1..=4096).contains(figure))
                .map(|figure| figure as u32)
        };
        let (dies, engines) = (figure("num_xcc")?, figure("num_shader_banks")?);
        let topology = Topology {
            dies,
            engines,
            arrays_per_engine: figure("simd_arrays_per_engine")?,
            compute_units: figure("cu_count")?,
        };
        (engines % dies == 0).then_some(topology)
    }

    /// Whether another GPU has the same counters, blocks and names of constants.
    pub fn counts_like(&self, other: &Self) -> bool {
        (&self.name, self.topology()) == (&other.name, other.topology())
            && self.constants().eq(other.constants())
    }

    /// Such as `agent 0 (gfx942)`.
    pub fn title(&self) -> String {
        let architecture = self.name.as_deref().unwrap_or("unknown architecture");
        format!(
            "agent {} ({})",
            self.gpu.unwrap_or(0),
            crate::base::text::shorten(architecture, 40)
        )
    }
}

/// The name of a `gfx_target_version`: 90010 is gfx90a.
fn architecture(version: u64) -> String {
    format!("gfx{}{}{:x}", version / 10_000 % 100, version / 100 % 100, version % 100)
}

/// Whether a list such as `gfx90a gfx94*` has an architecture. Its features, as in
/// `gfx90a:xnack-`, do not matter.
pub fn lists_architecture(list: &str, architecture: &str) -> bool {
    let name = architecture.split(':').next().unwrap_or_default();
    list.split_whitespace().any(|word| match word.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => word == name,
    })
}
