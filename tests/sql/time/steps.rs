//! Steps, their anchors, and the windows that they bound.

use proptest::collection::vec;
use proptest::prelude::*;
use rocprof_testkit::job::Format::{self, *};
use rocprof_testkit::job::{Job, Process};

use crate::support::*;

const TRACERS: [Format; 6] = [Rocpd, Rocprofv3Csv, Rocprofv3Json, Pytorch, Rpd2, Rpd3];
const SHAPE: &str = "SELECT count(*), sum(steady), max(kernels * steady), found_by";

/// A kernel for each word, one after the other.
fn run(words: &str) -> Host {
    let kernels = words.split_whitespace().zip(1..);
    trace().each(kernels, |trace, (name, at)| trace.kernel(name, 10 * at..10 * at + 8)).build()
}

/// Four turns of 10 µs. The GPU runs a turn behind, and a second thread launches a graph.
fn training(format: Format) -> (Host, TempDir) {
    let process = Process::rank(0).each(0..4, |process, turn| {
        let time = |from: i64, to: i64| {
            let at = 1_000_000 + 10_000 * turn;
            at + from..at + to
        };
        (process.thread(100).range("turn", time(0, 9000)))
            .launch(time(1000, 2000))
            .kernel("forward", time(11_000, 13_000))
            .thread(101)
            .graph_launch(time(3000, 4000))
            .kernel("backward", time(14_000, 16_000))
            .kernel("ncclDevKernel", time(15_000, 18_000))
    });
    let folder = folder();
    println!("{format:?}");
    Job::from(process).write(format, folder.path());
    (Host::on(folder.path()), folder)
}

fn kernels_in(host: &Host, bounds: &str) -> Value {
    let query = format!("SELECT group_concat(name, ' ') FROM rocprof_kernels(NULL, {bounds})");
    host.rows(&query)[0][0].clone()
}

#[test]
fn every_format_has_steps_by_its_kernels() {
    // The long layout holds only kernels with counters.
    for format in Format::ALL.into_iter().filter(|format| *format != ComputeLong) {
        let (host, _folder) = training(format);
        assert_rows!(
            host,
            "SELECT step_number, duration_ns, kernels, busy_ns, compute_ns, idle_ns, \
                exposed_comm_ns, steady, found_by LIKE 'kernel:forward%' FROM rocprof_steps",
            [
                [1, 7000, 3, 6000, 4000, 1000, 2000, 1, 1],
                [2, 10_000, 3, 6000, 4000, 4000, 2000, 1, 1],
                [3, 10_000, 3, 6000, 4000, 4000, 2000, 1, 1]
            ]
        );
    }
}

#[test]
fn a_marker_or_a_call_holds_what_any_thread_launched() {
    for format in TRACERS {
        let (host, _folder) = training(format);
        let steps = "SELECT kernels, duration_ns FROM rocprof_steps WHERE anchor =";
        assert_rows!(
            host,
            format!("{steps} 'marker:turn'"),
            [[3, 18_000], [3, 10_000], [3, 10_000], [3, 10_000]]
        );
        assert_rows!(
            host,
            format!("{steps} 'call:hipGraph*'"),
            [[3, 10_000], [3, 10_000], [3, 10_000]]
        );
        for anchor in ["marker:turn", "call:hipGraphLaunch", "kernel:nccl*"] {
            host.rows(&format!("SELECT rocprof_anchor('{anchor}')"));
            for (bounds, steps) in [("'step:2', 'step:2'", 1), ("'step:-2', 'step:-1'", 2)] {
                let count = |table| format!("(SELECT count(*) FROM {table}(NULL, {bounds}))");
                let query =
                    format!("SELECT {}, {}", count("rocprof_steps"), count("rocprof_kernels"));
                assert_rows!(host, query, [[steps, 3 * steps]]);
            }
        }
    }
}

#[test]
fn the_main_loop_is_neither_a_layer_nor_a_round_of_requests() {
    let step = format!("embed {} head ", "norm qkv mix norm up down ".repeat(80));
    let round = format!("load warm {}", step.repeat(6));
    let sparse = format!("embed {} head ", format!("{} wide ", "a b c d e ".repeat(5)).repeat(8));
    for (words, shape) in [
        (step.repeat(4), json!([3, 3, 482, "kernel:embed"])),
        (format!("embed {} ", "layer ".repeat(80)).repeat(4), json!([3, 3, 81, "kernel:embed"])),
        (round.repeat(4), json!([23, 20, 482, "kernel:embed"])),
        (sparse.repeat(4), json!([3, 3, 210, "kernel:embed"])),
        (
            format!("init {} check", "halo flux halo a b ".repeat(9)),
            json!([8, 8, 5, "kernel:flux"]),
        ),
        ("stencil ".repeat(30), json!([29, 29, 1, "kernel:stencil"])),
    ] {
        assert_eq!(run(&words).rows(&format!("{SHAPE} FROM rocprof_steps")), [shape]);
    }
}

#[test]
fn what_is_no_main_loop_gives_no_steps() {
    let layer = "norm Cijk_Alik_Bljk_HHS rope flash_fwd_kernel add norm up act down ";
    for words in [
        "a b c a b c".into(),
        "__amd_rocclr_copyBuffer ".repeat(50),
        format!("{} a b c d e", "fill ".repeat(20)),
        format!("embed {} head", layer.repeat(24)),
    ] {
        let host = run(&words);
        assert_rows!(host, "SELECT found_by FROM rocprof_steps", []);
        assert_error!(host, "SELECT rocprof_window('step:1', NULL)", "no steps were found");
    }
}

#[test]
fn found_by_can_be_passed_back() {
    let host = run(&"k<a[1]*>(int) k<b>(int) other ".repeat(5));
    let steps = host.rows("SELECT * FROM rocprof_steps");
    assert_eq!((steps.len(), &steps[0][13]), (4, &json!("kernel:k<a[[]1][*]>(int)")));
    let again = "SELECT * FROM rocprof_steps WHERE anchor = (SELECT found_by FROM rocprof_steps)";
    assert_eq!(host.rows(again), steps);
}

#[test]
fn the_setting_replaces_the_default_until_it_is_cleared() {
    let host = run(&"a b ".repeat(4));
    let found_by = "SELECT DISTINCT found_by FROM rocprof_steps";
    for clear in ["", "NULL"] {
        assert_rows!(host, "SELECT rocprof_anchor('kernel:b')", [["kernel:b"]]);
        for (bad, part) in [("b", "'kernel:PATTERN'"), ("step:1", "marker"), ("call:", "GLOB")] {
            assert_error!(host, format!("SELECT rocprof_anchor('{bad}')"), part);
        }
        assert_rows!(host, found_by, [["kernel:b"]]);
        assert_rows!(host, format!("SELECT rocprof_anchor({clear})"), [[null]]);
        assert_rows!(host, found_by, [["kernel:a"]]);
    }
    assert_error!(host, format!("{found_by} WHERE anchor = 'marker:a'"), "no marker matches");
    host.rows("SELECT rocprof_restrict()");
    assert_error!(host, "SELECT rocprof_anchor('kernel:b')", "rocprof_restrict");
}

#[test]
fn the_profilers_steps_are_the_default_even_with_no_calls_traced() {
    let turns = trace().each(0..3, |trace, turn| {
        let at = 100 * turn;
        (trace.launching_range(&format!("ProfilerStep#{turn}"), at..at + 100))
            .kernel(&format!("k{turn}"), at + 150..at + 160)
    });
    let host = turns.without_launch().kernel("untraced", 170..180).build();
    assert_rows!(host, format!("{SHAPE} FROM rocprof_steps"), [[3, 3, 1, "marker:ProfilerStep#*"]]);
    assert_eq!(kernels_in(&host, "'step:1', 'step:2'"), "k0 k1");
    let named = "(NULL, 'marker:ProfilerStep#0', 'marker:ProfilerStep#1')";
    assert_rows!(host, format!("SELECT step_number FROM rocprof_steps{named}"), [[1], [2]]);
}

#[test]
fn a_step_bound_cuts_through_a_graph_on_each_gpu() {
    let graphs = trace().each(0..4, |trace, turn| {
        trace.call("hipGraphLaunch", 10 * turn + 1..10 * turn + 5).each(0..2, |trace, gpu| {
            let at = 1000 + 100 * turn + 150 * gpu;
            (trace.gpu(gpu).kernel(&format!("a{turn}"), at..at + 10))
                .kernel("sync", at + 20..at + 30)
                .kernel(&format!("b{turn}"), at + 40..at + 50)
        })
    });
    let host = graphs.build();
    assert_eq!(kernels_in(&host, "'step:2', 'step:2'"), "sync b1 sync b1 a2 a2");
    assert_eq!(kernels_in(&host, "'step:-1', 'step:3'"), "sync b2 sync b2 a3 a3");
    assert_eq!(kernels_in(&host, "'step:3', 28"), "sync b2 sync b2");
    assert_eq!(kernels_in(&host, "NULL, 'step:1'"), "a0 sync b0 a0 sync b0 a1 a1");
    let last = "'call:hipGraphLaunch#-1', 'call:hipGraphLaunch#4'";
    assert_eq!(kernels_in(&host, last), "a3 sync b3 a3 sync b3");
    for (bounds, part) in [
        ("'step:4', NULL", "the most is 3"),
        ("'step:0', NULL", "from 1 on"),
        ("'step:2', 'step:1'", "swap"),
        ("'call:hipGraphLaunch#-5', NULL", "the most is 4"),
        ("'call:hipGraphLanuch', NULL", "did you mean hipGraphLaunch"),
    ] {
        assert_error!(host, format!("SELECT rocprof_window({bounds})"), part);
    }
}

#[test]
fn a_window_shows_whole_steps_under_their_own_numbers() {
    let host = run(&"a b ".repeat(6));
    for (window, numbers) in [
        ("35, 95", "3,4"),
        ("35, 95, 'clipped'", "2,3,4,5"),
        ("'step:2', 'step:3', 'contained'", "2,3"),
        ("'step:2', 'step:3', 'overlapping'", "2,3"),
    ] {
        let columns = "group_concat(step_number), min(duration_ns)";
        assert_rows!(
            host,
            format!("SELECT {columns} FROM rocprof_steps(NULL, {window})"),
            [[numbers, 20]]
        );
    }
}

proptest! {
    #![proptest_config(cases(30))]

    #[test]
    fn the_parts_of_a_step_equal_counting_every_nanosecond(
        work in vec((1..100i64, 0..30i64, 0..3usize), 0..12),
        edges in proptest::collection::btree_set(1..100i64, 2..6),
    ) {
        let edges: Vec<_> = edges.into_iter().collect();
        let host = trace()
            .each(&edges, |trace, &at| trace.kernel("edge", at..at))
            .each(&work, |trace, &(at, length, class)| match class {
                2 => trace.copy(Direction::ToDevice, 1, at..at + length),
                _ => trace.kernel(["gemm", "rccl_sum"][class], at..at + length),
            })
            .build();
        let top_class = |time: i64| {
            let running = work.iter().filter(|(at, length, _)| (*at..at + length).contains(&time));
            running.map(|work| work.2).min()
        };
        let ends = |starts: std::ops::Range<i64>| {
            Vec::from_iter(work.iter().filter(|it| starts.contains(&it.0)).map(|it| it.0 + it.1))
        };
        let first_end = ends(edges[0]..edges[1]).into_iter().fold(edges[0], i64::max);
        let earlier = ends(0..edges[0]).into_iter().filter(|end| *end < first_end);
        let mut completed = earlier.fold(edges[0], i64::max);
        let expected = edges.windows(2).map(|pair| {
            let own = pair[0]..pair[1];
            let step = completed..ends(own.clone()).into_iter().fold(completed.max(pair[0]), i64::max);
            completed = step.end;
            let [compute, exposed, copy, idle] = [Some(0), Some(1), Some(2), None]
                .map(|class| step.clone().filter(|time| top_class(*time) == class).count());
            let kernels = work.iter().filter(|work| work.2 < 2 && own.contains(&work.0)).count();
            json!([kernels + 1, compute, exposed, compute + exposed + copy, idle, step.count()])
        });
        let query = "SELECT kernels, compute_ns, exposed_comm_ns, busy_ns, idle_ns, duration_ns \
            FROM rocprof_steps WHERE anchor = 'kernel:edge' AND busy_ns + idle_ns = duration_ns";
        prop_assert_eq!(host.rows(query), expected.collect::<Vec<_>>());
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_traces_have_their_known_steps() {
    for (path, steady, kernels) in [
        ("traces/converted/vllm_decode.db", 19, 404),
        ("traces/converted/gfx950_44k_kernels.db", 49, 822),
        ("formats/kineto/ddp_4_ranks/rank0.json.gz", 3, 1038),
    ] {
        let host = Host::on(real_data().join(path));
        let query = "SELECT count(*), min(kernels), max(kernels) FROM rocprof_steps WHERE steady";
        assert_rows!(host, query, [[steady, kernels, kernels]]);
        // A server's last step lacks the kernels that prepare the next.
        let query = "SELECT count(*) FROM rocprof_kernels(NULL, 'step:-3', 'step:-2')";
        assert_rows!(host, query, [[2 * kernels]]);
    }
    let host = Host::on(real_data().join("formats/kineto/vllm_graph"));
    assert_rows!(host, "SELECT found_by FROM rocprof_steps", [["marker:execute_*"]]);
    // A few kernels, and one pass of a ResNet.
    for path in ["traces/recorded/gfx1250_kernels.db", "formats/kineto/mi210_gpu_only"] {
        assert_rows!(Host::on(real_data().join(path)), "SELECT found_by FROM rocprof_steps", []);
    }
}
