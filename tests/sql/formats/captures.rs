//! Files that hold graph captures: they are no processes, and belong to the trace beside them.

use std::path::{Path, PathBuf};

use rocprof_testkit::job::{Format, Job, Process, gzip};

use crate::support::*;

const PROCESSES: &str = "SELECT count(*) FROM rocprof_processes";

fn text(process: Process) -> String {
    Job::from(process).texts(Format::Pytorch).remove(0).1
}

fn replay(rank: i64) -> String {
    text(Process::rank(rank).graph_launch(900..910).kernel("gemm", 920..950))
}

/// Nine launches in a capture, and some before it.
fn capturing(rank: i64, eager: i64) -> Process {
    let process = Process::rank(rank).each(1..=eager, |process, at| {
        process.launch(2 * at..2 * at + 1).kernel("fill", 50 + at..51 + at)
    });
    let process = process.call("hipStreamBeginCapture", 100..101);
    let process = process.each(11..20, |it, at| it.launch_of("captured", 10 * at..10 * at + 5));
    process.call("hipStreamEndCapture", 300..301)
}

fn capture(rank: i64) -> String {
    text(capturing(rank, 1))
}

fn without_rank(text: String) -> String {
    text.replace("distributedInfo", "other")
}

fn files(files: &[(&str, String)]) -> TempDir {
    let folder = folder();
    files.iter().for_each(|(name, text)| drop(write(folder.path().join(name), text)));
    folder
}

fn open(paths: &[PathBuf]) -> Host {
    let (host, paths) = (Host::empty(), Vec::from_iter(paths.iter().map(literal)));
    host.rows(&format!("SELECT rocprof_open({})", paths.join(", ")));
    host
}

/// The details of one state, with paths from `root` on.
fn status(host: &Host, state: &str, root: &Path) -> Vec<String> {
    let sql = format!(
        "SELECT detail FROM rocprof_status WHERE component = 'captures' AND state = '{state}'"
    );
    let root = format!("{}/", root.canonicalize().unwrap().display());
    host.rows(&sql).iter().map(|row| row[0].as_str().unwrap().replace(&root, "")).collect()
}

fn has(process: i64, count: i64, first: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("process {process} has {count} capture file{plural}, such as '{first}'")
}

#[test]
fn a_capture_folder_belongs_to_the_trace_however_that_is_named() {
    let folder = files(&[
        ("run/trace.json", replay(0)),
        // Most of its launches are not captured, so only its folder tells.
        ("run/capture_traces/bs_1.json", text(capturing(0, 20))),
        ("run/capture_traces/execution_details.json", r#"[{"file": "bs_1.json"}]"#.into()),
    ]);
    for paths in [
        &["run"][..],
        &[""],
        &["run/*"],
        &["run/*.json"],
        &["**/*.json"],
        &["run/trace.json"],
        &["run/capture_traces", "run/trace.json"],
        &["run/capture_traces/bs_1.json", "run"],
    ] {
        let host = open(&Vec::from_iter(paths.iter().map(|path| folder.path().join(path))));
        assert_rows!(host, "SELECT process, name FROM rocprof_kernels", [[0, "gemm"]]);
        assert_rows!(host, PROCESSES, [[1]]);
        let expected = [has(0, 1, "run/capture_traces/bs_1.json")];
        assert_eq!(status(&host, "ok", folder.path()), expected, "{paths:?}");
        assert_rows!(host, "SELECT * FROM rocprof_status WHERE detail GLOB '*details*'", []);
    }
    for path in ["run/capture_traces", "run/capture_traces/bs_1.json", "*/capture_traces/*"] {
        let host = Host::on(folder.path().join(path));
        // A kernel that was only captured is in no table.
        assert_rows!(host, "SELECT Name, Calls FROM kernels_summary", [["fill", 20]]);
        assert!(!everything(&host).to_string().contains("captured"), "{path}");
        assert_eq!(status(&host, "ok", folder.path()), [""; 0]);
    }
    std::fs::remove_file(folder.path().join("run/trace.json")).unwrap();
    let sql = format!("SELECT rocprof_open({})", literal(folder.path()));
    assert_error!(Host::empty(), sql, "capture_traces' holds captures; name it");
}

#[test]
fn a_file_is_a_capture_by_its_content_only_beside_graph_launches() {
    let eager = text(Process::rank(0).launch(900..910).kernel("gemm", 920..950));
    for (trace, other, is_capture) in [
        (replay(0), capturing(0, 1), true),
        (replay(0), capturing(0, 2), false),
        (replay(0), capturing(0, 1).graph_launch(400..410), false),
        (eager, capturing(0, 1), false),
    ] {
        let folder = files(&[("a.json", trace), ("warm/b.json", text(other))]);
        let named = ["a.json", "warm/b.json"].map(|name| folder.path().join(name));
        for host in [Host::on(folder.path()), open(&named)] {
            assert_rows!(host, PROCESSES, [[(if is_capture { 1 } else { 2 })]]);
            let expected = Vec::from_iter(is_capture.then(|| has(0, 1, "warm/b.json")));
            assert_eq!(status(&host, "ok", folder.path()), expected);
        }
        assert_rows!(Host::on(&named[1]), PROCESSES, [[1]]);
    }
}

#[test]
fn a_process_has_the_captures_of_its_rank_or_else_all() {
    let folder = files(&[
        ("0.json", replay(0)),
        ("1.json", replay(1)),
        ("2.json", replay(2)),
        ("7.json", replay(7)),
        ("decode-TP-10.json", without_rank(replay(10))),
        ("capture_traces/a.json", capture(0)),
        ("capture_traces/b_rank0.json", without_rank(capture(0))),
        // What is recorded counts before the name.
        ("capture_traces/c_rank2.json", capture(1)),
        ("capture_traces/d-TP-2.json", without_rank(capture(2))),
        ("capture_traces/e_rank_10.json", without_rank(capture(10))),
    ]);
    let expected = [
        has(0, 2, "capture_traces/a.json"),
        has(1, 1, "capture_traces/c_rank2.json"),
        has(2, 1, "capture_traces/d-TP-2.json"),
        has(3, 5, "capture_traces/a.json"),
        has(4, 1, "capture_traces/e_rank_10.json"),
    ];
    assert_eq!(status(&Host::on(folder.path()), "ok", folder.path()), expected);
}

#[test]
fn each_run_of_a_folder_keeps_its_own_captures() {
    let folder = files(&[
        ("a/deeper/trace.json", replay(0)),
        ("a/capture_traces/c.json", capture(0)),
        ("b/trace.json", replay(1)),
        ("c/trace.json", replay(2)),
        ("c/c.json", capture(2)),
    ]);
    let expected = [has(0, 1, "a/capture_traces/c.json"), has(2, 1, "c/c.json")];
    assert_eq!(status(&Host::on(folder.path()), "ok", folder.path()), expected);
}

#[test]
fn a_damaged_capture_is_named_and_spoils_nothing() {
    let (whole, packed) = (capture(0), gzip(capture(0)));
    let clean = files(&[("trace.json", replay(0))]);
    let expected = everything(&Host::on(clean.path()));
    for (damaged, cause) in [
        (&whole.as_bytes()[..whole.len() / 2], "cut off"),
        (&packed[..packed.len() - 40], "gzip"),
        (b"", "empty"),
        (&[0; 100], "zero bytes"),
    ] {
        let folder = files(&[("trace.json", replay(0)), ("capture_traces/b.json", capture(0))]);
        let path = write(folder.path().join("capture_traces/a.json.gz"), damaged);
        let (host, root) = (Host::on(folder.path()), folder.path());
        assert_eq!(everything(&host), expected);
        assert_eq!(status(&host, "ok", root), [has(0, 1, "capture_traces/b.json")]);
        let failed = status(&host, "failed", root);
        let [failed] = &failed[..] else { panic!("{failed:?}") };
        assert!(
            failed.starts_with("'capture_traces/a.json.gz': ") && failed.contains(cause),
            "{failed}"
        );

        write(&path, &packed);
        assert_eq!(status(&host, "ok", root), [has(0, 2, "capture_traces/a.json.gz")]);
        assert_eq!(status(&host, "failed", root), [""; 0]);
        std::fs::remove_file(path).unwrap();
        assert_rows!(host, "SELECT name FROM rocprof_kernels", [["gemm"]]);
        assert_eq!(status(&host, "failed", root).len(), 1);
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn a_real_server_opens_as_one_process_with_its_capture() {
    let root = real_data().join("formats/kineto/sglang_decode");
    for host in [Host::on(&root), Host::on(root.join("trace.json.gz"))] {
        assert_rows!(host, PROCESSES, [[1]]);
        assert_eq!(status(&host, "ok", &root), [has(0, 1, "capture_traces/bs_32_rank0.json.gz")]);
        assert_eq!(status(&host, "failed", &root), [""; 0]);
    }
    let by_content = folder();
    for (from, to) in [("trace.json.gz", "a.gz"), ("capture_traces/bs_32_rank0.json.gz", "b.gz")] {
        std::fs::copy(root.join(from), by_content.path().join(to)).unwrap();
    }
    assert_eq!(status(&Host::on(by_content.path()), "ok", by_content.path()), [has(0, 1, "b.gz")]);
}
