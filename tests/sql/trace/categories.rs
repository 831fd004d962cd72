//! Kernels' categories, the user's own, and the figures that follow from them.

use crate::support::*;

const TIMES: &str = "SELECT compute_ns, exposed_comm_ns, copy_kernel_ns FROM rocprof_utilization";

fn category(host: &Host, name: &str) -> Value {
    host.value(&format!("SELECT rocprof_category({})", literal(name)))
}

#[test]
fn each_rule_fits_the_name_beside_it() {
    let (host, rules) =
        (Host::empty(), include_str!("../../../src/trace/kernel_names/categories.txt"));
    for rule in rules.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (expected, rest) = rule.split_once(' ').unwrap();
        let (pattern, name) = rest.trim().split_once(' ').unwrap();
        assert_eq!(category(&host, name), expected, "{rule}");
        let words = name.trim().to_lowercase().replace(|it: char| !it.is_alphanumeric(), "_");
        assert_eq!(host.value(&format!("SELECT '^_{words}_' GLOB '*{pattern}*'")), 1, "{rule}");
    }
}

#[test]
fn only_the_words_for_the_work_count() {
    let host = Host::empty();
    for (name, expected) in [
        ("void stencil<GemmShape>(ncclComm*, AttentionParams)", "other"),
        ("asyncClear", "other"),
        ("convert_units", "other"),
        ("triton_poi_fused_all_reduce_convolution_3", "elementwise"),
        ("_ZN4vllm26cross_device_reduce_1stageIfLi8EEEvPT_.kd", "collective"),
        ("ncclDevKernel_Generic(ncclDevComm*) [clone .kd]", "collective"),
    ] {
        assert_eq!(category(&host, name), expected, "{name}");
    }
}

#[test]
fn the_collectives_of_other_libraries_are_communication() {
    for name in [
        "void quickreduce::allreduce_prototype_twoshot<quickreduce::AllReduceTwoshot<__half>>(int)",
        "void deep_ep::internode_ll::combine<false, 7168>(void*)",
    ] {
        let host = trace().kernel("gemm", 0..100).kernel(name, 100..200).build();
        assert_rows!(host, TIMES, [[100, 100, 0]]);
    }
}

#[test]
fn copy_kernels_count_while_no_other_kernel_runs() {
    let host = trace()
        .kernel("__amd_rocclr_copyBuffer", 0..100)
        .kernel("__amd_rocclr_fillBufferAligned", 90..120)
        .kernel("gemm", 10..30)
        .kernel("ncclDevKernel", 110..150)
        .copy(Direction::ToDevice, 8, 0..200)
        .build();
    assert_rows!(host, TIMES, [[120, 30, 90]]);
    assert_rows!(host, format!("{TIMES}(NULL, 20, 50)"), [[30, 0, 20]]);
}

#[test]
fn the_users_categories_hold_everywhere_until_cleared() {
    let host =
        trace().kernel("gemm", 0..100).kernel("halo_x()", 100..130).kernel("halo_y()", 130..140);
    let host = host.build();
    let summary = "SELECT name, total_ns FROM rocprof_summary_by_rank WHERE names = 'category'";
    assert_rows!(host, summary, [["gemm", 100], ["other", 40]]);
    assert_rows!(host, TIMES, [[140, 0, 0]]);
    host.value("SELECT rocprof_categorize('halo_*', 'collective')");
    host.value("SELECT rocprof_categorize('*_y()', 'packing')");
    assert_rows!(host, summary, [["gemm", 100], ["collective", 30], ["packing", 10]]);
    assert_rows!(host, TIMES, [[110, 30, 0]]);
    assert_eq!(category(&host, "halo_y()"), "packing");
    assert_error!(host, "SELECT rocprof_categorize('halo_*')", "a pattern and a category");
    assert_error!(host, "SELECT rocprof_categorize('halo_*', NULL)", "category");
    assert_rows!(host, "SELECT rocprof_categorize()", [[0]]);
    assert_rows!(host, summary, [["gemm", 100], ["other", 40]]);
    host.value("SELECT rocprof_restrict()");
    assert_error!(host, "SELECT rocprof_categorize('*', 'copy')", "rocprof_restrict");
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn the_runtimes_copies_are_most_of_a_real_benchmark() {
    let host = Host::on(real_data().join("traces/converted/gfx950_gemm.db"));
    let copies = host.value("SELECT copy_kernel_ns FROM rocprof_utilization").as_i64().unwrap();
    // 3.47 ms of `copyBuffer`, and a few fills and casts.
    assert!((3_460_000..3_600_000).contains(&copies), "{copies}");
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_machine_learning_kernels_are_known_and_told_apart() {
    for path in [
        "traces/converted/gfx950_44k_kernels.db",
        "traces/converted/gfx950_gemm.db",
        "traces/converted/vllm_decode.db",
        "formats/kineto/ddp_4_ranks/rank0.json.gz",
        "formats/kineto/ddp_fused_collectives",
        "formats/kineto/mi210_gpu_only/trace.json.gz",
        "formats/kineto/mi250_rocm62",
        "formats/kineto/mi350x_sdk_backend",
        "formats/kineto/qwen_shapes/trace.json.gz",
        "formats/kineto/resnet_rank0_of_8/trace.json.gz",
        "formats/kineto/vllm_graph",
        "formats/rocprof-legacy/v2_pytorch",
        "formats/rocprofv3-csv/gfx950_gemm",
        "formats/rocprofv3-csv/llama_decode_requoted",
        "formats/rocprofv3-json/gfx950_44k_kernels",
        "formats/rpd/two_processes.rpd",
    ] {
        let host = Host::on(real_data().join(path));
        let kernels = "FROM rocprof_summary WHERE domain = 'kernels'";
        let known =
            format!("SELECT total(percent) {kernels} AND names = 'category' AND name != 'other'");
        assert!(host.value(&known).as_f64().unwrap() > 90.0, "{path}");
        let shared = format!(
            "SELECT rocprof_label(name) FROM (SELECT name {kernels} ORDER BY total_ns DESC LIMIT 10)
             GROUP BY 1 HAVING count(*) > 1"
        );
        assert_eq!(host.rows(&shared), Vec::<Value>::new(), "{path}");
    }
}
