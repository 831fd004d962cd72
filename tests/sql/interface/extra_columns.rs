//! The extra columns of events, kernels, ranges and gaps.

use rocprof_testkit::job::{Format, Job, Process};

use crate::support::*;

fn open(process: Process, format: Format) -> (Host, TempDir) {
    let folder = folder();
    Job::from(process).write(format, folder.path());
    (Host::on(folder.path()), folder)
}

#[track_caller]
fn check(host: &Host, sql: &str, expected: Value) {
    assert_eq!(json!(host.rows(sql)), expected, "{sql}");
}

#[test]
fn a_gap_names_the_innermost_region_that_holds_most_of_it() {
    let work = |trace: TraceBuilder, at: i64| trace.launch(at - 2..at - 1).kernel("k", at..at + 10);
    let trace = trace().thread(1).range("step", 0..3500).each([100], work);
    let trace = trace.range("load", 110..990).call("hipMemcpy", 200..900).each([1000], work);
    // Short calls count together, and another thread's not at all.
    let trace = trace.each(11..19, |trace, at| trace.call("hipMalloc", 100 * at..100 * at + 90));
    let trace = trace.thread(2).call("hipFree", 1200..1800).thread(1).each([2000], work);
    let trace = trace.call("hipFree", 2100..2400).call("hipMalloc", 2400..2700).each([3000], work);
    let host = trace.each([5000], work).without_launch().kernel("k", 6000..6010).build();
    let expected = json!([["hipMemcpy"], ["hipMalloc"], ["step"], [null], [null]]);
    check(&host, "SELECT host_activity FROM rocprof_gaps", expected);
}

#[test]
fn a_gap_is_found_in_a_range_that_a_shorter_one_overlaps() {
    let trace = trace().range("first", 0..60).range("second", 50..1000).call("hipFree", 70..80);
    let trace = trace.launch(1..2).kernel("k", 90..100).launch(500..510).kernel("k", 520..530);
    check(&trace.build(), "SELECT host_activity FROM rocprof_gaps", json!([["second"]]));
}

#[test]
fn a_calls_arguments_are_json_without_the_environment_or_unknown_keys() {
    let trace = trace().call("hipMalloc", 1..2).call("hipFree", 3..4).range("a \"b\"", 5..9);
    let folder = folder();
    let path = trace.write(folder.path().join("t_results.db"));
    let db = rusqlite::Connection::open(&path).unwrap();
    let sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'rocpd_event*'";
    let events: String = db.query_row(sql, [], |row| row.get(0)).unwrap();
    let arguments = events.replace("rocpd_event", "rocpd_arg");
    db.execute_batch(&format!(
        r#"CREATE TABLE IF NOT EXISTS {arguments} (id INTEGER PRIMARY KEY, event_id, name, value);
        INSERT INTO {arguments} (event_id, name, value) VALUES
            (1, 'ptr', '0x10'), (9, 'stray', '1'), (1, 'envp', 'hunter2'), (1, 'size', '4096');
        UPDATE {events} SET extdata = '{{"token": "hunter2"}}' WHERE id = 2"#
    ))
    .unwrap();
    let message = r#"{"message":"a \"b\""}"#;
    for journal in ["delete", "wal"] {
        db.pragma_update(None, "journal_mode", journal).unwrap();
        let host = Host::open(&path);
        let expected = json!([[r#"{"ptr":"0x10","size":4096}"#], [null], [message]]);
        check(&host, "SELECT event_args FROM rocprof_events", expected);
        check(&host, "SELECT range_args FROM rocprof_ranges", json!([[message]]));
    }
}

#[test]
fn a_copy_has_its_gpu_on_the_right_side_in_every_format() {
    let process = Process::rank(0).launch(1..2).kernel("k", 3..4).gpu(1);
    let process = process.call("hipMemcpy", 5..6).copy(Direction::ToDevice, 8, 10..20);
    let process = process.call("hipMemcpy", 7..8).copy(Direction::ToHost, 8, 30..40);
    use Format::*;
    for format in [Rocpd, Rocprofv3Json, Rocprofv3Csv, Rpd3, Pytorch] {
        let (host, _folder) = open(process.clone(), format);
        let sql = "SELECT source_agent, destination_agent FROM rocprof_events \
            WHERE kind IN ('kernel', 'copy') ORDER BY start_ns";
        assert_eq!(
            json!(host.rows(sql)),
            json!([[null, null], [null, 1], [1, null]]),
            "{format:?}"
        );
    }
}

#[test]
fn ranges_and_kernels_know_what_is_around_them() {
    let process = Process::rank(0)
        .range("step", 100..900)
        .operator("aten::relu", &[&[4]], 200..400)
        .range("inner", 210..300)
        .launch(220..230)
        .kernel("relu", 1000..1010)
        .thread(7)
        .launch(350..360)
        .kernel("backward", 1100..1200)
        .launch(900..910)
        .kernel("late", 1300..1301);
    let (host, _folder) = open(process, Format::Pytorch);
    let sql = "SELECT range_path, is_operator, json_extract(range_args, '$.\"Input Dims\"'), \
        kernels, process_kernels, process_gpu_ns FROM rocprof_ranges";
    let expected = json!([
        ["step", 0, null, 1, 2, 110],
        ["step > aten::relu", 1, "[[4]]", 1, 2, 110],
        ["step > aten::relu > inner", 0, null, 1, 1, 10]
    ]);
    check(&host, sql, expected);
    let expected = json!([["aten::relu", "step > inner"], [null, null], [null, null]]);
    check(&host, "SELECT operator_name, marker_path FROM rocprof_kernels", expected);
}

#[test]
fn a_path_has_just_the_ranges_that_were_open_even_if_they_cross() {
    let trace = trace().range("a", 0..50).range("b", 40..100);
    let trace =
        trace.each([10, 45, 60], |trace, at| trace.launch(at..at + 1).kernel("k", 200..201));
    let expected = json!([["a"], ["a > b"], ["b"]]);
    check(&trace.build(), "SELECT marker_path FROM rocprof_kernels", expected);
}

#[test]
fn surroundings_need_no_traced_calls() {
    let host = trace()
        .launching_range("step", 100..900)
        .kernel("outer", 1000..1001)
        .launching_range("aten::mm, seq = 1", 100..300)
        .kernel("gemm", 1010..1030)
        .thread(7)
        .launching_range("backward", 500..600)
        .kernel("grad", 1100..1400)
        .build();
    let expected =
        json!([[null, "step"], ["aten::mm", "step > aten::mm, seq = 1"], [null, "backward"]]);
    check(&host, "SELECT operator_name, marker_path FROM rocprof_kernels", expected);
    let sql = "SELECT process_kernels, process_gpu_ns FROM rocprof_ranges ORDER BY range_id";
    check(&host, sql, json!([[3, 321], [1, 20], [1, 300]]));
}

#[test]
fn a_kernel_has_its_step_with_or_without_traced_calls() {
    for has_calls in [true, false] {
        let trace = trace().kernel("before", 1..2).each(1..3, |trace, step| {
            let at = 100 * step;
            let trace = trace.launching_range(&format!("ProfilerStep#{}", step + 4), at..at + 50);
            let trace = if has_calls { trace.launch(at + 1..at + 2) } else { trace };
            trace.kernel("k", 1000 + at..1010 + at)
        });
        check(&trace.build(), "SELECT step_number FROM rocprof_kernels", json!([[null], [1], [2]]));
    }
}

#[test]
fn a_kernel_has_its_label_category_and_region() {
    let trace = trace().each([1, 3], |trace, at| trace.kernel("void ns::step(int)", at..at + 1));
    let trace = trace.kernel("ncclDevKernel_Generic", 5..6).edit(
        "INSERT INTO rocpd_string@ (id, string) VALUES (900, 'axpy');
         UPDATE rocpd_kernel_dispatch@ SET region_name_id = 900 WHERE start = 3",
    );
    let host = trace.build();
    host.run("SELECT rocprof_categorize('*ns::*', 'solver')");
    let expected = json!([
        ["step", "solver", "step"],
        ["step", "solver", "axpy"],
        ["ncclDevKernel_Generic", "collective", "ncclDevKernel_Generic"]
    ]);
    check(
        &host,
        "SELECT kernel_label, kernel_category, region_label FROM rocprof_kernels",
        expected,
    );
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn a_real_step_holds_the_backward_threads_kernels() {
    let host = Host::on(real_data().join("formats/kineto/ddp_4_ranks/rank0.json.gz"));
    let sql =
        "SELECT kernels, process_kernels FROM rocprof_ranges WHERE name GLOB 'ProfilerStep#*'";
    check(&host, sql, json!([[391, 1038], [391, 1038], [391, 1038]]));
    let sql = "SELECT step_number, count(*) FROM rocprof_kernels WHERE step_number GROUP BY 1";
    check(&host, sql, json!([[1, 1038], [2, 1038], [3, 1038]]));
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn every_recorded_argument_of_a_real_trace_is_shown() {
    let host = Host::on(real_data().join("traces/recorded/w7800_hip_only.db"));
    check(&host, "SELECT count(*) FROM rocprof_events, json_each(event_args)", json!([[14171]]));
}
