//! The judge of regressions.

use rocprof_testkit::fastrand::Rng;
use rocprof_testkit::job::Format::*;
use rocprof_testkit::job::{Job, Process};

use super::loops::{Plan, Saved, USUAL, training};
use crate::support::*;

fn compare(base: &Job, other: &Job, columns: &str, rest: &str) -> Vec<Value> {
    let [base, other] = [base, other].map(|job| Saved::of(job, Pytorch));
    Host::empty().rows(&format!(
        "SELECT {columns} FROM rocprof_compare({}, {}) {rest}",
        base.path(),
        other.path()
    ))
}

fn verdict(base: &Job, other: &Job) -> Value {
    compare(base, other, "verdict", "")[0][0].clone()
}

fn with_times(times: &[i64]) -> Job {
    training(1, times.len() as i64, |_, step| Plan { compute: times[step as usize], ..USUAL })
}

#[test]
fn a_slower_step_has_its_cause_rank_and_work_in_every_format_and_in_an_export() {
    type Change = fn(i64, i64) -> Plan;
    let changes: [(Change, &str, &str); 7] = [
        (
            |_, _| Plan { compute: 17_000, ..USUAL },
            "compute",
            "Kernels run 9.00 ms longer, above all gemm (+9.00 ms)",
        ),
        (
            |_, _| Plan { loading: 9300, ..USUAL },
            "idle",
            "idles 9.00 ms longer, with the host in load_batch (+9.00 ms)",
        ),
        (|_, _| Plan { copy: 9100, ..USUAL }, "copies", "Copies run 9.00 ms longer"),
        (
            |_, _| Plan { collective: 10_000, ..USUAL },
            "communication",
            "above all ncclDevKernel_Generic (+9.00 ms)",
        ),
        (
            |rank, _| Plan { compute: if rank == 2 { 17_000 } else { 8000 }, ..USUAL },
            "compute",
            "9.00 ms longer on rank 2, above all gemm",
        ),
        (
            |rank, _| Plan { loading: if rank == 1 { 9300 } else { 300 }, ..USUAL },
            "idle",
            "longer on rank 1, with the host in load_batch",
        ),
        (
            |rank, step| Plan { loading: if rank == step % 3 { 9300 } else { 300 }, ..USUAL },
            "idle",
            "idles 9.00 ms longer, with the host in load_batch",
        ),
    ];
    let (host, exports) = (Host::empty(), folder());
    for format in [Rocpd, Rocprofv3Csv, Rocprofv3Json, Pytorch] {
        let base = Saved::of(&training(3, 7, |_, _| USUAL), format);
        let stored = base.export(&exports, &format!("{format:?}.db"));
        for (change, cause, words) in changes {
            let other = Saved::of(&training(3, 10, change), format);
            let rows = |a: &str, b: &str| {
                host.rows(&format!("SELECT *, time_changes FROM rocprof_compare({a}, {b})"))
            };
            let slower = rows(&base.path(), &other.path());
            let row = slower[0].as_array().unwrap();
            assert_eq!(json!(row[..6]), json!(["step 1", "step", 7, 10, 9.5e6, 18.5e6]));
            assert_eq!(json!(row[8..10]), json!(["slower", cause]), "{format:?}: {row:?}");
            // These record no ranks.
            let words = if matches!(format, Rocprofv3Csv | Rocprofv3Json) {
                words.replace("rank", "process")
            } else {
                words.into()
            };
            assert!(row[10].as_str().unwrap().contains(&words), "{format:?}: {}", row[10]);
            assert_eq!(rows(&stored, &other.path()), slower);
            let faster = rows(&other.path(), &stored);
            assert_eq!([&faster[0][8], &faster[0][9]], ["faster", cause]);
        }
    }
}

#[test]
fn compute_decides_unless_the_step_moved_the_other_way() {
    let job = |loading, compute| training(1, 6, move |_, _| Plan { loading, compute, ..USUAL });
    let judged =
        |other: &Job, rest| json!(compare(&job(4000, 4000), other, "verdict, judged_by", rest));
    assert_eq!(judged(&job(3000, 5000), ""), json!([["slower", "compute"]]));
    assert_eq!(judged(&job(5000, 3000), ""), json!([["faster", "compute"]]));
    assert_eq!(judged(&job(300, 4500), ""), json!([["faster", "step"]]));
    assert_eq!(
        judged(&job(300, 4500), "WHERE measure = 'compute'"),
        json!([["slower", "compute"]])
    );
    assert_eq!(judged(&job(3000, 5000), "WHERE measure = 'step'"), json!([["same", "step"]]));
    assert_eq!(judged(&job(9000, 4000), "WHERE measure = 'kernels'"), json!([["same", "kernels"]]));
    assert_eq!(judged(&job(9000, 4000), "WHERE threshold = 70"), json!([["same", "step"]]));
    assert_error!(
        Host::empty(),
        "SELECT * FROM rocprof_compare('a', 'b') WHERE measure = 'steps'",
        "did you mean step"
    );
}

#[test]
fn scatter_is_no_regression_but_a_recurring_stall_is() {
    let steady = with_times(&[8000; 21]);
    assert_eq!(verdict(&steady, &with_times(&[8000, 5000, 12_000, 7000, 11_000, 8500])), "same");
    assert_eq!(verdict(&steady, &with_times(&[90_000, 8000, 8000])), "same", "a warm-up");
    let stalls = |every, count| {
        with_times(&Vec::from_iter(
            (1..=count).map(|it| if it % every == 0 { 40_000 } else { 8000 }),
        ))
    };
    assert_eq!(verdict(&steady, &stalls(4, 6)), "slower");
    assert_eq!(verdict(&steady, &stalls(8, 30)), "slower");
    assert_eq!(verdict(&stalls(4, 9), &steady), "faster");
    assert_eq!(verdict(&steady, &stalls(20, 30)), "same", "one stall in a long run");
    let varied = [5000, 5000, 20_000, 3000, 11_000, 30_000, 4000];
    assert_eq!(
        verdict(&with_times(&varied), &with_times(&varied.map(|it| it * 12 / 10))),
        "slower"
    );
    assert_eq!(
        json!(compare(&with_times(&[8000]), &with_times(&[8600]), "verdict, p_value", "")),
        json!([["slower", null]])
    );
}

#[test]
fn false_alarms_and_misses_are_rare() {
    let mut random = Rng::with_seed(7);
    let mut draw = |steps: usize, mean: f64| {
        // The sum of twelve uniform numbers is all but normal.
        let normal = |_| (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        let times = Vec::from_iter(
            (0..steps).map(normal).map(|it| (mean * (1.0 + 0.03 * it)) as i64 - 500),
        );
        Saved::of(&with_times(&times), Pytorch)
    };
    let (host, mut false_alarms, mut misses, rounds) = (Host::empty(), 0, 0, 46 * 7);
    for steps in (5..=50).cycle().take(rounds) {
        let [base, same, slower] = [1e4, 1e4, 1.1e4].map(|mean| draw(steps, mean));
        let fails = |other: &Saved| {
            host.value(&format!(
                "SELECT verdict FROM rocprof_compare({}, {})",
                base.path(),
                other.path()
            )) == "slower"
        };
        false_alarms += usize::from(fails(&same));
        misses += usize::from(!fails(&slower));
    }
    assert!(
        100 * false_alarms < rounds && 20 * misses < rounds,
        "{false_alarms}, {misses} of {rounds}"
    );
}

#[test]
fn each_kind_of_step_is_judged_by_itself() {
    let serving = |prefill| {
        training(1, 21, move |_, step| match step % 7 {
            0 => Plan {
                marker: "execute_context_1(512)_generation_0(0) ",
                compute: prefill,
                ..USUAL
            },
            _ => Plan { marker: "execute_context_0(0)_generation_1(1) ", ..USUAL },
        })
    };
    let rows = compare(
        &serving(9000),
        &serving(18_000),
        "step_kind, steps, verdict, instr(detail, 'prefill') > 0",
        "",
    );
    assert_eq!(json!(rows), json!([["decode", 18, "same", 0], ["prefill", 3, "slower", 1]]));
    // The order of these kinds' totals changes, and with it their names.
    let unnamed = |time| {
        training(1, 12, move |_, step| match step % 2 {
            0 => Plan { kernel: "evaluate", compute: time, ..USUAL },
            _ => USUAL,
        })
    };
    let rows =
        compare(&unnamed(4000), &unnamed(16_000), "step_kind, base_ns, other_ns, verdict", "");
    assert_eq!(
        json!(rows),
        json!([["step 1", 4.5e6, 16.5e6, "slower"], ["step 2", 8.5e6, 8.5e6, "same"]])
    );
}

#[test]
fn a_run_that_lacks_ranks_kernels_or_times_is_incomparable_also_as_an_export() {
    let whole = Saved::of(&training(4, 5, |_, _| USUAL), Pytorch);
    let part = Saved::of(&training(4, 5, |_, _| USUAL), Pytorch);
    listing(&part.0)[1..]
        .iter()
        .for_each(|name| std::fs::remove_file(part.0.path().join(name)).unwrap());
    let launches = |lost: i64| {
        Process::rank(0).each(0..64, move |process, at| {
            let process = process.launch(1_000_000 + at * 9000..1_001_000 + at * 9000);
            if at < lost {
                process
            } else {
                process.kernel("gemm", 1_002_000 + at * 9000..1_008_000 + at * 9000)
            }
        })
    };
    let single = Saved::of(&launches(0).into(), Pytorch);
    let of = |process: Process| Saved::of(&process.into(), Rocpd);
    let (host, exports) = (Host::empty(), folder());
    for (number, (good, bad, reason)) in [
        (&whole, part, "same ranks"),
        (&single, of(launches(60)), "lacks the kernels of 60 of 64"),
        (&single, of(launches(0).without_launch().kernel("gemm", 0..0)), "no times for 1 kernel"),
        (
            &single,
            of(Process::rank(0).kernel("ncclDevKernel", 1000..2000)),
            "no kernel time outside collectives",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        for bad in [bad.path(), bad.export(&exports, &format!("{number}.db"))] {
            for (a, b) in [(&good.path(), &bad), (&bad, &good.path())] {
                let query = format!(
                    "SELECT verdict, change_percent, instr(detail, '{reason}') > 0 FROM rocprof_compare({a}, {b})"
                );
                assert_rows!(host, query, [["incomparable", null, 1]]);
            }
        }
    }
    let sizes = compare(
        &training(2, 5, |_, _| USUAL),
        &training(4, 5, |_, _| USUAL),
        "verdict, detail",
        "",
    );
    assert_eq!(sizes[0][0], "same");
    assert!(
        sizes[0][1].as_str().unwrap().ends_with("The base ran on 2 GPUs, and the other run on 4.")
    );
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_regressions_fail_with_their_cause_and_their_fixes_pass() {
    let (host, path) = (Host::empty(), |name: &str| literal(real_data().join(name)));
    for (scenario, cause, culprit) in [
        ("allocator_churn", "idle", "cudaFree"),
        ("data_loader", "idle", "DataLoader"),
        ("item_sync", "idle", "prepare_batch"),
        ("pageable_copy", "copies", "Pageable"),
        ("periodic_stall", "idle", "housekeeping"),
        ("tiny_kernels", "idle", "aten::"),
        ("elementwise_chain", "compute", "aten::mul"),
        ("gemm_fp32", "compute", "aten::addmm [4096] [8192,4096] [4096,4096]"),
        ("gemm_unaligned", "compute", "aten::mm"),
        ("kernel_gpu_bound", "compute", "refine_kernel"),
        ("streams_on_path", "compute", "refine_kernel"),
    ] {
        let [slow, fast] =
            ["before", "after"].map(|side| path(&format!("truth/{scenario}.{side}.json.gz")));
        let query = |a, b| {
            format!(
                "SELECT verdict, cause, instr(detail, '{culprit}') > 0 FROM rocprof_compare({a}, {b})"
            )
        };
        assert_rows!(host, query(&fast, &slow), [["slower", cause, 1]]);
        assert_rows!(host, query(&slow, &fast), [["faster", cause, 1]]);
    }
    for (base, other, verdict, measure) in [
        ("truth/healthy.before.json.gz", "truth/healthy.after.json.gz", "same", json!("step")),
        ("truth/healthy.after.json.gz", "truth/healthy.before.json.gz", "same", json!("step")),
        (
            "formats/kineto/ddp_4_ranks",
            "formats/kineto/ddp_fused_collectives",
            "incomparable",
            json!(null),
        ),
        (
            "formats/kineto/ddp_4_ranks",
            "formats/kineto/ddp_4_ranks/rank0.json.gz",
            "incomparable",
            json!(null),
        ),
        (
            "released/export_format_1.db",
            "traces/converted/gfx950_gemm.db",
            "same",
            json!("kernels"),
        ),
        ("released/export_format_2.db", "formats/kineto/ddp_4_ranks", "same", json!("compute")),
        ("formats/kineto/ddp_4_ranks", "released/export_format_2.db", "same", json!("compute")),
    ] {
        let query = format!(
            "SELECT verdict, judged_by FROM rocprof_compare({}, {})",
            path(base),
            path(other)
        );
        assert_rows!(host, query, [[verdict, measure]]);
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn a_server_is_judged_by_its_run_and_not_by_the_capture_beside_it() {
    let (base, copy) = (real_data().join("formats/kineto/sglang_decode"), folder());
    std::os::unix::fs::symlink(base.join("capture_traces"), copy.path().join("capture_traces"))
        .unwrap();
    let name = listing(&base).into_iter().find(|name| name.ends_with(".gz")).unwrap();
    let file = flate2::read::GzDecoder::new(std::fs::File::open(base.join(name)).unwrap());
    let mut trace: Value = serde_json::from_reader(std::io::BufReader::new(file)).unwrap();
    for event in trace["traceEvents"].as_array_mut().unwrap() {
        for key in ["ts", "dur"] {
            event[key].as_f64().inspect(|time| event[key] = json!(2.0 * time));
        }
    }
    write(copy.path().join("slow.json"), trace.to_string());
    let query = format!(
        "SELECT step_kind, verdict, round(change_percent) FROM rocprof_compare({}, {})",
        literal(base),
        literal(copy.path())
    );
    assert_rows!(Host::empty(), query, [["decode", "slower", 100.0]]);
}

#[test]
fn counter_passes_count_once_also_in_an_export_of_format_2() {
    let pass = || trace().kernel("gemm", 1000..2000).counter("SQ_WAVES", &[4.0]);
    let ((_, one), (host, two)) = (
        job([("a.db", pass())]),
        job([("pass_1/a.db", pass()), ("pass_2/a.db", pass().process("python", 7))]),
    );
    let (exports, [one, two]) = (folder(), [&one, &two].map(|it| literal(it.path())));
    let old = exports.path().join("old.db");
    host.rows(&format!("SELECT rocprof_export({})", literal(&old)));
    Host::open(&old).run(
        "PRAGMA user_version = 2; UPDATE summary SET calls = 2, total_ns = 2000, stddev_ns = 0",
    );
    for other in [two, literal(old)] {
        let query =
            format!("SELECT judged_by, verdict, other_ns FROM rocprof_compare({one}, {other})");
        assert_rows!(host, query, [["kernels", "same", 1000.0]]);
    }
}
