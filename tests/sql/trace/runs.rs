//! Which run of a program counts in a total, and which runs have a timeline.

use std::path::Path;

use rocprof_testkit::job::Format::{self, *};
use rocprof_testkit::job::{Job, Kernel, Process};

use crate::support::*;

pub const COUNTING: [Format; 7] =
    [Rocpd, Rocprofv3Csv, Rocprofv3Json, ComputeWide, ComputeLong, RocprofV1, RocprofV2];
const TOTALS: &str = "SELECT calls, total_ns FROM rocprof_summary WHERE domain = 'kernels'";
const TIMELINES: &str = "SELECT (SELECT count(*) FROM rocprof_utilization), \
    (SELECT count(*) FROM rocprof_gaps), (SELECT count(*) FROM rocprof_timeline), \
    (SELECT count(*) FROM rocprof_steps)";
const REASON: &str = "SELECT substr(no_timeline_reason, 1, 19) FROM rocprof_processes";

/// Ten calls of one kernel, 10 ms apart, each from an operator.
fn run(pid: i64, counter: Option<&str>, length: i64) -> Process {
    let kernel = counter.iter().fold(Kernel::new("k"), |own, name| own.counter(name, &[8.0]));
    Process::rank(0).on("host", pid).each(1..=10, |process, call| {
        let at = 10_000_000 * call;
        let process = process.range("aten::mm, seq = 1", at - 90..at - 10).launch(at - 80..at - 70);
        process.kernel(kernel.clone(), at..at + length)
    })
}

fn saved(format: Format, runs: Vec<(&str, Process)>) -> (Host, TempDir) {
    println!("{format:?}");
    let folder = folder();
    for (name, run) in runs {
        Job::from(run).write(format, folder.path().join(name));
    }
    (Host::on(folder.path()), folder)
}

fn report(host: &Host, base: Option<&Path>) -> String {
    let base = base.map(literal).unwrap_or_default();
    host.value(&format!("SELECT rocprof_report({base})")).as_str().unwrap().into()
}

#[test]
fn totals_count_one_pass_and_listings_keep_all() {
    for (format, names) in
        COUNTING.into_iter().flat_map(|it| [(it, ["pass_1", "pass_2"]), (it, ["waves", "cycles"])])
    {
        let passes = [run(1, Some("SQ_WAVES"), 100), run(2, Some("GRBM_COUNT"), 100)];
        let (host, folder) = saved(format, names.into_iter().zip(passes).collect());
        for totals in [
            TOTALS,
            r#"SELECT Calls, "DURATION (nsec)" FROM kernels_summary"#,
            "SELECT calls, total_ns FROM rocprof_occupancy",
            "SELECT calls, total_ns FROM rocprof_roofline",
            "SELECT 10 * count(*), sum(GpuTime) FROM busy",
        ] {
            assert_rows!(host, totals, [[10, 1000]]);
        }
        assert_rows!(host, "SELECT count(*), sum(in_totals) FROM rocprof_processes", [[2, 1]]);
        assert_rows!(host, "SELECT Calls FROM kernels_summary_by_rank", [[10], [10]]);
        assert_rows!(host, "SELECT count(*) FROM rocprof_kernels", [[20]]);
        assert_rows!(host, "SELECT max(processes) FROM rocprof_imbalance", [[1]]);
        assert_rows!(host, "SELECT rule FROM rocprof_findings", []);
        if [Rocpd, Rocprofv3Csv, Rocprofv3Json].contains(&format) {
            assert_rows!(host, "SELECT calls, gpu_ns FROM rocprof_operators", [[10, 1000]]);
        }
        assert!(report(&host, None).contains("of which totals count 1<"));
        let one = literal(folder.path().join(names[0]));
        let export = literal(folder.path().join(".export.db"));
        host.rows(&format!("SELECT rocprof_export({export})"));
        for both in [literal(folder.path()), export] {
            let diff = format!("rocprof_diff({one}, {both}) WHERE domain = 'kernels'");
            assert_rows!(host, format!("SELECT calls, delta_ns FROM {diff}"), [[10, 0]]);
        }
    }
}

#[test]
fn a_run_without_counters_is_the_one_that_counts() {
    for format in [Rocpd, Rocprofv3Csv, Rocprofv3Json, RocprofV1, RocprofV2] {
        let (host, _folder) = saved(
            format,
            vec![
                ("pass_1", run(1, Some("SQ_WAVES"), 300)),
                ("pass_2", run(2, Some("GRBM_COUNT"), 400)),
                ("more", run(3, Some("TCC_HIT"), 500)),
                ("timed", run(4, None, 100)),
            ],
        );
        assert_rows!(host, TOTALS, [[10, 1000]]);
        assert_rows!(host, "SELECT calls, total_ns FROM rocprof_occupancy", [[10, 1000]]);
        assert_rows!(host, "SELECT pid FROM rocprof_processes WHERE in_totals", [[4]]);
        assert_rows!(host, "SELECT process, busy_ns FROM rocprof_utilization", [[3, 1000]]);
        assert_rows!(host, "SELECT * FROM rocprof_findings WHERE rule = 'straggler'", []);
    }
}

#[test]
fn untimed_counter_runs_do_not_lower_a_mean() {
    let folder = folder();
    for (name, columns) in [("timed", "BeginNs,EndNs"), ("a", "SQ_WAVES"), ("b", "GRBM_COUNT")] {
        let rows = (1..=100).map(|at| match name {
            "timed" => format!("{at},k.kd,2,{},{}\n", 1000 * at, 1000 * at + 50),
            _ => format!("{at},k.kd,2,8\n"),
        });
        let text = format!("Index,KernelName,gpu-id,{columns}\n{}", rows.collect::<String>());
        write(folder.path().join(format!("{name}.csv")), text);
    }
    let host = Host::on(folder.path());
    assert_rows!(host, "SELECT calls, avg_ns, median_ns FROM rocprof_summary", [[100, 50, 50]]);
    assert_rows!(host, "SELECT * FROM rocprof_findings WHERE severity = 'warning'", []);
    assert_rows!(host, "SELECT count(*) FROM rocprof_counter_values", [[200]]);
    assert_rows!(host, REASON, [["The kernels have no"], ["The kernels have no"], [null]]);
}

#[test]
fn only_a_repeat_of_the_same_program_is_left_out() {
    let timed = || trace().kernel("k", 10..20);
    let counted = |trace: TraceBuilder| trace.counter("SQ_WAVES", &[1.0]);
    let fill = |trace: TraceBuilder| trace.kernel("__amd_rocclr_fillBufferAligned", 1..2);
    let on_gfx90a = timed().edit("UPDATE rocpd_info_agent@ SET name = 'gfx90a'");
    let launcher = || trace().call("hipInit", 0..5);
    for (what, files, counted) in [
        ("a repeat", vec![("a", timed()), ("b", counted(timed()))], "a"),
        (
            "another program",
            vec![("a", fill(timed())), ("b", counted(fill(trace()).kernel("j", 5..9)))],
            "a b",
        ),
        ("another GPU", vec![("a", on_gfx90a), ("b", counted(timed()))], "a b"),
        ("another rank", vec![("a", timed().rank(0)), ("b", counted(timed().rank(1)))], "a b"),
        (
            "a rank with no number",
            vec![("a", timed()), ("b", counted(trace().gpu(1).kernel("k", 15..25)))],
            "a b",
        ),
        ("ranks with counters", vec![("a", counted(timed())), ("b", counted(timed()))], "a b"),
        ("two timed runs", vec![("a", timed()), ("b", timed())], "a b"),
        (
            "a pass that stopped early",
            vec![
                ("pass_1/a", counted(timed())),
                ("pass_2/b", counted(timed().kernel("k", 30..40))),
            ],
            "b",
        ),
        (
            "launchers",
            vec![
                ("pass_1/a", counted(timed())),
                ("pass_1/b", launcher()),
                ("pass_2/c", counted(timed())),
                ("pass_2/d", launcher()),
            ],
            "a b",
        ),
        (
            "two experiments",
            ["x/pass_1/a", "x/pass_2/b", "y/pass_1/c", "y/pass_2/d"]
                .map(|name| (name, counted(timed())))
                .into(),
            "a c",
        ),
    ] {
        let files = files.into_iter().zip(1..);
        let (host, _folder) =
            job(files.map(|((name, trace), pid)| (format!("{name}.db"), trace.process("h", pid))));
        let names = "SELECT group_concat(substr(path, -4, 1), ' ') FROM rocprof_processes";
        assert_eq!(host.value(&format!("{names} WHERE in_totals")), counted, "{what}");
    }
}

#[test]
fn advice_is_drawn_from_one_pass() {
    let pass = |pid, counter| {
        let trace = trace().process("h", pid).shape(4, 256).kernel("k", 10..1_000_010);
        trace.counter(counter, &[1.0])
    };
    let (host, _folder) = job([("pass_1/a.db", pass(1, "A")), ("pass_2/a.db", pass(2, "B"))]);
    assert_rows!(
        host,
        "SELECT rule, process, instr(detail, 'such cases') FROM rocprof_findings",
        [["small_grid", 0, 0]]
    );
}

#[test]
fn a_run_under_counters_has_no_timeline() {
    for format in COUNTING {
        let (host, _folder) = saved(format, vec![("run", run(1, Some("SQ_WAVES"), 100))]);
        let (_base, base) = saved(format, vec![("run", run(1, Some("SQ_WAVES"), 80))]);
        host.rows("SELECT rocprof_anchor('kernel:k*')");
        assert_rows!(host, TIMELINES, [[0, 0, 0, 0]]);
        assert_rows!(host, "SELECT * FROM rocprof_utilization(NULL, '10%', '90%', 'clipped')", []);
        assert_rows!(host, REASON, [["Collecting counters"]]);
        // Steps still number and select the kernels.
        let steps = "SELECT step_number FROM rocprof_kernels(NULL, 'step:2', 'step:3')";
        assert_rows!(host, steps, [[2], [3]]);
        let page = report(&host, Some(base.path()));
        assert!(
            page.contains("Kernel time outside collectives went from") && page.contains("+25"),
            "{page}"
        );
        assert!(page.contains("one at a time, so there are no gaps, idle time or step times."));
        assert!(!page.contains("idle for") && !page.contains("no loop was found"));
    }
    let (host, _folder) = saved(Rocpd, vec![("run", run(1, None, 100))]);
    host.rows("SELECT rocprof_anchor('kernel:k*')");
    assert_rows!(host, TIMELINES, [[1, 9, 80, 9]]);
}

#[test]
fn readings_of_power_are_no_counters() {
    let trace = trace().kernel("k", 10..20).kernel("k", 30..40);
    let host = trace.reading("device_power", "W", 300.0, 15).build();
    assert_rows!(host, "SELECT idle_ns FROM rocprof_utilization", [[10]]);
    assert_rows!(host, REASON, [[null]]);
}

#[test]
fn means_and_rounded_or_missing_times_give_no_timeline() {
    let (folder, header) =
        (folder(), "Dispatch_ID,GPU_ID,Kernel_Name,Start_Timestamp,End_Timestamp");
    let csv = |name: &str, [a, b, c, d]: [&str; 4]| {
        Host::on(write(
            folder.path().join(name),
            format!("{header}\n0,2,k,{a},{b}\n1,2,k,{c},{d}\n"),
        ))
    };
    let untimed = trace().kernel("k", 0..0).copy(Direction::ToHost, 8, 10..20);
    for (host, reason) in [
        (csv("means.csv", ["10.5", "20.5", "90.5", "99.5"]), "The times are means"),
        (csv("round.csv", ["8.1E+14", "8.2E+14", "8.3E+14", "8.4E+14"]), "The times were roun"),
        (untimed.copy(Direction::ToHost, 8, 50..60).build(), "The kernels have no"),
    ] {
        assert_rows!(host, TIMELINES, [[0, 0, 0, 0]]);
        assert_rows!(host, "SELECT DISTINCT WallTime, Busy FROM busy", [[null, null]]);
        assert_rows!(host, REASON, [[reason]]);
    }
}

#[test]
#[ignore = "needs real traces: set ROCPROF_TEST_DATA"]
fn real_workloads_count_once_and_have_no_timeline() {
    for (workload, kernels, reason) in
        [("MI300X_A1_rocpd", 36, "Collecting counters"), ("MI350", 3, "The times are means")]
    {
        let host = Host::on(real_data().join("formats/rocprof-compute").join(workload));
        assert_rows!(host, "SELECT calls FROM rocprof_summary", [[3]]);
        assert_rows!(host, "SELECT count(*) FROM rocprof_kernels", [[kernels]]);
        assert_rows!(host, TIMELINES, [[0, 0, 0, 0]]);
        assert_rows!(host, format!("{REASON} WHERE in_totals"), [[reason]]);
    }
}
