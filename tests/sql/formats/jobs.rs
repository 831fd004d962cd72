//! Traces of many files: opening them, listing their events, and comparing them.

use crate::support::*;

fn rank(rank: i64, time: i64) -> (String, TraceBuilder) {
    (format!("rank{rank}_results.db"), trace().rank(rank).kernel("k", 0..time))
}

#[test]
fn sixty_four_ranks_are_read_in_place() {
    let (host, folder) = job((0..64).map(|number| rank(number, 10)));
    assert_rows!(host, "SELECT count(*), sum(process = rank) FROM rocprof_processes", [[64, 64]]);
    assert_rows!(host, "SELECT Calls FROM kernels_summary", [[64]]);
    assert_eq!(listing(&folder).len(), 64);
}

#[test]
fn a_thousand_ranks_need_few_descriptors() {
    let folder = folder();
    for (name, trace) in (0..1000).map(|number| rank(number, 10)) {
        trace.prelude("PRAGMA page_size = 512").write(folder.path().join(name));
    }
    let shell = Shell::default()
        .in_folder(folder.path())
        .ulimit("-n 64")
        .env("ROCPROF_SQLITE_THREADS", "64");
    assert_eq!(
        shell.run(
            "SELECT rocprof_open('.'); SELECT Calls FROM kernels_summary; SELECT count(*) \
        FROM rocprof_kernels"
        ),
        "1000\n1000\n1000"
    );
}

#[test]
fn paths_are_files_globs_folders_and_packages() {
    let (host, folder) =
        job([rank(0, 1), rank(1, 2)].map(|(name, trace)| (format!("run/deep/{name}"), trace)));
    let root = folder.path();
    rank(2, 4).1.write(root.join("p.rpdb/listed.db"));
    rank(3, 8).1.write(root.join("p.rpdb/unlisted.db"));
    write(
        root.join("p.rpdb/index.yaml"),
        "\u{feff}rocprofiler-sdk:\r\n  rocpd:\r\n    path: .\r\n    files: [listed.db]\r\n",
    );
    let total = |path: &str| {
        host.value(&format!("SELECT total_ns FROM rocprof_summary({})", literal(root.join(path))))
    };
    assert_eq!(
        [
            total("run"),
            total("run/*/rank[1-9]*"),
            total("p.rpdb"),
            total("p.rpdb/index.yaml"),
            total(".")
        ],
        [3, 2, 4, 4, 7]
    );
    assert_error!(
        host,
        format!("SELECT rocprof_open({})", literal(root.join("nothing*"))),
        "found nothing at"
    );
}

#[test]
fn an_existing_path_is_not_a_glob_and_text_stays_text() {
    let odd = "it's 100%s%n [a]?#.db";
    let (host, folder) = job([(odd, rank(0, 1).1), ("it's 100%s%n ax#.db", rank(1, 2).1)]);
    assert_rows!(
        host,
        format!("SELECT total_ns FROM rocprof_summary({})", literal(folder.path().join(odd))),
        [[1]]
    );
    assert_error!(host, "SELECT * FROM rocprof_summary('100%s%n.db')", "'100%s%n.db'");
}

#[test]
fn a_recording_that_is_reached_twice_counts_once() {
    let (first, second) = (rank(0, 1).1, rank(1, 2).1.newer_columns());
    let (host, folder) =
        job([("a.db", first.clone()), ("merged.db", first.clone()), ("merged.db", second)]);
    std::os::unix::fs::symlink(folder.path(), folder.path().join("loop")).unwrap();
    assert_rows!(host, format!("SELECT rocprof_open({0}, {0})", literal(&folder)), [[2]]);
    // The same suffix and process with other events is another recording.
    first.kernel("more", 0..4).write(folder.path().join("edited.db"));
    assert_rows!(
        host,
        format!("SELECT sum(total_ns) FROM rocprof_summary({})", literal(&folder)),
        [[8]]
    );
}

#[test]
fn a_copy_with_the_same_times_and_other_names_is_another_recording() {
    let header = "Index,KernelName,BeginNs,EndNs\n";
    let folder = folder();
    for (file, kernel) in [("a.csv", "old"), ("b.csv", "new"), ("c.csv", "new")] {
        write(folder.path().join(file), format!("{header}0,{kernel},1,2\n"));
    }
    assert_rows!(Host::on(folder.path()), "SELECT name FROM rocprof_kernels", [["old"], ["new"]]);
}

#[test]
fn other_databases_are_skipped_but_a_damaged_trace_is_an_error() {
    let (host, folder) = job([rank(0, 5)]);
    Host::open(folder.path().join("notes.db")).run("CREATE TABLE notes(x)");
    write(folder.path().join("._rank0_results.db"), "resource fork");
    let open = format!("SELECT rocprof_open({})", literal(&folder));
    assert_rows!(host, open, [[1]]);
    assert_rows!(
        host,
        "SELECT count(*) FROM rocprof_status WHERE state = 'passed over' AND detail LIKE \
            '%notes.db%'",
        [[1]]
    );
    let whole = std::fs::read(folder.path().join("rank0_results.db")).unwrap();
    for length in [0, whole.len() / 2] {
        write(folder.path().join("rank1_results.db"), &whole[..length]);
        assert_error!(host, open, "rank1_results.db");
        assert_rows!(host, "SELECT total_ns FROM rocprof_summary", [[5]]);
    }
}

#[test]
fn open_with_no_path_goes_back_to_the_main_database() {
    let (host, (_, folder)) = (trace().kernel("main", 0..1).build(), job([rank(0, 5)]));
    host.rows(&format!("SELECT rocprof_open({})", literal(&folder)));
    assert_rows!(host, "SELECT name FROM top", [["k"]]);
    assert_rows!(host, "SELECT rocprof_open()", [[1]]);
    assert_rows!(host, "SELECT name FROM top", [["main"]]);
}

#[test]
fn events_and_kernels_have_every_column() {
    let host = trace()
        .rank(4)
        .gpu(1)
        .queue(3)
        .stream(5)
        .thread(77)
        .range("outer", 0..100)
        .range("inner", 5..30)
        .launch(10..20);
    let host = host.shape(10, 64).scratch(8).symbol_kernel("void f(int)", "_Z1fi", 26..40).copy(
        Direction::ToHost,
        512,
        50..60,
    );
    let host = host
        .edit("UPDATE rocpd_kernel_dispatch@ SET grid_size_y = 3, workgroup_size_y = 2")
        .build();
    assert_rows!(
        host,
        "SELECT * FROM rocprof_kernels",
        [[
            0,
            4,
            1,
            "void f(int)",
            "f",
            "_Z1fi",
            1,
            3,
            5,
            26,
            40,
            14,
            640,
            3,
            1,
            64,
            2,
            1,
            20,
            104,
            0,
            48,
            4096,
            8,
            3,
            "hipLaunchKernel",
            6,
            "inner",
            2
        ]]
    );
    assert_rows!(
        host,
        "SELECT * FROM rocprof_events WHERE launch_id = 3",
        [
            [0, 4, "kernel", "kernels", "void f(int)", 1, 3, 5, 77, 26, 40, 14, null, 3],
            [
                0,
                4,
                "copy",
                "memory_copies",
                "MEMORY_COPY_DEVICE_TO_HOST",
                1,
                null,
                5,
                77,
                50,
                60,
                10,
                512,
                3
            ],
            [0, 4, "region", "hip", "hipLaunchKernel", null, null, null, 77, 10, 20, 10, null, 3],
        ]
    );
}

#[test]
fn a_constraint_keeps_other_tables_from_being_read() {
    let host = varied().edit("UPDATE rocpd_region@ SET start = 'soon'").build();
    assert_error!(host, "SELECT count(*) FROM rocprof_events", "column start");
    for query in [
        "rocprof_events WHERE kind = 'kernel'",
        "rocprof_events WHERE domain = 'memory_copies'",
        "rocprof_kernels",
    ] {
        assert_rows!(host, format!("SELECT count(*) FROM {query}"), [[60]]);
    }
    assert_rows!(host, "SELECT sum(Calls) FROM kernels_summary", [[60]]);
}

#[test]
fn imbalance_counts_a_rank_that_never_ran_a_kernel_as_zero() {
    let launcher = ("launcher.db".to_string(), trace().call("hipInit", 0..5));
    let (host, _folder) = job([
        rank(0, 10),
        rank(1, 50),
        ("r2.db".into(), trace().rank(2).kernel("other", 0..3)),
        launcher,
    ]);
    assert_rows!(
        host,
        "SELECT * FROM rocprof_imbalance WHERE name = 'k'",
        [[null, "kernels", "k", 2, 0, 50, 20.0, 2, 2, 1, 1, 150.0]]
    );
}

#[test]
fn diff_has_welchs_test_and_names_of_one_side() {
    let side = |times: &[i64], only| {
        trace().each(times, |trace, time| trace.kernel("k", 0..*time)).kernel(only, 0..1)
    };
    let (host, folder) = job([
        ("base/a.db", side(&[10, 12, 14], "gone")),
        ("other/a.db", side(&[20, 22, 24], "new")),
    ]);
    let (base, other) = (literal(folder.path().join("base")), literal(folder.path().join("other")));
    // t = sqrt(37.5) on 4 degrees of freedom, whose tail has a closed form.
    let sine = (37.5f64 / 41.5).sqrt();
    let p_value = 1.0 - sine * (1.0 + (1.0 - sine * sine) / 2.0);
    let expected = json!([
        ["kernels", "k", 3, 3, 36, 66, 30, 12.0, 22.0, 22.0 / 12.0, p_value],
        ["kernels", "gone", 1, 0, 1, 0, -1, 1.0, null, null, null],
        ["kernels", "new", 0, 1, 0, 1, 1, null, 1.0, null, null],
    ]);
    assert_rows!(host, format!("SELECT * FROM rocprof_diff({base}, {other})"), expected);
    assert_rows!(host, format!("SELECT * FROM rocprof_diff({base})"), expected);
    assert_rows!(
        host,
        format!(
            "SELECT base_total_ns, total_ns FROM rocprof_diff({base}, {other}, '50%', NULL, \
                'clipped')"
        ),
        [[15, 30]]
    );
    assert_error!(
        host,
        format!("SELECT * FROM rocprof_diff({})", literal(&folder)),
        "nothing but the base"
    );
}

#[test]
fn a_package_lists_one_file_or_wildcards_too() {
    let (host, folder) =
        job([rank(0, 1), rank(1, 2)].map(|(name, trace)| (format!("p[1].rpdb/{name}"), trace)));
    let package = folder.path().join("p[1].rpdb");
    let open = |files: &str| {
        write(
            package.join("index.yaml"),
            format!("rocprofiler-sdk: {{rocpd: {{files: {files}}}}}"),
        );
        host.try_rows(&format!("SELECT rocprof_open({})", literal(&package)))
    };
    for (files, count) in
        [("rank1_results.db", 1), ("'*.db'", 2), ("['rank[0]*', rank1_results.db]", 2), ("'*'", 2)]
    {
        assert_eq!(open(files), Ok(vec![json!([count])]), "{files}");
    }
    let error = open("[rank0_results.db, 'lost*']").unwrap_err();
    assert!(error.contains("index.yaml") && error.contains("lost*"), "{error}");
}

#[test]
fn an_unreadable_folder_is_named_with_the_cause() {
    use std::os::unix::fs::PermissionsExt;
    let (_, folder) = job([rank(0, 1), ("private/b.db".into(), rank(1, 2).1)]);
    let permit = |path: &str, mode| {
        let permissions = std::fs::Permissions::from_mode(mode);
        std::fs::set_permissions(folder.path().join(path), permissions).unwrap();
    };
    permit("private", 0o000);
    for path in [".", "*/*.db"] {
        let shell = Shell::default().in_folder(folder.path()).without_privileges();
        let error = shell.error(&format!("SELECT rocprof_open('{path}')"));
        for part in ["private' cannot be read", "Permission denied", "name the files"] {
            assert!(error.contains(part), "{error}");
        }
    }
    permit("private", 0o755);
}
