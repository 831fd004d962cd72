//! What profilers record wrongly or lose, in every format that can hold it.

use rocprof_testkit::job::Format::{self, *};
use rocprof_testkit::job::samples::START;
use rocprof_testkit::job::{Job, Kernel, Process};

use crate::support::*;

const MS: i64 = 1_000_000;
const TRACERS: [Format; 6] = [Rocpd, Rocprofv3Csv, Rocprofv3Json, Pytorch, Rpd2, Rpd3];

fn kernel(name: &str) -> Kernel {
    Kernel::new(name).counter("SQ_WAVES", &[16_384.0])
}

fn open(process: Process, format: Format) -> (Host, TempDir) {
    println!("{format:?}");
    let folder = folder();
    Job::from(process).write(format, folder.path());
    (Host::on(folder.path()), folder)
}

fn warned(rule: &str) -> String {
    format!("SELECT count(*) FROM rocprof_findings WHERE rule = '{rule}' AND severity = 'warning'")
}

/// The files of a text format, after an edit of each.
fn edited(job: &Job, format: Format, edit: impl Fn(&str, String) -> String) -> TempDir {
    println!("{format:?}");
    let folder = folder();
    for (name, text) in job.texts(format) {
        write(folder.path().join(&name), edit(&name, text));
    }
    folder
}

#[test]
fn a_kernel_that_lost_its_times_or_only_its_start_stretches_nothing() {
    for format in Format::ALL {
        // A workload has counters, and so no timeline.
        let is_workload = [ComputeWide, ComputeLong].contains(&format);
        let kernel = |name| if is_workload { kernel(name) } else { Kernel::new(name) };
        for lost in [0..0, 0..START + 3 * MS] {
            let process = Process::rank(0).kernel(kernel("a"), START..START + MS);
            let process = process.kernel(kernel("lost"), lost);
            let (host, _folder) =
                open(process.kernel(kernel("b"), START + 4 * MS..START + 5 * MS), format);
            assert_rows!(host, "SELECT start_ns FROM rocprof_processes", [[START]]);
            if !is_workload {
                let times = "SELECT wall_ns, busy_ns FROM rocprof_utilization";
                assert_rows!(host, times, [[5 * MS, 2 * MS]]);
            }
            assert_rows!(
                host,
                "SELECT count(*), sum(duration_ns) FROM rocprof_kernels",
                [[3, 2 * MS]]
            );
            assert_rows!(host, warned("missing_times"), [[1]]);
        }
    }
}

#[test]
fn a_call_that_lost_its_start_stretches_nothing() {
    for format in TRACERS {
        let process = Process::rank(0).call("hipMalloc", 0..START).launch(START..START + 10);
        let (host, _folder) = open(process.kernel("a", START + 20..START + MS), format);
        assert_rows!(
            host,
            "SELECT max(end_ns) - min(start_ns) < 2e6 FROM rocprof_events WHERE start_ns",
            [[1]]
        );
        assert_rows!(host, "SELECT total_ns FROM rocprof_summary WHERE name = 'hipMalloc'", [[0]]);
        assert_rows!(host, warned("missing_times"), [[1]]);
    }
}

#[test]
fn a_copy_to_the_host_is_on_the_gpu_that_it_came_from() {
    for format in TRACERS {
        let process = Process::rank(0).gpu(1).launch(START..START + 10);
        let process =
            process.kernel("a", START + 20..START + 120).call("hipMemcpy", START + 30..START + 200);
        let (host, _folder) =
            open(process.copy(Direction::ToHost, 8, START + 130..START + 180), format);
        assert_rows!(
            host,
            "SELECT compute_ns, exposed_copy_ns FROM rocprof_utilization",
            [[100, 50]]
        );
    }
}

#[test]
fn a_kernel_that_spans_others_of_its_stream_is_a_warning() {
    for format in Format::ALL {
        for (stream, warnings) in [(1, 1), (2, 0)] {
            let process = Process::rank(0).each(0..20, |process, turn| {
                process.kernel(kernel("a"), START + 2 * turn * MS..START + (2 * turn + 1) * MS)
            });
            let long = process.stream(stream).kernel(kernel("a"), START + MS..START + 1601 * MS);
            let (host, _folder) = open(long, format);
            let has_queues = host.value("SELECT count(queue) FROM rocprof_kernels") == 21;
            assert!(has_queues || [ComputeWide, ComputeLong].contains(&format));
            assert_rows!(host, warned("queue_overlap"), [[i64::from(has_queues) * warnings]]);
        }
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn no_real_pytorch_trace_has_overlaps_or_lost_times() {
    let mut paths = Vec::new();
    for folder in ["formats/kineto", "truth"].map(|name| real_data().join(name)) {
        let names = listing(&folder).into_iter().filter(|name| {
            !name.starts_with("jax") && (name.ends_with(".gz") || !name.contains('.'))
        });
        paths.extend(names.map(|name| folder.join(name)));
    }
    assert!(paths.len() > 40);
    for path in paths {
        let rules =
            "SELECT rule FROM rocprof_findings WHERE rule IN ('queue_overlap', 'missing_times')";
        assert_eq!(Host::on(&path).rows(rules), Vec::<Value>::new(), "{path:?}");
    }
}

#[test]
fn a_last_row_that_may_be_cut_is_a_warning() {
    let job = Job::from(Process::rank(0).kernel(kernel("a"), START..START + MS));
    for format in [Rocprofv3Csv, ComputeWide, ComputeLong, RocprofV1, RocprofV2] {
        let whole = edited(&job, format, |_, text| text);
        assert_rows!(Host::on(whole.path()), warned("cut_last_row"), [[0]]);
        // The oldest counter files end in the value.
        let cut = edited(&job, format, |name, text| match text.contains("SQ_WAVES") {
            true if name.contains("counter_collection") => {
                "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value\n1,1,a,SQ_WAVES,163"
                    .into()
            }
            true => text.replacen('\n', ",SQ_INSTS\n", 1).trim_end().to_string() + ",163",
            false => text,
        });
        assert_rows!(Host::on(cut.path()), warned("cut_last_row"), [[1]]);
    }
    // A closed quote and a whole end time show that nothing was cut from the row.
    for row in [
        "Start_Timestamp,End_Timestamp,Kernel_Name\n1,10,20,\"k\"",
        "Kernel_Name,Start_Timestamp,End_Timestamp\n1,k,10,20",
    ] {
        let folder = folder();
        let host = Host::on(write(folder.path().join("t.csv"), format!("Agent_Id,{row}")));
        assert_rows!(host, warned("cut_last_row"), [[0]]);
    }
}

#[test]
fn the_advice_for_no_kernels_is_for_the_tool_that_wrote_the_trace() {
    for (format, advice) in [
        (Rocpd, "--kernel-trace"),
        (Rocprofv3Csv, "--kernel-trace"),
        (Rocprofv3Json, "--kernel-trace"),
        (Pytorch, "ProfilerActivity.CUDA"),
        (Rpd3, "runTracer.sh"),
        (RocprofV2, "rocprof's input file"),
        (ComputeWide, "rocprof-compute profile"),
    ] {
        let (host, _folder) = open(Process::rank(0).call("hipInit", START..START + 9), format);
        let found = host.value("SELECT advice FROM rocprof_findings WHERE rule = 'no_kernels'");
        assert!(found.as_str().unwrap().contains(advice), "{found}");
        let report = host.value("SELECT rocprof_report()").to_string();
        assert!(!report.contains("record with <code>rocprofv3 --kernel-trace"));
    }
}

#[test]
fn a_diff_pairs_kernels_whatever_suffix_their_profiler_adds() {
    let folder = folder();
    let paths = Format::ALL.map(|format| {
        let path = folder.path().join(format!("{format:?}"));
        let process = Process::rank(0).kernel(kernel("void f<int>(int*)"), START..START + 5);
        Job::from(process).write(format, &path);
        literal(path)
    });
    for base in &paths {
        for other in [&paths[0], &paths[8], &paths[9]] {
            let diff = format!("SELECT delta_ns, ratio FROM rocprof_diff({base}, {other})");
            assert_rows!(Host::empty(), diff, [[0, 1.0]]);
        }
    }
}

#[test]
fn counters_keep_their_names_however_the_header_was_retyped() {
    let counted =
        kernel("a").counter("TCC_EA0_RDREQ_32B_sum", &[2.0]).counter("Wavefronts", &[3.0]);
    let job = Job::from(Process::rank(0).kernel(counted, START..START + 5));
    let values =
        "SELECT counter, value FROM rocprof_counter_values WHERE counter GLOB '*_*' ORDER BY 1";
    let retypings: [fn(&str) -> String; 6] = [
        str::to_lowercase,
        str::to_uppercase,
        |header| {
            header.replace("SQ_WAVES", "sq_waves").replace("_sum", "_SUM").replace("Wavef", "wavef")
        },
        |header| header.replace(',', ", "),
        |header| header.replace('_', " "),
        |header| header.replace("SQ_WAVES", "Sq Waves").replace("TCC_EA0", "Tcc_Ea0"),
    ];
    for format in [ComputeWide, RocprofV1, RocprofV2] {
        for retype in retypings {
            let folder = edited(&job, format, |_, text| {
                let (header, rows) = text.split_once('\n').unwrap();
                format!("{}\n{rows}", retype(header))
            });
            let host = Host::on(folder.path());
            assert_rows!(host, values, [["SQ_WAVES", 16_384.0], ["TCC_EA0_RDREQ_32B_sum", 2.0]]);
            assert_rows!(host, "SELECT count(*) FROM rocprof_counter_values", [[3]]);
        }
    }
}

#[test]
fn a_gpus_figures_are_numbers_or_a_message() {
    let job = Job::from(Process::rank(0).kernel(kernel("a"), START..START + 5));
    for format in [Rocprofv3Csv, Rocprofv3Json, Pytorch, ComputeWide] {
        let with = |units: &str| {
            edited(&job, format, |_, text| {
                [",304,", ":304,", ": 304}"]
                    .iter()
                    .fold(text, |text, figure| text.replace(figure, &figure.replace("304", units)))
            })
        };
        for units in ["304.0", "\"304\""] {
            let folder = with(units);
            let figure = "SELECT cu_count FROM rocprof_agents WHERE agent = 0";
            assert_rows!(Host::on(folder.path()), figure, [[304]]);
        }
        let folder = with("\"about 304\"");
        let warning = format!(
            "SELECT detail FROM rocprof_findings({}) WHERE rule = 'unreadable_property'",
            literal(folder.path())
        );
        let message =
            Host::empty().try_rows(&warning).map_or_else(|it| it, |it| json!(it).to_string());
        assert!(message.contains("but found 'about 304'"), "{message}");
    }
}

#[test]
fn what_an_editor_or_a_chat_adds_is_passed_over_or_named() {
    let job = Job::from(Process::rank(0).kernel(kernel("a"), START..START + 5));
    let fenced = |_: &str, text: String| format!("```\n{text}\n```\n");
    for format in [Rocprofv3Csv, ComputeWide, ComputeLong, RocprofV1, RocprofV2] {
        let (clean, folder) = (edited(&job, format, |_, text| text), edited(&job, format, fenced));
        let all = "SELECT * FROM rocprof_kernels, rocprof_agents";
        let expected = Host::on(clean.path()).rows(all);
        assert_eq!(Host::on(folder.path()).rows(all), expected);
        for (name, _) in job.texts(format) {
            let path = folder.path().join(name);
            std::fs::rename(&path, path.with_extension("CSV")).unwrap();
        }
        assert_eq!(Host::on(folder.path()).rows(all), expected);
    }
    type Edit = fn(&str) -> String;
    let edits: [(Edit, &str); 7] = [
        (|text| format!("```json\n{text}\n```"), "Markdown fence"),
        (|text| format!("{text}\n```"), "Markdown fence"),
        (|text| format!("// from the cluster\n{text}"), "a comment"),
        (|text| text.replacen('{', "{ /* first */", 1), "a comment"),
        (|text| format!("{},}}", text.trim_end().strip_suffix('}').unwrap()), "trailing comma"),
        (|text| text.replace("}\n  ],", "},\n  ],").replace("}}]", "}},]"), "trailing comma"),
        (|text| text.replace("\"ts\"", "“ts”").replace("\"agents\"", "“agents”"), "curly quote"),
    ];
    for format in [Rocprofv3Json, Pytorch] {
        for (edit, cause) in edits {
            let folder = edited(&job, format, |_, text| edit(&text));
            let open = format!("SELECT rocprof_open({})", literal(folder.path()));
            assert_error!(Host::empty(), open, "line ", cause);
        }
    }
    for (set, cause) in [
        ("```\njobs:\n- pmc: [A]\n```", "Markdown fence"),
        ("// mine\n{\n\"jobs\": []}", "comment"),
    ] {
        let check = format!("SELECT rocprof_pmc_check({}, 'MI300X')", literal(set));
        assert_error!(Host::empty(), check, "line 1", cause);
    }
}
