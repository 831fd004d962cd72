//! The summaries and the views.

use crate::support::*;

#[test]
fn summary_has_every_figure() {
    let host = trace()
        .kernel("a", 0..1)
        .kernel("a", 10..12)
        .kernel("a", 20..120)
        .kernel("b", 0..297)
        .build();
    assert_rows!(
        host,
        "SELECT * FROM rocprof_summary",
        [
            [
                "kernels", "kernel", "b", "b", 1, 297, 74.25, 297.0, 297, 297, null, 297.0, 297.0,
                297.0
            ],
            [
                "kernels",
                "kernel",
                "a",
                "a",
                3,
                103,
                25.75,
                103.0 / 3.0,
                1,
                100,
                56.87119950672,
                2.0,
                90.2,
                98.04
            ],
        ]
    );
}

#[test]
fn markers_are_named_by_message_in_both_layouts() {
    let older = trace().range("prefill", 0..30).range("decode", 30..40);
    let newer = trace().region("MARKER_CORE_RANGE_API", "prefill", 0..30).region(
        "rocm_marker_api",
        "decode",
        30..40,
    );
    for host in [older.build(), newer.build()] {
        assert_rows!(
            host,
            r#"SELECT Name, "DURATION (nsec)" FROM markers_summary"#,
            [["prefill", 30], ["decode", 10]]
        );
        assert_rows!(host, "SELECT name FROM top", [["prefill"], ["decode"]]);
    }
}

#[test]
fn marks_have_calls_but_no_time() {
    let host = trace().mark("m", 1).mark("m", 2).mark("m", 3).build();
    assert_rows!(host, "SELECT * FROM markers_summary", [["m", 3, 0, 0.0, null, 0, 0, 0.0]]);
    assert_rows!(host, "SELECT * FROM top", []);
}

#[test]
fn a_call_that_is_once_too_short_to_time_is_one_row_of_a_view() {
    let host = trace().call("hipFree", 0..10).call("hipFree", 20..20).build();
    assert_rows!(host, "SELECT Name, Calls FROM hip_summary", [["hipFree", 2]]);
    assert_rows!(host, "SELECT kind, calls FROM rocprof_summary", [["region", 1], ["instant", 1]]);
    assert_rows!(host, "SELECT total_calls FROM top", [[1]]);
}

#[test]
fn domain_summary_has_true_spread_and_leaves_markers_out_of_percentages() {
    let host = trace()
        .kernel("a", 0..10)
        .kernel("a", 10..40)
        .kernel("b", 40..140)
        .call("hipFree", 0..60)
        .range("all", 0..500)
        .build();
    assert_rows!(
        host,
        "SELECT * FROM domain_summary",
        [
            ["MARKERS", 1, 500, 500.0, null, 500, 500, null],
            ["KERNELS", 3, 140, 46.666666667, 70.0, 10, 100, 47.258156263],
            ["HIP", 1, 60, 60.0, 30.0, 60, 60, null],
        ]
    );
}

#[test]
fn equal_pids_on_two_hosts_stay_apart() {
    let (host, _folder) = job([
        ("a.db", trace().process("one", 100).kernel("k", 0..10)),
        ("b.db", trace().process("two", 100).kernel("k", 500..520)),
    ]);
    assert_rows!(
        host,
        r#"SELECT ProcessID, Hostname, "DURATION (nsec)", "PERCENT (INC)" FROM kernels_summary_by_rank"#,
        [[100, "one", 10, 100.0], [100, "two", 20, 100.0]]
    );
    assert_rows!(host, "SELECT GpuTime, WallTime FROM busy", [[10, 10], [20, 20]]);
}

#[test]
fn events_with_missing_rows_are_counted() {
    let cut = "DELETE FROM rocpd_info_thread@; DELETE FROM rocpd_info_queue@; DELETE FROM \
        rocpd_info_kernel_symbol@ WHERE id = 2";
    let host = trace().kernel("a", 0..10).kernel("b", 10..30).edit(cut).build();
    assert_rows!(host, "SELECT Name, Calls FROM kernels_summary", [[null, 1], ["a", 1]]);
    assert_rows!(host, "SELECT name, tid FROM rocprof_events", [["a", null], [null, null]]);
    assert_rows!(
        host,
        "SELECT detail FROM rocprof_findings",
        [["No queue row for 2 events, no thread row for 2 events, no name or symbol row for \
                1 event."]]
    );
}

#[test]
fn kernels_group_by_full_short_or_mangled_name() {
    let host = trace()
        .symbol_kernel("void ns::k<int>(int*)", "m1", 0..4)
        .symbol_kernel("void ns::k<int>(int*)", "m2", 0..3)
        .kernel("void ns::k<float>(float*)", 0..2)
        .kernel("void (anonymous namespace)::k(int)", 0..1)
        .build();
    let groups =
        |names| host.rows(&format!("SELECT name FROM rocprof_summary WHERE names = '{names}'"));
    assert_eq!([groups("full").len(), groups("MANGLED").len()], [3, 4]);
    assert_eq!((groups("short"), groups("none")), (vec![json!(["k"])], vec![json!([null])]));
    assert_error!(
        host,
        "SELECT * FROM rocprof_summary WHERE names = 'shrot'",
        "did you mean short"
    );
}

#[test]
fn short_names() {
    let host = Host::empty();
    for (name, short) in [
        ("_ZN2ns5scaleIfEEvPT_.kd", "scale"),
        ("_Z6kernelPf [clone .kd]", "kernel"),
        ("transpose(int const*, int*) [clone .kd]", "transpose"),
        ("Cijk_Ailk_MT64x64.kd", "Cijk_Ailk_MT64x64"),
        (
            "void at::native::vec<4, f<(a>b)>(int)::{lambda(float)#1}, std::array<char*, 2ul> \
                >(int)",
            "vec",
        ),
        ("unsigned long* a::b<c<d>>::run(int) const", "run"),
        ("main::{lambda(int)#1}::operator()(int) const", "operator()"),
        ("outer(int)::inner(float)", "inner"),
        ("_Znot_mangled", "_Znot_mangled"),
        ("<<(", "<<("),
    ] {
        assert_rows!(host, format!("SELECT rocprof_short_name({})", literal(name)), [[short]]);
    }
}

#[test]
fn categories_and_allocations_find_their_views() {
    let host = trace()
        .region("rocm_hip_api", "hipFree", 0..1)
        .region("HIP_RUNTIME_API", "hipFree", 0..2)
        .each(
            ["HSA_CORE_API", "RCCL_API", "ROCDECODE_API", "ROCJPEG_API", "OMPT"],
            |trace, category| trace.region(category, category, 0..5),
        )
        .allocation("ALLOC", "REAL", 8, 0..7)
        .allocation("ALLOC", "SCRATCH", 8, 0..4)
        .allocation("FREE", "REAL", 8, 0..1)
        .build();
    let totals = |view: &str| host.rows(&format!(r#"SELECT Name, "DURATION (nsec)" FROM {view}"#));
    for (view, rows) in [
        ("hip", json!([["hipFree", 3]])),
        ("hsa", json!([["HSA_CORE_API", 5]])),
        ("rccl", json!([["RCCL_API", 5]])),
        ("rocdecode", json!([["ROCDECODE_API", 5]])),
        ("rocjpeg", json!([["ROCJPEG_API", 5]])),
        ("ompt", json!([["OMPT", 5]])),
        ("memory_allocations", json!([["ALLOC", 11], ["FREE", 1]])),
        ("scratch_memory", json!([["ALLOC", 4]])),
    ] {
        assert_eq!(
            json!([totals(&format!("{view}_summary")), totals(&format!("{view}_summary_by_rank"))]),
            json!([rows, rows])
        );
    }
}

#[test]
fn attached_traces_with_other_columns_are_read_together() {
    let (host, folder) = (trace().kernel("k", 0..10).build(), folder());
    let other = trace()
        .newer_columns()
        .kernel("k", 100..130)
        .copy(Direction::ToDevice, 8, 0..5)
        .write(folder.path().join("b.db"));
    host.run(&format!(
        "ATTACH {} AS \"odd ` name\"; ATTACH ':memory:' AS scratch; CREATE TABLE \
        scratch.rocprof_summary(x)",
        literal(other)
    ));
    assert_rows!(
        host,
        "SELECT name, total_calls, total_duration FROM top",
        [["k", 2, 0.04], ["MEMORY_COPY_HOST_TO_DEVICE", 1, 0.005]]
    );
}

#[test]
fn views_equal_those_stored_in_the_trace() {
    let host = trace()
        .kernel("a", 0..1001)
        .kernel("a", 0..2)
        .copy(Direction::ToHost, 8, 5..50)
        .call("hipFree", 0..70)
        .stored_views()
        .build();
    for view in ["top", "top_kernels", "busy"] {
        assert_rows!(
            host,
            format!("SELECT * FROM temp.{view}"),
            host.rows(&format!("SELECT * FROM main.{view}"))
        );
    }
}

#[test]
fn processes_show_the_rank_and_nothing_else_of_the_environment() {
    let environment = r#"UPDATE rocpd_info_process@ SET environment = '{"SLURM_PROCID": "9", "PMI_RANK": " 3", "KEY": "hunter2"}'"#;
    let host = varied().edit(environment).build();
    assert_rows!(
        host,
        "SELECT process, rank, pid, hostname, command, pass, start_ns, end_ns FROM \
            rocprof_processes",
        [[0, 3, 100, "node-a", "python serve.py", null, 1, 59900]]
    );
    let shown = json!([
        everything(&host),
        host.rows("SELECT rocprof_report()"),
        host.rows("SELECT * FROM rocprof_status")
    ]);
    assert!(!shown.to_string().contains("hunter2"));
}

#[test]
fn what_is_no_trace_is_named() {
    let (host, folder) = (Host::empty(), folder());
    assert_error!(host, "SELECT * FROM top", "no trace is open", "rocprof_open(");
    for (number, (schema, what)) in [
        ("rocpd_op(x); CREATE TABLE rocpd_api(x)", "the table rocpd_string"),
        ("KERN(x)", "a column KernelName"),
        ("cats(x)", "it has cats"),
    ]
    .into_iter()
    .enumerate()
    {
        let other = Host::open(folder.path().join(number.to_string()));
        other.run(&format!("CREATE TABLE {schema}"));
        assert_error!(other, "SELECT * FROM rocprof_summary", what);
        assert_error!(host, format!("SELECT rocprof_open({})", literal(other.path())), what);
    }
    assert_error!(
        host,
        format!(
            "SELECT rocprof_open({})",
            literal(write(folder.path().join("a.csv"), "a,b\n".repeat(99)))
        ),
        "a.csv",
        "no SQLite database"
    );
    let version_4 =
        trace().edit("ALTER TABLE rocpd_kernel_dispatch@ RENAME start TO start_id").build();
    assert_error!(version_4, "SELECT * FROM top", "schema version 4");
}
