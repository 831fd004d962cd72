//! From Kineto's device numbers and `deviceProperties` to agents.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde_json::{Map, Value, json};

use crate::base::error::Result;
use crate::formats::store::{EventTables, Names};
use crate::trace::source::recorded_agent::{RecordedAgent, architecture};
use crate::trace::{Field, Kind};

/// The agent of allocations in the host's memory, as PyTorch numbers it.
pub const HOST: i64 = -1;

/// The devices that a process's events name.
#[derive(Default)]
pub struct Devices {
    /// Under roctracer these are numbers of nodes, not the GPUs' indexes.
    pub working: BTreeSet<i64>,
    /// Those of copies to the host, which under rocprofiler-sdk are the indexes of CPUs.
    pub downloading: BTreeSet<i64>,
    /// These are always indexes, or `HOST`.
    pub allocating: BTreeSet<i64>,
    pub is_cuda: bool,
    /// Only builds on rocprofiler-sdk record `hsa_queue`. They number each device's streams apart.
    pub has_queues: bool,
}

/// Whether a copy of this name ends in the host's memory.
pub fn is_to_host(name: &[u8]) -> bool {
    name.starts_with(b"Memcpy DtoH") || name.starts_with(b"Memcpy HtoH")
}

/// Each as rocprofiler-sdk and as Kineto name it.
const PROPERTIES: [(&str, &str); 3] = [
    ("cu_count", "numSms"),
    ("wave_front_size", "warpSize"),
    ("workgroup_max_size", "maxThreadsPerBlock"),
];

/// Whether a key of `deviceProperties` is a number that is used.
pub fn is_figure(key: &str) -> bool {
    ["id", "totalGlobalMem", "computeMajor", "computeMinor"].contains(&key)
        || PROPERTIES.iter().any(|(_, own)| *own == key)
}

/// What an entry of `deviceProperties` says, whichever GPU it is.
fn describe(entry: &Value, is_cuda: bool) -> RecordedAgent {
    let mut properties = Map::new();
    for (name, key) in PROPERTIES {
        properties.extend(entry[key].as_u64().map(|number| (name.into(), number.into())));
    }
    if let Some(bytes) = entry["totalGlobalMem"].as_u64() {
        properties.insert("mem_banks".into(), json!([{"heap_type": 1, "size_in_bytes": bytes}]));
    }
    let product_name = entry["name"].as_str().filter(|name| !name.is_empty()).map(String::from);
    let is_cuda = is_cuda || product_name.as_ref().is_some_and(|name| name.contains("NVIDIA"));
    let version =
        entry["computeMajor"].as_u64().zip(entry["computeMinor"].as_u64()).filter(|_| !is_cuda);
    RecordedAgent {
        kind: Some("GPU".into()),
        name: version
            .and_then(|it| architecture(it, product_name.as_deref().unwrap_or_default()))
            .map(String::from),
        product_name,
        vendor_name: Some(if is_cuda { "NVIDIA" } else { "AMD" }.into()),
        properties,
        ..RecordedAgent::default()
    }
}

impl Devices {
    pub fn merge(&mut self, other: Self) {
        self.working.extend(other.working);
        self.allocating.extend(other.allocating);
        self.downloading.extend(other.downloading);
        self.is_cuda |= other.is_cuda;
        self.has_queues |= other.has_queues;
    }

    /// For a merge that has lost the keys which say so. Under roctracer, node 0 is no GPU.
    pub fn look_like_sdks(&self) -> bool {
        let is_zero_a_cpu = self.downloading.contains(&0) && self.working.first() > Some(&0);
        self.has_queues || (is_zero_a_cpu && !self.is_cuda)
    }

    /// rocprofiler-sdk's `device` is a copy's destination. A copy to the host gets the GPU that its
    /// thread launches kernels on, if that is just one, and else none.
    pub fn place_downloads(
        &mut self,
        is_from_sdk: bool,
        events: &mut EventTables,
        names: &Names,
    ) -> Result<()> {
        if !is_from_sdk || self.downloading.is_empty() {
            self.working.append(&mut self.downloading);
            return Ok(());
        }
        let mut gpus = HashMap::default();
        events.for_each(Kind::Kernel, |kernel| {
            let gpu = kernel.get(Field::Agent);
            gpus.try_reserve(1)?;
            let only = gpus.entry(kernel.get(Field::Thread)).or_insert(gpu);
            *only = only.filter(|only| Some(*only) == gpu);
            Ok(())
        })?;
        let labels = names.labels.all();
        events.edit(Kind::Copy, |copy| {
            let name = labels[copy.label() as usize].name.as_deref().unwrap_or_default();
            // One that was recorded as `DtoD` has its GPU already.
            let is_on_cpu = copy.get(Field::Agent).is_some_and(|id| self.downloading.contains(&id));
            if is_on_cpu && is_to_host(name.as_bytes()) {
                let gpu = copy.get(Field::Thread).and_then(|thread| *gpus.get(&Some(thread))?);
                copy.set(Field::Agent, None);
                copy.set(Field::SourceAgent, gpu);
                // Its stream was numbered among the CPU's, and must not pick a GPU.
                if gpu.is_none() && self.has_queues && self.working.len() > 1 {
                    copy.set(Field::Stream, None);
                }
            }
            Ok(())
        })
    }

    /// The agents by the value of `Field::Agent`, to which it also changes that of allocations.
    pub fn agents(
        mut self,
        listed: &[Value],
        are_indexes: bool,
        events: &mut EventTables,
    ) -> Result<BTreeMap<i64, RecordedAgent>> {
        let mut agents = BTreeMap::new();
        if self.allocating.remove(&HOST) {
            agents.insert(HOST, RecordedAgent { kind: Some("CPU".into()), ..Default::default() });
        }
        let mut add = |id, index, entry: Option<&Value>| {
            let agent = describe(entry.unwrap_or(&Value::Null), self.is_cuda);
            agents.insert(id, RecordedAgent { gpu: Some(index), type_index: Some(index), ..agent });
        };
        if are_indexes || self.is_cuda || self.working.is_empty() {
            self.working.union(&self.allocating).for_each(|id| add(*id, *id, None));
            for entry in listed {
                entry["id"].as_i64().into_iter().for_each(|id| add(id, id, Some(entry)));
            }
            return Ok(agents);
        }
        // Which entry is whose is not recorded, so only what they all say is known.
        let mut shared = listed.first().and_then(Value::as_object).cloned().unwrap_or_default();
        shared.retain(|key, value| listed.iter().all(|entry| entry[key] == *value));
        let shared = Value::from(shared);
        self.working.iter().zip(0..).for_each(|(id, index)| add(*id, index, Some(&shared)));

        let are_same = self.allocating.len() == self.working.len();
        let pairs = self.allocating.into_iter().zip(self.working).filter(|_| are_same);
        let ids: BTreeMap<_, _> = pairs.chain([(HOST, HOST)]).collect();
        events.edit(Kind::Allocation, |allocation| {
            let id = allocation.get(Field::Agent).and_then(|index| ids.get(&index));
            allocation.set(Field::Agent, id.copied());
            Ok(())
        })?;
        Ok(agents)
    }
}
