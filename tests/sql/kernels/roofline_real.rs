//! The roofline of rocprof-compute's workloads, against known answers and its own analysis.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::support::*;

const WORKLOADS: [&str; 5] =
    ["mi210_mixbench", "mi300a_stencil", "mi300x_bank_conflict", "mi350_vcopy", "synthetic_gfx950"];

fn workload(name: &str) -> PathBuf {
    real_data().join("kernels/workloads").join(name)
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn kernels_with_known_answers() {
    let host = Host::on(workload("mi210_mixbench"));
    let rows =
        host.rows("SELECT name, flops, bound FROM rocprof_roofline WHERE name LIKE '%<double%'");
    assert_eq!(rows.len(), 33);
    let mut bounds = BTreeMap::new();
    for row in &rows {
        let last = row[0].as_str().unwrap().split("u>").next().unwrap().rsplit(' ').next();
        let k: i64 = last.unwrap().parse().unwrap();
        assert_eq!(row[1], 4_194_304 * (16 * k + 8), "{row}");
        bounds.insert(k, row[2].as_str().unwrap());
    }
    assert_eq!([bounds[&0], bounds[&256]], ["memory", "compute"]);
    let host = Host::on(workload("mi300x_bank_conflict"));
    assert_rows!(
        host,
        "SELECT memory_bytes, l2_bytes, l1_bytes, lds_bytes, round(lds_conflict_percent, 1) \
         FROM rocprof_roofline",
        [[8_400_384, 8_388_608, 16_777_216, 8_388_608, 93.9]]
    );
    assert_eq!(
        host.value("SELECT count(*) FROM rocprof_findings WHERE rule = 'bank_conflicts'"),
        1
    );
    assert_rows!(
        Host::on(workload("mi350_vcopy")),
        "SELECT memory_bytes, intensity, l2_bytes / calls, value \
         FROM rocprof_roofline, json_each(missing_counters) WHERE value LIKE 'TCC%'",
        [[null, null, 16 << 20, "TCC_EA0_RDREQ_128B"]]
    );
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn multiplexed_counters_give_the_rates_of_the_passes() {
    const SETS: usize = 5;
    let (real, folder) = (workload("mi300a_stencil"), folder());
    std::fs::copy(real.join("sysinfo.csv"), folder.path().join("sysinfo.csv")).unwrap();
    let shared = ["GPU_ID", "Kernel_Name", "Grid_Size", "Start_Timestamp", "End_Timestamp"];
    let mut long = csv::Writer::from_path(folder.path().join("results_pmc_perf_0.csv")).unwrap();
    long.write_record(shared.iter().chain(&["Dispatch_ID", "Counter_Name", "Counter_Value"]))
        .unwrap();
    for (row, first) in csv_rows(real.join("pmc_perf.csv")).iter().zip((1..).step_by(SETS)) {
        let is_counter =
            |name: &str| ["SQ_", "TCC_", "GRBM_"].iter().any(|it| name.starts_with(it));
        for (place, (name, value)) in row.iter().filter(|(name, _)| is_counter(name)).enumerate() {
            let dispatch = (first + place % SETS).to_string();
            long.write_record(
                shared.map(|name| &row[name]).into_iter().chain([&dispatch, name, value]),
            )
            .unwrap();
        }
    }
    drop(long);
    let rates = "SELECT tflops, memory_gbps, bound FROM rocprof_roofline LIMIT 2 OFFSET 1";
    let [found, expected] =
        [folder.path(), &real].map(|path| Value::from(Host::on(path).rows(rates)));
    assert_close(&found, &expected, "the stencil");
    assert_eq!(format!("{:.2}", found[0][0].as_f64().unwrap()), "1.54");
}

fn assert_near(ours: &Value, theirs: f64, what: &str) {
    let is_near = ours.as_f64().is_some_and(|ours| (ours - theirs).abs() <= 1e-9 * theirs.abs());
    assert!(is_near, "{what}: {ours} against {theirs}");
}

/// Some columns of a kernel's row. Its name may have lost rocprof's suffix.
fn row_of(host: &Host, kernel: &str, columns: &str) -> Value {
    let name = literal(kernel.trim_end_matches(" [clone .kd]").trim_end_matches(".kd"));
    let filter = format!("name IN ({name}, {})", literal(kernel));
    host.rows(&format!("SELECT {columns} FROM rocprof_roofline WHERE {filter}")).remove(0)
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn work_and_bytes_differ_from_rocprof_compute_only_by_its_faults() {
    for name in WORKLOADS {
        let (host, expected) =
            (Host::on(workload(name)), csv_rows(workload(name).join("expected_roofline.csv")));
        assert_eq!(host.value("SELECT count(*) FROM rocprof_roofline"), expected.len());
        let (is_gfx90a, is_gfx950) = (name == "mi210_mixbench", name.contains("50"));
        let dispatches = csv_rows(workload(name).join("pmc_perf.csv"));
        for theirs in &expected {
            let (kernel, figure) =
                (&theirs["kernel"], |column: &str| theirs[column].parse::<f64>().unwrap());
            let calls = figure("dispatches");
            let ours = |column: &str| row_of(&host, kernel, column)[0].clone();
            let check = |column: &str, mean: f64| {
                assert_near(&ours(column), mean * calls, &format!("{name}, {kernel}, {column}"));
            };
            let mean = |counter: &str| {
                let own = dispatches.iter().filter(|row| row["Kernel_Name"] == *kernel);
                own.map(|row| row[counter].parse::<f64>().unwrap()).sum::<f64>() / calls
            };
            check("calls", 1.0);
            // Their mean is of times with fractions of a nanosecond.
            assert!((ours("total_ns").as_f64().unwrap() / calls - figure("avg_ns")).abs() <= 1.0);
            check("vector_flops", figure("valu_flops"));
            for kind in ["f16", "bf16", "f32", "f64", "f8", "f6f4"] {
                let column = format!("coalesce(json_extract(flops_by_type, '$.matrix_{kind}'), 0)");
                check(&column, figure(&format!("mfma_{kind}")));
            }
            check("flops", figure("total_flops"));
            // Their fault: from gfx942 on, the roofline has 64 bytes an access, and the peak 128.
            check("l1_bytes", figure("l1_bytes") * if is_gfx90a { 1.0 } else { 2.0 });
            // Their fault: from gfx942 on, a 128-byte read of L2 counts as 64.
            let missed = if is_gfx90a { 0.0 } else { 64.0 * mean("TCP_TCC_READ_REQ_sum") };
            check("l2_bytes", figure("l2_bytes") + missed);
            // Their fault: gfx950's LDS is taken to have 32 banks.
            check("lds_bytes", figure("lds_bytes") * if is_gfx950 { 2.0 } else { 1.0 });
            if is_gfx950 {
                // Their fault: 128-byte reads of memory count as 64, for lack of their counter.
                assert_eq!(ours("memory_bytes"), Value::Null);
            } else {
                check("memory_bytes", figure("hbm_bytes"));
                assert_near(&ours("intensity"), figure("ai_hbm"), kernel);
            }
        }
    }
}

/// Their figures are means of each dispatch's ratio, so only single dispatches compare.
#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn percentages_equal_the_speed_of_light() {
    let mut compared = 0;
    for name in WORKLOADS {
        let host = Host::on(workload(name));
        let expected = csv_rows(workload(name).join("expected_speed_of_light.csv"));
        for theirs in expected.iter().filter(|row| row["dispatches"] == "1") {
            let columns = "vector_busy_percent, matrix_busy_percent, l2_hit_percent";
            let ours = row_of(&host, &theirs["kernel"], columns);
            let metrics = ["VALU Utilization", "MFMA Utilization", "L2 Cache Hit Rate"];
            for (place, metric) in metrics.into_iter().enumerate() {
                let what = format!("{name}, {}, {metric}", theirs["kernel"]);
                assert_near(&ours[place], theirs[metric].parse().unwrap(), &what);
            }
            compared += 1;
        }
    }
    assert!(compared > 160, "{compared}");
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn peaks_differ_from_rocprof_compute_only_by_its_faults() {
    for name in WORKLOADS {
        let (host, mut compared) = (Host::on(workload(name)), 0);
        let is_gfx950 = name.contains("50");
        for theirs in csv_rows(workload(name).join("expected_peaks.csv")) {
            let (peak, factor) = match theirs["metric"].as_str() {
                "VALU FLOPs" => ("vector_f64", 1e-3),
                "MFMA FLOPs (F8)" => ("matrix_f8", 1e-3),
                "MFMA FLOPs (BF16)" => ("matrix_bf16", 1e-3),
                "MFMA FLOPs (F16)" => ("matrix_f16", 1e-3),
                "MFMA FLOPs (F32)" => ("matrix_f32", 1e-3),
                "MFMA FLOPs (F64)" => ("matrix_f64", 1e-3),
                "MFMA IOPs (Int8)" => ("matrix_i8", 1e-3),
                // Their fault: 16834 for 16384.
                "MFMA FLOPs (F6F4)" => ("matrix_f6f4", 1e-3 * 16384.0 / 16834.0),
                // Their fault: 32 banks on gfx950.
                "Theoretical LDS Bandwidth" => ("lds", if is_gfx950 { 2.0 } else { 1.0 }),
                "vL1D Cache BW" => ("l1", 1.0),
                "L2 Cache BW" => ("l2", 1.0),
                "L2-Fabric Read BW" => ("memory", 1.0),
                _ => continue,
            };
            let sql = format!("SELECT value FROM rocprof_peaks WHERE name = '{peak}' LIMIT 1");
            let expected = factor * theirs["peak"].parse::<f64>().unwrap();
            assert_near(&host.value(&sql), expected, &format!("{name}, {peak}"));
            compared += 1;
        }
        assert!(compared >= 10, "{name}: {compared}");
    }
}
