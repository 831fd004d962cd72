//! A step's true time, and kinds of step.

use rocprof_testkit::job::Format::{self, *};
use rocprof_testkit::job::{Job, Process};

use crate::support::*;

const US: i64 = 1000;
const MS: i64 = 1_000_000;
const TRACERS: [Format; 6] = [Rocpd, Rocprofv3Csv, Rocprofv3Json, Pytorch, Rpd2, Rpd3];

fn in_each_format(process: Process, check: impl Fn(&Host)) {
    for format in TRACERS {
        println!("{format:?}");
        let folder = folder();
        Job::from(process.clone()).write(format, folder.path());
        check(&Host::on(folder.path()));
    }
}

#[test]
fn a_step_has_the_hosts_time_before_and_after_its_work() {
    let process =
        Process::rank(0).range("ProfilerStep#1", MS..1097 * MS).launch(100 * MS..101 * MS);
    in_each_format(process.kernel("k", 101 * MS..1009 * MS), |host| {
        let sql = "SELECT duration_ns, busy_ns, idle_ns FROM rocprof_steps";
        assert_rows!(host, sql, [[1096 * MS, 908 * MS, 188 * MS]]);
    });
}

#[test]
fn a_prefetch_and_a_backlog_move_no_boundary() {
    // The host is ahead, so the copies for all steps run during the backlog.
    let process =
        Process::rank(0).stream(1).kernel("backlog", MS..30 * MS).each(0..4, |process, step| {
            let (at, runs) = (2 * MS + MS * step, 30 * MS + 10 * MS * step);
            (process.range(&format!("ProfilerStep#{step}"), at..at + MS).stream(2))
                .call("hipMemcpyAsync", at + US..at + 5 * US)
                .copy(Direction::ToDevice, 8, at + 10 * US..at + 90 * US)
                .stream(1)
                .launch(at + 20 * US..at + 25 * US)
                .kernel("k", runs..runs + 10 * MS)
        });
    in_each_format(process, |host| {
        assert_rows!(
            host,
            "SELECT DISTINCT duration_ns, idle_ns FROM rocprof_steps",
            [[10 * MS, 0]]
        );
        let sql = "SELECT step_kind, steps, total_ns FROM rocprof_step_kinds";
        assert_rows!(host, sql, [["step 1", 4, 40 * MS], [null, null, 29 * MS]]);
    });
}

#[test]
fn a_wait_behind_unrecorded_work_and_a_pause_are_no_steps_time() {
    let step = |trace: TraceBuilder, at: i64, runs: i64| {
        trace
            .range("ProfilerStep#1", at..at + MS)
            .launch(at + US..at + 9 * US)
            .kernel("k", runs..runs + 10 * MS)
    };
    let trace = step(trace(), MS, 400 * MS).region(
        "MARKER_CONTROL_API",
        "roctxProfilerPause",
        411 * MS..412 * MS,
    );
    let trace = trace.region("MARKER_CONTROL_API", "roctxProfilerResume", 899 * MS..900 * MS);
    let host = step(trace, 900 * MS, 901 * MS).build();
    assert_rows!(host, "SELECT duration_ns FROM rocprof_steps", [[10 * MS], [11 * MS]]);
}

/// A step for each text: its marker, and after a bar its kernels, of 1 ms each.
fn steps(all: &[&str]) -> Process {
    let mut at = MS;
    Process::rank(0).each(all, |process, step| {
        let ((marker, kernels), start) = (step.split_once('|').unwrap(), at);
        let process = process.each(kernels.split_whitespace(), |process, kernel| {
            at += MS;
            process.launch(at - MS + US..at - MS + 5 * US).kernel(kernel, at - MS + 10 * US..at)
        });
        process.range(marker, start..at)
    })
}

const KINDS: &str = "SELECT group_concat(step_kind, ', ') FROM rocprof_steps";

#[test]
fn servers_name_their_steps() {
    let vllm = [
        "execute_context_2(512)_generation_0(0)|a b c",
        "execute_context_1(9)_generation_2(2)|a b",
        "execute_3_context_0(sq0sk0)_generation_3(sq3sk99)|a",
    ];
    let sglang =
        ["step[EXTEND bs=2 toks=512]|a b c", "step[MIXED bs=3]|a b", "step[DECODE bs=3]|a"];
    let kernels = [
        "ProfilerStep#1|a b flash_fwd_kernel",
        "ProfilerStep#2|flash_fwd_kernel paged_attention_kernel",
        "ProfilerStep#3|paged_attention_kernel",
    ];
    for run in [vllm, sglang, kernels] {
        in_each_format(steps(&run), |host| {
            assert_rows!(host, KINDS, [["prefill, mixed, decode"]]);
            assert_rows!(
                host,
                "SELECT count(*) FROM rocprof_kernels WHERE step_kind = 'mixed'",
                [[2]]
            );
            assert_rows!(
                host,
                "SELECT step_kind, steps, kernels, mean_ns, compute_ns, idle_ns, percent FROM rocprof_step_kinds LIMIT 1",
                [["prefill", 1, 3, 3e6, 2_970_000.0, 30_000.0, 50.0]]
            );
        });
    }
}

#[test]
fn steps_that_log_or_save_are_of_the_one_kind_and_other_loops_are_not() {
    let kinds = |all: &[&str]| {
        let (folder, all) =
            (folder(), Vec::from_iter(all.iter().map(|it| format!("ProfilerStep#1|{it}"))));
        Job::from(steps(&Vec::from_iter(all.iter().map(String::as_str))))
            .write(Pytorch, folder.path());
        Host::on(folder.path()).value(KINDS)
    };
    let train = "flash_fwd_kernel a b c d e";
    let (logs, saves) = (
        format!("{train} norm sum mean"),
        format!("{train} {}", "__amd_rocclr_copyBuffer ".repeat(30)),
    );
    assert_eq!(kinds(&[train, &logs, train, &saves]), "step 1, step 1, step 1, step 1");
    assert_eq!(
        kinds(&["flash_fwd_kernel a", train, "x y z", train]),
        "step 3, step 1, step 2, step 1"
    );
}

#[test]
fn copy_kernels_count_as_copies() {
    let host = trace()
        .range("ProfilerStep#1", 1..101)
        .launch(2..3)
        .kernel("__amd_rocclr_copyBuffer", 11..31);
    let host = host
        .kernel("gemm", 31..61)
        .kernel("ncclDevKernel", 51..71)
        .copy(Direction::ToHost, 8, 71..76)
        .build();
    assert_rows!(
        host,
        "SELECT mean_ns, compute_ns, exposed_comm_ns, exposed_copy_ns, idle_ns FROM rocprof_step_kinds LIMIT 1",
        [[100.0, 30.0, 10.0, 25.0, 35.0]]
    );
}

#[test]
fn the_layers_of_a_graph_are_no_steps() {
    let replays = |marker: &'static str| {
        Process::rank(0).each(1..6, |process, n| {
            let process = process
                .range(marker, n * MS..n * MS + 9 * US)
                .graph_launch(n * MS + US..n * MS + 5 * US);
            process.each(1..7, |it, k| {
                it.kernel(
                    ["a", "b", "c"][k as usize % 3],
                    n * MS + 10 * US * k..n * MS + 10 * US * k + 5 * US,
                )
            })
        })
    };
    in_each_format(replays("replay"), |host| {
        assert_rows!(
            host,
            "SELECT count(*), min(kernels), found_by FROM rocprof_steps",
            [[5, 6, "marker:replay"]]
        );
    });
}

#[test]
fn queued_work_names_what_it_waits_for_on_another_gpu() {
    let trace =
        trace().launch(US..2 * US).kernel("first", 3 * US..MS).gpu(1).launch(4 * US..5 * US);
    let host = trace
        .kernel("long", 6 * US..9 * MS)
        .gpu(0)
        .launch(7 * US..8 * US)
        .kernel("next", 9 * MS + US..10 * MS)
        .build();
    let sql = "SELECT detail LIKE '%waits for long on GPU 1%' FROM rocprof_findings WHERE rule = 'queued_idle'";
    assert_rows!(host, sql, [[1]]);
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_steps_have_their_known_times_and_kinds() {
    let truth = std::fs::read(real_data().join("truth/truth.json")).unwrap();
    let truth: serde_json::Map<_, _> = serde_json::from_slice(&truth).unwrap();
    let mut runs = 0;
    for (name, scenario) in truth.iter().filter(|(_, it)| it["before"].is_object()) {
        for side in ["before", "after"] {
            let host = Host::on(real_data().join(format!("truth/{name}.{side}.json.gz")));
            let mean = host
                .value("SELECT avg(duration_ns) / 1e6 FROM rocprof_steps WHERE step_number > 1");
            let ratio =
                mean.as_f64().unwrap() / scenario[side]["profiled_step_ms"].as_f64().unwrap();
            assert!((ratio - 1.0).abs() < 0.01, "{name}.{side}: {ratio}");
            assert_rows!(host, "SELECT count(step_kind) FROM rocprof_step_kinds", [[1]]);
            runs += 1;
        }
    }
    assert_eq!(runs, 28);
    let open = |path: &str| Host::on(real_data().join(path));
    let spread = "SELECT max(duration_ns) < 1.05 * min(duration_ns) FROM rocprof_steps";
    assert_rows!(open("truth/pageable_copy.after.json.gz"), spread, [[1]]);
    let kinds = "SELECT step_kind, steps, round(mean_ns / 1e6) FROM rocprof_step_kinds WHERE step_kind NOTNULL";
    assert_rows!(open("formats/kineto/sglang_decode"), kinds, [["decode", 1, 10.0]]);
    assert_rows!(
        open("traces/converted/vllm_decode.db"),
        kinds,
        [["prefill", 2, 159.0], ["decode", 20, 7.0]]
    );
    assert_rows!(open("truth/graph_capture.json.gz"), "SELECT count(*) FROM rocprof_steps", [[5]]);
}
