//! Which range, rank and time an event belongs to, in the traces that real programs leave.

use crate::support::*;

const MS: i64 = 1_000_000;

/// Markers and kernels alone: `step` holds `inner`, and a third kernel is in neither.
fn without_calls() -> TraceBuilder {
    let trace = trace().kernel("before", 50..60);
    let trace = trace.launching_range("inner", 10..20).kernel("a", 200..300);
    trace.launching_range("step", 0..100).kernel("b", 300..350)
}

#[test]
fn with_no_calls_traced_work_belongs_to_the_range_that_it_names() {
    let host = without_calls().build();
    assert_rows!(
        host,
        "SELECT name, kernels, gpu_ns, gpu_start_ns, gpu_end_ns FROM rocprof_ranges",
        [["step", 2, 150, 200, 350], ["inner", 1, 100, 200, 300]]
    );
    assert_rows!(
        host,
        "SELECT name, marker, range_id, launch_call FROM rocprof_kernels",
        [["before", null, null, null], ["a", "inner", 1, null], ["b", "step", 2, null]]
    );
    let names = |bound: &str| {
        host.value(&format!(
            "SELECT group_concat(name) FROM rocprof_kernels(NULL, '{bound}', '{bound}') WHERE \
             launch_id > 1"
        ))
    };
    assert_eq!([names("marker:step"), names("marker:inner")], ["a,b", "a"]);
    assert_rows!(host, "SELECT DISTINCT cause FROM rocprof_gaps", [[null]]);
}

#[test]
fn a_range_keeps_its_own_work_from_a_child_that_starts_with_it() {
    let trace = trace().launching_range("child", 0..500).kernel("a", 100..110);
    let trace = trace.launching_range("parent", 0..1000).kernel("b", 200..220);
    let host = trace.copy(Direction::ToHost, 8, 700..705).mark("late", 600).build();
    assert_rows!(
        host,
        "SELECT name, kernels, gpu_ns FROM rocprof_ranges",
        [["parent", 2, 35], ["child", 1, 10]]
    );
    let work = |window: &str| {
        host.rows(&format!("SELECT start_ns FROM rocprof_events(NULL, {window}) WHERE agent = 0"))
    };
    assert_eq!(work("'marker:child', 'marker:child'"), [json!([100])]);
    // A bound that cuts through the launching range leaves only the work's own time to go by.
    assert_eq!(work("'marker:late', NULL"), [json!([700])]);
}

fn control(trace: TraceBuilder, call: &str, time: std::ops::Range<i64>) -> TraceBuilder {
    trace.region("MARKER_CONTROL_API", &format!("roctxProfiler{call}"), time)
}

#[test]
fn paused_time_is_neither_wall_time_nor_a_gap() {
    let trace = control(trace().launch(0..1).kernel("a", 0..10 * MS), "Pause", 10 * MS..10 * MS);
    let trace = control(trace, "Resume", 1009 * MS..1010 * MS);
    let host = trace.launch(1010 * MS..1010 * MS + 1).kernel("a", 1010 * MS..1020 * MS).build();
    assert_rows!(
        host,
        "SELECT wall_ns, busy_percent, idle_ns FROM rocprof_utilization",
        [[20 * MS, 100.0, 0]]
    );
    assert_rows!(host, "SELECT * FROM rocprof_gaps", []);
    assert_rows!(host, "SELECT * FROM rocprof_findings", []);
    assert_rows!(
        host,
        "SELECT busy_percent FROM rocprof_timeline WHERE buckets = 3",
        [[100.0], [null], [100.0]]
    );
}

#[test]
fn work_that_runs_on_into_a_pause_counts_and_so_does_idling_around_it() {
    let trace = trace().kernel("a", 0..150).kernel("b", 1100..1200).kernel("c", 1300..1400);
    let calls = [("Pause", 100), ("Pause", 500), ("Resume", 1000), ("Pause", 1250)];
    let host = trace.each(calls, |trace, (call, at)| control(trace, call, at..at)).build();
    assert_rows!(host, "SELECT wall_ns, busy_ns FROM rocprof_utilization", [[500, 350]]);
    assert_rows!(host, "SELECT start_ns, end_ns FROM rocprof_gaps", [[1000, 1100], [1200, 1250]]);
    assert_rows!(host, "SELECT wall_ns FROM rocprof_utilization(NULL, 900, 1150)", [[150]]);
}

#[test]
fn a_range_is_nested_in_every_range_that_holds_it() {
    let trace = trace().range("A", 0..100).range("B", 10..150).range("C", 20..30);
    let query = "SELECT name, depth, self_ns, parent_id FROM rocprof_ranges";
    assert_rows!(
        trace.clone().build(),
        query,
        [["A", 0, 90, null], ["B", 0, 130, null], ["C", 2, 10, 2]]
    );
    assert_rows!(
        trace.range("D", 25..28).range("E", 90..110).build(),
        query,
        [["A", 0, 90, null], ["B", 0, 110, null], ["C", 2, 7, 2], ["D", 3, 3, 3], ["E", 1, 20, 2]]
    );
}

#[test]
fn a_kernel_inside_another_of_its_queue_is_a_warning_however_short() {
    let warnings = |trace: TraceBuilder| {
        trace.build().rows("SELECT cost_ns FROM rocprof_findings WHERE rule = 'queue_overlap'")
    };
    let long = || trace().kernel("a", 0..1600);
    assert_eq!(warnings(long().kernel("b", 10..20)), [json!([10])]);
    assert_eq!(warnings(long().kernel("b", 1595..1600)), [json!([5])]);
    assert!(warnings(long().kernel("b", 1595..3000)).is_empty());
}

#[test]
fn the_rank_comes_from_any_common_launcher() {
    let rank = |environment: &str| {
        let edit = format!("UPDATE rocpd_info_process@ SET environment = '{environment}'");
        trace().edit(&edit).build().value("SELECT rank FROM rocprof_processes")
    };
    for variable in [
        "FLUX_TASK_RANK",
        "PALS_RANKID",
        "ALPS_APP_PE",
        "PMI_ID",
        "MPI_RANKID",
        "MPI_LOCALRANKID",
        "PBS_NODENUM",
    ] {
        assert_eq!(rank(&format!(r#"{{"{variable}": "3"}}"#)), 3, "{variable}");
        assert_eq!(rank(&format!(r#"{{"{variable}": "3", "SLURM_PROCID": "5"}}"#)), 5);
    }
    assert_eq!(rank(r#"{"MPI_LOCALRANKID": "1", "PALS_RANKID": "9"}"#), 9);
    assert_eq!(rank(r#"{"RANK": "-1", "SLURM_PROCID": "2"}"#), 2);
}

#[test]
fn a_file_with_no_process_row_is_named_in_a_warning() {
    let rank = |rank| trace().rank(rank).kernel("k", 0..5);
    let (host, _folder) = job([
        ("a.db", rank(0)),
        ("b.db", rank(1).edit("DELETE FROM rocpd_info_process@")),
        ("c.db", rank(2).edit("DROP TABLE rocpd_info_process@")),
    ]);
    assert_rows!(
        host,
        "SELECT severity, substr(subject, -4) FROM rocprof_findings WHERE detail LIKE '%' || \
         subject || '%no process row%'",
        [["warning", "b.db"], ["warning", "c.db"]]
    );
}

#[test]
fn a_missing_column_that_would_change_an_answer_is_an_error() {
    for (table, column, query) in [
        ("kernel_dispatch", "agent_id", "rocprof_utilization"),
        ("kernel_dispatch", "agent_id", "rocprof_gaps"),
        ("kernel_dispatch", "event_id", "rocprof_ranges"),
        ("memory_copy", "dst_agent_id", "rocprof_timeline"),
        ("info_agent", "type", "rocprof_utilization"),
        ("region", "tid", "rocprof_ranges"),
        ("event", "category_id", "hip_summary"),
        ("event", "stack_id", "rocprof_ranges"),
        ("memory_allocate", "level", "scratch_memory_summary"),
    ] {
        let host = varied().edit(&format!("ALTER TABLE rocpd_{table}@ DROP COLUMN {column}"));
        let expected = format!("expected a column {column} in table 'rocpd_{table}");
        assert_error!(host.build(), format!("SELECT * FROM {query}"), &expected);
    }
}

#[test]
fn dispatches_with_no_times_have_no_place_in_time() {
    let trace = trace().range("r", 900..950).launch(910..920).kernel("k", 0..0);
    let host = trace.kernel("k", 1000..1100).kernel("k", 1800..1900).build();
    assert_rows!(host, "SELECT Calls FROM kernels_summary", [[3]]);
    assert_rows!(host, "SELECT start_ns FROM rocprof_kernels(NULL, '0%', '50%')", [[1000]]);
    assert_rows!(host, "SELECT start_ns FROM rocprof_kernels(NULL, NULL, 'kernel:k#1')", [[1000]]);
    assert_rows!(host, "SELECT start_ns FROM rocprof_processes", [[900]]);
    assert_rows!(host, "SELECT wall_ns, WallTime FROM rocprof_utilization, busy", [[900, 900]]);
    assert_rows!(host, "SELECT count(*) FROM rocprof_gaps", [[1]]);
    assert_rows!(host, "SELECT kernels, gpu_start_ns FROM rocprof_ranges", [[3, 1000]]);
    assert_rows!(
        host,
        "SELECT detail FROM rocprof_findings WHERE rule = 'missing_times'",
        [["The profiler recorded no times for 1 event."]]
    );
}

#[test]
fn a_range_of_no_length_has_the_kind_that_it_was_stored_as() {
    let host = trace()
        .range("stored as a mark", 5..5)
        .range("stored as a range", 7..8)
        .edit("UPDATE rocpd_region@ SET \"end\" = start")
        .build();
    assert_rows!(
        host,
        "SELECT name, kind, duration_ns FROM rocprof_events",
        [["stored as a range", "region", 0], ["stored as a mark", "instant", 0]]
    );
}
