//! The real files, against what independent decoders computed.

use super::open;
use crate::support::*;

fn computed(folder: &str) -> Vec<(Host, Value)> {
    let folder = real_data().join("formats").join(folder);
    let all: Value =
        serde_json::from_slice(&std::fs::read(folder.join("computed.json")).unwrap()).unwrap();
    let check = |(name, facts): (&String, &Value)| {
        println!("{name}");
        let (host, top) = (Host::on(folder.join(name)), &facts["top_kernel"]);
        let totals =
            ["kernels", "kernel_ns", "kernel_names", "first_kernel_start_ns"].map(|it| &facts[it]);
        assert_rows!(
            host,
            "SELECT count(*), coalesce(sum(duration_ns), 0), count(DISTINCT name), min(start_ns) FROM rocprof_kernels",
            [totals]
        );
        let top =
            Vec::from_iter(top.is_object().then(|| json!([top["name"], top["calls"], top["ns"]])));
        assert_rows!(
            host,
            "SELECT name, calls, total_ns FROM rocprof_summary WHERE domain = 'kernels' LIMIT 1",
            top
        );
        (host, facts.clone())
    };
    all.as_object().unwrap().iter().map(check).collect()
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn perfetto_traces_give_the_computed_counts_and_sums() {
    let all = computed("perfetto");
    assert_eq!(all.len(), 5);
    for (host, facts) in all {
        let domain = |category: &str| match category.trim_start_matches("rocm_") {
            "kernel_dispatch" => "kernels".to_string(),
            "memory_copy" => "memory_copies".into(),
            other => other.trim_end_matches("_api").into(),
        };
        let categories = facts["categories"].as_object().unwrap().iter();
        let mut expected = Vec::from_iter(
            categories.map(|(name, it)| json!([domain(name), it["slices"], it["ns"]])),
        );
        expected.sort_by_key(Value::to_string);
        assert_rows!(
            host,
            "SELECT domain, count(*), sum(duration_ns) FROM rocprof_events GROUP BY 1",
            expected
        );
        assert_rows!(
            host,
            "SELECT sum(bytes) FROM rocprof_events WHERE kind = 'copy'",
            [[facts["copy_bytes"]]]
        );
        // Each of the two tracks of copied bytes begins with a zero at the time -5000.
        let readings = facts["counter_samples"].as_i64().unwrap()
            - if facts["copy_bytes"].is_null() { 0 } else { 2 };
        assert_rows!(host, "SELECT count(*) FROM rocprof_samples", [[readings]]);
        if !facts["pid"].is_null() {
            assert_rows!(host, "SELECT pid, rank FROM rocprof_processes", [[facts["pid"], null]]);
        }
        assert_rows!(host, "SELECT count(*) FROM rocprof_kernels WHERE launch_call IS NULL", [[0]]);
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn rocprof_sys_gives_what_its_database_of_the_same_run_does() {
    let [proto, rocpd] =
        ["formats/perfetto/perfetto-trace-3638851.proto", "traces/recorded/w7800_transpose.db"]
            .map(|path| Host::on(real_data().join(path)));
    for query in [
        "SELECT short_name, start_ns, end_ns, agent, queue, dispatch_id, grid_x, grid_y, workgroup_x, lds_bytes, launch_call, launch_delay_ns FROM rocprof_kernels ORDER BY start_ns",
        "SELECT kind, iif(kind = 'copy', name, NULL), start_ns, end_ns, agent, tid FROM rocprof_events WHERE kind IN ('copy', 'kernel') ORDER BY start_ns",
        "SELECT * FROM rocprof_utilization",
        "SELECT name, unit, agent, count(*), max(value) FROM rocprof_samples WHERE name IN ('device_power', 'device_temp') GROUP BY 1",
    ] {
        assert_rows!(proto, query, rocpd.rows(query));
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn jax_profiles_give_the_computed_counts_and_sums() {
    let all = computed("xplane");
    assert_eq!(all.len(), 2);
    for (host, facts) in all {
        let json = |query: &str| {
            serde_json::from_str::<Value>(host.value(query).as_str().unwrap()).unwrap()
        };
        assert_eq!(
            json(
                "SELECT json_group_object('/device:GPU:' || agent, n) FROM (SELECT agent, count(*) n FROM rocprof_kernels GROUP BY 1)"
            ),
            facts["kernels_by_plane"]
        );
        assert_eq!(
            json(
                "SELECT json_group_object(name, calls) FROM rocprof_summary WHERE domain = 'memory_copies'"
            ),
            facts["other_gpu_events"]
        );
        assert_rows!(
            host,
            "SELECT coalesce(sum(duration_ns) FILTER (WHERE kind = 'copy'), 0), count(*) FILTER (WHERE kind NOT IN ('kernel', 'copy') AND domain != 'operators') FROM rocprof_events",
            [[facts["other_gpu_ns"], facts["host_events"]]]
        );
        assert_rows!(
            host,
            "SELECT count(*) FROM rocprof_kernels WHERE launch_call IS NULL OR lds_bytes > 65536",
            [[0]]
        );
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn a_jax_run_has_its_five_steps() {
    let host = Host::on(real_data().join("truth/jax.xplane.pb"));
    // The program measured 1.82 ms.
    assert_rows!(
        host,
        "SELECT count(*), avg(duration_ns) BETWEEN 1.73e6 AND 1.91e6 FROM rocprof_steps",
        [[5, 1]]
    );
    assert_rows!(
        host,
        "SELECT DISTINCT operator_name FROM rocprof_kernels",
        [["command_buffer_1"]]
    );
    assert_error!(host, open(real_data().join("truth/jax.trace.json.gz")), "jax.xplane.pb");
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn a_rocprof_v1_run_is_the_same_in_its_three_forms() {
    let [csv, others @ ..] = ["csv", "db", "json"].map(|form| {
        Host::on(real_data().join(format!("formats/rocprof-legacy/v1_spatter/results.{form}")))
    });
    let query = "SELECT * FROM rocprof_kernels ORDER BY start_ns";
    assert_eq!(csv.rows(query).len(), 520);
    others.iter().for_each(|other| assert_rows!(other, query, csv.rows(query)));
    assert_rows!(
        others[1],
        "SELECT name, product_name, cu_count FROM rocprof_agents",
        [["gfx90a", "AMD Instinct MI210", 104]]
    );
}
