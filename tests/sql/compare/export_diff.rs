//! An export as a side of `rocprof_diff`.

use std::path::{Path, PathBuf};

use crate::support::*;

const NAMES: [&str; 5] = ["full", "short", "label", "category", "none"];

/// Paths as literals: the trace, and its export.
fn saved(trace: TraceBuilder, folder: &TempDir, name: &str) -> [String; 2] {
    let trace = trace.write(folder.path().join(format!("{name}.db")));
    let export = literal(folder.path().join(format!("{name}_export.db")));
    Host::on(&trace).rows(&format!("SELECT rocprof_export({export})"));
    [literal(trace), export]
}

#[test]
fn an_export_compares_as_its_trace_does() {
    let (folder, host) = (folder(), Host::empty());
    // Two full names with one short name, and a marker that is both a range and an instant.
    let base = varied_over(20).kernel("void ns::k1<float>(float)", 90_000..90_900).mark("step", 7);
    let bases = saved(base, &folder, "base");
    let others = saved(varied().kernel("new", 90_000..90_010), &folder, "other");
    host.rows("SELECT rocprof_categorize('*k[12]*', 'mine')");
    for names in NAMES {
        let diff = |base: &str, other: &str| {
            host.rows(&format!(
                "SELECT *, change_kind, delta_share_percent FROM rocprof_diff({base}, {other}) \
                WHERE names = '{names}'"
            ))
        };
        let expected = diff(&bases[0], &others[0]);
        assert!(expected.len() >= 4);
        for (base, other) in [(0, 1), (1, 0), (1, 1)] {
            assert_close(&json!(diff(&bases[base], &others[other])), &json!(expected), names);
        }
    }
}

#[test]
fn a_window_cuts_the_trace_and_not_the_export() {
    let folder = folder();
    let [_, export] = saved(varied(), &folder, "base");
    let host = varied().build();
    host.rows("SELECT rocprof_window(0, 2000)");
    let calls = format!(
        "SELECT base_calls, calls FROM rocprof_diff({export}) WHERE names = 'none' AND domain = 'kernels'"
    );
    assert_rows!(host, calls, [[60, 2]]);
    for names in ["mangled", "region"] {
        assert_error!(host, calls.replace("none", names), "base", "no mangled or region names");
    }
    host.rows("SELECT rocprof_restrict()");
    assert_error!(host, calls, "rocprof_restrict()");
}

#[test]
fn an_altered_export_is_an_error() {
    let folder = folder();
    let [trace, export] = saved(varied_over(3), &folder, "base");
    let editor = rusqlite::Connection::open(folder.path().join("base_export.db")).unwrap();
    for (edit, cause) in [
        ("UPDATE summary SET calls = 9223372036854775807, stddev_ns = 1", "64 bits"),
        ("UPDATE summary SET calls = 0", "was altered"),
        ("DROP TABLE summary; CREATE VIEW summary AS SELECT 1", "the table summary"),
    ] {
        editor.execute_batch(edit).unwrap();
        let query = format!("SELECT * FROM rocprof_diff({trace}, {export}) WHERE names = 'none'");
        assert_error!(Host::empty(), query, cause);
    }
}

/// Every table of the file is readable, and it is the same as itself.
fn check_format_1(path: &Path) -> Host {
    let host = Host::open(path);
    assert_rows!(host, "SELECT format_version FROM export_info", [[1]]);
    for line in include_str!("../report/export_format_1.txt").lines() {
        let (table, columns) = line.split_once('|').unwrap();
        let names = format!("SELECT group_concat(name) FROM pragma_table_info('{table}')");
        assert_eq!(host.value(&names), columns);
        host.rows(&format!("SELECT * FROM {table}"));
    }
    let (path, total) = (literal(path), host.value("SELECT sum(total_ns) FROM summary"));
    for names in NAMES {
        let sums = format!(
            "SELECT sum(total_ns), group_concat(DISTINCT change_kind) FROM rocprof_diff({path}, {path}) \
            WHERE names = '{names}'"
        );
        assert_eq!(host.rows(&sums), [json!([total, "same"])]);
    }
    host
}

/// The first release wrote the fixture from rank 0 of `samples::small()`.
#[test]
fn a_file_of_the_first_release_opens_whole_and_is_a_side() {
    let path = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/export_format_1.db");
    check_format_1(&path);
    assert_rows!(
        trace().kernel("Cijk_Ailk_Bljk_SB_MT64x64x16", 10..5010).build(),
        format!(
            "SELECT base_calls, base_total_ns, delta_ns, change_kind FROM rocprof_diff({}) \
            WHERE names = 'category' AND name = 'gemm'",
            literal(path)
        ),
        [[2, 4200, 800, "slower"]]
    );
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn a_real_file_of_the_first_release_opens_whole_and_is_a_side() {
    let path = real_data().join("released/export_format_1.db");
    let other = literal(real_data().join("traces/recorded/mi308x_transpose.db"));
    assert_rows!(
        check_format_1(&path),
        format!(
            "SELECT base_calls, base_total_ns, change_kind FROM rocprof_diff({}, {other}) \
            WHERE name = 'gemm_prefetch'",
            literal(&path)
        ),
        [[210, 1_081_646, "gone"]]
    );
}
