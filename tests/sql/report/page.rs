//! `rocprof_report`.

use rocprof_testkit::job::{Collective, Format, Job, Kernel, Process};
use rocprof_testkit::sampled::{csv, kernel_csv};

use crate::support::*;

fn report(host: &Host, base: &str) -> String {
    host.value(&format!("SELECT rocprof_report({base})")).as_str().unwrap().into()
}

/// The words of a page that is shown without scripts, with one space between them.
fn words(page: &str) -> String {
    let pieces = page.split_once("<body>").unwrap().1.split_once("<script").unwrap().0.split('<');
    let texts = pieces.map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ").replace("&#x2f;", "/")
}

/// What its scripts draw from.
fn data(page: &str) -> Value {
    let text = page.split_once(r#"id="data">"#).unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str(text).unwrap()
}

/// The name, start, end and style of each slice of a lane.
fn slices(data: &Value, lane: &Value) -> Value {
    let mut end = 0;
    let slice = |it: &Value| {
        let start = end + it[0].as_i64().unwrap();
        end = start + it[1].as_i64().unwrap();
        json!([data["texts"][it[2].as_u64().unwrap() as usize], start, end, it[4]])
    };
    lane["slices"].as_array().unwrap().iter().map(slice).collect()
}

#[track_caller]
fn assert_in_order(page: &str, parts: &[&str]) {
    let words = words(page);
    let mut rest = &*words;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in {rest}")).1;
    }
}

/// Ten steps of 1,000 ns, each with a GEMM, and a collective of the rest of 800 ns.
fn training(gemm: i64) -> TraceBuilder {
    trace().each(0..10, |trace, step| {
        let at = 1000 * (step + 1);
        let trace = trace.range("step", at - 50..at + 900).launch(at - 40..at - 30);
        let trace = trace.kernel("my_gemm", at..at + gemm).launch(at - 20..at - 10);
        trace.kernel("ncclDevKernel_AllReduce_Sum_f32", at + gemm..at + 800)
    })
}

#[test]
fn the_verdict_comes_first_and_each_section_has_its_figures() {
    let (host, _folder) = job([("0.db", training(500).rank(0)), ("1.db", training(700).rank(1))]);
    host.rows("SELECT rocprof_anchor('marker:step')");
    let page = report(&host, "");
    assert_in_order(
        &page,
        &[
            "2 GPUs: AMD Instinct MI300X 2 processes saved 20",
            "Rank 1 computes for longer, and the other ranks wait for it, so that a step takes 995 ns",
            "Compute 60.3% 600 ns Communication 20.1% 200 ns Idle 19.6%",
            "What to fix",
            "What to do: The other ranks wait",
            "Kernels in the mean step on one GPU",
            "gemm 75.0%",
            "my_gemm 600 ns 75.0% 1 600 ns gemm",
            "The whole run",
            "my_gemm 12.0 us 75.0% 20 600 ns gemm",
            "found by marker:step",
            "step 1 10 100.0% 995 ns",
            "my_gemm 7.00 us rank 1 16.7% 6.00 us 5.00 us rank 0",
            "50.0% of that is waiting for the last rank to arrive: 2.00 us for rank 1",
            "all_reduce",
            "Not in this trace",
            "Operators: for PyTorch",
            "Counters:",
            "Hot instructions: record",
        ],
    );
    assert!(!words(&page).contains("What changed") && !page.contains("could not be read"));
    host.rows("SELECT rocprof_window(6000, NULL)");
    assert_in_order(
        &report(&host, ""),
        &["The whole window", "my_gemm 6.00 us", "They take 2.00 us"],
    );
}

#[test]
fn a_timeline_has_the_typical_and_the_slowest_step_with_the_ranks_on_one_clock() {
    // The second host's clock is ahead. Its sixth GEMM is slow, and the first rank waits for it.
    let rank = |rank: i64, clock: i64| {
        Process::rank(rank).on(&format!("node-{rank}"), 7).each(0..10, |process, step| {
            let start = clock + 1_000_000 * (step + 1) + if step > 5 { 500_000 } else { 0 };
            let slow = if step == 5 { 500_000 } else { 0 };
            let (computed, end) =
                (start + 400_000 + rank * (100_000 + slow), start + 900_000 + slow);
            let process = process
                .range("ProfilerStep#1", start - 100_000..end)
                .launch(start - 9000..start - 8000)
                .kernel("gemm", start..computed);
            let process = process.collective(Collective::all_reduce(8, 0..2), start..start + 3000);
            process
                .launch(start + 1000..start + 2000)
                .kernel("ncclDevKernel_Generic", computed..end)
                .call("hipDeviceSynchronize", start + 4000..end)
        })
    };
    let folder = folder();
    Job::of([rank(0, 0), rank(1, 7_000_000_000)]).write(Format::Rocpd, folder.path());
    let data = data(&report(&Host::on(folder.path()), ""));
    let views = &data["scopes"][0]["views"];
    assert!(views[0]["title"].to_string().contains("1.00 ms"), "{}", views[0]["title"]);
    assert_eq!(views[1]["title"], "Slowest: step 6, 1.50 ms");
    assert_eq!(views[1]["note"], "The ranks' clocks are aligned by the ends of their collectives.");
    let stream = |rank: usize| {
        slices(&data, views[1]["groups"][rank]["lanes"].as_array().unwrap().last().unwrap())
    };
    let collective = "ncclDevKernel_Generic";
    // The first of each is the end of the step before. An odd style is on the critical path.
    assert_eq!(
        stream(0),
        json!([
            [collective, -500_000, 0, 3],
            ["gemm", 100_000, 500_000, 1],
            [collective, 500_000, 1_500_000, 3]
        ])
    );
    assert_eq!(
        stream(1),
        json!([
            [collective, -400_000, 0, 3],
            ["gemm", 100_000, 1_100_000, 1],
            [collective, 1_100_000, 1_500_000, 3]
        ])
    );
    let path = slices(&data, &views[1]["groups"][0]["lanes"][0]);
    assert!(
        path.as_array().unwrap().contains(&json!([
            format!("Waiting in {collective}"),
            500_000,
            1_100_000,
            14
        ])),
        "{path}"
    );
}

#[test]
fn the_flame_graph_adds_up_modules_by_class_and_then_operators_and_kernels() {
    let process = Process::rank(0).module("Block_0", 100..9000).each(1..3, |process, layer| {
        let at = 1000 * layer;
        let process = process.module(&format!("Linear_{layer}"), at..at + 500).operator(
            "aten::mm",
            &[&[10, 20], &[20, 30]],
            at + 10..at + 400,
        );
        process.launch(at + 20..at + 30).kernel("my_gemm", at + 600..at + 600 + 100 * layer)
    });
    let folder = folder();
    Job::from(process.launch(9500..9510).kernel("rms_norm", 9600..9650))
        .write(Format::Pytorch, folder.path());
    let page = report(&Host::on(folder.path()), "");
    let data = data(&page);
    let id =
        |name: &str| data["texts"].as_array().unwrap().iter().position(|it| it == name).unwrap();
    let operator = json!([1, id("aten::mm"), 300, [[3, id("my_gemm"), 300, []]]]);
    let block = json!([0, id("Block"), 300, [[0, id("Linear"), 300, [operator]]]]);
    assert_eq!(
        data["scopes"][0]["flame"],
        json!([350.0, [block, [2, id("normalization"), 50, [[3, id("rms_norm"), 50, []]]]]])
    );
    assert_in_order(&page, &["aten::mm [10,20] [20,30] 300 ns 85.7% 2 0.08"]);
}

#[test]
fn a_base_adds_what_changed_unless_the_connection_is_restricted() {
    let (host, folder) = (training(650).build(), folder());
    let base = literal(training(500).write(folder.path().join("<b>.db")));
    assert_in_order(
        &report(&host, &base),
        &[
            "Slower than",
            "&lt;b&gt;.db",
            "(+30.0%)",
            "What to fix",
            "What changed",
            "my_gemm kernel 500 ns 650 ns +150 ns",
        ],
    );
    assert_in_order(
        &report(&training(500).build(), &base),
        &["As fast as", "within the threshold"],
    );
    assert_in_order(&report(&trace().build(), &base), &["Cannot be compared with"]);
    assert!(!report(&host, &base).contains(folder.path().to_str().unwrap()));
    assert_error!(host, "SELECT rocprof_report('nowhere')", "nowhere");
    host.rows("SELECT rocprof_restrict()");
    assert_error!(host, format!("SELECT rocprof_report({base})"), "rocprof_restrict");
    assert_in_order(&report(&host, "NULL"), &["my_gemm"]);
}

#[test]
fn a_page_of_200_ranks_is_short_and_its_names_stay_text() {
    let name = format!("<script>alert(1)</script>{{{{ 1 + 1 }}}}{}", "x".repeat(2000));
    let ranks = (0..200).map(|rank| {
        let trace = trace().rank(rank).process(&name, 1).range(&name, 0..9).scratch(4);
        (format!("{rank}.db"), trace.kernel(&name, 0..100 + rank))
    });
    let page = report(&job(ranks).0, "");
    assert!(page.starts_with("<!doctype html>") && page.len() < 200_000);
    assert!(page.contains("&lt;script&gt;") && page.contains("{{ 1 + 1 }}"));
    assert_eq!(
        ["<script", "</script", "<!--", "src=", "href=", "url("].map(|it| page.matches(it).count()),
        [2, 2, 0, 0, 0, 0]
    );
    let view = &data(&page)["scopes"][0]["views"][0];
    let ranks = Vec::from_iter(view["groups"].as_array().unwrap().iter().map(|it| &it["title"]));
    assert!(ranks.len() == 8 && ranks[0] == "rank 0" && ranks[7] == "rank 199", "{ranks:?}");
    assert!(view["note"].to_string().contains("It shows 8 of 200 processes."));
    assert_in_order(&page, &["rank 199 GPU 0", "200 GPUs"]);
}

#[test]
fn a_page_stays_under_its_limit_and_says_what_it_leaves_out() {
    for (letters, rows) in [(10, "1,000"), (3500, "500")] {
        let name = |at: i64| format!("k{at}_{}", "x".repeat(letters));
        let host = trace()
            .each(0..1500, |own, at| own.kernel(&name(at), 1000 * at..1000 * at + 100))
            .build();
        let page = report(&host, "");
        assert!(page.len() < 3_000_000, "{}", page.len());
        let rest = if letters == 10 {
            "500, with a share of 33.3%"
        } else {
            "1,000, with a share of 66.7%"
        };
        assert_in_order(&page, &[&format!("The first {rows} of 1,500 kernels. The other {rest}")]);
    }
}

#[test]
fn short_events_are_drawn_as_one_and_keep_their_time() {
    let time = |at: i64| 100 * at + 1..100 * at + 1 + at % 50;
    let host = trace().each(1..40_000, |own, at| own.kernel("k", time(at))).build();
    let data = data(&report(&host, ""));
    let whole = data["scopes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["views"][0])
        .find(|it| it["isStep"] == false)
        .unwrap();
    let all = whole["groups"][0]["lanes"].as_array().unwrap().last().unwrap()["slices"]
        .as_array()
        .unwrap();
    let sum = |joined: usize, alone: &dyn Fn(&Value) -> i64| {
        all.iter().map(|it| it[joined].as_i64().unwrap_or(alone(it))).sum::<i64>()
    };
    assert!(all.len() < 25_000);
    assert_eq!(sum(5, &|_| 1), 39_999);
    assert_eq!(sum(6, &|it| it[1].as_i64().unwrap()), (1..40_000).map(|at| at % 50).sum::<i64>());
}

#[test]
fn counters_give_a_kernels_rates_its_roofs_and_its_speed_of_light() {
    // 1,280,000 operations on 128,000 bytes in 1,280 ns: 10 for each byte, at 1 TFLOP/s.
    let counters = [
        ("SQ_INSTS_VALU_FMA_F64", 10_000.0),
        ("TCC_EA0_RDREQ", 2000.0),
        ("TCC_EA0_RDREQ_32B_sum", 0.0),
        ("TCC_BUBBLE_sum", 0.0),
        ("TCC_EA0_WRREQ", 0.0),
        ("TCC_EA0_WRREQ_64B", 0.0),
    ];
    let add = |kernel: Kernel, (name, value): &(&str, f64)| kernel.counter(name, &[*value]);
    let kernel = counters.iter().fold(Kernel::new("k"), add);
    let folder = folder();
    Job::of([Process::rank(0).kernel(kernel, 1000..2280)]).write(Format::Rocpd, folder.path());
    let page = report(&Host::on(folder.path()), "");
    let peaks = &data(&page)["counters"]["peaks"];
    assert_close(peaks, &json!({"memory": 5.3248, "vector f64": 81.7152}), "peaks");
    assert_in_order(
        &page,
        &["k 1.28 us 100.0%", "10 1 1.2% 100 1.9%", "Speed of light of k", "100 GB/s"],
    );
}

#[test]
fn damaged_pc_samples_cost_only_their_own_section() {
    let folder = folder();
    write(folder.path().join("1_kernel_trace.csv"), kernel_csv());
    let samples = write(folder.path().join("1_pc_sampling_stochastic.csv"), csv(true));
    assert_in_order(
        &report(&Host::on(folder.path()), ""),
        &["Hot spots from PC samples", "s_waitcnt vmcnt(0) stencil · stencil.hip:12", "WAITCNT"],
    );
    write(samples, "no header\n");
    let page = report(&Host::on(folder.path()), "");
    assert_in_order(
        &page,
        &["PC samples could not be read", "stochastic.csv", "Kernels", "stencil"],
    );
    assert!(!words(&page).contains("Hot spots"));
}

#[test]
fn the_report_copes_with_little_to_show() {
    assert_in_order(
        &report(&trace().build(), ""),
        &["No kernels were recorded", "no kernels", "Steps:"],
    );
    let nameless = trace()
        .kernel("k", 5..5)
        .edit("DELETE FROM rocpd_info_kernel_symbol@; DELETE FROM rocpd_info_process@");
    assert!(report(&nameless.build(), "").contains("(no name)"));
    assert_error!(Host::empty(), "SELECT rocprof_report()", "no trace is open");
}
