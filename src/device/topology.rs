//! The agents in the driver's topology, a folder of small text files.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{Agent, Source, Status};
use crate::base::error::{Result, bail};
use crate::base::text;
use crate::sqlite::read_text_file;

const DRIVER_TOPOLOGY: &str = "/sys/class/kfd/kfd/topology";

/// The file's text, unless it is empty or cannot be read.
fn read(path: &Path) -> Option<String> {
    Some(read_text_file(path).ok()?.trim().to_string()).filter(|text| !text.is_empty())
}

/// Lines of a name and a number. None if the file cannot be read, as for a GPU that a container
/// is denied.
fn read_properties(path: &Path) -> Result<Option<Map<String, Value>>> {
    let Some(content) = read(path) else { return Ok(None) };
    let mut properties = Map::new();
    for (line, number) in
        content.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default()).zip(1..)
    {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => None,
            [name, value] if value.parse::<u64>().is_ok() => {
                properties.insert(name.to_ascii_lowercase(), value.parse::<u64>().ok().into())
            }
            _ => bail!(
                "{}, near line {number}: expected a name and a whole number, but found {}; \
                    copy the file from {DRIVER_TOPOLOGY} again",
                text::quote_path(path),
                text::quote(line)
            ),
        };
    }
    Ok(Some(properties))
}

/// The folders 0, 1, ... up to the first that is missing.
fn numbered(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    (0u32..).map(move |number| folder.join(number.to_string())).take_while(|path| path.is_dir())
}

/// The size of the banks that are system or video memory, not apertures such as LDS.
pub(super) fn memory_bytes<'a>(banks: impl Iterator<Item = &'a Map<String, Value>>) -> Option<u64> {
    let is_memory = |bank: &&Map<String, Value>| {
        bank.get("heap_type").and_then(Value::as_u64).is_none_or(|heap| heap <= 2)
    };
    banks
        .filter(is_memory)
        .filter_map(|bank| bank.get("size_in_bytes")?.as_u64())
        .reduce(u64::saturating_add)
        .filter(|bytes| *bytes > 0)
}

/// The `model name` of the processor with an APIC id.
fn processor_name(cpuinfo: &str, apic_id: i64) -> Option<String> {
    let field = |entry: &str, name: &str| {
        entry
            .lines()
            .filter_map(|line| line.split_once(':'))
            .find(|(key, _)| key.trim() == name)
            .map(|(_, value)| value.trim().to_string())
    };
    field(
        cpuinfo.split("\n\n").find(|entry| field(entry, "apicid") == Some(apic_id.to_string()))?,
        "model name",
    )
}

pub fn agents() -> Result<(Vec<Agent>, Status)> {
    let replacement = std::env::var_os("ROCPROF_SQLITE_TOPOLOGY")
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from);
    let root = replacement.clone().unwrap_or(DRIVER_TOPOLOGY.into());
    if !root.join("nodes").is_dir() {
        if replacement.is_some() {
            bail!(
                "expected ROCPROF_SQLITE_TOPOLOGY to name a folder that holds nodes/, but found {}",
                text::quote_path(&root)
            );
        }
        return Ok((
            Vec::new(),
            Status::new(
                "topology",
                "missing",
                format!("no {DRIVER_TOPOLOGY}: the amdgpu driver is not loaded"),
            ),
        ));
    }
    // A copied topology describes another machine's processors.
    let cpuinfo = replacement
        .is_none()
        .then(|| read(Path::new("/proc/cpuinfo")))
        .flatten()
        .unwrap_or_default();
    let (mut agents, mut skipped) = (Vec::<Agent>::new(), 0);
    for (node_id, node) in numbered(root.join("nodes")).enumerate() {
        let Some(properties) = read_properties(&node.join("properties"))? else {
            skipped += 1;
            continue;
        };
        let has = |name: &str| properties.get(name).and_then(Value::as_u64) > Some(0);
        let kind =
            if has("cpu_cores_count") { Some("CPU") } else { has("simd_count").then_some("GPU") };
        let type_id = agents.iter().filter(|agent| agent.kind.as_deref() == kind).count();
        let mut agent = Agent::new(
            Source::Machine,
            (kind == Some("GPU")).then_some(type_id as i64),
            properties,
        );
        let gpu_id = read(&node.join("gpu_id")).and_then(|id| id.parse().ok());
        let places = [
            ("node_id", Some(node_id)),
            ("logical_node_id", Some(agents.len())),
            ("logical_node_type_id", Some(type_id)),
            ("gpu_id", gpu_id),
        ];
        agent.derived.extend(
            places.into_iter().filter_map(|(name, place)| Some((name.into(), place?.into()))),
        );
        let banks = numbered(node.join("mem_banks"))
            .map(|bank| read_properties(&bank.join("properties")))
            .collect::<Result<Vec<_>>>()?;
        agent.memory_bytes = memory_bytes(banks.iter().flatten());
        agent.model_name = read(&node.join("name"));
        agent.kind = kind.map(String::from);
        if kind == Some("CPU") {
            agent.name =
                agent.integer("cpu_core_id_base").and_then(|id| processor_name(&cpuinfo, id));
            agent.product_name = agent.name.clone();
            agent.vendor_name = Some("CPU".into());
        }
        agents.push(agent);
    }
    let gpus = agents.iter().filter(|agent| agent.gpu.is_some()).count();
    let detail = format!(
        "{}: {} agent(s), {gpus} of them GPUs; {skipped} unreadable node(s)",
        root.display(),
        agents.len()
    );
    Ok((agents, Status::new("topology", "ok", detail)))
}
