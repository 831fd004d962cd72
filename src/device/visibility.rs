//! Which GPUs the HSA and HIP runtimes would show, going by the environment.

use serde_json::json;

use super::Agent;

/// The positions in `gpus` that a list selects. As in the runtime, a bad or repeated item ends it.
fn select(list: &str, gpus: &[usize], agents: &[Agent]) -> Vec<usize> {
    let find = |item: &str| match item.to_ascii_uppercase().strip_prefix("GPU-") {
        Some(digits) => {
            let id = u64::from_str_radix(digits, 16).ok()?;
            gpus.iter().copied().find(|&gpu| {
                agents[gpu].get("unique_id").and_then(serde_json::Value::as_u64) == Some(id)
            })
        }
        None => gpus.get(item.parse::<usize>().ok()?).copied(),
    };
    let mut selected = Vec::new();
    for item in list.split([',', ' ']).filter(|item| !item.is_empty()) {
        match find(item) {
            Some(gpu) if !selected.contains(&gpu) => selected.push(gpu),
            _ => break,
        }
    }
    selected
}

/// Sets each agent's flags. With `is_filtered`, the agents are already those that HSA shows.
pub fn apply(agents: &mut [Agent], is_filtered: bool) {
    let variable = |name| std::env::var_os(name).map(|list| list.to_string_lossy().into_owned());
    let gpus: Vec<_> = (0..agents.len()).filter(|&index| agents[index].gpu.is_some()).collect();
    // An empty ROCR list hides every GPU, while an empty HIP list counts as not set.
    let hsa = variable("ROCR_VISIBLE_DEVICES")
        .filter(|_| !is_filtered)
        .map_or(gpus.clone(), |list| select(&list, &gpus, agents));
    let hip_list = ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"]
        .into_iter()
        .filter_map(variable)
        .find(|list| !list.is_empty());
    let hip = hip_list.map_or(hsa.clone(), |list| select(&list, &hsa, agents));
    for (index, agent) in agents.iter_mut().enumerate() {
        let [hsa, hip] =
            [&hsa, &hip].map(|shown| u8::from(agent.gpu.is_none() || shown.contains(&index)));
        agent.visibility = Some(json!({"hsa": hsa, "hip": hip, "rccl": hip, "rocdecode": hip}));
    }
}
