//! Where each kernel comes from: its module, its Python frame, its phase and its graph's capture.

use std::ops::Range;

use rocprof_testkit::job::{Format, Job, Process};

use crate::support::*;

fn us(time: Range<i64>) -> Range<i64> {
    1000 * time.start..1000 * time.end
}

fn open(process: Process) -> (Host, TempDir) {
    let folder = folder();
    Job::from(process).write(Format::Pytorch, folder.path());
    (Host::on(folder.path()), folder)
}

/// An operator of 8 microseconds that launches one kernel.
fn runs(process: Process, operator: &str, kernel: &str, at: i64) -> Process {
    let process = process.operator(operator, &[&[2, 3]], us(at..at + 8));
    process.launch(us(at + 1..at + 2)).kernel(kernel, us(at + 3..at + 5))
}

fn training() -> Process {
    let node = "autograd::engine::evaluate_function: MmBackward0";
    let process = Process::rank(0).frame("runpy.py(86): _run_code", us(1..900));
    let process = runs(process.frame("train.py(9): main", us(2..899)), "aten::to", "upload", 10);
    let process = (process.module("Net_0", us(20..90)).frame("model.py(4): forward", us(21..89)))
        .module("Linear_1", us(22..50))
        .frame("torch/nn/modules/linear.py(124): forward", us(23..49))
        .frame("<built-in function linear>", us(24..48));
    let process =
        runs(process, "aten::mm", "forward", 30).thread(7).operator(node, &[], us(100..200));
    let process = process.operator("MmBackward0", &[], us(101..180)).backward_of(30_000);
    let process = runs(process.module("Linear_1", us(102..120)), "aten::mm", "again", 105);
    let process = runs(runs(process, "aten::mm", "backward", 130), "aten::add_", "accumulate", 185);
    let process = process.thread(100).range("Optimizer.step#SGD.step", us(300..320));
    runs(runs(process, "aten::add_", "update", 305), "aten::sum", "log", 400)
}

#[test]
fn a_kernel_has_its_module_frame_and_phase() {
    for process in [training(), training().without_backward_arrows()] {
        let (host, _folder) = open(process);
        assert_rows!(
            host,
            "SELECT name, training_phase, module_path, user_frame FROM rocprof_kernels ORDER BY start_ns",
            [
                ["upload", null, null, "train.py(9): main"],
                ["forward", "forward", "Net_0 > Linear_1", "model.py(4): forward"],
                ["again", "recompute", "Linear_1", null],
                ["backward", "backward", "Net_0 > Linear_1", "model.py(4): forward"],
                ["accumulate", "backward", "Net_0 > Linear_1", "model.py(4): forward"],
                ["update", "optimizer", null, "train.py(9): main"],
                ["log", null, null, "train.py(9): main"]
            ]
        );
        assert_rows!(
            host,
            "SELECT python_stack, operator_shapes FROM rocprof_kernels WHERE name = 'upload'",
            [["runpy.py(86): _run_code > train.py(9): main", "[[2,3]]"]]
        );
    }
    let (inference, _folder) = open(runs(Process::rank(0), "aten::mm", "k", 10));
    assert_rows!(
        inference,
        "SELECT training_phase, python_stack FROM rocprof_kernels",
        [[null, null]]
    );
}

/// A product with this many rows, a module of this name and an activation, none of which runs.
fn captured(process: Process, at: i64, rows: i64, module: &str, has_names: bool) -> Process {
    let launch = |process: Process, kernel, at| match has_names {
        true => process.launch_of(kernel, us(at..at + 1)),
        false => process.launch(us(at..at + 1)),
    };
    let process = process.range(&format!("capture_{rows}"), us(at..at + 50));
    let process = process
        .call("hipStreamBeginCapture", us(at + 1..at + 2))
        .module(module, us(at + 5..at + 25));
    let process = process.operator("aten::mm", &[&[rows, 8], &[8, 8]], us(at + 10..at + 20));
    let process = launch(process, "gemm", at + 11).operator(
        "aten::relu",
        &[&[rows, 8]],
        us(at + 30..at + 35),
    );
    launch(process, "relu", at + 31).call("hipStreamEndCapture", us(at + 40..at + 41))
}

fn replay(process: Process, at: i64, kernels: &[&str]) -> Process {
    let process = process.graph_launch(us(at + 1..at + 2));
    process.each(kernels.iter().zip(1..), |it, (name, n)| {
        it.kernel(*name, us(at + 10 * n..at + 10 * n + 5))
    })
}

const ORIGINS: &str =
    "SELECT operator_name, operator_shapes, module_path FROM rocprof_kernels ORDER BY start_ns";

#[test]
fn a_graphs_kernels_have_the_operators_of_its_capture() {
    for has_names in [true, false] {
        let process = captured(Process::rank(0), 10, 4, "Net_0", has_names);
        let (host, _folder) =
            open(replay(replay(process, 100, &["gemm", "relu"]), 200, &["gemm", "relu"]));
        let once =
            [json!(["aten::mm", "[[4,8],[8,8]]", "Net_0"]), json!(["aten::relu", "[[4,8]]", null])];
        assert_eq!(host.rows(ORIGINS), [once.clone(), once].concat());
        // The capture is a call too, and the only one with host time.
        assert_rows!(
            host,
            "SELECT calls, host_ns, kernels, gpu_ns, tflops * 1000 FROM rocprof_operators WHERE name = 'aten::mm'",
            [[3, 10_000, 2, 10_000, 512.0 / 5000.0]]
        );
    }
}

#[test]
fn the_batch_size_picks_among_captures_and_without_it_shapes_are_not_guessed() {
    let both = || captured(captured(Process::rank(0), 10, 4, "Net_0", true), 70, 8, "Net_0", true);
    let marked = both().range("step[DECODE bs=5]", us(200..290));
    let (host, _folder) = open(replay(marked, 200, &["gemm", "relu"]));
    assert_eq!(host.rows(ORIGINS)[0], json!(["aten::mm", "[[8,8],[8,8]]", "Net_0"]));
    let (host, _folder) =
        open(replay(replay(both(), 200, &["gemm", "relu"]), 300, &["gemm", "relu"]));
    assert_eq!(host.rows(ORIGINS)[0], json!(["aten::mm", null, "Net_0"]));
}

#[test]
fn the_pieces_of_a_model_pair_with_their_launches_in_order() {
    let pieces =
        captured(captured(Process::rank(0), 10, 4, "Layer_0", true), 70, 4, "Layer_1", true);
    let (host, _folder) = open(pieces.each(2..6, |it, n| replay(it, 100 * n, &["gemm", "relu"])));
    assert_rows!(
        host,
        "SELECT group_concat(module_path, ' ') FROM rocprof_kernels",
        [["Layer_0 Layer_1 Layer_0 Layer_1"]]
    );
}

#[test]
fn what_does_not_fit_a_capture_has_no_operator() {
    let operators = |has_names, replays: &[&[&str]]| {
        let process = captured(Process::rank(0), 10, 4, "Net_0", has_names);
        let process =
            process.each(replays.iter().zip(1..), |it, (kernels, n)| replay(it, 100 * n, kernels));
        open(process)
            .0
            .value("SELECT group_concat(coalesce(operator_name, '-'), ' ') FROM rocprof_kernels")
    };
    assert_eq!(operators(true, &[&["gemm"]]), "aten::mm");
    assert_eq!(operators(true, &[&["relu", "gemm"]]), "- -");
    assert_eq!(operators(false, &[&["gemm"]]), "-");
    assert_eq!(operators(false, &[&["gemm", "relu"], &["other", "graph"]]), "- - - -");
}

#[test]
fn a_capture_may_lie_beside_the_trace() {
    let folder = folder();
    let capture = captured(Process::rank(0), 10, 4, "Net_0", true);
    Job::from(capture).write(Format::Pytorch, folder.path().join("capture_traces"));
    let files = Job::from(replay(Process::rank(0), 100, &["gemm", "relu"]))
        .write(Format::Pytorch, folder.path());
    for host in [Host::on(folder.path()), Host::on(&files[0])] {
        assert_eq!(host.rows(ORIGINS)[0], json!(["aten::mm", "[[4,8],[8,8]]", "Net_0"]));
        assert_rows!(
            host,
            "SELECT name, calls, host_ns FROM rocprof_operators",
            [["aten::mm", 1, 0], ["aten::relu", 1, 0]]
        );
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_kernels_have_their_origins() {
    let open = |path: &str| Host::on(real_data().join(path));
    let share = |condition: &str, among: &str| {
        format!(
            "SELECT total(duration_ns) FILTER (WHERE {condition}) / total(duration_ns) FROM rocprof_kernels WHERE {among}"
        )
    };
    let sglang = open("formats/kineto/sglang_decode");
    assert!(sglang.value(&share("operator_shapes NOTNULL", "1")).as_f64() > Some(0.95));
    let backward = "training_phase = 'backward' AND kernel_category != 'collective'";
    let resnet = open("formats/kineto/resnet_rank0_of_8");
    assert!(resnet.value(&share("module_path NOTNULL", backward)).as_f64() > Some(0.85));

    let graphs = open("truth/graph_capture.json.gz");
    let under = |marker: &str| {
        graphs.rows(&format!(
            "SELECT operator_name, operator_shapes FROM rocprof_kernels WHERE marker = '{marker}' ORDER BY start_ns"
        ))
    };
    let eager = under("eager");
    assert!(eager.len() == 20 && eager.iter().all(|row| row[0].is_string()));
    assert_eq!(under("replay"), vec![eager; 5].concat());
}
