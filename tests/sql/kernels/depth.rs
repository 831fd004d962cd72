//! A kernel's speed of light, its busiest unit, and what changed in its counters.

use rocprof_testkit::job::Format;
use rocprof_testkit::tuned::{CONFLICTING, UNALIGNED, gemm};

use crate::compare::loops::Saved;
use crate::support::*;

fn versions(format: Format) -> [Saved; 2] {
    [gemm("gemm_v1", 30_000, CONFLICTING), gemm("gemm_v2", 43_500, UNALIGNED)]
        .map(|it| Saved::of(&it, format))
}

fn overview(host: &Host, arguments: &str) -> Value {
    let text = host.value(&format!("SELECT rocprof_kernel_overview({arguments})"));
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

#[test]
fn unaligned_accesses_are_no_bytes_and_are_named() {
    for format in [Format::Rocpd, Format::Rocprofv3Csv, Format::Rocprofv3Json] {
        let saved = versions(format);
        let [before, after] = saved.each_ref().map(|it| Host::on(it.0.path()));
        let rates = "SELECT lds_bytes / calls, bound, busiest_unit FROM rocprof_roofline LIMIT 1";
        assert_rows!(before, rates, [[268_435_456, "latency", "lds"]]);
        assert_rows!(after, rates, [[268_435_456, "memory", "lds"]]);
        assert_rows!(
            before,
            "SELECT rule FROM rocprof_findings WHERE subject GLOB 'gemm*'",
            [["bank_conflicts"]]
        );
        assert_rows!(
            after,
            "SELECT rule FROM rocprof_findings WHERE subject GLOB 'gemm*'",
            [["unaligned_lds"]]
        );
        assert_rows!(
            after,
            "SELECT metric, round(value), round(percent_of_peak), missing_counters FROM rocprof_speed_of_light \
            WHERE name = 'gemm_v2' AND metric IN ('memory_bandwidth', 'l2_hit_rate', 'lds_busy', 'unaligned_stalls')",
            [
                ["memory_bandwidth", 383.0, 7.0, "[]"],
                ["l2_hit_rate", null, null, r#"["TCC_HIT","TCC_MISS"]"#],
                ["lds_busy", 68.0, 68.0, "[]"],
                ["unaligned_stalls", 83.0, null, "[]"]
            ]
        );
    }
}

#[test]
fn a_renamed_kernel_pairs_and_the_cause_comes_before_its_symptoms() {
    let ([base, other], exports) = (versions(Format::Rocpd), folder());
    let host = Host::on(other.0.path());
    for base in [base.path(), base.export(&exports, "base.db")] {
        assert_rows!(
            host,
            format!("SELECT * FROM rocprof_counter_diff({base}) LIMIT 2"),
            [
                ["gemm_v2", "gemm_v1", "SQ_LDS_UNALIGNED_STALL", 0.0, 15_728_640.0, null],
                ["gemm_v2", "gemm_v1", "SQ_LDS_IDX_ACTIVE", 4_194_304.0, 18_874_368.0, 350.0]
            ]
        );
        let kernel = overview(&host, &format!("'gemm', {base}"));
        assert_eq!(kernel["counter_changes"][0]["counter"], "SQ_LDS_UNALIGNED_STALL");
        assert!(
            kernel["verdict"].as_str().unwrap().starts_with("It is bound by its LDS, at 68%"),
            "{kernel}"
        );
    }
    assert_error!(host, "SELECT rocprof_kernel_overview('gemm_v3')", "gemm_v2");
}

#[test]
fn a_kernels_name_does_nothing_in_the_command_that_is_printed() {
    let host = trace().kernel("a; rm -rf $HOME", 0..10).build();
    assert_eq!(
        overview(&host, "'*'")["collect"]["commands"][1],
        "rocprofv3 -i passes.json -d counters --kernel-include-regex HOME -- ./app"
    );
}

#[test]
fn every_presets_counters_are_described_and_fit_their_passes() {
    let (host, mut plans) = (Host::empty(), 0);
    let presets = "speed_of_light roofline overview compute memory caches lds stalls occupancy";
    for gpu in "gfx906 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1150 gfx1201".split(' ') {
        for preset in presets.split(' ') {
            let plan = format!("rocprof_pmc_plan('@{preset}', '{gpu}')");
            let fits = format!(
                "SELECT rocprof_pmc_check(group_concat(counter), '{gpu}') FROM {plan} GROUP BY pass"
            );
            match host.try_rows(&fits) {
                Ok(passes) => assert!(passes.iter().all(|it| it[0] == 1), "{plan}"),
                Err(error) => {
                    assert!(
                        error.contains("has none of")
                            && !["gfx90a", "gfx942", "gfx950"].contains(&gpu),
                        "{error}"
                    );
                    continue;
                }
            }
            plans += 1;
            assert_rows!(
                host,
                format!(
                    "SELECT name FROM rocprof_counters('{gpu}') WHERE description GLOB 'An event of*' \
                    AND (name IN (SELECT counter FROM {plan}) OR name || '_sum' IN (SELECT counter FROM {plan}))"
                ),
                []
            );
        }
    }
    assert!(plans > 70, "{plans}");
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn the_metrics_equal_rocprof_computes() {
    let mut compared = 0;
    for workload in ["mi300x_bank_conflict", "mi210_mixbench", "synthetic_gfx950"] {
        let folder = real_data().join("kernels/workloads").join(workload);
        let host = Host::on(&folder);
        let rows =
            host.rows("SELECT name, metric, value FROM rocprof_speed_of_light WHERE value NOTNULL");
        // It gives means of ratios, which are ours only for one dispatch.
        for expected in csv_rows(folder.join("expected_speed_of_light.csv"))
            .iter()
            .filter(|it| it["dispatches"] == "1")
        {
            for (metric, column, scale) in [
                ("vector_flops", "VALU FLOPs", 1e3),
                ("vector_integer_ops", "VALU IOPs", 1e3),
                ("matrix_integer_ops", "MFMA IOPs (Int8)", 1e3),
                ("scalar_busy", "SALU Utilization", 1.0),
                ("vector_busy", "VALU Utilization", 1.0),
                ("matrix_busy", "MFMA Utilization", 1.0),
                ("vector_memory_busy", "VMEM Utilization", 1.0),
                ("branch_busy", "Branch Utilization", 1.0),
                ("active_lanes", "VALU Active Threads", 1.0),
                ("instructions_per_cycle", "IPC", 1.0),
                ("l1_hit_rate", "vL1D Cache Hit Rate", 1.0),
                ("l1_bandwidth", "vL1D Cache BW", 1.0),
                ("l2_hit_rate", "L2 Cache Hit Rate", 1.0),
                ("write_bandwidth", "L2-Fabric Write BW", 1.0),
                ("read_latency", "L2-Fabric Read Latency", 1.0),
                ("write_latency", "L2-Fabric Write Latency", 1.0),
            ] {
                let found =
                    rows.iter().find(|row| row[0] == expected["kernel"] && row[1] == metric);
                if let (Some(found), Ok(known)) = (found, expected[column].parse::<f64>()) {
                    let error = (scale * found[2].as_f64().unwrap() - known.max(0.0)).abs();
                    assert!(error <= 1e-6 * known.abs().max(1.0), "{workload} {found} {known}");
                    compared += 1;
                }
            }
        }
    }
    assert!(compared > 2000, "{compared}");
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn a_kernel_is_judged_against_the_measured_bandwidth() {
    let host = Host::on(real_data().join("kernels/workloads/mi300x_bank_conflict"));
    // 1,344 GB/s, of 5,325 by the specification and 4,172 as measured.
    let verdict = overview(&host, "'transpose'")["verdict"].to_string();
    assert!(
        verdict.contains("25% of the peak and 32%") && verdict.contains("Bank conflicts take 94%"),
        "{verdict}"
    );
    assert_rows!(
        host,
        "SELECT properties ->> '$.measured_peaks.memory' FROM rocprof_agents('trace')",
        [[4171.5005]]
    );
}
