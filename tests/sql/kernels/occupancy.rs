//! Occupancy: the rules, what each profiler's counts mean, and the finding.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::*;

fn on(architecture: &str) -> TraceBuilder {
    let rename = format!("UPDATE rocpd_info_agent@ SET name = '{architecture}' WHERE type = 'GPU'");
    trace().lds(0).edit(&rename)
}

#[test]
fn the_function_answers_for_models_and_architectures() {
    let host = trace().kernel("k", 1..2).build();
    let cases = [
        ("'MI300X', 256, 128", json!(4.0)),
        ("'MI300X', 256, 129", json!(3.0)),
        ("'MI300X', 64, 8, 21845", json!(0.5)),
        ("'MI300X', 256, 8, 0, 81", json!(7.0)),
        ("'MI100', 128, 8", json!(8.0)),
        ("'Radeon VII', 256, 24", json!(10.0)),
        ("'GFX1250', 128, 272", json!(3.0)),
        ("'gfx90a:sramecc+:xnack-', 256, 0", json!(8.0)),
        ("'trace', 256, 256", json!(2.0)),
        ("'MI300X', 1024, 136", json!(0.0)),
        ("'RX 9070 XT', 256, 32, 65537", json!(0.0)),
        ("'MI300X', 1, 9223372036854775807, 9223372036854775807, 9223372036854775807", json!(0.0)),
        ("'MI300X', 256, NULL", json!(null)),
        ("NULL, 256, 8", json!(null)),
    ];
    for (arguments, waves) in cases {
        assert_rows!(host, format!("SELECT rocprof_waves_per_simd({arguments})"), [[waves]]);
    }
    let errors = [
        ("'MI300X', 0, 8", "from 1 to 1024"),
        ("'MI300X', 64, -8", "vgprs to be 0 or more"),
        ("'gfx803', 64, 8", "gfx1250"),
        ("'MI3000', 64, 8", "unknown device"),
        ("7, 64, 8", "no such GPU"),
    ];
    for (arguments, part) in errors {
        assert_error!(host, format!("SELECT rocprof_waves_per_simd({arguments})"), part);
    }
}

#[test]
fn each_kernel_and_shape_has_its_limiter_and_what_would_lift_it() {
    let rank = |rank| {
        let trace = trace().rank(rank).process("node", 100 + rank).lds(0);
        let trace = trace.registers([128, 8, 48]).shape(1824, 256).kernel("wide", 100..500);
        let trace = trace.shape(456, 256).kernel("wide", 500..800);
        let trace = trace.registers([8, 128, 112]).lds(21_504).kernel("padded", 800..1000);
        let trace = trace.registers([8, 0, 112]).lds(0).kernel("scalar", 1000..1100);
        (format!("{rank}.db"), trace.registers([8, 0, 16]).kernel("free", 1100..1150))
    };
    let (host, _folder) = job([rank(0), rank(1)]);
    assert_rows!(
        host,
        "SELECT name, calls, total_ns, vgprs, waves_per_simd, limited_by, grid_rounds, \
            vgprs_for_more, lds_for_more FROM rocprof_occupancy",
        [
            ["wide", 2, 800, 136, 3.0, "vgprs", 2.0, 128, null],
            ["wide", 2, 600, 136, 3.0, "vgprs", 0.5, 128, null],
            ["padded", 2, 400, 136, 3.0, "lds", 0.5, 128, 16384],
            ["scalar", 2, 200, 8, 6.0, "sgprs", 0.25, null, null],
            ["free", 2, 100, 8, 8.0, "slots", 0.1875, null, null]
        ]
    );
}

#[test]
fn halved_counts_are_told_by_all_symbols_whatever_the_window() {
    const VGPRS: &str = "SELECT vgprs FROM rocprof_occupancy(NULL, 100, 200)";
    let unused = |counts: &str| {
        format!(
            "INSERT INTO rocpd_info_kernel_symbol@ (kernel_name, arch_vgpr_count, \
                accum_vgpr_count) VALUES ('unused', {counts})"
        )
    };
    let plain = |arch| on(arch).registers([64, 0, 48]).kernel("k", 110..120);
    assert_rows!(plain("gfx950").build(), VGPRS, [[null]]);
    assert_rows!(plain("gfx950").edit(&unused("12, 0")).build(), VGPRS, [[128]]);
    assert_rows!(plain("gfx950").edit(&unused("12, 4")).build(), VGPRS, [[64]]);
    assert_rows!(plain("gfx1250").build(), VGPRS, [[null]]);
    assert_rows!(plain("gfx1250").edit(&unused("8, 0")).build(), VGPRS, [[128]]);
    assert_rows!(plain("gfx1250").edit(&unused("528, 0")).build(), VGPRS, [[64]]);
    let other = on("gfx950").process("node-a", 7).registers([12, 0, 48]).kernel("late", 900..910);
    let (host, _folder) = job([("a.db", plain("gfx950")), ("b.db", other)]);
    assert_rows!(host, VGPRS, [[128]]);
}

#[test]
fn a_count_that_needs_64_lanes_halves_the_register_file() {
    let trace = on("gfx1201").registers([96, 0, 128]).kernel("narrow", 10..30);
    let host = trace.registers([92, 0, 128]).kernel("wide", 30..40).build();
    assert_rows!(host, "SELECT waves_per_simd FROM rocprof_occupancy", [[16.0], [8.0]]);
}

#[test]
fn what_was_not_recorded_gives_no_number() {
    const ALL: &str =
        "SELECT DISTINCT workgroup_size, vgprs, waves_per_simd FROM rocprof_occupancy";
    let many = |trace: TraceBuilder| {
        trace.each(1..9, |trace, at| trace.kernel(&format!("k{at}"), at..at + 1)).build()
    };
    assert_rows!(many(trace().registers([0, 0, 0])), ALL, [[256, null, null]]);
    assert_rows!(many(trace().registers([0, 0, 0]).shape(1, 1)), ALL, [[null, null, null]]);
    assert_rows!(many(trace().registers([8, 0, 16])), ALL, [[256, 8, 8.0]]);
    assert_rows!(many(trace().registers([12, 0, 16])), ALL, [[256, null, null]]);
    assert_rows!(many(trace().registers([1024, 0, 16])), ALL, [[256, 1024, null]]);
    assert_rows!(many(on("gfx803").registers([8, 0, 16])), ALL, [[256, null, null]]);
}

#[test]
fn achieved_waves_come_from_one_pass_or_two() {
    const ACHIEVED: &str = "SELECT calls, total_ns, achieved_waves_per_simd FROM rocprof_occupancy";
    let waves = |trace: TraceBuilder| trace.counter("SQ_WAVE_CYCLES", &[200.0, 400.0]);
    let busy = |trace: TraceBuilder| trace.counter("SQ_BUSY_CU_CYCLES", &[50.0, 50.0]);
    let kernel = |end| trace().kernel("k", 10..end);
    assert_rows!(busy(waves(kernel(20))).build(), ACHIEVED, [[1, 10, 6.0]]);
    assert_rows!(waves(kernel(20)).build(), ACHIEVED, [[1, 10, null]]);
    let (host, _folder) =
        job([("pass_1/a.db", waves(kernel(20))), ("pass_2/a.db", busy(kernel(30)))]);
    assert_rows!(host, ACHIEVED, [[1, 10, 6.0]]);
}

#[test]
fn low_occupancy_is_reported_only_where_it_can_matter() {
    let found = |trace: TraceBuilder, name: &str| {
        let host = trace.kernel(name, 1000..1_001_000).build();
        host.rows("SELECT detail FROM rocprof_findings WHERE rule = 'low_occupancy'")
    };
    let heavy = || trace().registers([200, 0, 48]).shape(10_000, 256);
    let sizeless = || heavy().edit("UPDATE rocpd_info_agent@ SET extdata = '{}'");
    let start = "A SIMD holds 2 of 8 waves in 1 dispatch, which take";
    for (trace, end) in [
        (heavy(), "200 vector registers are the limit: 168 would let one more workgroup in."),
        (sizeless().shape(20_000, 256), "200 vector registers are the limit"),
        (heavy().lds(32_768), "LDS are the limit: 21504, with at most 168 vector registers, would"),
    ] {
        let rows = found(trace, "stencil");
        let detail = rows[0][0].as_str().unwrap();
        assert!(detail.starts_with(start) && detail.contains(end), "{detail}");
    }
    let quiet = [
        (heavy(), "Cijk_Ailk_Bljk_MT256x256x64"),
        (heavy(), "attn_fwd"),
        (sizeless(), "stencil"),
        (heavy(), "ncclDevKernel_Generic"),
        (heavy().shape(608, 256), "stencil"),
        (heavy().registers([128, 0, 48]), "stencil"),
        (heavy().kernel("gemm", 2_000_000..20_000_000), "stencil"),
    ];
    for (case, (trace, name)) in quiet.into_iter().enumerate() {
        assert!(found(trace, name).is_empty(), "case {case}");
    }
}

type Record = BTreeMap<String, String>;

fn number(row: &Record, column: &str) -> i64 {
    row[column].parse().unwrap()
}

/// The compiled kernels that have their GPU's default wave size and mode.
fn compiled() -> Vec<Record> {
    let mut rows = csv_rows(real_data().join("kernels/occupancy.csv"));
    rows.retain(|row| {
        row["arch"].starts_with("gfx9") || (row["wave_size"] == "32" && row["mode"] != "cu")
    });
    assert_eq!(rows.len(), 441);
    rows
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn the_function_agrees_on_compiled_kernels() {
    let host = Host::empty();
    for row in compiled() {
        let counts = ["rec_vgpr_count", "rec_accum_vgpr_count"].map(|name| number(&row, name));
        let vgprs = match &*row["arch"] {
            "gfx908" => counts[0],
            "gfx1250" => 2 * counts[0],
            _ => counts[0] + counts[1],
        };
        let sql = format!(
            "SELECT rocprof_waves_per_simd('{}', {}, {vgprs}, {}, {})",
            row["arch"], row["workgroup_size"], row["lds_bytes"], row["rec_sgpr_count"]
        );
        assert_rows!(host, sql, [[row["rule_waves_per_simd"].parse::<f64>().unwrap()]]);
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn a_trace_of_each_architecture_agrees_on_compiled_kernels() {
    let all = compiled();
    let architectures: BTreeSet<_> = all.iter().map(|row| (&*row["arch"], false)).collect();
    for (arch, is_old) in architectures.into_iter().chain([("gfx950", true)]) {
        let rows: Vec<_> = all.iter().filter(|row| row["arch"] == arch).collect();
        let trace = on(arch).each(rows.iter().zip(1..), |trace, (row, at)| {
            let mut registers = ["rec_vgpr_count", "rec_accum_vgpr_count", "rec_sgpr_count"]
                .map(|name| number(row, name));
            if is_old {
                registers = [number(row, "old_vgpr_count"), 0, registers[2]];
            }
            let trace = trace.registers(registers).lds(number(row, "lds_bytes"));
            trace.shape(9, number(row, "workgroup_size")).kernel(&format!("k{at:03}"), at..at + 1)
        });
        let found = trace
            .build()
            .rows("SELECT waves_per_simd, limited_by FROM rocprof_occupancy ORDER BY name");
        assert_eq!(found.len(), rows.len());
        for (found, row) in found.iter().zip(rows) {
            assert_eq!(found[0].as_f64(), row["rule_waves_per_simd"].parse().ok(), "{row:?}");
            let expected: &[&str] = match &*row["rule_limiter"] {
                "none" => &["slots"],
                "workgroup" => &["slots", "barriers"],
                tie if tie.contains("lds") => &["lds"],
                tie if tie.contains("barriers") => &["barriers"],
                tie if tie.contains("vgpr") => &["vgprs"],
                _ => &["sgprs"],
            };
            assert!(expected.contains(&found[1].as_str().unwrap()), "{found} for {row:?}");
        }
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn no_measured_kernel_exceeds_its_limit() {
    for row in csv_rows(real_data().join("kernels/measured_occupancy.csv")) {
        let registers = ["vgpr_count", "accum_vgpr_count", "sgpr_count"].map(|it| number(&row, it));
        let trace = on(&row["arch"]).registers(registers).lds(number(&row, "lds_bytes"));
        let host = trace.shape(9, number(&row, "workgroup_size")).kernel("k", 1..2).build();
        let limit = host.value("SELECT waves_per_simd FROM rocprof_occupancy").as_f64().unwrap();
        assert_eq!(Ok(limit), row["rule_waves_per_simd"].parse(), "{row:?}");
        assert!(row["measured_waves_per_busy_simd"].parse::<f64>().unwrap() <= limit, "{row:?}");
    }
    for workload in ["mi210_mixbench", "mi300a_stencil", "mi300x_bank_conflict", "mi350_vcopy"] {
        assert_rows!(
            Host::on(real_data().join("kernels/workloads").join(workload)),
            "SELECT DISTINCT achieved_waves_per_simd <= waves_per_simd FROM rocprof_occupancy",
            [[1]]
        );
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_halved_traces_give_the_whole_allocation() {
    let gemm = "SELECT DISTINCT vgprs FROM rocprof_occupancy WHERE name LIKE '%gemm_prefetch%'";
    for path in ["traces/converted/gfx950_gemm.db", "formats/rocprofv3-csv/gfx950_gemm"] {
        assert_rows!(Host::on(real_data().join(path)), gemm, [[32]]);
    }
    assert_rows!(
        Host::on(real_data().join("traces/recorded/gfx1250_kernels.db")),
        "SELECT DISTINCT vgprs, waves_per_simd FROM rocprof_occupancy WHERE name LIKE '%mxscale%'",
        [[272, 3.0]]
    );
}
