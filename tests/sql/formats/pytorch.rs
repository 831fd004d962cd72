//! The PyTorch profiler's JSON.

use crate::support::*;

fn event(category: &str, name: &str, start: i64, duration: i64, args: Value) -> Value {
    json!({"ph": "X", "cat": category, "name": name, "pid": 7, "tid": 8, "ts": start, "dur": duration, "args": args})
}

fn file(events: &[Value]) -> String {
    format!(r#"{{"schemaVersion": 1, "traceEvents": {}}}"#, json!(events))
}

fn open(text: &str) -> (Host, TempDir) {
    let folder = folder();
    (Host::on(write(folder.path().join("t.json"), text)), folder)
}

#[test]
fn times_are_exact_and_careless_writers_are_understood() {
    let (host, _folder) = open(
        r#"{"user": {"a": [NaN, "}\""]}, "traceEvents": [
        {"ph": "X", "cat": "kernel", "name": "f("a")", "pid": 2, "ts": 3743411459744.639, "dur": 1.5, "args": {"x": -Infinity}},
        {"dur": 2e-3, "ts": 1, "name": "\u00e9", "cat": "kernel", "ph": "X"},
        {"ph": "X", "cat": "gpu_user_annotation", "name": "echo", "ts": 1, "dur": 1}
        ], "baseTimeNanoseconds": 1700000000000000000}"#,
    );
    assert_eq!(
        json!(host.rows("SELECT name, start_ns, duration_ns FROM rocprof_events")),
        json!([["f(\"a\")", 1703743411459744639i64, 1500], ["é", 1700000000000001000i64, 2]])
    );
}

#[test]
fn kernels_take_shapes_from_calls_and_markers_from_annotations() {
    let shape = |id| json!({"correlation": id, "grid": [512, 1, 1], "block": [256, 1, 1]});
    let work = |id| json!({"correlation": id, "device": 9});
    let (host, _folder) = open(&file(&[
        event("user_annotation", "step", 0, 50, json!({})),
        event("python_function", "f", 1, 40, json!({})),
        event("cpu_op", "aten::mm", 2, 30, json!({"rank": 3})),
        event("cuda_runtime", "hipLaunchKernel", 3, 1, shape(1)),
        event("cuda_runtime", "hipExtModuleLaunchKernel", 5, 1, shape(2)),
        event("kernel", "a", 10, 4, work(1)),
        event("kernel", "b", 20, 4, work(2)),
    ]));
    let rows = |sql| json!(host.rows(sql));
    assert_eq!(
        rows("SELECT grid_x, agent, marker FROM rocprof_kernels"),
        json!([[131072, 0, "step"], [512, 0, "step"]])
    );
    assert_eq!(
        rows("SELECT name, kernels FROM rocprof_ranges"),
        json!([["step", 2], ["aten::mm", 2]])
    );
    assert_eq!(
        rows("SELECT Name, \"PERCENT (INC)\" FROM domain_summary WHERE \"PERCENT (INC)\""),
        json!([["KERNELS", 80.0], ["HIP", 20.0]])
    );
}

#[test]
fn memory_events_are_allocations() {
    let memory = |bytes| json!({"ph": "i", "cat": "cpu_instant_event", "name": "[memory]", "ts": 1, "args": {"Bytes": bytes, "Device Type": 1, "Device Id": 3}});
    let kernel = event("kernel", "k", 1, 1, json!({"device": 5}));
    let (host, _folder) = open(&file(&[memory(64), memory(-64), kernel]));
    assert_eq!(
        json!(host.rows("SELECT name, bytes, agent FROM rocprof_events WHERE kind = 'allocation'")),
        json!([["ALLOC", 64, 0], ["FREE", 0, 0]])
    );
}

#[test]
fn bad_input_is_named() {
    let good = file(&[event("kernel", "k", 11, 1, json!({"x": 0}))]);
    let deep = format!("\"x\":{}{}", "[".repeat(99), "]".repeat(99));
    for (text, cause) in [
        (good[..good.len() - 9].into(), "cut off"),
        (good[..good.len() - 1].into(), "cut off"),
        (good.replace("11", "\"soon\""), "soon"),
        (good.replace("\"k\"", "\"k\"k\""), "quote"),
        (good.replace("\"x\":0", &deep), "64 levels"),
        (r#"{"traceEvents": [{}, {"ph": "X", "name": "k"}]}"#.into(), "Chrome trace"),
        (good.replacen('{', "{\"rocprofSqliteTimeline\": 1, ", 1), "expected a trace"),
    ] {
        let folder = folder();
        let path = literal(write(folder.path().join("t.json"), &text));
        let error = Host::empty().error(&format!("SELECT rocprof_open({path})"));
        assert!(error.contains(cause) && error.contains("t.json"), "{text}: {error}");
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_files_give_the_computed_sums() {
    let data = real_data().join("formats");
    let all: Value =
        serde_json::from_slice(&std::fs::read(data.join("computed.json")).unwrap()).unwrap();
    let files: Vec<_> =
        all.as_object().unwrap().iter().filter(|it| it.0.starts_with("kineto/")).collect();
    assert!(files.len() >= 11);
    for (path, expected) in files {
        let (host, get) = (Host::on(data.join(path)), |key: &str| expected[key].as_i64().unwrap());
        let found = host.rows(
            "SELECT sum(calls * (domain = 'kernels')), sum(total_ns * (domain = 'kernels')), sum(domain = 'kernels'),
               sum(calls * (kind = 'copy')), sum(total_ns * (kind = 'copy')), sum(calls * (domain = 'hip')),
               sum(calls * (domain = 'operators')), sum(calls * (domain = 'markers')),
               (SELECT min(start_ns) FROM rocprof_kernels), (SELECT sum(launch_call IS NULL) FROM rocprof_kernels)
             FROM rocprof_summary",
        );
        let sums = [
            "kernels",
            "kernel_ns",
            "distinct_names",
            "memcpys memsets",
            "memcpy_ns memset_ns",
            "hip_calls",
            "cpu_ops",
            "user_annotations",
            "first_kernel_start_ns",
            "kernels_without_launch",
        ];
        assert_eq!(
            found[0],
            json!(sums.map(|keys| keys.split(' ').map(get).sum::<i64>())),
            "{path}"
        );
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_files_agree_with_tracelens() {
    let data = real_data().join("formats/kineto");
    for name in ["mi210_gpu_only", "qwen_shapes"] {
        let rows = csv_rows(data.join(name).join("expected/tracelens_kernel_summary.csv"));
        let host = Host::on(data.join(name));
        for found in
            host.rows("SELECT name, calls, total_ns FROM rocprof_summary WHERE domain = 'kernels'")
        {
            let own = rows.iter().filter(|row| found[0] == row["Kernel name"]);
            let sum = |column: &str| {
                own.clone().map(|row| row[column].parse::<f64>().unwrap()).sum::<f64>()
            };
            assert_eq!(found[1].as_f64().unwrap(), sum("Kernel duration (µs)_count"), "{found}");
            assert!(
                (found[2].as_f64().unwrap() - 1e3 * sum("Kernel duration (µs)_sum")).abs() < 100.0,
                "{found}"
            );
        }
    }
    // Its timeline leaves out kernels without a launch, and these files have none.
    for name in ["mi210_gpu_only", "vllm_graph"] {
        let rows = csv_rows(data.join(name).join("expected/tracelens_gpu_timeline.csv"));
        let busy: f64 =
            rows.iter().find(|row| row["type"] == "busy_time").unwrap()["time ms"].parse().unwrap();
        let found = Host::on(data.join(name)).value("SELECT busy_ns FROM rocprof_utilization");
        assert!((found.as_f64().unwrap() - 1e6 * busy).abs() < 200.0, "{name}: {found}, {busy}");
    }
}
