//! `rocprof_report`.

use rocprof_testkit::job::{Format, Job, Kernel, Process};
use rocprof_testkit::sampled::{csv, kernel_csv};

use crate::support::*;

fn report(host: &Host, base: &str) -> String {
    host.value(&format!("SELECT rocprof_report({base})")).as_str().unwrap().into()
}

/// The words of a page, with one space between them.
fn words(page: &str) -> String {
    let pieces = page.split_once("<body>").unwrap().1.split('<');
    let texts = pieces.map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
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
            "Rank 1 computes for longer, and the other ranks wait for it, so that a step takes 995 ns",
            "Compute 61.2% 6.00 µs Exposed communication 20.4% 2.00 µs Idle 18.4%",
            "Findings",
            "Straggler",
            "found by marker:step Mean of 10 (step 1) 995 ns",
            "gemm 20 12.0 µs 75.0%",
            "my_gemm gemm 20 600 ns 12.0 µs 75.0%",
            "my_gemm 5.00 µs rank 0 6.00 µs 7.00 µs rank 1",
            "50.0% of that is waiting for the last rank to arrive: 2.00 µs for rank 1",
            "all_reduce",
            "Not in this trace",
            "Operators: record with",
            "Roofline:",
            "Hot spots: record",
        ],
    );
    assert!(!page.contains("What changed") && !page.contains("could not be read"));
    host.rows("SELECT rocprof_window(6000, NULL)");
    assert_in_order(&report(&host, ""), &["gemm 10 6.00 µs", "They take 2.00 µs"]);
}

#[test]
fn a_base_adds_what_changed_unless_the_connection_is_restricted() {
    let (host, folder) = (training(650).build(), folder());
    let base = literal(training(500).write(folder.path().join("<b>.db")));
    assert_in_order(
        &report(&host, &base),
        &[
            "Slower against",
            "&lt;b&gt;.db",
            "(+30.0%)",
            "What changed",
            "my_gemm kernel 500 ns 650 ns",
            "Findings",
        ],
    );
    assert_in_order(
        &report(&training(500).build(), &base),
        &["Same against", "within the threshold"],
    );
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
    assert!(page.starts_with("<!doctype html>") && page.len() < 50_000);
    assert!(page.contains("&lt;script&gt;") && page.contains("{{ 1 + 1 }}"));
    assert!(["<script", "src=", "href=", "url("].iter().all(|reference| !page.contains(reference)));
    assert_eq!(page.matches("<svg class=\"timeline\"").count(), 8);
    assert_in_order(&page, &["Straggler", "rank 199, GPU", "192 others", "rank 0, GPU"]);
}

#[test]
fn the_roofline_puts_a_kernel_on_logarithmic_axes_under_its_roof() {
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
    // The axes run from 1 to 100, and from 0.1 to 1,000.
    assert!(page.contains(r#"cx="50.00%" cy="75.00%""#), "{page}");
    assert_in_order(&page, &["memory, 5,325 GB/s", "vector f64: 81.7", "1 k 1.28 µs 10 1 "]);
}

#[test]
fn operators_are_listed_with_their_shapes() {
    let process = Process::rank(0).operator("aten::mm", &[&[10, 20], &[20, 30]], 1100..1500);
    let folder = folder();
    Job::of([process.launch(1200..1210).kernel("gemm", 3100..3200)])
        .write(Format::Pytorch, folder.path());
    let page = report(&Host::on(folder.path()), "");
    assert_in_order(&page, &["aten::mm [[10,20],[20,30]] 1 100 ns 100.0% 0.12"]);
}

#[test]
fn damaged_pc_samples_cost_only_their_own_section() {
    let folder = folder();
    write(folder.path().join("1_kernel_trace.csv"), kernel_csv());
    let samples = write(folder.path().join("1_pc_sampling_stochastic.csv"), csv(true));
    assert_in_order(
        &report(&Host::on(folder.path()), ""),
        &["Hot spots of 300 PC samples", "s_waitcnt vmcnt(0) stencil · stencil.hip:12", "WAITCNT"],
    );
    write(samples, "no header\n");
    let page = report(&Host::on(folder.path()), "");
    assert_in_order(
        &page,
        &["Kernels", "stencil", "PC samples could not be read", "stochastic.csv"],
    );
    assert!(!words(&page).contains("Hot spots"));
}

#[test]
fn the_report_copes_with_little_to_show() {
    assert_in_order(
        &report(&trace().build(), ""),
        &["No kernels were recorded", "No kernels", "Steps:"],
    );
    let nameless = trace()
        .kernel("k", 5..5)
        .edit("DELETE FROM rocpd_info_kernel_symbol@; DELETE FROM rocpd_info_process@");
    assert!(report(&nameless.build(), "").contains("(unknown)"));
    assert_error!(Host::empty(), "SELECT rocprof_report()", "no trace is open");
}
