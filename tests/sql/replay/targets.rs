//! Each target, on loops whose changed times can be worked out by hand.

use rocprof_testkit::job::{Format, Process};

use super::{assert_whole_path, gain, open, ranks, us};
use crate::support::*;

/// Steps of 1 ms: 400 us of loading, a launch, 580 us of its kernel, and a wait for that.
fn in_turns() -> Process {
    Process::rank(0).each((1..9).map(|step| (step, 1000 * step)), |process, (step, at)| {
        (process.range(&format!("ProfilerStep#{step}"), us(at, at + 1000)))
            .range("load", us(at, at + 400))
            .module("Linear_0", us(at + 400, at + 410))
            .operator("aten::mm", &[], us(at + 400, at + 410))
            .launch(us(at + 402, at + 410))
            .kernel("my_gemm", us(at + 418, at + 998))
            .call("hipStreamSynchronize", us(at + 410, at + 1000))
    })
}

#[track_caller]
fn assert_gain(host: &Host, target: &str, factor: f64, expected: f64) {
    let found = gain(host, target, factor);
    assert!((found - expected).abs() < 0.3, "{target} x {factor}: {found}, not {expected}");
}

#[test]
fn every_target_changes_what_it_names() {
    let (host, _saved) = open(in_turns(), Format::Pytorch);
    for (target, factor, expected) in [
        ("kernel:my_*", 0.5, 29.0),
        ("category:gemm", 2.0, -58.0),
        ("kernel:my_gemm", 1.0, 0.0),
        ("marker:load", 0.0, 40.0),
        ("host", 0.5, 20.6),
        ("operator:aten::mm", 0.5, 29.5),
        ("module:Linear_0", 0.5, 29.5),
        // The host then runs ahead, and the kernels follow each other.
        ("call:hipStreamSynchronize", 0.0, 41.85),
        (r#"{"marker:load": 0.5, "kernel:*": 0.5}"#, 0.0, 49.0),
    ] {
        assert_gain(&host, target, factor, expected);
    }
    assert_rows!(
        host,
        "SELECT step_kind, steps, recorded_ns, predicted_ns, gain_ns, matched \
        FROM rocprof_what_if(NULL, 'step:3', 'step:6', NULL, 'kernel:my_gemm', 0.5)",
        [["step 1", 4, 1e6, 710e3, 290e3, 4]]
    );
}

#[test]
fn the_path_names_what_ran_and_what_the_host_did() {
    let (host, _saved) = open(in_turns(), Format::Pytorch);
    assert_rows!(
        host,
        "SELECT kind, name, operator_name, sum(duration_ns) / 1000 FROM rocprof_critical_path \
        WHERE step_number = 4 GROUP BY 1, 2 ORDER BY min(start_ns)",
        [
            ["host", "load", null, 400],
            ["host", "aten::mm", "aten::mm", 2],
            ["host", "hipLaunchKernel", "aten::mm", 8],
            ["launch", "my_gemm", "aten::mm", 8],
            ["kernel", "my_gemm", "aten::mm", 580],
            ["host", "hipStreamSynchronize", null, 2]
        ]
    );
}

#[test]
fn every_format_is_replayed_with_what_it_records() {
    use Format::*;
    for format in Format::ALL.into_iter().filter(|it| !matches!(it, ComputeWide | ComputeLong)) {
        let (host, _saved) = open(in_turns(), format);
        assert_whole_path(&host);
        assert_gain(&host, "kernel:my_gemm*", 0.5, 29.0);
        if matches!(format, RocprofV1 | RocprofV2) {
            let error = host.error("SELECT * FROM rocprof_what_if WHERE target = 'host'");
            assert!(error.contains("needs the calls that launch kernels"), "{error}");
        } else {
            assert_gain(&host, "call:hipStreamSynchronize", 0.0, 41.85);
        }
    }
}

#[test]
fn a_bad_target_or_factor_says_what_is_accepted() {
    let (host, _saved) = open(in_turns(), Format::Rocpd);
    for (arguments, message) in [
        ("'kernel:my_gem', 0", "my_gemm"),
        ("'kernal:my_gemm', 0", "kernel:GLOB, category:NAME"),
        ("'kernel:', 0", "kernel:GLOB"),
        ("'host:all', 0", "kernel:GLOB"),
        ("'host', -1", "from 0 to 1000"),
        ("'host', 1001", "from 0 to 1000"),
        ("'host', 'half'", "factor"),
        ("'copies', 0", "no copies"),
        ("'module:Linear', 0", "with_stack"),
        (r#"'{"host": "a"}', 0"#, "from 0 to 1000"),
        (r#"'{"host": 1', 0"#, "JSON object"),
        (r#"'{"host": 1}', 2"#, "no factor"),
    ] {
        let error = host
            .error(&format!("SELECT * FROM rocprof_what_if(NULL, NULL, NULL, NULL, {arguments})"));
        assert!(error.contains(message), "{arguments}: {error}");
    }
}

#[test]
fn a_rank_that_only_waits_gains_nothing() {
    let (host, _saved) = ranks(&[(100, 8000), (100, 9000)]);
    let gains = |kernel| {
        host.rows(&format!(
            "SELECT round(gain_ns / 1e5) FROM rocprof_what_if WHERE target = 'kernel:{kernel}' AND factor = 0.5"
        ))
    };
    assert_eq!(gains("gemm_0"), [json!([0.0]), json!([0.0])]);
    // Until the other rank is the last.
    assert_eq!(gains("gemm_1"), [json!([10.0]), json!([10.0])]);
    assert_rows!(
        host,
        "SELECT rank, sum(duration_ns) / 6000 FROM rocprof_critical_path WHERE kind = 'rank' GROUP BY 1",
        [[0, 1000]]
    );
}

#[test]
fn a_launch_that_a_full_queue_blocks_is_no_work_of_the_host() {
    for is_recorded in [true, false] {
        let (mut process, mut now) = (Process::rank(0), 1000);
        for number in 0..600 {
            // The queue holds 100 kernels of 100 us.
            let (room, start) = (1000 + 100 * (number - 99), 1020 + 100 * number);
            let end = (now + 5).max(room + 25);
            process = process.launch(us(now, end));
            process = process.kernel(&*format!("k{}", number % 10), us(start, start + 99));
            if is_recorded && end > now + 5 {
                process = process.full_queue(us(now, end - 5));
            }
            now = end + 5;
        }
        let (host, _saved) = open(process, Format::Pytorch);
        assert_gain(&host, "kernel:*", 0.5, 49.5);
    }
}

#[test]
fn a_wait_for_work_from_before_the_recording_is_no_work_of_the_host() {
    // The GPU's clock is ahead, so that the kernel seems to end after the wait.
    let process = (Process::rank(0).kernel("earlier", us(900, 5010)))
        .call("hipDeviceSynchronize", us(1000, 5000))
        .launch(us(5000, 5020))
        .kernel("later", us(5028, 6000));
    let (host, _saved) = open(process, Format::Pytorch);
    assert_gain(&host, "host", 0.0, 0.3);
}
