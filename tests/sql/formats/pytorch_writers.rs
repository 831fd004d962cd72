//! What Kineto's versions and backends, and the tools that merge its files, really write.

use rocprof_testkit::job::gzip;

use crate::support::*;

const BASE: i64 = 1_759_300_074_000_000_000;
/// In microseconds, 58 days after the base.
const LATER: i64 = 5_011_200_000_000;
const SDK: &str = r#""rocprofiler-sdk_version": 1.0,"#;
const WARNINGS: &str = "SELECT rule FROM rocprof_findings WHERE severity = 'warning'";

/// As Kineto lays it out, with nothing escaped.
fn event(category: &str, name: &str, start: i64, duration: i64, args: &str) -> String {
    format!(
        "  {{\n    \"ph\": \"X\", \"cat\": \"{category}\", \"name\": \"{name}\", \"pid\": 4001, \"tid\": 8,\n    \
         \"ts\": {start}, \"dur\": {duration},\n    \"args\": {{\n      {args}\n    }}\n  }}"
    )
}

/// A call, and the kernel of 10 us that it launches.
fn launch(id: i64, start: i64, gpu: i64) -> String {
    let args = format!(r#""correlation": {id}, "device": {gpu}, "stream": {gpu}"#);
    let call = event("cuda_runtime", "hipLaunchKernel", start, 1, &args);
    format!("{call},\n{}", event("kernel", "k", start + 2, 10, &args))
}

fn file(keys: &str, events: &[String]) -> String {
    format!(
        "{{\n  \"schemaVersion\": 1,\n  {keys}\n  \"traceEvents\": [\n{}\n  ],\n  \
         \"baseTimeNanoseconds\": {BASE}\n}}",
        events.join(",\n")
    )
}

fn open(text: &str) -> (Host, TempDir) {
    let folder = folder();
    (Host::on(write(folder.path().join("t.json"), text)), folder)
}

#[test]
fn a_time_of_zero_is_lost_and_not_the_base() {
    for (category, duration) in
        [("kernel", 0), ("kernel", 5), ("kernel", BASE / 1000), ("gpu_memcpy", 0), ("cpu_op", 7)]
    {
        let lost = event(category, "lost", 0, duration, r#""device": 2"#);
        let (host, _folder) =
            open(&file("", &[launch(1, LATER, 2), lost, launch(2, LATER + 20, 2)]));
        assert_rows!(host, "SELECT wall_ns, busy_ns FROM rocprof_utilization", [[30_000, 20_000]]);
        assert_rows!(host, "SELECT end_ns - start_ns FROM rocprof_processes", [[32_000]]);
        assert_rows!(host, WARNINGS, [["missing_times"]]);
    }
    // A file that was moved to start at 0 has lost nothing.
    let (host, _folder) = open(&file("", &[event("kernel", "k", 0, 5, ""), launch(1, 9, 0)]));
    assert_rows!(
        host,
        "SELECT min(start_ns), sum(duration_ns) FROM rocprof_kernels",
        [[BASE, 15_000]]
    );
}

#[test]
fn under_the_sdk_a_download_names_the_cpu() {
    let download = |name: &str| {
        let args = r#""correlation": 9, "device": 0, "stream": 0"#;
        let call = event("cuda_runtime", "hipMemcpyAsync", 40, 1, args);
        format!("{call},\n{}", event("gpu_memcpy", name, 42, 5, args))
    };
    let times = "SELECT agent, compute_ns, exposed_copy_ns FROM rocprof_utilization";
    let to_host = download("Memcpy DtoH (Device -> Host)");
    // A merge may have lost the version.
    for keys in [SDK, ""] {
        for copy in [to_host.clone(), download("Memcpy HtoH (Host -> Host)")] {
            let (host, _folder) = open(&file(keys, &[launch(1, 20, 2), copy]));
            assert_rows!(host, times, [[2, 10_000, 5000]]);
            assert_rows!(host, "SELECT agent FROM rocprof_agents", [[2]]);
            assert!(host.rows(WARNINGS).is_empty());
        }
    }
    let other_thread = launch(2, 20, 3).replace("\"tid\": 8", "\"tid\": 9");
    let (host, _folder) = open(&file(SDK, &[launch(1, 20, 2), other_thread, to_host.clone()]));
    assert_rows!(host, times, [[2, 10_000, 5000], [3, 10_000, 0]]);
    let (host, _folder) = open(&file(SDK, &[launch(1, 20, 2), launch(2, 20, 3), to_host.clone()]));
    assert_rows!(host, WARNINGS, [["copies_without_gpu"]]);
    // CUDA's names the GPU.
    let (host, _folder) = open(&file(r#""cupti_version": 26,"#, &[launch(1, 20, 2), to_host]));
    assert_rows!(host, times, [[0, 0, 5000], [2, 10_000, 0]]);
}

#[test]
fn a_copy_goes_the_way_that_its_call_asked_for() {
    for (kind, name) in
        [(1, "HtoD (Host -> Device)"), (2, "DtoH (Device -> Host)"), (4, "DtoD (Device -> Device)")]
    {
        let call = event(
            "cuda_runtime",
            "hipMemcpyAsync",
            1,
            1,
            &format!(r#""correlation": 1, "kind": "{kind}""#),
        );
        let copy = event(
            "gpu_memcpy",
            "Memcpy DtoD (Device -> Device)",
            3,
            1,
            r#""correlation": 1, "device": 2"#,
        );
        let (host, _folder) = open(&file(SDK, &[call, copy]));
        let copies = "SELECT name, agent FROM rocprof_events WHERE kind = 'copy'";
        assert_rows!(host, copies, [[(format!("Memcpy {name}")), 2]]);
    }
}

#[test]
fn values_that_are_missing_or_not_escaped_are_read() {
    let names = [
        r#"{"size": n}(1): <module>"#,
        r#"x["]"]"#,
        r#"a", b"#,
        r#"5" disk {"#,
        r#"f("a", "b")"#,
        r"C:\",
    ];
    let arguments = [
        r#""Process Group Description": , "Input Dims": [[2]]"#,
        r#""Input Dims": [[2]], "Process Group Description": "#,
        r#""Call stack": "{"a": "b", "size": n}(1): <module>;", "Input Dims": [[2]]"#,
        r#""Concrete Inputs": ["say "]"", ""], "Input Dims": [[2]]"#,
    ];
    let keys =
        r#""distributedInfo": {"backend": , "rank": 3, "pg_config": [{"pg_desc": , "a": 1}]},"#;
    let layouts: [fn(String) -> String; 2] =
        [|text| text, |text| text.replace("\", \"pid\"", "\",\n    \"pid\"")];
    for (name, layout) in names.into_iter().flat_map(|name| layouts.map(|layout| (name, layout))) {
        let frame = event("python_function", name, 1, 9, "");
        let mut events = Vec::from(arguments.map(|args| event("cpu_op", "aten::mm", 2, 1, args)));
        // Enough for several pieces, with such a name first and last.
        let frames = if name == names[3] { 8000 } else { 1 };
        events.splice(0..0, vec![frame.clone(); frames]);
        events.push(frame);
        let (host, _folder) = open(&layout(file(keys, &events)));
        let found = "SELECT name, count(*), max(rank) FROM rocprof_events WHERE domain = 'python'";
        assert_rows!(host, found, [[name, frames + 1, 3]]);
        let shapes = "SELECT input_shapes, calls FROM rocprof_operators";
        assert_rows!(host, shapes, [["[[2]]", 4]]);
    }
}

#[test]
fn bad_metadata_is_named_and_not_shown() {
    for value in ["hunter2 and more", r#""say "hunter2"""#, r#"{"a": "hunter2""#, "", "[1]]"] {
        for before in ["", r#""deviceProperties": [], "#] {
            let (folder, keys) = (folder(), format!(r#"{before}"mine": {value},"#));
            let path =
                literal(write(folder.path().join("t.json"), file(&keys, &[launch(1, 1, 0)])));
            let error = Host::empty().error(&format!("SELECT rocprof_open({path})"));
            assert!(error.contains("line 3") && error.contains("add_metadata_json"), "{error}");
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}

#[test]
fn ranges_are_markers_also_where_they_have_an_operators_category() {
    for category in ["Operator", "cpu_op"] {
        let mut events = Vec::new();
        for step in 1..=3 {
            let (at, id) = (100 * step, format!(r#""correlation": {step}"#));
            let kernel = event("Kernel", "k", at + 9, 5, &id);
            events.extend([
                event(category, &format!("ProfilerStep#{step}"), at, 90, ""),
                event(category, "Optimizer.step#SGD.step", at + 1, 50, ""),
                event(category, "mine", at + 2, 40, ""),
                event(category, "AddBackward0", at + 3, 30, ""),
                event(category, "aten::add", at + 4, 20, ""),
                event("Runtime", "cudaLaunchKernel", at + 5, 1, &id),
                kernel.replace("\"tid\": 8", "\"tid\": \"stream 7\""),
            ]);
        }
        let (host, _folder) = open(&file("", &events));
        assert_rows!(
            host,
            "SELECT count(*), min(found_by) FROM rocprof_steps",
            [[3, "marker:ProfilerStep#*"]]
        );
        let marker = if category == "Operator" { "mine" } else { "Optimizer.step#SGD.step" };
        let places = "SELECT DISTINCT marker, operator_name, stream FROM rocprof_kernels";
        assert_rows!(host, places, [[marker, "aten::add", 7]]);
    }
}

/// The events of a rank in one stage of a request. Its pid is 4000 more than its number.
fn events_of(rank: i64, stage: i64) -> String {
    launch(stage + 1, LATER + 100 * stage, rank).replace("4001", &(4000 + rank).to_string())
}

fn own_file(rank: i64, stages: &[i64]) -> Vec<u8> {
    let keys = format!(r#"{SDK} "distributedInfo": {{"rank": {rank}}}, "host_name": "a","#);
    gzip(file(&keys, &Vec::from_iter(stages.iter().map(|stage| events_of(rank, *stage)))))
}

/// Each rank's events of two stages, as `relabel` changes them, with some top-level keys.
fn merge(ranks: i64, mut top: Value, relabel: impl Fn(i64, &mut Value)) -> Vec<u8> {
    let mut all = Vec::new();
    for rank in 0..ranks {
        let text = format!("[{},{}]", events_of(rank, 0), events_of(rank, 1));
        let mut events: Vec<Value> = serde_json::from_str(&text).unwrap();
        events.iter_mut().for_each(|event| relabel(rank, event));
        all.extend(events);
    }
    top["traceEvents"] = all.into();
    gzip(top.to_string())
}

fn sglang(ranks: i64, label: fn(i64) -> String) -> Vec<u8> {
    let first = json!({"schemaVersion": 1, "rocprofiler-sdk_version": 1.0, "host_name": "a",
        "distributedInfo": {"rank": 0}, "baseTimeNanoseconds": BASE});
    merge(ranks, first, |rank, event| {
        event["pid"] = format!("[{}] {}", label(rank), event["pid"]).into()
    })
}

#[test]
fn sglangs_merge_has_a_process_for_each_label() {
    let labels: [fn(i64) -> String; 3] = [
        |rank| format!("TP{rank:02}"),
        |rank| format!("TP{:02}-PP{:02}", rank % 2, rank / 2),
        |rank| format!("TP{rank:02}-DP{:02}-EP{rank:02}", rank / 2),
    ];
    for label in labels {
        let folder = folder();
        let host = Host::on(write(folder.path().join("merged-1.trace.json.gz"), sglang(4, label)));
        assert_rows!(
            host,
            "SELECT p.rank, pid, hostname, agent, count(*) FROM rocprof_kernels
             JOIN rocprof_processes p USING (process) GROUP BY process",
            (Vec::from_iter((0..4).map(|rank| json!([rank, 4000 + rank, "a", rank, 2]))))
        );
    }
}

#[test]
fn a_merge_beside_its_sources_adds_only_what_they_lack() {
    let tracelens = merge(2, json!({}), |rank, event| {
        (event["args"]["rank"], event["args"]["pid_raw"]) = (rank.into(), event["pid"].clone());
    });
    for merged in [sglang(2, |rank| format!("TP{rank:02}")), tracelens] {
        for (sources, kernels) in [
            (&[(0, &[0, 1][..]), (1, &[0, 1])][..], 4),
            (&[(0, &[0]), (0, &[1]), (1, &[0]), (1, &[1])], 4),
            (&[(0, &[0, 1])], 4),
            (&[(0, &[1]), (1, &[0, 1])], 4),
            // A later request is not in the merge.
            (&[(0, &[0, 1]), (0, &[5]), (1, &[0, 1])], 5),
        ] {
            let folder = folder();
            write(folder.path().join("merged-1.trace.json.gz"), &merged);
            for (rank, stages) in sources {
                let name = format!("1-TP-{rank}-{}.trace.json.gz", stages[0]);
                write(folder.path().join(name), own_file(*rank, stages));
            }
            let host = Host::on(folder.path());
            assert_rows!(
                host,
                "SELECT count(*), count(DISTINCT rank) FROM rocprof_kernels",
                [[kernels, 2]]
            );
            let told =
                "SELECT count(*) > 0 FROM rocprof_status WHERE detail GLOB '*repeats ranks*'";
            assert_rows!(host, told, [[1]]);
        }
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn a_real_merge_beside_its_sources_counts_once() {
    let (data, host) = (real_data().join("formats/kineto"), Host::empty());
    assert_rows!(host, format!("SELECT rocprof_open({})", literal(data.join("ddp_*"))), [[4]]);
    assert_rows!(host, "SELECT count(*) FROM rocprof_collectives", [[84]]);
}
