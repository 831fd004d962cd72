//! Each finding about operators, where it fires and where the fix has been made.

use rocprof_testkit::job::{Format, Job, Process};

use super::program::{BF16, Call, call, run};
use crate::support::*;

#[track_caller]
fn check(before: &[Call], after: &[Call], rule: &str, words: &str, gain: f64) {
    let sql = "SELECT rule, subject || ': ' || detail, gain_percent FROM rocprof_findings \
        WHERE rule NOT IN ('small_grid', 'tiny_kernels', 'blocking_calls')";
    let found = run(before).0.rows(sql);
    let said = found[0][1].as_str().unwrap();
    assert!(found.len() == 1 && found[0][0] == rule && said.contains(words), "{found:?}");
    assert!(
        said.contains("See Block_0.") && (found[0][2].as_f64().unwrap() - gain).abs() < 1.0,
        "{found:?}"
    );
    assert_rows!(run(after).0, sql, []);
}

const SQUARE: &[&[i64]] = &[&[8192, 8192], &[8192, 8192]];

#[test]
fn slow_precision() {
    // At half of 1,307 TFLOP/s, it takes 1,682 us.
    let in_floats = Call { types: &["float"; 2], ..call("aten::mm", SQUARE, &[("gemm", 10_000)]) };
    check(
        &[in_floats],
        &[call("aten::mm", SQUARE, &[("gemm", 1800)])],
        "slow_precision",
        "float32",
        83.0,
    );
}

#[test]
fn unaligned_gemm() {
    let odd = call("aten::mm", &[&[8192, 8192], &[8192, 8191]], &[("gemm", 4000)]);
    // The number of rows does not matter.
    let even = call("aten::mm", &[&[8191, 8192], &[8192, 8192]], &[("gemm", 4000)]);
    check(&[odd], &[even], "unaligned_gemm", "Rows of 8191 elements", 58.0);
}

#[test]
fn slow_shape() {
    let taking = |kernels| [call("aten::mm", SQUARE, kernels)];
    check(
        &taking(&[("gemm", 8000)]),
        &taking(&[("gemm", 3000)]),
        "slow_shape",
        "137 TFLOP/s (11% of the peak)",
        79.0,
    );
}

#[test]
fn fusable_chain() {
    let large = |name| call(name, &[&[8192, 8192]], &[("elementwise", 100)]);
    let other = call("aten::tanh", &[&[4096, 16_384]], &[("elementwise", 100)]);
    let [mul, tanh, add] = ["aten::mul", "aten::tanh", "aten::add"].map(large);
    check(
        &[mul, tanh, add, mul],
        &[mul, other, add, mul],
        "fusable_chain",
        "mul > tanh > add > mul",
        73.0,
    );
}

#[test]
fn unfused_attention() {
    let scores: &[&[i64]] = &[&[4, 8, 4096, 4096]];
    let products = [
        call("aten::bmm", &[&[32, 4096, 64], &[32, 64, 4096]], &[("gemm_1", 500)]),
        call("aten::bmm", &[&[32, 4096, 4096], &[32, 4096, 64]], &[("gemm_2", 500)]),
    ];
    let (scale, softmax) = (
        call("aten::mul", scores, &[("scale", 600)]),
        call("aten::_softmax", scores, &[("softmax", 900)]),
    );
    let classes = call("aten::_softmax", &[&[4, 8, 4096, 1000]], &[("softmax", 200)]);
    let (before, after) =
        ([products[0], scale, softmax, products[1]], [products[0], classes, products[1]]);
    check(&before, &after, "unfused_attention", "[4,8,4096,4096]", 83.0);
}

fn convolution<'a>(kernels: &'a [(&'a str, i64)]) -> [Call<'a>; 1] {
    let values = &["", "", "", "[1]", "[1]", "[1]", "False", "[0]", "1"];
    [Call {
        values,
        ..call("aten::convolution", &[&[64, 256, 56, 56], &[256, 256, 3, 3]], kernels)
    }]
}

#[test]
fn layout_changes() {
    let before = convolution(&[("batched_transpose_32x32", 300), ("igemm_fwd", 700)]);
    check(
        &before,
        &convolution(&[("igemm_fwd", 700)]),
        "layout_changes",
        "inside convolutions",
        30.0,
    );
    let copy = |strides| [Call { strides, ..call("aten::copy_", SQUARE, &[("direct", 100)]) }];
    check(
        &copy(&[&[8192, 1], &[1, 8192]]),
        &copy(&[&[8192, 1], &[8192, 1]]),
        "layout_changes",
        "only rearrange",
        89.0,
    );
}

#[test]
fn fallback_kernel() {
    let before = convolution(&[("naive_conv_ab_nonpacked_fwd_nchw", 9000)]);
    check(
        &before,
        &convolution(&[("igemm_fwd", 700)]),
        "fallback_kernel",
        "run for aten::convolution",
        96.0,
    );
}

#[test]
fn a_gain_that_the_profiled_host_hides_is_told() {
    // The GEMM would take 1.68 ms in place of 4, while the host works beside it.
    let said = |host_ns: i64| {
        let process = Process::rank(0).each(1..6, |process, step| {
            let at = 4_010_000 * step;
            let process = process.range(&format!("ProfilerStep#{step}"), at..at + 4_009_000);
            let process =
                process.operator("aten::mm", &[&[8192, 8192], &[8192, 8191]], at + 100..at + 2000);
            let process = process.types(&[BF16; 2]).launch(at + 200..at + 1000);
            let process = process.kernel("gemm", at + 5000..at + 4_005_000);
            process
                .operator("aten::view", &[], at + 3000..at + host_ns)
                .call("hipDeviceSynchronize", at + host_ns..at + 4_008_000)
        });
        let folder = folder();
        Job::from(process).write(Format::Pytorch, folder.path());
        let sql = "SELECT round(gain_percent), detail FROM rocprof_findings WHERE rule = 'unaligned_gemm'";
        Host::on(folder.path()).rows(sql).remove(0)
    };
    let (slow, fast) = (said(3_600_000), said(1_000_000));
    assert_eq!([&slow[0], &fast[0]], [10.0, 58.0]);
    assert!(slow[1].to_string().ends_with("with one twice as fast, it is 55%.\""), "{slow:?}");
    assert!(!fast[1].to_string().contains("profiler"), "{fast:?}");
}
