//! `rocprof_roofline`, `rocprof_peaks` and their findings, on built traces.

use rocprof_testkit::job::{Format, Job, Kernel, Process};

use crate::support::*;

/// What an MI300X does in a nanosecond: vector operations, and bytes of memory.
const VECTOR_PEAK: f64 = 128.0 * 304.0 * 2.1;
const MEMORY_PEAK: f64 = 5324.8;

/// Of one dispatch of 1,000 ns, by pass.
const PASSES: [&[(&str, &[f64])]; 3] = [
    &[
        ("GRBM_GUI_ACTIVE", &[2000.0; 8]),
        ("SQ_ACTIVE_INST_VALU", &[30_400.0; 2]),
        ("SQ_INSTS_VALU_FMA_F64", &[1000.0, 3000.0]),
        ("SQ_INSTS_VALU_ADD_F32", &[500.0]),
        ("TCC_EA0_RDREQ", &[10_000.0, 20_000.0]),
        ("TCC_HIT", &[1.0, 2.0]),
    ],
    &[
        ("SQ_INSTS_VALU_MFMA_MOPS_BF16", &[100.0]),
        ("SQ_INSTS_VALU_MFMA_MOPS_I8", &[7.0]),
        ("TCC_EA0_RDREQ_32B_sum", &[1000.0]),
        ("TCC_BUBBLE_sum", &[20_000.0]),
        ("TCC_MISS_sum", &[9.0]),
    ],
    &[
        ("TCC_EA0_WRREQ", &[3000.0]),
        ("TCC_EA0_WRREQ_64B", &[2000.0]),
        ("SQ_LDS_IDX_ACTIVE", &[40.0]),
        ("SQ_LDS_BANK_CONFLICT", &[10.0]),
    ],
];
const FLOPS: i64 = 128 * 4000 + 64 * 500 + 512 * 100;
const BYTES: i64 = 32 * 1000 + 128 * 20_000 + 64 * 9000 + 64 * 2000 + 32 * 1000;

fn run(rank: i64, passes: &[&[(&str, &[f64])]], calls: i64) -> Process {
    let counters = passes.iter().copied().flatten();
    let kernel = counters.fold(Kernel::new("k"), |own, (name, values)| own.counter(name, values));
    Process::rank(rank).each(1..=calls, |process, call| {
        process.kernel(kernel.clone(), 5000 * call..5000 * call + 1000)
    })
}

fn assert_whole(host: &Host, calls: i64, what: &str) {
    let found = host.rows(
        "SELECT arch, calls, total_ns, flops, matrix_flops, \
         json_extract(flops_by_type, '$.vector_f32'), \
         memory_bytes, l2_bytes, lds_bytes, intensity, tflops, memory_gbps, compute_percent, \
         memory_percent, vector_busy_percent, matrix_busy_percent, l2_hit_percent, \
         lds_conflict_percent, bound FROM rocprof_roofline",
    );
    let (flops, bytes) = (FLOPS as f64, BYTES as f64);
    let compute = (544_000.0 / VECTOR_PEAK + 51_200.0 / (16.0 * VECTOR_PEAK)) / 10.0;
    let expected = json!([[
        "gfx942",
        calls,
        1000 * calls,
        FLOPS * calls,
        51_200 * calls,
        32_000 * calls,
        BYTES * calls,
        null,
        128 * 30 * calls,
        flops / bytes,
        flops / 1e6,
        bytes / 1e3,
        compute,
        bytes / MEMORY_PEAK / 10.0,
        10.0,
        null,
        25.0,
        25.0,
        "memory"
    ]]);
    assert_close(&found.into(), &expected, what);
}

#[test]
fn every_format_gives_the_same_row_from_one_pass_or_three() {
    use Format::*;
    for format in [Rocpd, ComputeWide, ComputeLong, Rocprofv3Json, Rocprofv3Csv] {
        let (one, three) = (folder(), folder());
        Job::of([run(0, &PASSES, 2), run(1, &PASSES, 3)]).write(format, one.path());
        assert_whole(&Host::on(one.path()), 5, &format!("{format:?}, two ranks"));
        for (pass, counters) in PASSES.into_iter().enumerate() {
            Job::from(run(0, &[counters], 2).on("host", 100 + pass as i64))
                .write(format, three.path().join(format!("pass_{pass}")));
        }
        assert_whole(&Host::on(three.path()), 2, &format!("{format:?}, three passes"));
    }
}

#[test]
fn launches_that_take_turns_at_the_counters_give_the_row_of_the_passes() {
    use Format::*;
    let rotating = |sets: &[&[(&str, &[f64])]], process: Process, name: &str, calls: i64| {
        process.each((1..=calls).zip(sets.iter().cycle()), |process, (call, set)| {
            let add = |own: Kernel, (name, values): &(&str, &[f64])| own.counter(name, values);
            let at = 5000 * call + 2000 * i64::from(name != "k");
            process.kernel(set.iter().fold(Kernel::new(name), add), at..at + 1000)
        })
    };
    for format in [Rocpd, ComputeWide, ComputeLong, Rocprofv3Json, Rocprofv3Csv] {
        let (enough, too_few) = (folder(), folder());
        let process = rotating(&PASSES, Process::rank(0), "k", 7);
        Job::from(process.clone()).write(format, enough.path());
        assert_whole(&Host::on(enough.path()), 7, &format!("{format:?}"));
        // A kernel that ran once has some of the counters of FLOPs, which would give too few.
        Job::from(rotating(&PASSES, process, "rare", 1)).write(format, too_few.path());
        let rare = "SELECT flops, vector_busy_percent FROM rocprof_roofline WHERE name = 'rare'";
        assert_rows!(Host::on(too_few.path()), rare, [[null, 10.0]]);
    }
}

#[test]
fn latency_needs_the_busy_figures() {
    let bytes = ["EA0_RDREQ", "EA0_RDREQ_32B", "BUBBLE", "EA0_WRREQ", "EA0_WRREQ_64B"];
    let with = |more: &[&str]| {
        let trace = trace().kernel("k", 0..1000).counter("GRBM_GUI_ACTIVE", &[2000.0; 8]);
        let trace = trace.each(bytes, |trace, name| trace.counter(&format!("TCC_{name}"), &[1.0]));
        let host = trace.each(more, |trace, name| trace.counter(name, &[1.0])).build();
        host.value("SELECT bound FROM rocprof_roofline")
    };
    assert!(with(&["SQ_INSTS_VALU_ADD_F32"]).is_null() && with(&["SQ_ACTIVE_INST_VALU"]).is_null());
    assert_eq!(with(&["SQ_ACTIVE_INST_VALU", "SQ_VALU_MFMA_BUSY_CYCLES"]), "latency");
}

#[test]
fn an_access_of_l1_is_as_wide_as_its_peak_assumes() {
    for (architecture, bytes) in [("gfx90a", 64), ("gfx942", 128), ("gfx950", 128)] {
        let trace = trace().kernel("k", 0..1000).counter("TCP_TOTAL_CACHE_ACCESSES", &[1.0]);
        let host =
            trace.edit(&format!("UPDATE rocpd_info_agent@ SET name = '{architecture}'")).build();
        assert_rows!(host, "SELECT l1_bytes FROM rocprof_roofline", [[bytes]]);
    }
}

#[test]
fn a_trace_that_names_no_gpu_gives_only_what_is_the_same_on_all() {
    for format in [Format::RocprofV1, Format::RocprofV2] {
        let folder = folder();
        Job::from(run(0, &PASSES, 1)).write(format, folder.path());
        assert_rows!(
            Host::on(folder.path()),
            "SELECT arch, flops, l2_hit_percent, memory_bytes, compute_percent, bound, \
             missing_counters FROM rocprof_roofline",
            [[null, FLOPS, 25.0, null, null, null, null]]
        );
    }
}

#[test]
fn dispatches_that_a_pass_missed_are_left_out() {
    let folder = folder();
    for (pass, calls) in [3, 2, 3].into_iter().enumerate() {
        let path = folder.path().join(format!("pass_{pass}"));
        Job::from(run(0, &[PASSES[pass]], calls)).write(Format::Rocpd, path);
    }
    let host = Host::on(folder.path());
    assert_whole(&host, 2, "the second pass stopped early");
    host.run("SELECT rocprof_window(NULL, '1500ns')");
    assert_whole(&host, 1, "a window");
}

#[test]
fn missing_counters_are_what_completes_the_row() {
    let first = || trace().kernel("k", 0..1000).counter("TCC_EA0_RDREQ", &[5.0]);
    let host = first().build();
    assert_rows!(
        host,
        "SELECT flops, flops_by_type, memory_bytes, bound FROM rocprof_roofline",
        [[null, null, null, null]]
    );
    let missing = host.rows("SELECT value FROM rocprof_roofline, json_each(missing_counters)");
    assert_eq!(missing.len(), 34);
    let all = first().each(missing, |trace, name| trace.counter(name[0].as_str().unwrap(), &[5.0]));
    let row = all.build().rows("SELECT * FROM rocprof_roofline").remove(0);
    let row = row.as_array().unwrap();
    assert!(!row.contains(&Value::Null) && row[row.len() - 1] == "[]", "{row:?}");
    assert_rows!(trace().kernel("k", 0..9).build(), "SELECT * FROM rocprof_roofline", []);
}

#[test]
fn fetch_size_serves_only_where_it_is_right() {
    let sizes = |architecture: &str| {
        let trace = trace().kernel("k", 0..1000).counter("FETCH_SIZE", &[2.0]);
        let edit = format!("UPDATE rocpd_info_agent@ SET name = '{architecture}'");
        let host = trace.counter("WRITE_SIZE", &[1.0]).edit(&edit).build();
        host.value("SELECT memory_bytes FROM rocprof_roofline")
    };
    assert_eq!([sizes("gfx90a"), sizes("gfx1100")], [3072, 3072]);
    assert!(sizes("gfx950").is_null() && sizes("gfx1201").is_null());
}

#[test]
fn reads_have_the_sizes_of_their_architecture() {
    let radeon = trace().gpus(&[Gpu::Rx9070xt]).kernel("k", 0..1000);
    let radeon = radeon.counter("GL2C_EA_RDREQ", &[1000.0; 2]).counter("GL2C_EA_WRREQ", &[100.0]);
    assert_rows!(
        radeon.build(),
        "SELECT memory_bytes, flops, bound, instr(missing_counters, 'SQ_') FROM rocprof_roofline",
        [[256 * 2100, null, "memory", 0]]
    );
    let counters = ["RDREQ", "RDREQ_128B", "RDREQ_32B", "WRREQ", "WRREQ_64B"];
    let trace = trace().kernel("k", 0..1000).edit("UPDATE rocpd_info_agent@ SET name = 'gfx950'");
    let trace = trace
        .each(counters.into_iter().zip([10.0, 7.0, 1.0, 0.0, 0.0]), |own, (name, value)| {
            own.counter(&format!("TCC_EA0_{name}"), &[value])
        });
    assert_eq!(
        trace.build().value("SELECT memory_bytes FROM rocprof_roofline"),
        7 * 128 + 32 + 128
    );
}

#[test]
fn peaks_are_those_of_the_data_sheets() {
    let host = Host::empty();
    for (model, name, value, unit) in [
        ("MI100", "vector_f64", 11.5, "TFLOP/s"),
        ("MI100", "matrix_f16", 184.6, "TFLOP/s"),
        ("MI250X", "matrix_f64", 47.9, "TFLOP/s"),
        ("MI300X", "matrix_f16", 1307.4, "TFLOP/s"),
        ("MI300X", "matrix_i8", 2614.9, "TOP/s"),
        ("MI300X", "memory", 5324.8, "GB/s"),
        ("MI325X", "memory", 6144.0, "GB/s"),
        ("Radeon 8060S", "matrix_f16", 59.4, "TFLOP/s"),
        ("RX 7900 XTX", "memory", 960.0, "GB/s"),
        ("Radeon AI PRO R9700", "matrix_f16", 191.4, "TFLOP/s"),
    ] {
        let sql = format!(
            "SELECT round(value, 1), unit, source FROM rocprof_peaks('{model}') WHERE name = '{name}'"
        );
        assert_rows!(host, &sql, [[value, unit, "specification"]]);
    }
    assert_rows!(host, "SELECT * FROM rocprof_peaks('MI300X-CPX') WHERE name = 'memory'", []);
}

#[test]
fn findings_name_idle_kernels_and_bank_conflicts() {
    // A dispatch with these shares of the vector units' cycles, and of all cycles in conflicts.
    let kernel = |trace: TraceBuilder, (name, length, busy, conflicts): (&str, i64, f64, f64)| {
        let cycles = 2.0 * length as f64;
        let trace = trace.kernel(name, 0..length).counter("GRBM_GUI_ACTIVE", &[cycles; 8]);
        let bytes = ["EA0_RDREQ", "EA0_RDREQ_32B", "BUBBLE", "EA0_WRREQ", "EA0_WRREQ_64B"];
        trace
            .counter("SQ_ACTIVE_INST_VALU", &[304.0 * cycles * busy])
            .counter("SQ_VALU_MFMA_BUSY_CYCLES", &[1.0])
            .counter("SQ_LDS_BANK_CONFLICT", &[304.0 * cycles * conflicts])
            .counter("SQ_LDS_IDX_ACTIVE", &[608.0 * cycles * conflicts])
            .each(bytes, |trace, name| trace.counter(&format!("TCC_{name}"), &[1.0]))
    };
    let kernels = [
        ("idle", 100_000, 0.1, 0.01),
        ("conflicted", 100_000, 0.9, 0.25),
        ("halfway", 100_000, 0.4, 0.0),
        ("short", 19_000, 0.1, 0.0),
        ("minor", 10_000, 0.1, 0.25),
    ];
    assert_rows!(
        trace().each(kernels, kernel).build(),
        "SELECT rule, subject, cost_ns FROM rocprof_findings \
         WHERE rule IN ('below_roofs', 'bank_conflicts')",
        [["below_roofs", "idle", 100_000], ["bank_conflicts", "conflicted", 25_000]]
    );
}
