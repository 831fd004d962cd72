//! Whose fault idle time is, and that none is anyone's where the trace has holes.

use rocprof_testkit::job::Format::{self, *};
use rocprof_testkit::job::{Job, Process};

use crate::support::*;

const US: i64 = 1000;
const MS: i64 = 1_000_000;
const WITH_CALLS: [Format; 6] = [Rocpd, Rocprofv3Json, Rocprofv3Csv, Rpd2, Rpd3, Pytorch];

fn in_each_format(process: Process, check: impl Fn(&Host)) {
    for format in WITH_CALLS {
        println!("{format:?}");
        let folder = folder();
        Job::from(process.clone()).write(format, folder.path());
        check(&Host::on(folder.path()));
    }
}

fn rules(host: &Host) -> Vec<Value> {
    host.rows("SELECT rule FROM rocprof_findings").into_iter().map(|row| row[0].clone()).collect()
}

#[test]
fn the_host_is_blamed_only_until_it_has_launched() {
    let process = Process::rank(0).launch(US..2 * US).kernel("a", 3 * US..100 * US);
    let process = process.launch(110 * US..120 * US).kernel("b", 50 * MS..51 * MS);
    in_each_format(process, |host| {
        assert_rows!(
            host,
            "SELECT duration_ns, host_wait_ns FROM rocprof_gaps",
            [[49_900_000, 20_000]]
        );
        assert_rows!(
            host,
            "SELECT rule, cost_ns FROM rocprof_findings WHERE rule != 'small_grid'",
            [["queued_idle", 49_880_000]]
        );
    });
    let host =
        trace().kernel("a", 0..10).kernel("b", 20..30).launch(1..2).kernel("c", 40..50).build();
    assert_rows!(host, "SELECT host_wait_ns FROM rocprof_gaps", [[null], [0]]);
}

#[test]
fn frees_and_unpinned_copies_block() {
    let waiting = |call: &str, returns: i64| {
        Process::rank(0).each((1..7).map(|step| step * MS), |process, at| {
            let process = process.launch(at..at + 5 * US).kernel("k", at + 10 * US..at + 700 * US);
            let process = process.call(call, at + 6 * US..at + returns * US);
            match call.contains("Memcpy") {
                true => process.copy(Direction::ToHost, 4 << 20, at + 700 * US..at + 790 * US),
                false => process,
            }
        })
    };
    let blocking = "SELECT subject FROM rocprof_findings WHERE rule = 'blocking_calls'";
    for call in ["hipStreamSynchronize", "hipFree", "hipHostFree", "hipMemcpyAsync"] {
        in_each_format(waiting(call, 800), |host| assert_rows!(host, blocking, [[call]]));
    }
    in_each_format(waiting("hipMemcpyAsync", 12), |host| assert_rows!(host, blocking, []));
    in_each_format(waiting("hipFreeAsync", 800), |host| assert_rows!(host, blocking, []));
}

#[test]
fn launches_with_no_kernels_are_told_and_their_time_is_not_idle() {
    let graphs = Process::rank(0).each((1..21).map(|step| step * MS), |process, at| {
        let process = process.launch(at..at + 5 * US).kernel("k", at + 10 * US..at + 50 * US);
        process.graph_launch(at + 60 * US..at + 80 * US)
    });
    let cut_short = Process::rank(0).each((1..65).map(|step| step * MS), |process, at| {
        let process = process.launch(at..at + 5 * US);
        if at < 5 * MS { process.kernel("k", at + 10 * US..at + MS) } else { process }
    });
    for (process, said) in
        [(graphs, "20 of 20 graph launches"), (cut_short, "60 of 64 kernel launches")]
    {
        in_each_format(process, |host| {
            assert_rows!(
                host,
                "SELECT severity, rule, detail FROM rocprof_findings WHERE rule != 'small_grid'",
                [["warning", "lost_work", format!("The trace lacks the kernels of {said}.")]]
            );
        });
    }
}

#[test]
fn one_lost_kernel_among_many_matters_by_the_hole_that_it_leaves() {
    let with_hole = |hole: i64| {
        let step = |trace: TraceBuilder, step: i64| {
            let at = 100 * US * step + if step > 50 { hole } else { 0 };
            let trace = trace.launch(at..at + 5 * US);
            if step == 50 { trace } else { trace.kernel("k", at + US..at + 100 * US) }
        };
        rules(&trace().shape(1024, 64).each(0..100, step).build())
    };
    assert_eq!(with_hole(5 * MS), ["lost_work"]);
    assert!(with_hole(0).is_empty());
}

#[test]
fn launches_in_a_capture_or_around_an_hsa_call_lose_nothing() {
    let captured = trace().call("hipStreamBeginCapture", 0..1).launch(2..3).launch(4..5);
    let captured = captured.call("hipStreamEndCapture", 6..7).call("hipGraphLaunch", 8..9);
    assert!(rules(&captured.kernel("a", 10..20).kernel("b", 20..30).build()).is_empty());
    let nested = trace().launch(0..9).call("hsa_signal_store_screlease", 2..3).kernel("a", 10..20);
    assert!(rules(&nested.build()).is_empty());
}

#[test]
fn work_from_before_the_recording_is_told() {
    let process = Process::rank(0).kernel("early", US..30 * US).launch(2 * US..3 * US);
    in_each_format(process.kernel("k", 30 * US..101 * US), |host| {
        let sql = "SELECT cost_ns, detail LIKE '%29% of 100.0 us%' FROM rocprof_findings \
                   WHERE rule = 'earlier_work'";
        assert_rows!(host, sql, [[29_000, 1]]);
    });
}

#[test]
fn work_that_names_no_range_was_not_launched_in_one() {
    let outside = || trace().kernel("outside", 20..30);
    let sql = "SELECT name FROM rocprof_kernels(NULL, 'marker:step', 'marker:step')";
    let one = outside().launching_range("step", 0..100).kernel("a", 200..300);
    assert_rows!(one.clone().build(), sql, [["a"]]);
    let two = one.clone().launching_range("step", 150..180).kernel("b", 300..400);
    assert_rows!(two.clone().build(), sql, [["a"], ["b"]]);
    // These may have been launched between the two steps, or by a thread that has no ranges.
    let between = two.without_launch().kernel("between", 120..130);
    assert_rows!(between.build(), sql, [["a"], ["b"], ["between"]]);
    assert_rows!(
        one.without_launch().thread(7).kernel("other", 40..50).build(),
        sql,
        [["a"], ["other"]]
    );
    // Where no work names a range, nothing tells when it was launched.
    assert_rows!(outside().range("step", 0..100).build(), sql, [["outside"]]);
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_traces_are_blamed_rightly() {
    let open = |path: &str| Host::on(real_data().join("formats/kineto").join(path));
    let sglang = open("sglang_decode/trace.json.gz");
    assert_rows!(sglang, "SELECT sum(host_wait_ns) < 2e6 FROM rocprof_gaps", [[1]]);
    assert_rows!(
        sglang,
        "SELECT rule, cost_ns / 1000000 FROM rocprof_findings WHERE subject GLOB 'GPU*'",
        [["queued_idle", 463], ["waiting_for_host", 0]]
    );
    let sql = "SELECT detail LIKE '%(31% of%463 kernels%' FROM rocprof_findings WHERE rule = 'earlier_work'";
    assert_rows!(open("qwen_shapes"), sql, [[1]]);
    for whole in [
        "ddp_4_ranks",
        "sglang_decode",
        "../../truth/graph_capture.json.gz",
        "../rocprofv3-csv/mat_mult_old_headers",
    ] {
        assert!(!rules(&open(whole)).contains(&json!("lost_work")), "{whole}");
    }
}
