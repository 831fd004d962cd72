//! Findings must be true of the program, and never advise what it already does.

use crate::support::*;

const MS: i64 = 1_000_000;

/// The detail and the advice of a rule's findings, a line for each.
fn said(host: &Host, rule: &str) -> String {
    let sql = format!("SELECT detail || ' ' || advice FROM rocprof_findings WHERE rule = '{rule}'");
    host.rows(&sql).iter().map(|row| format!("{}\n", row[0].as_str().unwrap())).collect()
}

#[track_caller]
fn assert_says(host: &Host, rule: &str, parts: &[&str], never: &[&str]) {
    let said = said(host, rule);
    assert!(parts.iter().all(|part| said.contains(part)), "{said}");
    assert!(!never.iter().any(|part| said.contains(part)), "{said}");
}

#[test]
fn graphs_are_advised_only_to_a_program_without_them() {
    let launching = |call: &str| {
        let step = |trace: TraceBuilder, step: i64| {
            let (at, message) = (100_000 * step, format!("sample {step}"));
            let trace = trace.call(call, at..at + 1000).kernel("k", at + 2000..at + 50_000);
            trace.range(&message, at + 50_000..at + 99_000)
        };
        trace().each(0..20, step).build()
    };
    let (plain, graphs) = (launching("hipLaunchKernel"), launching("hipGraphLaunch"));
    assert_says(&plain, "launch_bound", &["in a HIP or CUDA graph"], &[]);
    assert_says(&graphs, "waiting_for_host", &["graphs launch 100%", "is in sample"], &["HIP"]);
    assert_eq!(said(&plain, "waiting_for_host") + &said(&graphs, "launch_bound"), "");
}

#[test]
fn pinned_memory_is_advised_only_for_large_copies() {
    let copying = |bytes, period: i64| {
        let step = |trace: TraceBuilder, at: i64| {
            let trace = trace.launch(at..at + 5).kernel("k", at + 10..at + 70);
            trace.call("hipMemcpy", at + 6..at + 85).copy(
                Direction::ToHost,
                bytes,
                at + 70..at + 80,
            )
        };
        trace().each((0..5).map(|step| period * step), step).build()
    };
    assert_says(&copying(16, 100), "blocking_calls", &["16 bytes"], &["pinned"]);
    assert_says(&copying(4 << 20, 100), "blocking_calls", &["4.0 MiB", "pinned"], &[]);
    // The host's own work after the call is not the call's fault.
    assert_eq!(said(&copying(16, MS), "blocking_calls"), "");
}

#[test]
fn outliers_are_of_launches_that_are_alike() {
    let with_slow = |name: &str, workgroups| {
        let quick = |trace: TraceBuilder, at: i64| trace.kernel(name, at * MS..at * MS + MS / 2);
        let trace = trace().shape(1024, 64).each(0..60, quick).shape(workgroups, 64);
        trace.kernel(name, 60 * MS..90 * MS).kernel(name, 90 * MS..110 * MS).build()
    };
    assert_says(&with_slow("gemm", 1024), "outliers", &["take 30.0 ms and 20.0 ms"], &["rank"]);
    assert_eq!(said(&with_slow("gemm", 65_536), "outliers"), "");
    assert_says(&with_slow("ncclDevKernel_Generic", 2), "outliers", &["another rank"], &[]);
}

#[test]
fn drifting_steps_name_what_grows() {
    let growing = |compute: i64, idle: i64| {
        let (mut trace, mut at) = (trace(), 0);
        for step in 0..13 {
            let end = at + 2 * MS + compute * step;
            trace = trace.kernel("first", at..at + MS).kernel("second", at + MS..end);
            at = end + idle * step;
        }
        trace.build()
    };
    assert_says(&growing(MS / 10, 0), "step_drift", &["compute grows by 800.0 us"], &[]);
    assert_says(&growing(0, MS / 10), "step_drift", &["idle time grows"], &[]);
    assert_eq!(said(&growing(MS / 1000, 0), "step_drift"), "");
}

#[test]
fn the_rank_that_others_wait_for_is_named() {
    let with_late = |late: fn(i64) -> i64| {
        job((0..3).map(|rank| {
            let step = |trace: TraceBuilder, step: i64| {
                let (at, joins) = (100 * step, if rank == late(step) { 80 } else { 50 });
                trace
                    .kernel("gemm", at..at + 40)
                    .kernel("ncclDevKernel_Generic", at + joins..at + 90)
            };
            (format!("{rank}.db"), trace().rank(rank).each(0..6, step))
        }))
    };
    let (always, in_turns) = (with_late(|_| 2), with_late(|step| step % 3));
    assert_rows!(
        always.0,
        "SELECT subject, cost_ns FROM rocprof_findings WHERE rule = 'late_rank'",
        [["rank 2", 180]]
    );
    assert_eq!(said(&in_turns.0, "late_rank"), "");
}

#[test]
fn the_runtimes_copy_kernels_count_as_copying() {
    let beside = |compute: i64| {
        let copy = |trace: TraceBuilder, at: i64| {
            trace.kernel("__amd_rocclr_copyBuffer", at * MS..(at + 1) * MS)
        };
        let copy = trace().each(0..2, copy);
        copy.kernel("gemm", 2 * MS..(2 + compute) * MS).build()
    };
    assert_says(&beside(2), "copying", &["2.00 ms (50% of 4.00 ms)", "copyBuffer"], &[]);
    assert_eq!(said(&beside(7), "copying"), "");
}

#[test]
fn a_counter_run_is_not_blamed_for_its_gaps_or_its_good_news() {
    let counted = |trace: TraceBuilder, at: i64| {
        let trace = trace.kernel("k", at * 20 * MS..at * 20 * MS + 1000);
        trace.counter("SQ_LDS_BANK_CONFLICT", &[0.0]).counter("SQ_WAVES", &[4.0])
    };
    assert_rows!(trace().each(0..3, counted).build(), "SELECT rule FROM rocprof_findings", []);
}

#[test]
#[ignore = "needs real traces: set ROCPROF_TEST_DATA"]
fn the_findings_of_real_traces() {
    let open = |path: &str| Host::on(real_data().join(path));
    let vllm = open("traces/converted/vllm_decode.db");
    assert_says(&vllm, "blocking_calls", &["bytes", "the host is in _run_engine"], &["pinned"]);
    assert_eq!(said(&vllm, "launch_bound"), "");
    let training = open("traces/converted/gfx950_44k_kernels.db");
    assert_says(
        &training,
        "outliers",
        &["733.0 ms, 715.0 ms and 392.2 ms", "median of 1.22 ms"],
        &[],
    );
    assert_says(&training, "exposed_communication", &["waits"], &["verlap"]);
    assert_says(&open("traces/converted/gfx950_gemm.db"), "copying", &["copyBuffer"], &[]);
    assert_says(&open("formats/kineto/ddp_4_ranks"), "late_rank", &["is rank 3"], &[]);
}
