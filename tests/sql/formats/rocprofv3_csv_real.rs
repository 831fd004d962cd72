//! Real CSV files of rocprofv3, against sums from elsewhere and against their rocpd forms.

use std::path::PathBuf;

use crate::support::*;

fn run(name: &str) -> PathBuf {
    real_data().join("formats/rocprofv3-csv").join(name)
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn every_run_has_the_computed_counts_and_sums() {
    let computed = std::fs::read(real_data().join("formats/computed.json")).unwrap();
    let computed: Value = serde_json::from_slice(&computed).unwrap();
    let runs = computed.as_object().unwrap().iter();
    let runs: Vec<_> = runs
        .filter_map(|(name, sums)| Some((name.strip_prefix("rocprofv3-csv/")?, sums)))
        .collect();
    assert_eq!(runs.len(), 5);
    for (name, expected) in runs {
        let host = Host::on(run(name));
        let totals = |domain: &str| {
            host.rows(&format!(
                "SELECT count(*), total(duration_ns) FROM rocprof_events WHERE domain = '{domain}'"
            ))
            .remove(0)
        };
        let number = |value: &Value| value.as_i64().unwrap_or(0);
        let kernels = |key| number(&expected[key]) + number(&expected["counter_dispatches"][key]);
        assert_eq!(
            totals("kernels"),
            json!([kernels("kernels"), kernels("kernel_ns") as f64]),
            "{name}"
        );
        let domains = [
            ("hip_api", "hip"),
            ("hsa_api", "hsa"),
            ("memory_copy", "memory_copies"),
            ("memory_allocation", "memory_allocations"),
        ];
        for (key, domain) in domains {
            let sums =
                json!([number(&expected[key]["rows"]), number(&expected[key]["total_ns"]) as f64]);
            assert_eq!(totals(domain), sums, "{name} {key}");
        }
        for (counter, sum) in expected["counter_sums"].as_object().into_iter().flatten() {
            let found = host.value(&format!(
                "SELECT sum(value) FROM rocprof_counter_values WHERE counter = '{counter}'"
            ));
            assert_close(&found, sum, counter);
        }
        everything(&host);
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn kernels_agree_with_the_profilers_own_statistics() {
    let host = Host::on(run("gfx950_gemm"));
    let own = csv_rows(run("gfx950_gemm/host0/3785403_kernel_stats.csv"));
    assert_eq!(host.value("SELECT count(*) FROM kernels_summary"), own.len());
    for row in own {
        let found = host.rows(&format!(
            "SELECT count(*), sum(duration_ns), min(duration_ns), max(duration_ns) FROM rocprof_kernels WHERE name = {}",
            literal(&row["Name"])
        ));
        let expected = ["Calls", "TotalDurationNs", "MinNs", "MaxNs"]
            .map(|key| row[key].parse::<i64>().unwrap());
        assert_eq!(found, [json!(expected)]);
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn the_manuals_samples_give_an_event_for_each_row() {
    for name in listing(run("manual_samples")) {
        let path = run("manual_samples").join(&name);
        let events =
            Host::on(&path).value("SELECT count(*) FROM rocprof_events WHERE kind != 'scratch'");
        assert_eq!(events, csv_rows(&path).len(), "{name}");
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn originals_agree_with_their_rocpd_forms() {
    // The files hold only the sums of counters, so `min`, `max` and `instances` are left out.
    let counters =
        "SELECT pass, dispatch_id, name, agent, counter, value FROM rocprof_counter_values";
    let agents = "SELECT agent, name, product_name, cu_count, num_xcc FROM rocprof_agents WHERE type = 'GPU'";
    // The conversion numbered dispatches and nodes anew, and made up streams.
    let kernels = "SELECT name, agent, start_ns, end_ns, workgroups, vgpr_count, lds_bytes FROM rocprof_kernels ORDER BY start_ns";
    let summaries = ["kernels_summary", "domain_summary", "rocprof_utilization"]
        .map(|table| format!("SELECT * FROM {table}"));
    let all: Vec<_> =
        summaries.iter().map(String::as_str).chain([counters, agents, kernels]).collect();
    for (original, converted) in [
        ("gfx950_gemm", "gfx950_gemm.db"),
        ("mi250x_passes", "mi250x_passes"),
        ("rx9070xt_counters", "rx9070xt_counters.db"),
    ] {
        let hosts =
            [run(original), real_data().join("traces/converted").join(converted)].map(Host::on);
        for sql in &all {
            assert_eq!(hosts[0].rows(sql), hosts[1].rows(sql), "{original}: {sql}");
        }
    }
}
