//! Each rule, once where it fires and once, close by, where it does not.

use crate::support::*;

const MS: i64 = 1_000_000;

#[track_caller]
fn check(rule: &str, firing: &Host, expected: (Option<i64>, &str), silent: &Host) {
    let query = format!(
        "SELECT cost_ns, detail || ' ' || advice FROM rocprof_findings WHERE rule = '{rule}'"
    );
    let found = firing.rows(&query);
    assert!(
        found.len() == 1
            && found[0][0] == json!(expected.0)
            && found[0][1].as_str().unwrap().contains(expected.1),
        "{found:?}"
    );
    assert_rows!(silent, query, []);
}

#[test]
fn a_healthy_trace_has_none() {
    assert_rows!(
        trace().launch(0..5).kernel("a", 10..MS).build(),
        "SELECT * FROM rocprof_findings",
        []
    );
}

#[test]
fn no_kernels() {
    let calls = || trace().call("hipInit", 0..5);
    let (firing, (with_child, _folder)) =
        (calls().build(), job([("a.db", calls()), ("b.db", trace().kernel("k", 0..1))]));
    check("no_kernels", &firing, (None, "child process"), &with_child);
    assert_rows!(firing, "SELECT * FROM top_kernels", []);
    assert_rows!(firing, "SELECT * FROM rocprof_utilization", []);
}

#[test]
fn ends_before_start() {
    let with_end = |end| trace().kernel("a", 0..10).kernel("a", 20..end).build();
    check("ends_before_start", &with_end(15), (Some(5), "in 1 event, by 5 ns"), &with_end(20));
    assert_rows!(
        with_end(15),
        "SELECT calls, total_ns, (SELECT busy_ns FROM rocprof_utilization) FROM rocprof_summary",
        [[2, 5, 10]]
    );
}

#[test]
fn queue_overlap() {
    let on_queue = |queue| trace().kernel("a", 0..100).queue(queue).kernel("b", 50..150).build();
    check("queue_overlap", &on_queue(1), (Some(50), "queue 1 of GPU 0"), &on_queue(2));
}

#[test]
fn missing_rows() {
    let after = |sql| trace().kernel("a", 0..1).edit(sql).build();
    check(
        "missing_rows",
        &after("DELETE FROM rocpd_event@"),
        (None, "No event row"),
        &after("SELECT 1"),
    );
    check(
        "missing_rows",
        &after("DROP TABLE rocpd_region@"),
        (None, "is no table rocpd_region"),
        &after("DROP TABLE rocpd_pmc_event@"),
    );
}

#[test]
fn copies_without_gpu() {
    let with_second = |gpu| {
        trace()
            .kernel("a", 0..1)
            .gpu(gpu)
            .kernel("b", 1..2)
            .copy(Direction::CpuToCpu, 8, 2..9)
            .build()
    };
    check("copies_without_gpu", &with_second(1), (Some(7), "1 copy, 7 ns"), &with_second(0));
}

#[test]
fn zero_counter() {
    let counting = |gpu, last| {
        trace()
            .gpus(&[gpu])
            .kernel("a", 0..1)
            .counter("SQ_WAVES", &[0.0])
            .kernel("a", 1..2)
            .counter("SQ_WAVES", &[0.0, last])
            .build()
    };
    check(
        "zero_counter",
        &counting(Gpu::Rx9070xt, 0.0),
        (None, "amd-smi set --perf-level stable_std"),
        &counting(Gpu::Rx9070xt, 1.0),
    );
    check(
        "zero_counter",
        &counting(Gpu::Mi300x, 0.0),
        (None, "may never cause"),
        &counting(Gpu::Mi300x, 1.0),
    );
}

#[test]
fn waiting_for_host() {
    let launched_at =
        |time| trace().kernel("a", 0..100).launch(time..time + 5).kernel("b", 200..300).build();
    check("waiting_for_host", &launched_at(190), (Some(95), "32% of 300 ns"), &launched_at(10));
}

#[test]
fn unexplained_idle() {
    let first = || trace().kernel("a", 0..MS);
    check(
        "unexplained_idle",
        &first().kernel("b", 21 * MS..22 * MS).build(),
        (Some(20 * MS), "before b"),
        &first().launch(0..5).kernel("b", 21 * MS..22 * MS).build(),
    );
}

#[test]
fn tiny_kernels() {
    let lasting = |time| {
        trace()
            .each(0..100, |trace, step| trace.kernel("k", step * 12_000..step * 12_000 + time))
            .build()
    };
    check(
        "tiny_kernels",
        &lasting(4000),
        (Some(99 * 12_000 + 4000), "100 of 100 kernels"),
        &lasting(10_000),
    );
}

#[test]
fn small_grid() {
    let with = |workgroups| trace().shape(workgroups, 64).kernel("k", 0..MS).build();
    check("small_grid", &with(228), (Some(MS), "228 workgroups for 304 CUs"), &with(229));
    let brief = trace().shape(1, 64).kernel("k", 0..MS / 10).build();
    check("small_grid", &with(1), (Some(MS), "1 workgroup for"), &brief);
    let unknown_gpu = trace()
        .shape(1, 64)
        .kernel("k", 0..MS)
        .edit("UPDATE rocpd_info_agent@ SET extdata = '{}'")
        .build();
    check("small_grid", &with(1), (Some(MS), "1 dispatch"), &unknown_gpu);
}

#[test]
fn scratch_use() {
    let beside = |time: i64| {
        trace().kernel("other", 100..100 + time).scratch(48).kernel("k", 0..100).build()
    };
    check("scratch_use", &beside(1000), (Some(100), "48 bytes"), &beside(2000));
}

#[test]
fn blocking_calls() {
    let waiting = |call| {
        let step = |trace: TraceBuilder, at: i64| {
            trace.launch(at..at + 5).kernel("k", at + 10..at + 80).call(call, at + 6..at + 85)
        };
        trace().each((0..5).map(|step| 100 * step), step).build()
    };
    check(
        "blocking_calls",
        &waiting("hipStreamSynchronize"),
        (
            Some(75),
            "4 calls block the host for 316 ns, and leave the GPU idle for 75 ns (20% of 370 ns). Each",
        ),
        &waiting("hipMemcpyAsync"),
    );
}

#[test]
fn exposed_communication() {
    let computing = |end| {
        trace()
            .kernel("gemm", 0..end)
            .queue(2)
            .kernel("vllm::cross_device_reduce_1stage", 50..100)
            .build()
    };
    check("exposed_communication", &computing(60), (Some(40), "40% of 100 ns"), &computing(99));
}

#[test]
fn straggler() {
    let slowest = |time| {
        job([100, time, 100]
            .into_iter()
            .zip(0..)
            .map(|(time, rank)| (format!("{rank}.db"), trace().rank(rank).kernel("k", 0..time))))
    };
    let (firing, silent) = (slowest(130), slowest(105));
    check("straggler", &firing.0, (Some(30), "30% more"), &silent.0);
    assert_rows!(firing.0, "SELECT process, subject FROM rocprof_findings", [[1, "rank 1"]]);
}

#[test]
fn slow_first_call() {
    let slow_at = |slow| {
        trace()
            .each(0..5, |trace, step| {
                trace.kernel(
                    "k",
                    10 * MS * step..10 * MS * step + if step == slow { 5 * MS } else { 1000 },
                )
            })
            .build()
    };
    check(
        "slow_first_call",
        &slow_at(0),
        (Some(5 * MS - 1000), "The first of 5 calls"),
        &slow_at(1),
    );
    assert_rows!(
        slow_at(0),
        "SELECT rule FROM rocprof_findings(NULL, '6ms') WHERE rule = 'slow_first_call'",
        []
    );
}

#[test]
fn a_fault_of_every_rank_is_reported_once() {
    let (host, _folder) = job((0..3).map(|rank| {
        (format!("{rank}.db"), trace().rank(rank).scratch(8).kernel("k", 0..100 + rank))
    }));
    assert_rows!(
        host,
        "SELECT rule, process, detail LIKE '%worst of 3%' FROM rocprof_findings",
        [["scratch_use", 2, 1]]
    );
}
