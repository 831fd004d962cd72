//! `rocprof_operators`, from PyTorch's own operators and from markers.

use std::collections::BTreeMap;

use rocprof_testkit::job::{Format, Job, Process};

use crate::support::*;

fn open(job: impl Into<Job>, format: Format) -> (Host, TempDir) {
    let folder = folder();
    job.into().write(format, folder.path());
    (Host::on(folder.path()), folder)
}

#[track_caller]
fn check(host: &Host, sql: &str, expected: Value) {
    assert_close(&json!(host.rows(sql)), &expected, sql);
}

fn layer(rank: i64) -> Process {
    Process::rank(rank)
        .operator("aten::linear", &[&[10, 20], &[30, 20]], 1000..2000)
        .launch(1010..1020)
        .kernel("transpose", 3000..3020)
        .operator("aten::mm", &[&[10, 20], &[20, 30]], 1100..1500)
        .range("inner", 1150..1400)
        .launch(1200..1210)
        .kernel("gemm", 3100..3200)
        .thread(7)
        .launch(1300..1310)
        .kernel("of another thread", 3300..3307)
}

#[test]
fn work_goes_to_the_innermost_operator_of_its_thread_over_all_ranks() {
    let (host, _folder) = open(Job::of([layer(0), layer(1)]), Format::Pytorch);
    let types = r#"["c10::BFloat16","c10::BFloat16"]"#;
    let expected = json!([
        ["aten::mm", "[[10,20],[20,30]]", types, 2, 800, 2, 200, 200, 12000, 0.12],
        ["aten::linear", "[[10,20],[30,20]]", types, 2, 2000, 2, 40, 240, 12000, 0.1]
    ]);
    check(&host, "SELECT * FROM rocprof_operators", expected);
}

#[test]
fn operators_are_found_in_markers_in_every_format_that_has_them() {
    let process = Process::rank(0)
        .range("model::forward", 100..900)
        .range(
            "aten::mm, seq = 1, op_id = 4, sizes = [[2, 3], [3, 4]], input_op_ids = [(0,0)]",
            110..200,
        )
        .launch(120..130)
        .kernel("gemm", 1000..1010)
        .range("aten::mm, seq = 2, op_id = 5, sizes = [[2, 3], [3, 4]]", 210..300)
        .range("aten::mm, seq = 3, sizes = [[2, 3], [3", 310..320)
        .range("load of std::vector", 400..500)
        .launch(410..420)
        .kernel("fill", 1100..1105);
    let plain = Process::rank(1).range("solver::step", 0..50).launch(1..2).kernel("k", 60..70);
    for format in [Format::Rocpd, Format::Rocprofv3Json, Format::Rocprofv3Csv, Format::Rpd3] {
        let (host, _folder) = open(Job::of([process.clone(), plain.clone()]), format);
        // The second product launched nothing, so it does not add to the rate.
        let expected = json!([
            ["aten::mm", "[[2,3],[3,4]]", null, 2, 180, 1, 10, 10, 48, 0.0048],
            ["model::forward", null, null, 1, 800, 1, 5, 15, null, null],
            ["aten::mm", null, null, 1, 10, 0, 0, 0, null, null]
        ]);
        check(&host, "SELECT * FROM rocprof_operators", expected);
        check(&host, "SELECT count(*), sum(is_operator) FROM rocprof_ranges", json!([[6, 4]]));
    }
}

#[test]
fn operators_need_no_traced_calls_and_follow_the_window() {
    let host = trace()
        .launching_range("aten::sum", 100..400)
        .kernel("outer", 1000..1001)
        .launching_range("aten::sum", 100..300)
        .kernel("reduce", 1010..1030)
        .launching_range("aten::fill_", 150..200)
        .kernel("fill", 1100..1400)
        .build();
    let sql = "SELECT name, calls, host_ns, kernels, gpu_ns, total_gpu_ns FROM rocprof_operators";
    let fill = json!(["aten::fill_", 1, 50, 1, 300, 300]);
    check(&host, sql, json!([fill, ["aten::sum", 2, 300, 2, 21, 321]]));
    check(&host, &format!("{sql}(NULL, 140, 210)"), json!([fill]));
}

#[test]
fn flops_follow_the_shapes_of_each_product() {
    type Shapes = &'static [&'static [i64]];
    let products: [(&str, Shapes, Option<i64>); 13] = [
        ("addmm", &[&[7], &[3, 5], &[5, 7], &[], &[]], Some(210)),
        ("bmm", &[&[2, 3, 5], &[2, 5, 7]], Some(420)),
        ("baddbmm", &[&[1], &[2, 3, 5], &[2, 5, 7]], Some(420)),
        ("_scaled_mm", &[&[3, 5], &[5, 7], &[], &[]], Some(210)),
        ("linear", &[&[2, 3, 5], &[7, 5], &[7]], Some(420)),
        ("matmul", &[&[4, 1, 3, 5], &[2, 5, 7]], Some(1680)),
        ("matmul", &[&[5], &[5]], Some(10)),
        ("matmul", &[&[5], &[2, 5, 7]], Some(140)),
        ("matmul", &[&[3, 3, 5], &[2, 5, 7]], None),
        ("mm", &[&[3, 5], &[6, 7]], None),
        ("mm", &[&[1 << 40, 1 << 40], &[1 << 40, 2]], None),
        ("mm", &[&[]], None),
        ("mul", &[&[3, 3], &[3, 3]], None),
    ];
    let process = Process::rank(0).kernel("k", 1..2);
    let process = process.each(products.iter().zip(1..), |process, ((name, shapes, _), at)| {
        process.operator(&format!("aten::{name}"), shapes, 100 * at..101 * at)
    });
    let (host, _folder) = open(process, Format::Pytorch);
    let expected = products.iter().map(|(.., flops)| json!([flops])).collect();
    check(&host, "SELECT flops FROM rocprof_operators ORDER BY host_ns", expected);
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_operators_agree_with_tracelens() {
    for run in ["qwen_shapes", "resnet_rank0_of_8"] {
        let folder = real_data().join("formats/kineto").join(run);
        let host = Host::on(folder.join("trace.json.gz"));
        let mut expected = BTreeMap::<String, f64>::new();
        for row in csv_rows(folder.join("expected/tracelens_ops_summary.csv")) {
            let microseconds: f64 = row["total_direct_kernel_time_sum"].parse().unwrap();
            *expected.entry(row["name"].clone()).or_default() += 1000.0 * microseconds;
        }
        // TraceLens leaves fills out.
        host.run(
            "CREATE TEMP TABLE fills AS WITH \
             calls AS MATERIALIZED (SELECT launch_id, tid, start_ns FROM rocprof_events WHERE domain = 'hip'), \
             ranges AS MATERIALIZED (SELECT name, tid, start_ns, end_ns FROM rocprof_ranges WHERE is_operator) \
             SELECT r.name, f.duration_ns, max(r.start_ns) FROM rocprof_events f \
             JOIN calls c USING (launch_id) JOIN ranges r ON r.tid = c.tid AND c.start_ns BETWEEN r.start_ns AND r.end_ns \
             WHERE f.kind = 'copy' AND f.name LIKE 'Memset%' GROUP BY f.launch_id, f.start_ns",
        );
        for (name, time) in expected {
            let found = host.value(&format!(
                "SELECT sum(gpu_ns) - (SELECT total(duration_ns) FROM fills WHERE name = '{name}') \
                 FROM rocprof_operators WHERE name = '{name}'"
            ));
            assert!((found.as_f64().unwrap() - time).abs() < 1000.0, "{name}: {found}, {time}");
        }
        if run == "qwen_shapes" {
            let sql =
                "SELECT sum(calls), sum(gpu_ns) FROM rocprof_operators WHERE name = 'aten::mm'";
            check(&host, sql, json!([[96, 8_663_617]]));
            let sql = format!("{sql} AND input_shapes = '[[8944,1024],[1024,2816]]'");
            check(&host, &sql, json!([[48, 5_308_273]]));
        }
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn a_real_rpd_trace_and_its_conversion_have_the_same_operators() {
    let (packed, folder) = (real_data().join("formats/rpd/vllm_decode.rpd.gz"), folder());
    let unpacked = std::process::Command::new("gzip").arg("-dc").arg(packed).output().unwrap();
    let rpd = Host::on(write(folder.path().join("vllm.rpd"), unpacked.stdout));
    let rocpd = Host::on(real_data().join("traces/converted/vllm_decode.db"));
    let sql = "SELECT name, calls, kernels FROM rocprof_operators WHERE kernels ORDER BY name";
    assert!(rocpd.rows(sql).len() > 10);
    assert_eq!(rpd.rows(sql), rocpd.rows(sql));
    assert_eq!(
        rocpd.rows("SELECT name, kernels FROM rocprof_operators WHERE kernels ORDER BY name"),
        rocpd.rows(
            "SELECT operator_name, count(*) FROM rocprof_kernels WHERE operator_name NOT NULL \
             GROUP BY 1 ORDER BY 1"
        )
    );
}
