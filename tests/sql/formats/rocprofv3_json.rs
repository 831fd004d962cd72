//! rocprofv3's JSON.

use crate::support::*;

/// Its keys are written sorted, so records come before what they refer to.
fn results() -> String {
    let record = |kind, operation, id, start, end| json!({"kind": kind, "operation": operation, "thread_id": 5, "correlation_id": {"internal": id}, "start_timestamp": start, "end_timestamp": end, "bytes": 64});
    let dispatch = |id| json!({"correlation_id": {"internal": 2}, "start_timestamp": 30, "end_timestamp": 40, "dispatch_info": {"agent_id": {"handle": 77}, "kernel_id": 3, "dispatch_id": id}});
    let counted = |id| json!({"dispatch_data": dispatch(id), "records": [{"counter_id": {"handle": 9}, "value": 1.0}, {"counter_id": {"handle": 9}, "value": 4.0}]});
    let kind = |kind, operation| json!({"kind": kind, "operations": ["NONE", operation]});
    json!({"rocprofiler-sdk-tool": [{
        "metadata": {"pid": 5},
        "agents": [{"id": {"handle": 77}, "type": 2, "logical_node_type_id": 1, "name": "gfx942"}],
        "counters": [{"id": {"handle": 9}, "name": "SQ_WAVES"}],
        "kernel_symbols": [{"kernel_id": 3.0, "kernel_name": "_Z1kv.kd", "formatted_kernel_name": "k()", "sgpr_count": 16}],
        "strings": {
            "marker_api": [{"key": 1, "value": "step"}, {"key": 6, "value": "here"}],
            "buffer_records": [kind("HIP_RUNTIME_API", "hipLaunchKernel"), kind("MARKER_CORE_API", "roctxRangePushA"),
                kind("MEMORY_COPY", "MEMORY_COPY_HOST_TO_DEVICE"), kind("MEMORY_ALLOCATION", "MEMORY_ALLOCATION_ALLOCATE"),
                kind("SCRATCH_MEMORY", "SCRATCH_MEMORY_FREE")],
        },
        "callback_records": {"counter_collection": [counted(1), counted(2)]},
        "buffer_records": {
            "kernel_dispatch": [dispatch(1)],
            "hip_api": [record(0, 1, 2, 12, 14)],
            "marker_api": [record(1, 1, 1, 10, 20), record(1, 1, 6, 21, 21)],
            "memory_copy": [record(2, 1, 3, 50, 60)],
            "memory_allocation": [record(3, 1, 4, 61, 62)],
            "scratch_memory": [record(4, 1, 5, 63, 64)],
        },
    }]})
    .to_string()
}

#[test]
fn every_kind_of_record_is_read() {
    let folder = folder();
    let host = Host::on(write(folder.path().join("5_results.json"), results()));
    let rows = |sql| json!(host.rows(sql));
    assert_eq!(
        rows(
            "SELECT DISTINCT kind, domain, name FROM rocprof_events WHERE start_ns < 63 ORDER BY start_ns"
        ),
        json!([
            ["region", "markers", "step"],
            ["region", "hip", "hipLaunchKernel"],
            ["instant", "markers", "here"],
            ["kernel", "kernels", "k()"],
            ["copy", "memory_copies", "MEMORY_COPY_HOST_TO_DEVICE"],
            ["allocation", "memory_allocations", "ALLOC"]
        ])
    );
    assert_eq!(
        rows("SELECT name, bytes FROM rocprof_events WHERE kind = 'scratch'"),
        json!([["FREE", 64]])
    );
    assert_eq!(
        rows("SELECT dispatch_id, agent, sgpr_count, marker FROM rocprof_kernels"),
        json!([[1, 1, 16, "step"], [2, 1, 16, "step"]])
    );
    assert_eq!(
        rows("SELECT counter, value = 5, max = 4, instances FROM rocprof_counter_values"),
        json!([["SQ_WAVES", 1, 1, 2], ["SQ_WAVES", 1, 1, 2]])
    );
}

#[test]
fn bad_input_is_named() {
    let good = results();
    for (text, cause) in
        [(good[..300].into(), "cut off"), (good.replace(":30", ":\"soon\""), "soon")]
    {
        let folder = folder();
        let path = literal(write(folder.path().join("5_results.json"), text));
        let error = Host::empty().error(&format!("SELECT rocprof_open({path})"));
        assert!(error.contains(cause) && error.contains("line 1 (byte"), "{error}");
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn a_real_file_equals_its_conversion() {
    let original = Host::on(real_data().join("formats/rocprofv3-json/gfx950_44k_kernels"));
    let converted = Host::on(real_data().join("traces/converted/gfx950_44k_kernels.db"));
    assert_eq!(
        original.rows("SELECT sum(calls), sum(total_ns), count(*) FROM rocprof_summary"),
        [json!([43915, 4441741378i64, 80])]
    );
    for sql in [
        "SELECT * FROM kernels_summary",
        "SELECT * FROM rocprof_utilization",
        "SELECT agent, name, product_name, cu_count FROM rocprof_agents",
        "SELECT sum(workgroups), sum(vgpr_count), sum(lds_bytes) FROM rocprof_kernels",
    ] {
        assert_eq!(original.rows(sql), converted.rows(sql), "{sql}");
    }
}
