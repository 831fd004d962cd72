//! A GPU's plane: its model, and the sizes of its kernels and copies.

use serde_json::{Map, json};

use super::planes::Plane;
use super::stats::numbers_after;
use crate::formats::store::Record;
use crate::trace::Field;
use crate::trace::source::recorded_agent::{RecordedAgent, architecture};

pub fn is_cuda(plane: &Plane) -> bool {
    plane.text("device_vendor").is_some_and(|vendor| vendor.eq_ignore_ascii_case("nvidia"))
}

/// Its `memory_bandwidth` is not used, since that of an MI300X is half of the peak.
pub fn agent(plane: &Plane, index: i64) -> RecordedAgent {
    let figure = |name| plane.number(name).and_then(|it| u64::try_from(it).ok());
    let product_name = plane.text("gpu_device_name").filter(|name| !name.is_empty());
    let version =
        figure("compute_cap_major").zip(figure("compute_cap_minor")).filter(|_| !is_cuda(plane));
    let mut properties = Map::new();
    properties.extend(figure("core_count").map(|count| ("cu_count".into(), count.into())));
    properties.extend(
        figure("clock_rate").map(|khz| ("max_engine_clk_fcompute".into(), (khz / 1000).into())),
    );
    properties.extend(
        figure("memory_size")
            .map(|bytes| ("mem_banks".into(), json!([{"heap_type": 1, "size_in_bytes": bytes}]))),
    );
    RecordedAgent {
        kind: Some("GPU".into()),
        gpu: Some(index),
        type_index: Some(index),
        name: version
            .and_then(|it| architecture(it, product_name.as_deref().unwrap_or_default()))
            .map(String::from),
        product_name,
        vendor_name: plane
            .text("device_vendor")
            .map(|it| if is_cuda(plane) { "NVIDIA".into() } else { it }),
        properties,
        ..RecordedAgent::default()
    }
}

pub fn describe_kernel(kernel: &mut Record, details: &[u8], is_cuda: bool) {
    let shape = numbers_after(details, "grid:").zip(numbers_after(details, "block:"));
    for (axis, (workgroups, size)) in shape.take(3).enumerate() {
        kernel.set(Field::GRID[axis], workgroups.checked_mul(size));
        kernel.set(Field::WORKGROUP[axis], size);
    }
    let number = |key| numbers_after(details, key).next();
    // On ROCm, older versions write garbage as `regs` and `static_shared`.
    let fixed = number("static_shared:").filter(|_| is_cuda).unwrap_or(0);
    let shared = number("dynamic_shared:").and_then(|bytes| bytes.checked_add(fixed));
    kernel.set(Field::LdsBytes, number("group_mem:").or(shared));
    kernel.set(Field::ScratchBytes, number("private_mem:"));
}

pub fn copied_bytes(details: &[u8]) -> Option<i64> {
    ["size:", "num_bytes:"]
        .iter()
        .find_map(|key| numbers_after(details, key).next())
        .filter(|bytes| *bytes > 0)
}
