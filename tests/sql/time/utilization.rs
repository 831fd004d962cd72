//! Where the time went: utilization, gaps, ranges and the timeline.

use crate::support::*;

#[test]
fn overlapping_kernels_are_busy_once() {
    let host = trace().kernel("a", 0..100).queue(2).kernel("b", 0..100).build();
    assert_rows!(host, "SELECT busy_ns, summed_ns FROM rocprof_utilization", [[100, 200]]);
    assert_rows!(host, "SELECT Busy FROM busy", [[2.0]]);
}

#[test]
fn the_parts_add_up() {
    let host = trace().kernel("a", 0..50).copy(Direction::ToHost, 8, 50..100).build();
    assert_rows!(
        host,
        "SELECT busy_percent, exposed_copy_ns FROM rocprof_utilization",
        [[100.0, 50]]
    );
    let host = trace()
        .kernel("a", 0..30)
        .kernel("ncclDevKernel", 20..50)
        .copy(Direction::ToDevice, 8, 45..60)
        .gpu(1)
        .kernel("b", 90..100)
        .build();
    assert_rows!(
        host,
        "SELECT * FROM rocprof_utilization",
        [
            [0, null, 0, 100, 60, 60.0, 30, 20, 10, 40, 75],
            [0, null, 1, 100, 10, 10.0, 10, 0, 0, 90, 10]
        ]
    );
    assert_rows!(
        host,
        "SELECT wall_ns, busy_ns, idle_ns FROM rocprof_utilization(NULL, 25, 70)",
        [[45, 35, 10], [45, 0, 45]]
    );
}

#[test]
fn a_copy_with_no_gpu_side_goes_by_stream_or_to_the_only_gpu() {
    let agents = |trace: TraceBuilder| {
        trace.build().rows("SELECT agent FROM rocprof_events WHERE kind = 'copy'")
    };
    let one = trace().gpu(1).kernel("a", 0..1).stream(9).copy(Direction::CpuToCpu, 8, 1..2);
    assert_eq!(agents(one.clone()), [json!([1])]);
    assert_eq!(
        agents(one.gpu(0).stream(2).kernel("b", 0..1).copy(Direction::CpuToCpu, 8, 2..3)),
        [json!([null]), json!([0])]
    );
}

#[test]
fn a_nested_kernel_makes_no_negative_gap() {
    let host =
        trace().kernel("long", 0..100).kernel("short", 10..20).kernel("next", 150..160).build();
    assert_rows!(
        host,
        "SELECT * FROM rocprof_gaps",
        [[0, null, 0, 100, 150, 50, "long", "next", null]]
    );
    assert_rows!(host, "SELECT start_ns, end_ns FROM rocprof_gaps(NULL, 120, 130)", [[120, 130]]);
    assert_rows!(host, "SELECT rule, cost_ns FROM rocprof_findings", [["queue_overlap", 10]]);
}

#[test]
fn a_gap_is_the_hosts_if_the_launch_came_late() {
    let host = trace()
        .kernel("a", 0..100)
        .launch(50..100)
        .kernel("b", 110..120)
        .launch(115..121)
        .kernel("c", 130..140)
        .build();
    assert_rows!(
        host,
        "SELECT next_name, cause FROM rocprof_gaps",
        [["b", "device"], ["c", "host"]]
    );
}

#[test]
fn ranges_count_what_they_launched_whenever_it_ran() {
    let host = trace()
        .range("outer", 0..100)
        .range("inner", 10..40)
        .launch(20..25)
        .kernel("a", 500..510)
        .kernel("b", 510..530);
    let host = host
        .launch(60..65)
        .copy(Direction::ToHost, 8, 600..605)
        .thread(7)
        .launch(21..22)
        .kernel("elsewhere", 0..9)
        .build();
    assert_rows!(
        host,
        "SELECT * FROM rocprof_ranges",
        [
            [0, null, 1, null, 100, "outer", 0, 0, 100, 100, 70, 2, 35, 500, 605],
            [0, null, 2, 1, 100, "inner", 1, 10, 40, 30, 30, 2, 30, 500, 530],
        ]
    );
    assert_rows!(
        host,
        "SELECT name, marker FROM rocprof_kernels",
        [["a", "inner"], ["b", "inner"], ["elsewhere", null]]
    );
    assert_rows!(
        host,
        "SELECT duration_ns, self_ns FROM rocprof_ranges(NULL, 30, 50, 'clipped')",
        [[20, 10], [10, 10]]
    );
}

#[test]
fn deep_nesting_is_no_recursion() {
    let host = trace()
        .each((0..50_000).map(|index| index * 7919 % 50_000), |trace, depth| {
            trace.range("r", depth..200_000 - depth)
        })
        .launch(99_999..100_001)
        .kernel("k", 0..5)
        .build();
    assert_rows!(
        host,
        "SELECT max(depth), sum(kernels), sum(self_ns) FROM rocprof_ranges",
        [[49_999, 50_000, 200_000]]
    );
}

#[test]
fn timeline_has_equal_buckets() {
    let host = trace().kernel("a", 0..30).kernel("b", 90..100).build();
    assert_rows!(
        host,
        "SELECT bucket, start_ns, end_ns, busy_percent FROM rocprof_timeline WHERE buckets = 4",
        [[0, 0, 25, 100.0], [1, 25, 50, 20.0], [2, 50, 75, 0.0], [3, 75, 100, 40.0]]
    );
    assert_rows!(host, "SELECT count(*) FROM rocprof_timeline", [[80]]);
    assert_error!(host, "SELECT * FROM rocprof_timeline WHERE buckets = 0", "from 1 to 100000");
}
