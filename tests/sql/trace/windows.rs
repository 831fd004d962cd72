//! Time windows.

use crate::support::*;

fn three() -> Host {
    trace().kernel("k", 0..60).kernel("k", 60..70).kernel("k", 70..100).build()
}

#[test]
fn modes_decide_at_the_edges() {
    let host = three();
    for (mode, calls, total) in
        [("NULL", 1, 10), ("'overlapping'", 3, 100), ("'clipped'", 3, 30), ("'launched'", 1, 10)]
    {
        assert_rows!(
            host,
            format!("SELECT calls, total_ns FROM rocprof_summary(NULL, 50, 80, {mode})"),
            [[calls, total]]
        );
    }
}

#[test]
fn the_views_follow_the_window_and_arguments_override_it() {
    let host = three();
    assert_rows!(host, "SELECT rocprof_window('50%', '80ns')", [["from 50% to 80ns, contained"]]);
    assert_rows!(host, "SELECT total_calls FROM top_kernels", [[1]]);
    assert_rows!(host, "SELECT calls FROM rocprof_summary(NULL, '0.06us')", [[2]]);
    assert_rows!(
        host,
        "SELECT total_ns FROM rocprof_summary WHERE window_mode = 'clipped'",
        [[30]]
    );
    assert_rows!(host, "SELECT calls FROM rocprof_summary(NULL, '1s')", []);
    host.rows("SELECT rocprof_window()");
    assert_rows!(host, "SELECT total_calls FROM top_kernels", [[3]]);
}

#[test]
fn each_host_and_process_finds_its_own_bounds() {
    let steps = |host, clock: i64| {
        trace().process(host, 1).each(0..4, |trace, step| {
            let at = clock + 100 * step;
            trace
                .range("step", at..at + 50)
                .launch(at + 10..at + 20)
                .kernel(&format!("k{step}"), at + 60..at + 100)
        })
    };
    let (host, _folder) = job([
        ("a.db", steps("a", 0)),
        ("b.db", steps("b", 9_000_000)),
        ("c.db", trace().process("c", 1).kernel("unmarked", 0..9)),
    ]);
    let names = |bounds: &str| {
        host.rows(&format!(
            "SELECT name, calls FROM rocprof_summary(NULL, {bounds}) WHERE domain = 'kernels'"
        ))
    };
    assert_eq!(names("'marker:st*#2', 'marker:step#3'"), [json!(["k1", 2]), json!(["k2", 2])]);
    assert_eq!(names("'marker:step#2', 'marker:step#2', 'contained'"), [] as [Value; 0]);
    assert_eq!(names("'75%'"), [json!(["k3", 2])]);
    assert_eq!(names("NULL, 'kernel:k0'"), [json!(["k0", 2])]);
    assert_rows!(
        host,
        "SELECT wall_ns, busy_ns FROM rocprof_utilization(NULL, 'marker:step#2', 'marker:step#3')",
        [[140, 80], [140, 80]]
    );
}

#[test]
fn a_bad_window_is_refused_and_the_old_one_stays() {
    let host = trace().range("decode", 0..10).kernel("k", 20..30).build();
    host.rows("SELECT rocprof_window(15, NULL)");
    for (arguments, part) in [
        ("'marker:decdoe', NULL", "did you mean decode"),
        ("'marker:decode#2', NULL", "the most is 1"),
        ("'marker:decode#0', NULL", "from #1"),
        ("'range:decode', NULL", "marker, kernel"),
        ("'120%', NULL", "from 0 to 100"),
        ("'1,5s', NULL", "'1.5s'"),
        ("1.5, NULL", "the number 1.5"),
        ("20, 10", "swap"),
        ("1, 2, 'cliped'", "did you mean clipped"),
    ] {
        assert_error!(host, format!("SELECT rocprof_window({arguments})"), part);
    }
    assert_rows!(host, "SELECT name FROM top", [["k"]]);
}

#[test]
fn settings_put_dropped_views_back() {
    let host = three();
    host.run("PRAGMA temp_store = MEMORY");
    assert_rows!(host, "SELECT state FROM rocprof_status WHERE component = 'views'", [["missing"]]);
    host.rows("SELECT rocprof_window()");
    assert_rows!(host, "SELECT Calls FROM kernels_summary", [[3]]);
}

#[test]
fn a_bound_that_matches_nothing_says_what_would() {
    let trace = trace().range("step[0]", 0..10).range("batch#7", 0..10);
    let host = trace.kernel("void vllm::fused_add_rms_norm_kernel<half>(int)", 20..30).build();
    for (bound, part) in [
        ("kernel:fused_add_rms_nrom_kernel", "did you mean fused_add_rms_norm_kernel"),
        ("kernel:*rms_nrom*", "did you mean fused_add_rms_norm_kernel"),
        ("kernel:rms_norm", "did you mean fused_add_rms_norm_kernel"),
    ] {
        assert_error!(host, format!("SELECT rocprof_window('{bound}', NULL)"), part);
    }
    for bound in ["marker:step[[]0]", "marker:batch[#]7", "marker:step[0]", "marker:batch#7"] {
        let query = format!("SELECT count(*) FROM rocprof_ranges(NULL, '{bound}', '{bound}')");
        assert_rows!(host, query, [[2]]);
    }
}
