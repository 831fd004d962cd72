//! FLOPs and bytes, their rates, and their changes between runs.

use proptest::prelude::*;
use rocprof_testkit::job::{Format, Process};

use super::program::{BF16, Call, call, program, run, save};
use crate::compare::loops::Saved;
use crate::support::*;

const KERNEL: &[(&str, i64)] = &[("vectorized_elementwise_kernel", 100)];
const GEMM: Call = Call {
    name: "aten::mm",
    shapes: &[&[4096, 8192], &[8192, 4096]],
    types: &[],
    values: &[],
    strides: &[],
    inner: None,
    kernels: &[("Cijk_Alik_Bljk_BBS_MT256", 500)],
};

#[test]
fn each_formula_gives_the_work_of_one_call() {
    let with = |name, shapes, values| Call { values, ..call(name, shapes, KERNEL) };
    let typed = |name, shapes, types| Call { types, ..call(name, shapes, KERNEL) };
    let convolution = ["", "", "", "[2, 2]", "[1]", "[1, 1]", "False", "[0, 0]", "2"];
    let causal = ["", "", "", "0.", "0.1", "True", "-1"];
    let windowed = ["", "", "", "0.", "0.1", "True", "16"];
    let varlen = ["", "", "", "", "", "64", "64", "0.", "0.1", "False", "-1"];
    let heads: &[&[i64]] = &[&[2, 64, 8, 32], &[2, 64, 2, 32], &[2, 64, 2, 32]];
    let (flash, packed) =
        ("flash_attn::_flash_attn_forward", "flash_attn::_flash_attn_varlen_forward");
    for (call, flops, bytes) in [
        (call("aten::addmm", &[&[30], &[10, 20], &[20, 30]], KERNEL), json!(12_000), json!(2260)),
        (call("aten::bmm", &[&[5, 10, 20], &[5, 20, 30]], KERNEL), json!(60_000), json!(11_000)),
        (
            typed("aten::_scaled_mm", &[&[16, 32], &[32, 64]], &["c10::Float8_e4m3fnuz"; 2]),
            json!(65_536),
            json!(4608),
        ),
        (call("aiter::gemm_a16w16", &[&[10, 20], &[30, 20]], KERNEL), json!(12_000), json!(2200)),
        (call("aten::mm", &[&[10, 20], &[21, 30]], KERNEL), json!(null), json!(null)),
        (
            with("aten::convolution", &[&[2, 4, 8, 8], &[6, 2, 3, 3]], &convolution),
            json!(6912),
            json!(1624),
        ),
        (
            call("aten::convolution", &[&[2, 4, 8, 8], &[6, 2, 3, 3]], KERNEL),
            json!(null),
            json!(null),
        ),
        (with(flash, heads, &causal), json!(4_194_304), json!(163_840)),
        (with(flash, heads, &windowed), json!(1_835_008), json!(163_840)),
        (
            with(packed, &[&[128, 8, 32], &[128, 2, 32], &[128, 2, 32], &[3], &[3]], &varlen),
            json!(8_388_608),
            json!(163_840),
        ),
        (
            with(packed, &[&[100, 8, 32], &[100, 2, 32], &[100, 2, 32], &[3], &[3]], &varlen),
            json!(null),
            json!(null),
        ),
        (typed("aten::add", &[&[8, 1], &[1, 16], &[]], &[BF16, "float"]), json!(null), json!(592)),
        (typed("aten::gt", &[&[8, 16], &[]], &["float"]), json!(null), json!(640)),
        (
            Call {
                strides: &[&[16, 1], &[0, 1]],
                ..call("aten::copy_", &[&[8, 16], &[8, 16]], KERNEL)
            },
            json!(null),
            json!(288),
        ),
        (with("aten::sum", &[&[8, 16], &[]], &["", "[-1]"]), json!(null), json!(272)),
        (
            with("aten::avg_pool2d", &[&[1, 2, 8, 8]], &["", "[2, 2]", "[]", "[0]", "False"]),
            json!(null),
            json!(320),
        ),
        (
            typed("aten::embedding", &[&[1000, 16], &[4]], &[BF16, "long int"]),
            json!(null),
            json!(288),
        ),
        (call("mine::scale", &[&[8, 16], &[8, 16], &[16]], KERNEL), json!(null), json!(544)),
        (call("mine::look_up", &[&[8, 16], &[8000, 16]], KERNEL), json!(null), json!(null)),
        (call("aten::mul", &[&[1 << 40, 1 << 40]], KERNEL), json!(null), json!(null)),
        (call("aten::mul", &[&[-1, 4], &[4]], KERNEL), json!(null), json!(null)),
    ] {
        let found = run(&[call]).0.rows("SELECT name, calls, flops, bytes FROM rocprof_efficiency");
        assert_eq!(found, [json!([call.name, 4, flops, bytes])], "{:?}", call.shapes);
    }
}

#[test]
fn a_kernel_counts_once_for_the_operator_that_both_vendors_have() {
    let values = ["", "", "", "[1]", "[0]", "[1]", "False", "[0]", "1"];
    let vendors =
        call("aten::miopen_convolution", &[], &[("batched_transpose", 30), ("igemm", 70)]);
    let convolution = Call {
        values: &values,
        inner: Some(&vendors),
        ..call("aten::convolution", &[&[1, 8, 8, 8], &[8, 8, 1, 1]], &[])
    };
    let linear =
        Call { inner: Some(&GEMM), ..call("aten::linear", &[&[4096, 8192], &[4096, 8192]], &[]) };
    // Autocast's own call has the types from before the casts.
    let autocast = Call { types: &["float"; 2], inner: Some(&GEMM), kernels: &[], ..GEMM };
    let (host, _saved) = run(&[convolution, linear, autocast]);
    assert_rows!(
        host,
        "SELECT name, family, calls, kernels, gpu_ns / 1000, flops, round(tflops), round(compute_percent), \
        bound, round(ideal_ns / 1000) FROM rocprof_efficiency",
        [
            ["aten::mm", "gemm", 8, 8, 4000, 274_877_906_944i64, 550.0, 42.0, "compute", 1682.0],
            ["aten::convolution", "convolution", 4, 8, 400, 8192, 0.0, 0.0, "memory", 0.0]
        ]
    );
    assert_rows!(
        host,
        "SELECT flops, round(mfu_percent) FROM rocprof_step_kinds LIMIT 1",
        [[549_755_822_080i64, 38.0]]
    );
    assert_rows!(
        host,
        "SELECT sum(calls) FROM rocprof_efficiency(NULL, 'step:2', 'step:2')",
        [[3]]
    );
}

#[test]
fn markers_with_sizes_are_operators_and_other_kernels_go_by_their_label() {
    let process = Process::rank(0)
        .range("aten::mm, seq = 1, sizes = [[10, 20], [20, 30]], input_op_ids = []", 1000..2000)
        .launch(1100..1200)
        .kernel("Cijk_Alik_Bljk_HHS_BH_MT64", 3000..4000)
        .launch(2100..2200)
        .kernel("void my_rms_norm<1>()", 4000..4500);
    for format in [Format::Rocpd, Format::Rocprofv3Csv, Format::Rpd2] {
        let saved = Saved::of(&process.clone().into(), format);
        assert_rows!(
            Host::on(saved.0.path()),
            "SELECT name, family, gpu_ns, flops, bytes FROM rocprof_efficiency",
            [
                ["aten::mm", "gemm", 1000, 12_000, 2200],
                ["my_rms_norm", "normalization", 500, null, null]
            ]
        );
    }
}

#[test]
fn paged_attention_has_its_lengths_from_the_step_unless_its_time_refutes_them() {
    let layer = |kernels| {
        call(
            "vllm::unified_attention_with_output",
            &[&[32, 64, 64], &[32, 8, 64], &[32, 8, 64]],
            kernels,
        )
    };
    let marker = "execute_32_context_0(sq0sk0sqsq0sqsk0)_generation_32(sq32sk50000sqsq32sqsk50000)";
    let layers = [layer(&[("attention", 40)]), layer(&[("attention", 5)])];
    let saved = Saved::of(&program(marker, 1, &layers).into(), Format::Pytorch);
    assert_rows!(
        Host::on(saved.0.path()),
        "SELECT gpu_ns, flops, bytes FROM rocprof_efficiency",
        [[40_000, 819_200_000, 102_924_288], [5000, null, null]]
    );
}

#[test]
fn the_diff_pairs_operators_by_their_shapes_whatever_their_kernels() {
    let small = |kernels| call("aten::mm", &[&[8, 64], &[64, 8]], kernels);
    let base = save(&[GEMM, small(&[("nvjet", 10)]), call("aten::relu", &[&[8]], KERNEL)]);
    let quicker = Call { kernels: &[("other_gemm", 320)], ..GEMM };
    let (host, _saved) = run(&[quicker, small(&[("Cijk", 280)])]);
    let exports = folder();
    for base in [base.path(), base.export(&exports, "base.db")] {
        assert_rows!(
            host,
            format!(
                "SELECT name, input_shapes, base_calls, calls, delta_ns, change_kind FROM rocprof_operator_diff({base})"
            ),
            [
                ["aten::mm", "[[8,64],[64,8]]", 1.0, 1.0, 270e3, "slower"],
                ["aten::mm", "[[4096,8192],[8192,4096]]", 1.0, 1.0, -180e3, "faster"],
                ["aten::relu", "[[8]]", 1.0, 0.0, -100e3, "gone"]
            ]
        );
        let verdict = host.rows(&format!("SELECT verdict, detail FROM rocprof_compare({base})"))[0]
            .to_string();
        assert!(
            verdict.contains("same")
                && verdict.contains("[8,64] [64,8] (+270.0 us) takes 28.0 times"),
            "{verdict}"
        );
    }
}

#[test]
fn nvidias_gpus_have_peaks_too() {
    for (name, bf16, memory) in [
        ("A100", 312.0, 2039.0),
        ("H100", 989.4, 3352.0),
        ("h200", 989.4, 4800.0),
        ("B200", 2250.0, 8000.0),
    ] {
        let sql = format!(
            "SELECT value FROM rocprof_peaks('{name}') WHERE name IN ('matrix_bf16', 'memory')"
        );
        assert_rows!(Host::empty(), sql, [[bf16], [memory]]);
    }
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn any_inputs_give_figures_or_none_and_all_kernel_time(
        shapes in prop::collection::vec(prop::collection::vec(prop::sample::select(&[-1, 0, 1, 3, 64, i64::MAX]), 0..5), 0..9),
        values in prop::collection::vec(prop::sample::select(&["", "0", "-1", "True", "[]", "[0, 1]", "1e300", "nan"]), 0..17),
    ) {
        let models = include_str!("../../../src/analysis/operators/models/models.txt").lines();
        let names = models.filter(|line| !line.starts_with('#')).filter_map(|line| line.split(" | ").nth(2)?.split(' ').next());
        let names = Vec::from_iter(names.map(|it| it.replace('?', "2").replace('*', "x")).map(|it| if it.contains("::") { it } else { format!("aten::{it}") }));
        let shapes = Vec::from_iter(shapes.iter().map(Vec::as_slice));
        let calls = Vec::from_iter(names.iter().map(|name| Call { values: &values, ..call(name, &shapes, KERNEL) }));
        let saved = Saved::of(&program("ProfilerStep#N", 1, &calls).into(), Format::Pytorch);
        let host = Host::on(saved.0.path());
        assert_rows!(host, "SELECT sum(gpu_ns), total(flops < 0 OR bytes < 0) FROM rocprof_efficiency", [[100_000 * names.len(), 0.0]]);
        host.rows("SELECT rocprof_overview()");
    }
}
