//! Comparing processes, when one of them wrote several files.

use crate::support::*;

const STRAGGLER: &str = "SELECT subject, cost_ns FROM rocprof_findings WHERE rule = 'straggler'";

#[test]
fn two_files_of_one_process_are_no_straggler() {
    let second_at = |start: i64| {
        job([
            ("a.db", trace().kernel("k", 0..100)),
            ("b.db", trace().kernel("k", start..start + 300)),
        ])
    };
    let (later, _folder) = second_at(1000);
    assert_rows!(later, "SELECT calls, total_ns FROM rocprof_summary", [[2, 400]]);
    assert_rows!(later, STRAGGLER, []);
    // At the same time, they are two processes that share a pid.
    assert_rows!(second_at(50).0, STRAGGLER, [["process 1", 200]]);
}

#[test]
fn the_files_of_a_process_are_added_up_before_ranks_are_compared() {
    let (host, _folder) = job([
        ("a.db", trace().rank(0).kernel("k", 0..100)),
        ("b.db", trace().rank(0).kernel("k", 500..700)),
        ("c.db", trace().rank(1).kernel("k", 0..200)),
    ]);
    assert_rows!(host, STRAGGLER, [["rank 0", 100]]);
    assert_rows!(
        host,
        "SELECT processes, min_ns, max_ns, avg_ns, max_process FROM rocprof_imbalance",
        [[2, 200, 300, 250.0, 0]]
    );
}
