//! One job in every format, and one set of cases for all of them.

use std::path::PathBuf;

use rocprof_testkit::job::Format::{self, *};
use rocprof_testkit::job::samples::{self, GEMM, REDUCE, SCALE, START};
use rocprof_testkit::job::{Job, Kernel, Process};

use crate::support::*;

/// Those that record RCCL's calls.
const ON_SDK: [Format; 5] = [Rocpd, Rocprofv3Csv, Rocprofv3Json, Pftrace, RocprofSys];
const RPD: [Format; 2] = [Rpd2, Rpd3];
/// Those that record calls, ranges and copies.
const TRACERS: [Format; 11] = [
    Rocpd,
    Rocprofv3Csv,
    Rocprofv3Json,
    Pytorch,
    Rpd2,
    Rpd3,
    Pftrace,
    RocprofSys,
    Xplane,
    RocprofDb,
    RocprofJson,
];
const KERNELS_ONLY: [Format; 4] = [ComputeWide, ComputeLong, RocprofV1, RocprofV2];
/// Those that record registers and counters.
const COUNTING: [Format; 8] =
    [Rocpd, Rocprofv3Csv, Rocprofv3Json, ComputeWide, ComputeLong, RocprofV1, RocprofV2, Pftrace];

struct Case {
    format: Format,
    host: Host,
    folder: TempDir,
}

impl Case {
    fn path(&self) -> PathBuf {
        self.folder.path().join("job")
    }

    fn is(&self, formats: &[Format]) -> bool {
        formats.contains(&self.format)
    }

    /// The full names of the three kernels.
    fn names(&self) -> [String; 3] {
        [GEMM, REDUCE, SCALE].map(|name| format!("{name}{}", self.format.kernel_suffix()))
    }

    /// A value that only some formats record.
    fn only(&self, formats: &[Format], value: impl Into<Value>) -> Value {
        if self.is(formats) { value.into() } else { Value::Null }
    }
}

/// The small job in each of some formats. A failed test's output ends with the format.
fn each(formats: &[Format]) -> impl Iterator<Item = Case> {
    each_of(samples::small(), formats)
}

fn each_of(job: Job, formats: &[Format]) -> impl Iterator<Item = Case> {
    formats.iter().map(move |&format| {
        println!("{format:?}");
        let folder = folder();
        job.write(format, folder.path().join("job"));
        Case { format, host: Host::on(folder.path().join("job")), folder }
    })
}

#[test]
fn processes_have_what_the_format_records() {
    for case in each(&Format::ALL) {
        let is_compute = case.is(&[ComputeWide, ComputeLong]);
        let described = [Rocpd, Rocprofv3Json, ComputeWide, ComputeLong];
        let row = |rank: i64| {
            let pid = (!is_compute).then_some(100 + rank);
            json!([
                rank,
                pid,
                case.only(&[&described[..], &[Pftrace, RocprofSys]].concat(), "python serve.py"),
                case.format.name()
            ])
        };
        let columns = "process, pid, command, trace_format";
        assert_rows!(
            case.host,
            format!("SELECT {columns} FROM rocprof_processes"),
            [row(0), row(1)]
        );
        if case.is(&[Rocpd, Pytorch, RocprofSys]) {
            assert_rows!(case.host, "SELECT rank FROM rocprof_processes", [[0], [1]]);
        }
        if case.is(&described) || case.format == Xplane {
            assert_rows!(
                case.host,
                "SELECT DISTINCT hostname FROM rocprof_processes",
                [["node-a"]]
            );
        }
    }
}

#[test]
fn kernels_are_summarised_alike() {
    for case in each(&Format::ALL) {
        let [gemm, reduce, scale] = &case.names();
        let host = &case.host;
        assert_rows!(
            host,
            "SELECT short_name, calls, total_ns, min_ns, max_ns, median_ns FROM rocprof_summary
             WHERE domain = 'kernels'",
            [
                [GEMM, 4, 10_400, 2000, 3200, 2600.0],
                ["ncclDevKernel_Generic", 4, 8000, 2000, 2000, 2000.0],
                ["scale", 8, 4008, 501, 501, 501.0]
            ]
        );
        assert_rows!(
            host,
            r#"SELECT Name, Calls, "DURATION (nsec)" FROM kernels_summary"#,
            [[gemm, 4, 10_400], [reduce, 4, 8000], [scale, 8, 4008]]
        );
        assert_rows!(
            host,
            "SELECT total_calls, total_duration FROM top_kernels LIMIT 1",
            [[4, 10.4]]
        );
        assert_rows!(host, format!("SELECT total_calls FROM top WHERE name = '{scale}'"), [[8]]);
        assert_rows!(
            host,
            format!(
                "SELECT process, total_ns FROM rocprof_summary_by_rank WHERE name = '{gemm}' ORDER BY 1"
            ),
            [[0, 4200], [1, 6200]]
        );
        assert_rows!(
            host,
            "SELECT name, min_ns, max_ns, max_process FROM rocprof_imbalance
             WHERE domain = 'kernels' AND imbalance_percent > 0",
            [[gemm, 4200, 6200, 1]]
        );
        assert_rows!(
            host,
            format!(
                "SELECT start_ns - {START}, end_ns - {START}, agent FROM rocprof_events
                 WHERE kind = 'kernel' AND process = 1 AND start_ns > {START} + 10000 ORDER BY 1"
            ),
            [[12_000, 15_200, 0], [15_500, 16_001, 0], [16_100, 16_601, 0], [16_400, 18_400, 0]]
        );
    }
}

#[test]
fn a_kernel_has_its_shape_in_work_items_and_its_resources() {
    for case in each(&Format::ALL) {
        let [gemm, reduce, scale] = &case.names();
        let of = |columns: &str, name: &str| {
            format!("SELECT DISTINCT {columns} FROM rocprof_kernels WHERE name = '{name}'")
        };
        let shaped = [&COUNTING[..], &[RocprofSys, Xplane]].concat();
        let shape = "grid_x, workgroup_x, workgroups";
        assert_rows!(case.host, of(shape, gemm), [[77_824, 128, 608]]);
        assert_rows!(case.host, of(shape, reduce), [[1024, 256, 4]]);
        // roctracer records no shape for the kernels of a graph.
        assert_rows!(case.host, of("workgroups", scale), [[case.only(&shaped, 1216)]]);
        assert_rows!(
            case.host,
            of("vgpr_count, accum_vgpr_count, sgpr_count", gemm),
            [(Value::from_iter([96, 32, 64].map(|count| case.only(&COUNTING, count))))]
        );
        let scratch = case.only(&shaped, 16);
        assert_rows!(case.host, of("lds_bytes, scratch_bytes", gemm), [[8192, scratch]]);
    }
}

#[test]
fn calls_copies_and_ranges_are_there_if_they_are_recorded() {
    for case in each(&TRACERS) {
        let view = |name| format!(r#"SELECT Name, Calls, "DURATION (nsec)" FROM {name}_summary"#);
        assert_rows!(
            case.host,
            view("hip"),
            [
                ["hipGraphLaunch", 4, 1600],
                ["hipExtModuleLaunchKernel", 4, 1200],
                ["hipMemcpyAsync", 4, 800],
                ["hipLaunchKernel", 4, 400]
            ]
        );
        let mut markers = vec![json!(["step", 4, 36_000]), json!(["forward", 4, 3600])];
        markers.extend(case.is(&RPD).then(|| json!(["aten::mm", 4, 2800])));
        assert_rows!(case.host, view("markers"), markers);
        let rccl = case.is(&ON_SDK).then(|| json!(["ncclAllReduce", 4, 2400]));
        assert_rows!(case.host, view("rccl"), Vec::from_iter(rccl));
        let operators = [json!(["aten::mm", 2800]), json!(["record_param_comms", 2400])];
        let operators = match case.format {
            Pytorch => operators.into(),
            // An HLO operation lasts as long as its launch.
            Xplane => vec![json!(["aten::mm", 1200])],
            _ => Vec::new(),
        };
        assert_rows!(
            case.host,
            "SELECT name, total_ns FROM rocprof_summary WHERE domain = 'operators'",
            operators
        );
        assert_rows!(
            case.host,
            "SELECT count(*), sum(duration_ns), sum(bytes), max(agent) FROM rocprof_events
             WHERE kind = 'copy' AND domain = 'memory_copies'",
            [[4, 1600, (!case.is(&[Rocprofv3Csv, RocprofSys])).then_some(16_384), 0]]
        );
    }
    for case in each(&KERNELS_ONLY) {
        assert_rows!(case.host, "SELECT DISTINCT domain FROM rocprof_summary", [["kernels"]]);
        assert_rows!(case.host, "SELECT count(*) FROM rocprof_ranges", [[0]]);
        assert_rows!(
            case.host,
            "SELECT DISTINCT launch_call, marker FROM rocprof_kernels",
            [[null, null]]
        );
    }
}

#[test]
fn gpu_work_is_traced_to_its_call_and_range() {
    for case in each(&TRACERS) {
        // rpd cannot tell an operator from a range.
        let innermost = if case.is(&RPD) { "aten::mm" } else { "forward" };
        assert_rows!(
            case.host,
            "SELECT launch_call, launch_delay_ns, marker FROM rocprof_kernels
             WHERE process = 1 ORDER BY start_ns LIMIT 4",
            [
                ["hipExtModuleLaunchKernel", 500, innermost],
                ["hipGraphLaunch", 3000, "step"],
                ["hipGraphLaunch", 3600, "step"],
                ["hipLaunchKernel", 3200, "step"]
            ]
        );
        assert_rows!(
            case.host,
            "SELECT name, depth, kernels, gpu_ns FROM rocprof_ranges
             WHERE process = 0 AND name IN ('step', 'forward') ORDER BY start_ns",
            [
                ["step", 0, 4, 5402],
                ["forward", 1, 1, 2000],
                ["step", 0, 4, 5602],
                ["forward", 1, 1, 2200]
            ]
        );
    }
}

#[test]
fn the_time_of_a_gpu_is_accounted_for() {
    // The long layout holds only kernels with counters.
    let formats = Vec::from_iter(Format::ALL.into_iter().filter(|format| *format != ComputeLong));
    for case in each_of(samples::small().without_counters(), &formats) {
        let [.., scale] = &case.names();
        let (wall, copies, cause) =
            if case.is(&TRACERS) { (17_900, 800, Some("device")) } else { (16_400, 0, None) };
        assert_rows!(
            case.host,
            "SELECT agent, wall_ns, compute_ns, exposed_comm_ns, exposed_copy_ns FROM rocprof_utilization",
            [[0, wall, 6204, 3598, copies], [0, wall, 8204, 3598, copies]]
        );
        assert_rows!(
            case.host,
            "SELECT summed_ns FROM rocprof_busy WHERE type = 'GPU' ORDER BY process",
            [[10_204 + copies], [12_204 + copies]]
        );
        assert_rows!(
            case.host,
            format!(
                "SELECT duration_ns, cause FROM rocprof_gaps
                 WHERE process = 0 AND next_name = '{scale}' ORDER BY start_ns"
            ),
            [[1500, cause], [99, cause], [1300, cause], [99, cause]]
        );
        assert_rows!(
            case.host,
            format!(
                "SELECT busy_percent FROM rocprof_timeline(NULL, {START} + 2000, {START} + 6000,
                 'clipped', 2) WHERE process = 0"
            ),
            [[100.0], [25.0]]
        );
    }
}

#[test]
fn windows_select_alike() {
    for case in each(&Format::ALL) {
        let totals = r#"SELECT sum(Calls), sum("DURATION (nsec)") FROM kernels_summary"#;
        case.host
            .rows(&format!("SELECT rocprof_window({START} + 3000, {START} + 6050, 'clipped')"));
        assert_rows!(case.host, totals, [[4, 4002]]);
        if case.is(&TRACERS) {
            case.host.rows("SELECT rocprof_window('marker:step#2', 'marker:step#2')");
            assert_rows!(case.host, totals, [[8, 11_404]]);
        } else {
            assert_error!(case.host, "SELECT rocprof_window('marker:step', NULL)", "step");
        }
    }
}

#[test]
fn counters_and_agents_are_there_if_they_are_recorded() {
    for case in each(&COUNTING) {
        let [gemm, ..] = &case.names();
        let by_instance = [Rocpd, Rocprofv3Json];
        assert_rows!(
            case.host,
            format!(
                "SELECT count(*), sum(value), max(max), max(instances) FROM rocprof_counter_values
                 WHERE name = '{gemm}' AND counter = 'SQ_WAVES'"
            ),
            [[4, 1200.0, case.only(&by_instance, 200.0), case.only(&by_instance, 2)]]
        );
        assert_rows!(
            case.host,
            "SELECT count(*), min(value), max(value) FROM rocprof_metrics
             WHERE formula = 'reduce(SQ_INSTS_VALU, sum) / reduce(SQ_WAVES, sum)'",
            [[16, 10.0, 10.0]]
        );
    }
    for case in each(&[Pytorch, Rpd2, Rpd3, RocprofSys, Xplane, RocprofDb, RocprofJson]) {
        assert_rows!(case.host, "SELECT count(*) FROM rocprof_counter_values", [[0]]);
    }
    for case in each(&[Rocpd, Rocprofv3Csv, Rocprofv3Json, Pytorch, ComputeWide, ComputeLong]) {
        let gpu = "SELECT DISTINCT cu_count, wave_front_size FROM rocprof_agents WHERE agent = 0";
        assert_rows!(case.host, gpu, [[304, 64]]);
    }
}

#[test]
fn any_two_formats_can_be_compared() {
    let cases: Vec<_> = each(&Format::ALL).collect();
    for (case, next) in cases.iter().zip(cases.iter().cycle().skip(1)) {
        let slower = Job::from(
            Process::rank(0)
                .kernel(Kernel::new(GEMM).counter("SQ_WAVES", &[1.0]), START..START + 5200),
        );
        slower.write(next.format, case.folder.path().join("slower"));
        let diff = |other: PathBuf| {
            format!(
                "SELECT name, delta_ns, ratio FROM rocprof_diff({}, {})
                 WHERE domain = 'kernels' AND names = 'short' ORDER BY base_total_ns DESC",
                literal(case.path()),
                literal(other)
            )
        };
        assert_rows!(
            case.host,
            diff(next.path()),
            [[GEMM, 0, 1.0], ["ncclDevKernel_Generic", 0, 1.0], ["scale", 0, 1.0]]
        );
        assert_rows!(
            case.host,
            diff(case.folder.path().join("slower")),
            [[GEMM, -5200, 2.0], ["ncclDevKernel_Generic", -8000, null], ["scale", -4008, null]]
        );
    }
}

#[test]
fn every_view_the_findings_the_report_and_the_export_work() {
    for case in each(&Format::ALL) {
        let host = &case.host;
        let views = host.rows("SELECT name FROM rocprof_help WHERE kind = 'view'");
        let names = views.iter().map(|row| row[0].as_str().unwrap());
        let mut shown: Vec<_> =
            names.map(|view| host.rows(&format!("SELECT * FROM {view}")).into()).collect();
        shown.extend([everything(host), host.value("SELECT rocprof_report()")]);
        assert!(shown.last().unwrap().as_str().unwrap().contains(GEMM));
        assert!(!Value::from(shown).to_string().contains("hunter2"));
        assert_rows!(
            host,
            r#"SELECT Calls FROM domain_summary WHERE "DURATION (nsec)" = 22408"#,
            [[16]]
        );
        assert_rows!(host, "SELECT process FROM rocprof_findings WHERE rule = 'straggler'", [[1]]);
        let export = case.folder.path().join("export.db");
        host.rows(&format!("SELECT rocprof_export({})", literal(&export)));
        let total = "SELECT sum(total_ns) FROM summary WHERE domain = 'kernels'";
        assert_rows!(Host::open(export), total, [[22_408]]);
    }
}

#[test]
fn gzipped_files_give_the_same() {
    for case in each(&Format::ALL) {
        let packed = case.folder.path().join("packed");
        samples::small().write_gzipped(case.format, &packed);
        assert_eq!(everything(&Host::on(packed)), everything(&case.host));
    }
}

#[test]
fn no_result_depends_on_the_number_of_threads() {
    // A piece of text is 512 KiB.
    const SEVERAL_PIECES: u64 = 3 << 19;
    let script = "SELECT rocprof_open('.'); SELECT count(*) FROM rocprof_kernels;
        SELECT * FROM rocprof_kernels; SELECT * FROM rocprof_events; SELECT * FROM rocprof_summary;
        SELECT * FROM rocprof_counter_values; SELECT * FROM rocprof_ranges";
    for format in Format::ALL.into_iter().filter(|format| *format != Rocpd) {
        let (folder, steps) = (folder(), if format == Pytorch { 10 } else { 65 });
        let files = Job::from(samples::training(0, steps, true)).write(format, folder.path());
        assert!(
            !(format.is_text() || format == Pftrace)
                || files[0].metadata().unwrap().len() > SEVERAL_PIECES,
            "{format:?}"
        );
        let shell = Shell::default().in_folder(folder.path());
        let [one, many] =
            ["1", "5"].map(|count| shell.clone().env("ROCPROF_SQLITE_THREADS", count).run(script));
        assert!(one.starts_with(&format!("1\n{}\n", 100 * steps)), "{format:?}");
        assert!(
            one == many,
            "{format:?}: {:?}",
            one.lines().zip(many.lines()).find(|(a, b)| a != b)
        );
    }
}
