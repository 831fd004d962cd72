//! The operators of real traces, against counts and runs whose answers are known.

use crate::replay::{advice, real_gain, recorded, truth};
use crate::support::*;

fn kineto(name: &str) -> std::path::PathBuf {
    real_data().join("formats/kineto").join(name)
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn flops_and_bytes_equal_pytorchs_own_counts() {
    let host = Host::on(real_data().join("truth/operator_zoo.json.gz"));
    let zoo = truth()["operator_zoo"].clone();
    let ranges = zoo.as_object().unwrap().values().find_map(Value::as_object).unwrap();
    assert!(ranges.len() > 70);
    for (name, known) in ranges {
        let sql = format!(
            "SELECT total(flops * calls), total(bytes * calls), count(*) FROM rocprof_efficiency(NULL, \
            (SELECT max(start_ns) FROM rocprof_ranges WHERE name = '{name}'), \
            (SELECT max(end_ns) FROM rocprof_ranges WHERE name = '{name}'), 'launched')"
        );
        let (found, number) = (host.rows(&sql).remove(0), |it: &Value| it.as_f64().unwrap());
        let flops = number(&known["flops"]) / if name.contains("causal") { 2.0 } else { 1.0 };
        assert!((number(&found[0]) - flops).abs() <= 0.01 * flops, "{name}: {found}");
        // Several operators read a tensor more than once, and an embedding reads only some rows.
        if found[2] == 1 && !name.contains("embedding") {
            let bytes = number(&known["input_bytes"]) + number(&known["output_bytes"]);
            assert!((number(&found[1]) / bytes - 1.0).abs() <= 0.02, "{name}: {found}");
        }
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn nine_tenths_of_operators_time_has_a_model_and_none_beats_the_peak() {
    for name in listing(kineto("")) {
        assert_rows!(
            Host::on(kineto(&name)),
            "SELECT sum(gpu_ns) = (SELECT sum(duration_ns) FROM rocprof_kernels), total(compute_percent > 100), \
            total(gpu_ns * (bytes NOTNULL)) >= 0.9 * total(gpu_ns * (input_shapes NOTNULL \
            AND family != 'collective' AND name NOT GLOB '*paged*')) FROM rocprof_efficiency",
            [[1, 0.0, 1]]
        );
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn the_planted_cause_is_the_first_advice_and_its_gain_comes_true() {
    for (scenario, rule) in [
        ("elementwise_chain", "fusable_chain"),
        ("gemm_unaligned", "unaligned_gemm"),
        ("gemm_fp32", "slow_precision"),
    ] {
        let first = advice(&recorded(scenario, "before")).remove(0);
        let error = first["gain_percent"].as_f64().unwrap() - real_gain(scenario);
        assert!(first["rule"] == rule && error.abs() <= 15.0, "{first}");
        assert!(advice(&recorded(scenario, "after")).iter().all(|it| it["rule"] != rule));
    }
    assert_eq!(advice(&Host::on(kineto("timesformer_mi300x")))[0]["rule"], "unfused_attention");
    assert!(
        advice(&Host::on(kineto("resnet_rank0_of_8")))
            .iter()
            .any(|it| it["rule"] == "layout_changes")
    );
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn two_vendors_operators_pair() {
    let host = Host::on(kineto("timesformer_mi300x"));
    let first = |family: &str| {
        let base = literal(kineto("timesformer_h100"));
        format!(
            "SELECT name, input_shapes -> 0, round(other_ns / base_ns, 1) FROM rocprof_operator_diff({base}) WHERE family = '{family}' LIMIT 1"
        )
    };
    assert_rows!(host, first("gemm"), [["aten::bmm", "[37632,8,64]", 28.0]]);
    assert_rows!(host, first("convolution"), [["aten::convolution", "[128,3,224,224]", 0.3]]);
    let released = literal(real_data().join("released/export_format_2.db"));
    assert_rows!(
        Host::on(kineto("ddp_4_ranks")),
        format!(
            "SELECT count(*) > 100, total(change_kind != 'same') FROM rocprof_operator_diff({released})"
        ),
        [[1, 0.0]]
    );
}
