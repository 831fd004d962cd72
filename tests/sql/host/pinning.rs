//! A join looks at the trace's files once, and the next statement looks again.

use crate::support::*;

fn rank(rank: i64, start: i64) -> (String, TraceBuilder) {
    let trace = trace().rank(rank).process("node-a", 100 + rank).range("step", start..start + 50);
    let trace = trace.launch(start + 1..start + 2).kernel("inside", start + 3..start + 9);
    (format!("{rank}_results.db"), trace.launch(900..901).kernel("outside", 902..903))
}

const JOIN: &str = "SELECT k.start_ns FROM (VALUES (0), (1), (-1), (7)) v
    CROSS JOIN rocprof_kernels(NULL, 'marker:step', 'marker:step') k ON k.process = v.column1";

#[test]
fn a_join_does_not_go_back_to_the_files_of_other_processes() {
    let (host, folder) = job([rank(0, 100), rank(1, 200), rank(2, 300)]);
    let mut statement = host.db.prepare(JOIN).unwrap();
    let mut rows = statement.query_map([], |row| row.get::<_, i64>(0)).unwrap();
    assert_eq!(rows.next().unwrap().unwrap(), 103);
    std::fs::remove_file(folder.path().join("2_results.db")).unwrap();
    assert_eq!(rows.map(Result::unwrap).collect::<Vec<_>>(), [203]);
    let again = statement.query_map([], |row| row.get::<_, i64>(0)).unwrap().next().unwrap();
    assert!(again.unwrap_err().to_string().contains("2_results.db"));
}

#[test]
fn a_window_is_resolved_again_when_a_file_changes() {
    let (host, folder) = job([rank(0, 100), rank(1, 200)]);
    assert_rows!(host, JOIN, [[103], [203]]);
    let (name, later) = rank(1, 500);
    std::fs::rename(later.write(folder.path().join("draft")), folder.path().join(name)).unwrap();
    assert_rows!(host, JOIN, [[103], [503]]);
}

#[test]
fn each_outer_row_has_its_own_window() {
    let step = |trace: TraceBuilder, at: i64| {
        trace.range("step", 100 * at..100 * at + 90).kernel("k", 100 * at + 1..100 * at + 1 + at)
    };
    let host = trace().each(1..=40, step).build();
    for busy in [
        "u.busy_ns AS busy FROM rocprof_ranges r, rocprof_utilization(NULL, r.start_ns, r.end_ns) u",
        "(SELECT busy_ns FROM rocprof_utilization(NULL, r.start_ns, r.end_ns)) AS busy
            FROM rocprof_ranges r",
    ] {
        let query = format!("SELECT sum(busy = at) FROM (SELECT r.start_ns / 100 AS at, {busy})");
        assert_rows!(host, query, [[40]]);
    }
}
