//! Real traces, against what ROCm's tools make of them. ROCPROF_TEST_DATA names their folder.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use crate::support::*;

fn open(path: impl AsRef<Path>) -> Host {
    Host::load(Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap())
}

fn traces(data: &Path) -> Vec<PathBuf> {
    let paths: Vec<_> = glob::glob(data.join("traces/*ed/**/*.db").to_str().unwrap())
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert_eq!(paths.len(), 11);
    paths
}

fn named(data: &Path, name: &str) -> Host {
    open(traces(data).into_iter().find(|path| path.file_stem().unwrap() == name).unwrap())
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn views_equal_the_stored_ones() {
    for path in traces(&real_data()) {
        let host = open(&path);
        // Markers are named by their message, so they are compared as a whole.
        let markers = "(SELECT Name FROM markers_summary UNION SELECT 'roctxThreadRangeA')";
        let queries = [
            "SELECT * FROM @.top_kernels ORDER BY 3 DESC, 1".into(),
            "SELECT * FROM @.busy".into(),
            format!("SELECT * FROM @.top WHERE name NOT IN {markers} ORDER BY 3 DESC, 1"),
            format!(
                "SELECT sum(total_calls), sum(total_duration), sum(percentage) FROM @.top \
                    WHERE name IN {markers}"
            ),
        ];
        for query in queries {
            assert_rows!(host, query.replace('@', "temp"), host.rows(&query.replace('@', "main")));
        }
    }
}

fn cell(text: &str) -> Value {
    if text.is_empty() {
        Value::Null
    } else {
        serde_json::from_str::<serde_json::Number>(text).map_or(text.into(), Value::Number)
    }
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn summaries_equal_those_of_rocpd_summary() {
    let data = real_data();
    let files: Vec<_> = glob::glob(data.join("expected/*/*_summary*.csv").to_str().unwrap())
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert_eq!(files.len(), 42);
    for file in files {
        let host = named(&data, file.parent().unwrap().file_name().unwrap().to_str().unwrap());
        let view = file.file_stem().unwrap().to_str().unwrap().trim_start_matches("rocm_");
        let (domain, table) = view.split_once('_').unwrap();
        let mut columns =
            vec!["Name", "Calls", "DURATION (nsec)", "PERCENT (INC)", "MIN (nsec)", "MAX (nsec)"];
        // ROCm adds up the averages and deviations of a domain's rows.
        columns.extend(["AVERAGE (nsec)", "STD_DEV"].iter().filter(|_| domain != "domain"));
        columns.extend(["ProcessID", "Hostname"].iter().filter(|_| view.ends_with("by_rank")));
        let source = match domain {
            "amd" | "cpu" => format!(
                r#"(SELECT *, total_ns AS "DURATION (nsec)", percent AS "PERCENT (INC)", min_ns AS "MIN (nsec)", max_ns AS "MAX (nsec)",
                   avg_ns AS "AVERAGE (nsec)", stddev_ns AS STD_DEV {} FROM rocprof_{table} WHERE domain = '{domain}')"#,
                if view.ends_with("by_rank") { ", pid AS ProcessID" } else { "" }
            ),
            _ => format!("temp.{view}"),
        };
        let mut expected = csv_rows(&file);
        expected
            .iter_mut()
            .for_each(|row| *row.get_mut("Name").unwrap() = row["Name"].replace("ROCM_HIP", "HIP"));
        expected.sort_by_key(|row| {
            (-row["DURATION (nsec)"].parse::<i64>().unwrap(), row["Name"].clone())
        });
        let mut expected: Vec<Vec<_>> = expected
            .iter()
            .map(|row| columns.iter().map(|column| cell(&row[*column])).collect())
            .collect();
        if domain == "domain" && file.parent().unwrap().ends_with("w7800_transpose") {
            // ROCm drops these samples, whose tracks have no thread.
            let samples = json!(["AMD", 1296, 0, 0.0, 0, 0]).as_array().unwrap().clone();
            expected.push([samples, expected[0][6..].into()].concat());
        }
        assert_rows!(
            host,
            format!("SELECT `{}` FROM {source} WHERE Name != 'MARKERS'", columns.join("`, `")),
            expected
        );
    }
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn summaries_equal_rocprofv3s_own_statistics() {
    let data = real_data();
    let host = named(&data, "gfx950_gemm");
    for (file, view) in [("kernel", "kernels"), ("domain", "domain")] {
        let (mut expected, found) = (
            csv_rows(data.join(format!("expected/gfx950_gemm/rocprofv3_{file}_stats.csv"))),
            host.rows(&format!("SELECT * FROM {view}_summary")),
        );
        expected.sort_by_key(|row| {
            (-row["TotalDurationNs"].parse::<i64>().unwrap(), row["Name"].clone())
        });
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(expected) {
            assert_eq!(found[0], expected["Name"].replace("KERNEL_DISPATCH", "KERNELS"));
            for (column, name) in
                ["Calls", "TotalDurationNs", "AverageNs", "Percentage", "MinNs", "MaxNs", "StdDev"]
                    .into_iter()
                    .enumerate()
            {
                // It prints percentages to two decimals, and 0 as the deviation of one call.
                let difference = found[column + 1].as_f64().unwrap_or(0.0)
                    - expected[name].parse::<f64>().unwrap();
                assert!(
                    difference.abs() <= if name == "Percentage" { 0.005 } else { 1e-4 },
                    "{name} of {found}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn the_parts_add_up_and_both_paths_agree_on_every_trace() {
    for path in traces(&real_data()) {
        let host = open(&path);
        let wrong = "SELECT * FROM rocprof_utilization u WHERE compute_ns + exposed_comm_ns + exposed_copy_ns + idle_ns != wall_ns
            OR idle_ns != (SELECT total(duration_ns) FROM rocprof_gaps g WHERE g.agent = u.agent)
            OR busy_ns != (SELECT rocprof_busy_ns(start_ns, end_ns) FROM rocprof_events e WHERE e.agent = u.agent)";
        assert_rows!(host, wrong, []);
        let has_counters = !host.rows("SELECT 1 FROM rocprof_counter_values").is_empty();
        let has_timeline = !path.ends_with("w7800_hip_only.db") && !has_counters;
        assert_rows!(
            host,
            "SELECT count(*) > 0 FROM rocprof_utilization",
            [[i64::from(has_timeline)]]
        );
        let folder = folder();
        let copy = Host::open(write(
            folder.path().join(path.strip_prefix(path.ancestors().nth(2).unwrap()).unwrap()),
            std::fs::read(&path).unwrap(),
        ));
        copy.run("BEGIN IMMEDIATE");
        assert!(everything(&copy) == everything(&host), "{path:?}");
    }
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn answers_that_users_reported_wrong() {
    let data = real_data();
    assert_rows!(
        named(&data, "w7800_transpose"),
        "SELECT wall_ns FROM rocprof_utilization",
        [[2_396_337_543i64]]
    );
    assert_rows!(
        named(&data, "gfx950_44k_kernels"),
        "SELECT round(busy_percent) FROM rocprof_utilization(NULL, '50%', '55%')",
        [[84]]
    );
    assert_rows!(
        named(&data, "vllm_decode"),
        "SELECT count(*) FROM rocprof_kernels(NULL, 'marker:Sampler Foward#1', \
            'marker:Sampler Foward#1')",
        [[9]]
    );
    let other = |file: &str| open(data.join("traces/other-formats").join(file));
    assert_rows!(other("matmul.rpd"), "SELECT count(*) FROM rocprof_kernels", [[29]]);
    assert_rows!(other("rocprof_v1_results.db"), "SELECT count(*) FROM rocprof_kernels", [[1004]]);
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn recorded_agents_and_counters() {
    let data = real_data();
    let agent =
        "SELECT name, cu_count, num_xcc, memory_bytes, workgroup_max_dim FROM rocprof_agents(0)";
    assert_rows!(
        named(&data, "gfx1250_kernels"),
        agent,
        [["gfx1250", 256, 8, 463_856_467_968i64, r#"{"x":1024,"y":1024,"z":1024}"#]]
    );
    assert_rows!(named(&data, "w7800_transpose"), agent, [["gfx1100", null, null, null, null]]);
    assert_rows!(named(&data, "w7800_transpose"), "SELECT * FROM rocprof_counter_values", []);
    assert_rows!(
        named(&data, "rx9070xt_counters"),
        "SELECT value, instances FROM rocprof_counter_values WHERE counter = 'SQ_WAVES'",
        [[6692, 32], [524_288, 32]]
    );
    let passes = Host::on(data.join("traces/converted/mi250x_passes"));
    assert_rows!(
        passes,
        "SELECT round(value, 3), passes FROM rocprof_metrics WHERE formula = \
            '100*TCC_HIT_sum/(TCC_HIT_sum+TCC_MISS_sum)'",
        [[99.683, 1]]
    );
    assert_rows!(
        passes,
        "SELECT round(value, 3) FROM rocprof_metrics WHERE metric = 'L2CacheHit'",
        [[99.7]]
    );
}
