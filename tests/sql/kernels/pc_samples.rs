//! PC samples, their hot spots, and which files they are read from.

use rocprof_testkit::fastrand::Rng;
use rocprof_testkit::sampled::{self, csv, kernel_csv};

use crate::formats::mutations::mutate;
use crate::support::*;

const STOCHASTIC: &str = "1_pc_sampling_stochastic.csv";
const HOST_TRAP: &str = "1_pc_sampling_host_trap.csv";
const KERNELS: &str = "1_kernel_trace.csv";
const JSON: &str = "1_results.json";
const ROCPD: &str = "1_results.db";

const BY_KERNEL: &str = "SELECT name, count(*) FROM rocprof_pc_samples GROUP BY 1";
const PROCESSES: &str = "SELECT count(*) FROM rocprof_processes";

fn by_kernel() -> Value {
    json!([["reduce(float*)", 100], ["stencil(float*)", 200]])
}

fn open(files: &[(&str, String)]) -> (Host, TempDir) {
    let folder = folder();
    files.iter().for_each(|(name, text)| drop(write(folder.path().join(name), text)));
    (Host::on(folder.path()), folder)
}

#[test]
fn both_forms_give_the_same_samples_and_hot_spots() {
    let from_csv = open(&[(STOCHASTIC, csv(true)), (KERNELS, kernel_csv())]);
    let from_json = open(&[(JSON, sampled::json(true, true))]);
    for ((host, _), offset) in [(&from_csv, None), (&from_json, Some(16))] {
        assert_rows!(
            host,
            "SELECT * FROM rocprof_pc_samples LIMIT 1",
            [[
                0,
                null,
                0,
                "stochastic",
                2000,
                1,
                "stencil(float*)",
                offset,
                "s_waitcnt vmcnt(0)",
                "/src/stencil.hip:12",
                0,
                "NO_INST",
                "WAITCNT",
                64
            ]]
        );
        assert_rows!(
            host,
            "SELECT kernel_label, instruction, source, samples, percent, stalled, stall_reasons FROM rocprof_hotspots",
            [
                [
                    "stencil",
                    "s_waitcnt vmcnt(0)",
                    "/src/stencil.hip:12",
                    120,
                    60.0,
                    120,
                    r#"{"WAITCNT":120}"#
                ],
                ["reduce", "v_max_f32 v1, v1, v3", "/src/reduce.hip:8", 54, 54.0, 0, "{}"],
                [
                    "reduce",
                    "s_barrier",
                    "/src/reduce.hip:7",
                    45,
                    45.0,
                    45,
                    r#"{"BARRIER_WAIT":45}"#
                ],
                [
                    "stencil",
                    "v_add_f32 v0, v0, v2",
                    "/src/stencil.hip:12",
                    40,
                    20.0,
                    10,
                    r#"{"ALU_DEPENDENCY":10}"#
                ],
                [
                    "stencil",
                    "s_waitcnt vmcnt(0)",
                    "/src/stencil.hip:15",
                    40,
                    20.0,
                    40,
                    r#"{"WAITCNT":40}"#
                ],
                ["reduce", null, null, 1, 1.0, 1, r#"{"OTHER_WAIT":1}"#]
            ]
        );
        assert_rows!(
            host,
            "SELECT code_offset, instruction, source, samples, stalled FROM rocprof_hotspots WHERE level = 'source' LIMIT 1",
            [[null, null, "/src/stencil.hip:12", 160, 130]]
        );
        assert_error!(
            host,
            "SELECT * FROM rocprof_hotspots WHERE level = 'line'",
            "level",
            "source"
        );
    }
}

#[test]
fn samples_alone_open_and_a_host_trap_knows_no_stalls() {
    let forms = [
        (HOST_TRAP, csv(false), None),
        (JSON, sampled::json(false, false), Some("stencil(float*)")),
    ];
    for (file, text, name) in forms {
        let (host, _folder) = open(&[(file, text)]);
        assert_rows!(
            host,
            "SELECT name, method, samples, stalled, stall_reasons FROM rocprof_hotspots LIMIT 1",
            [[name, "host_trap", 120, null, null]]
        );
        assert_rows!(
            host,
            "SELECT count(*), count(issued) FROM rocprof_pc_samples(NULL, '50%')",
            [[100, 0]]
        );
        assert_rows!(
            host,
            "SELECT rule, detail FROM rocprof_findings",
            [["no_kernels", "The trace has PC samples, but its kernels were not traced."]]
        );
        everything(&host);
    }
}

#[test]
fn a_run_that_was_saved_in_several_forms_counts_once() {
    let (host, folder) = open(&[
        (STOCHASTIC, csv(true)),
        (KERNELS, kernel_csv()),
        (JSON, sampled::json(true, true)),
    ]);
    assert_rows!(host, BY_KERNEL, by_kernel());
    sampled::rocpd().write(folder.path().join(ROCPD));
    let host = Host::on(folder.path());
    assert_rows!(host, BY_KERNEL, by_kernel());
    assert_rows!(host, "SELECT code_offset FROM rocprof_hotspots LIMIT 1", [[16]]);
    assert_rows!(host, PROCESSES, [[1]]);
}

#[test]
fn samples_beside_a_rocpd_file_belong_to_its_process() {
    let folder = folder();
    let path = sampled::rocpd().write(folder.path().join(ROCPD));
    let rest = |host: &Host| {
        ["rocprof_processes", "rocprof_kernels", "rocprof_summary"]
            .map(|table| host.rows(&format!("SELECT * FROM {table}")))
    };
    let host = Host::on(folder.path());
    let before = rest(&host);
    assert_rows!(host, "SELECT count(*) FROM rocprof_hotspots", [[0]]);
    let samples = write(folder.path().join(STOCHASTIC), csv(true));
    assert_rows!(host, "SELECT count(*) FROM rocprof_hotspots", [[6]]);
    let both = Host::empty();
    both.rows(&format!("SELECT rocprof_open({}, {})", literal(&path), literal(&samples)));
    for host in [Host::on(folder.path()), Host::on(&path), Host::open(&path), both] {
        assert_rows!(host, BY_KERNEL, by_kernel());
        assert_eq!(rest(&host), before);
    }

    for damaged in [&csv(true)[..400], "", "no header\n"] {
        write(&samples, damaged);
        let host = Host::on(folder.path());
        assert_eq!(rest(&host), before);
        assert_error!(host, "SELECT * FROM rocprof_hotspots", STOCHASTIC);
        assert_rows!(
            host,
            "SELECT rule FROM rocprof_findings WHERE severity = 'warning'",
            [["unreadable_pc_samples"]]
        );
    }
}

#[test]
fn samples_of_another_prefix_are_a_process_whichever_format_wins() {
    let (_, folder) = open(&[(HOST_TRAP, csv(false))]);
    sampled::rocpd().write(folder.path().join("2_results.db"));
    let host = Host::on(folder.path());
    assert_rows!(host, PROCESSES, [[2]]);
    assert_rows!(host, BY_KERNEL, [[null, 300]]);
}

#[test]
fn a_window_takes_samples_by_their_time_or_their_launch() {
    let (_, folder) = open(&[(STOCHASTIC, csv(true))]);
    let host = Host::on(sampled::rocpd().write(folder.path().join(ROCPD)));
    for (window, samples) in [("2000, 2004", 4), ("3400, 3700", 0), ("3400, 3700, 'launched'", 100)]
    {
        assert_rows!(
            host,
            format!("SELECT count(*) FROM rocprof_pc_samples(NULL, {window})"),
            [[samples]]
        );
        assert_rows!(
            host,
            format!("SELECT ifnull(sum(samples), 0) FROM rocprof_hotspots(NULL, {window})"),
            [[samples]]
        );
    }
}

#[test]
fn a_dominant_stall_needs_enough_samples_and_half_of_them() {
    let (host, _folder) = open(&[(JSON, sampled::json(true, true))]);
    let stalls = |window: &str| {
        format!(
            "SELECT subject, detail, advice LIKE '%vmcnt%' FROM rocprof_findings({window}) WHERE rule = 'dominant_stall'"
        )
    };
    assert_rows!(
        host,
        stalls(""),
        [[
            "stencil",
            "Waves stall on WAITCNT in 80% of the 200 samples of stencil. The most, 120, are on s_waitcnt vmcnt(0) at stencil.hip:12.",
            1
        ]]
    );
    assert_rows!(host, stalls("NULL, 2300, 3000"), []);
}

#[test]
fn bad_samples_are_errors_that_name_the_file_and_the_cause() {
    let (text, json) = (csv(true), sampled::json(true, true));
    for (file, text, cause) in [
        (STOCHASTIC, text.replacen("Stall_Reason", "Why", 1), "a column Stall_Reason"),
        (STOCHASTIC, text.replacen("\n2000,", "\nsoon,", 1), "Sample_Timestamp"),
        (STOCHASTIC, text.replacen(",65535,", ",1.8E+19,", 1), "a mask of 64 bits"),
        (STOCHASTIC, text.replacen(",1,0,", ",1,7,", 1), "0 or 1"),
        (JSON, json.replacen("\"inst_index\":0", "\"inst_index\":70", 1), "inst_index"),
        (JSON, json.replacen("\"timestamp\":2000", "\"timestamp\":[]", 1), "timestamp"),
    ] {
        let (host, _folder) = open(&[(file, text)]);
        assert_error!(host, "SELECT * FROM rocprof_pc_samples", file, cause);
        for table in ["rocprof_pc_samples", "rocprof_hotspots"] {
            let error = host.error(&format!("SELECT * FROM {table}"));
            assert_eq!(error.matches(file).count(), 1, "{error}");
        }
    }
}

#[test]
fn mutated_samples_give_rows_or_an_error() {
    const ROUNDS: usize = 100;
    for (file, original) in [(STOCHASTIC, csv(true)), (JSON, sampled::json(true, true))] {
        let (folder, host, mut random, mut read) = (folder(), Host::empty(), Rng::with_seed(1), 0);
        for round in 0..ROUNDS {
            let mut text = original.clone().into_bytes();
            (0..=round % 3).for_each(|_| mutate(&mut random, &mut text));
            let path = literal(write(folder.path().join(file), text));
            let answers = ["rocprof_pc_samples", "rocprof_hotspots", "rocprof_findings"]
                .map(|table| host.try_rows(&format!("SELECT * FROM {table}({path})")).is_ok());
            read += usize::from(answers[1]);
        }
        assert!((10..ROUNDS - 10).contains(&read), "{file}: {read} were read");
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_hot_spots_equal_a_plain_count() {
    let (data, folder, host) = (real_data().join("kernels/pc_samples"), folder(), Host::empty());
    for row in csv_rows(data.join("expected.csv")) {
        // Alone, since the counts are of one file.
        let alone = folder
            .path()
            .join(row["file"].replace('/', "_"))
            .with_extension("")
            .join("samples.csv");
        if !alone.exists() {
            write(&alone, std::fs::read(data.join(&row["file"])).unwrap());
        }
        let (path, key) = (literal(alone), literal(&row["key"]));
        let (samples, spots) =
            (format!("rocprof_pc_samples({path})"), format!("rocprof_hotspots({path})"));
        let query = match (&*row["by"], &*row["key"]) {
            ("total", "samples") => format!("sum(samples) FROM {spots}"),
            ("total", "active_lanes") => format!("sum(active_lanes) FROM {samples}"),
            ("total", "dispatches") => format!("count(DISTINCT dispatch_id) FROM {samples}"),
            ("total", "instruction_texts") => format!("count(DISTINCT instruction) FROM {spots}"),
            ("instruction", _) => format!("sum(samples) FROM {spots} WHERE instruction = {key}"),
            ("source", _) => format!(
                "samples FROM {spots} WHERE level = 'source' AND ifnull(source, '') = {key}"
            ),
            ("stall_reason", _) => {
                format!("sum(json_extract(stall_reasons, '$.' || {key})) FROM {spots}")
            }
            ("issued_type", _) => {
                format!("count(*) FROM {samples} WHERE issued AND instruction_type = {key}")
            }
            other => panic!("{other:?}"),
        };
        assert_rows!(host, format!("SELECT {query}"), [[row["value"].parse::<i64>().unwrap()]]);
    }
    assert_rows!(
        Host::on(data.join("mi300a_stochastic")),
        "SELECT kernel_label, code_offset, samples, stall_reasons FROM rocprof_hotspots",
        [["vecCopy", 104, 1, r#"{"WAITCNT":1}"#]]
    );
    assert_rows!(
        Host::on(data.join("rx9070xt_host_trap")),
        "SELECT agent, count(*) FROM rocprof_pc_samples WHERE process = 0",
        [[0, 1091]]
    );
}
