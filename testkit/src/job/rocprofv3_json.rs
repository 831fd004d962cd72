//! rocprofv3's JSON file, which is one line.

use serde_json::{Value, json};

use super::process::{COMMAND, CPUS, Event, GPUS, Process, What};
use super::{TextFile, distinct, position};

const COPIES: [&str; 4] = [
    "MEMORY_COPY_NONE",
    "MEMORY_COPY_HOST_TO_HOST",
    "MEMORY_COPY_HOST_TO_DEVICE",
    "MEMORY_COPY_DEVICE_TO_HOST",
];

/// An object with its keys in the writer's order, which `json!` would sort.
fn object(members: &[(&str, String)]) -> String {
    let members: Vec<_> = members.iter().map(|(key, value)| format!("\"{key}\":{value}")).collect();
    format!("{{{}}}", members.join(","))
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(","))
}

fn handle(node: i64) -> Value {
    json!({"handle": 37_000 + node})
}

fn agent(node: i64) -> Value {
    if node < CPUS {
        return json!({"size": 312, "id": handle(node), "type": 1, "cpu_cores_count": 96,
            "simd_count": 0, "cu_count": 96, "gpu_id": 0, "name": "AMD EPYC", "vendor_name": "CPU",
            "product_name": "AMD EPYC", "model_name": "", "node_id": node, "logical_node_id": node,
            "logical_node_type_id": node});
    }
    json!({"size": 312, "id": handle(node), "type": 2, "cpu_cores_count": 0, "simd_count": 1216,
        "max_waves_per_simd": 8, "lds_size_in_kb": 64, "wave_front_size": 64, "num_xcc": 8,
        "cu_count": 304, "array_count": 32, "num_shader_banks": 32, "simd_arrays_per_engine": 1,
        "cu_per_simd_array": 10, "simd_per_cu": 4, "gfx_target_version": 90402,
        "max_waves_per_cu": 32, "gpu_id": 1000 + node, "name": "gfx942", "vendor_name": "AMD",
        "product_name": "AMD Instinct MI300X", "model_name": "ip discovery", "node_id": node,
        "logical_node_id": node, "logical_node_type_id": node - CPUS})
}

/// What the records of events share, and then their own members.
fn record(kind: usize, operation: usize, event: &Event, own: &str) -> String {
    format!(
        r#"{{"size":184,"kind":{kind},"operation":{operation},"thread_id":{},"correlation_id":{{"internal":{},"external":0}},"start_timestamp":{},"end_timestamp":{}{own}}}"#,
        event.thread,
        event.correlation(),
        event.time.start,
        event.time.end
    )
}

/// The symbols, the counters, the dispatches and the counters' values.
fn kernels(process: &Process) -> [String; 4] {
    let symbols = distinct(process.kernels().map(|(.., own)| (&own.name, own.registers)));
    let counters = distinct(process.kernels().flat_map(|(.., own)| own.sums().map(|sum| sum.0)));
    let (mut dispatches, mut collected) = (Vec::new(), Vec::new());
    for (index, event, kernel) in process.kernels() {
        let info = format!(
            r#"{{"size":72,"agent_id":{},"queue_id":{{"handle":{}}},"kernel_id":{},"dispatch_id":{},"private_segment_size":{},"group_segment_size":{},"workgroup_size":{{"x":{},"y":1,"z":1}},"grid_size":{{"x":{},"y":1,"z":1}}}}"#,
            handle(event.node()),
            event.queue(),
            position(&symbols, (&kernel.name, kernel.registers)) + 1,
            index + 1,
            kernel.scratch,
            kernel.lds,
            kernel.workgroup_size,
            kernel.work_items()
        );
        let stream = format!(r#"{{"handle":{}}}"#, event.stream);
        let own = format!(r#","dispatch_info":{info},"stream_id":{stream}"#);
        dispatches.push(record(4, 2, event, &own));
        if kernel.counters.is_empty() {
            continue;
        }
        let values = kernel.counters.iter().flat_map(|(name, values)| {
            let id = position(&counters, name) + 1;
            values.iter().map(move |value| json!({"counter_id": {"handle": id}, "value": value}))
        });
        let data = object(&[
            ("size", "128".into()),
            ("correlation_id", json!({"internal": event.correlation(), "external": 0}).to_string()),
            ("start_timestamp", event.time.start.to_string()),
            ("end_timestamp", event.time.end.to_string()),
            ("dispatch_info", info),
        ]);
        collected.push(object(&[
            ("thread_id", event.thread.to_string()),
            ("dispatch_data", data),
            ("records", list(values)),
            ("stream_id", stream),
        ]));
    }
    let symbols = symbols.iter().zip(1..).map(|((name, [vector, accumulation, scalar]), id)| {
        json!({"size": 88, "kernel_id": id, "code_object_id": 1, "kernel_name": format!("{name}.kd"),
            "sgpr_count": scalar, "arch_vgpr_count": vector, "accum_vgpr_count": accumulation,
            "formatted_kernel_name": name, "demangled_kernel_name": name})
    });
    let counters = counters.iter().zip(1..).map(|(name, id)| {
        json!({"agent_id": handle(CPUS), "id": {"handle": id}, "is_constant": 0, "is_derived": 0,
            "name": name, "description": "", "block": name.split('_').next(), "expression": ""})
    });
    [list(symbols), list(counters), list(dispatches), list(collected)]
}

pub fn files(process: &Process) -> Vec<TextFile> {
    let [mut hip, mut rccl, mut markers, mut copies, mut messages, mut memory] =
        [const { Vec::new() }; 6];
    let (mut hip_names, mut rccl_names) = (Vec::new(), Vec::new());
    let number = |names: &mut Vec<String>, name: String| {
        *names = distinct(names.drain(..).chain([name.clone()]));
        position(names, name)
    };
    for event in &process.events {
        let stream = format!(r#","stream_id":{{"handle":{}}}"#, event.stream);
        let change = |operation: usize, agent: Value, bytes: i64, at: i64| {
            let own =
                format!(r#","agent_id":{agent},"address":"{at:#x}","allocation_size":{bytes}"#);
            record(6, operation, event, &own)
        };
        match &event.what {
            What::Allocate(at, bytes) => memory.push(change(1, handle(event.node()), *bytes, *at)),
            What::Free(at, _) => memory.push(change(3, json!({"handle": 0}), 0, *at)),
            What::Call(name) => {
                let argument =
                    |(kind, name, value)| json!({"type": kind, "name": name, "value": value});
                let arguments = list(event.handles().into_iter().map(argument));
                let stream = if event.takes_stream() { event.stream } else { 0 };
                let own = format!(r#","args":{arguments},"stream_id":{{"handle":{stream}}}"#);
                hip.push(record(1, number(&mut hip_names, name.clone()), event, &own))
            }
            What::Collective(own) => {
                let name = format!("nccl{}", own.operation);
                rccl.push(record(5, number(&mut rccl_names, name), event, ""));
            }
            What::Range(message) => {
                messages.push(json!({"key": event.id, "value": message}).to_string());
                markers.push(record(2, 1, event, ""));
            }
            What::Copy(direction, bytes) => {
                let (name, from, to) = event.route(*direction);
                let (from, to) = (handle(from), handle(to));
                let own = format!(
                    r#","dst_agent_id":{to},"src_agent_id":{from},"bytes":{bytes}{stream}"#
                );
                copies.push(record(3, position(&COPIES, name), event, &own));
            }
            What::Operator(..) | What::Frame(_) | What::FullQueue | What::Kernel(_) => {}
        }
    }
    let dispatch = ["NONE", "ENQUEUE", "COMPLETE"].map(|end| format!("KERNEL_DISPATCH_{end}"));
    let changes =
        ["NONE", "ALLOCATE", "VMEM_ALLOCATE", "FREE"].map(|end| format!("MEMORY_ALLOCATION_{end}"));
    let kinds = json!([
        {"kind": "NONE", "operations": []},
        {"kind": "HIP_RUNTIME_API_EXT", "operations": hip_names},
        {"kind": "MARKER_CORE_RANGE_API", "operations": ["roctxMarkA", "roctxThreadRangeA"]},
        {"kind": "MEMORY_COPY", "operations": COPIES},
        {"kind": "KERNEL_DISPATCH", "operations": dispatch},
        {"kind": "RCCL_API", "operations": rccl_names},
        {"kind": "MEMORY_ALLOCATION", "operations": changes},
    ]);
    let ([symbols, counters, dispatches, collected], extent) = (kernels(process), process.extent());
    let metadata = json!({"node": {"id": 0, "hostname": process.hostname}, "pid": process.pid,
        "init_time": extent.start, "fini_time": extent.end,
        "command": COMMAND.split(' ').collect::<Vec<_>>()});
    let records = object(&[
        ("kernel_dispatch", dispatches),
        ("hip_api", list(hip)),
        ("hsa_api", "[]".into()),
        ("marker_api", list(markers)),
        ("rccl_api", list(rccl)),
        ("memory_copy", list(copies)),
        ("memory_allocation", list(memory)),
    ]);
    let tool = object(&[
        ("metadata", metadata.to_string()),
        ("agents", list((0..CPUS + GPUS).map(agent))),
        ("counters", counters),
        (
            "strings",
            object(&[("buffer_records", kinds.to_string()), ("marker_api", list(messages))]),
        ),
        ("code_objects", "[]".into()),
        ("kernel_symbols", symbols),
        ("callback_records", object(&[("counter_collection", collected)])),
        ("buffer_records", records),
    ]);
    let name = format!("{}/{}_results.json", process.hostname, process.pid);
    vec![(name, object(&[("rocprofiler-sdk-tool", list([tool]))]))]
}
