//! rpd files, built here and real.

use crate::support::*;

/// Two processes: a launch, a graph, a copy in two pieces, and a kernel without a call.
fn rpd(schema: u32) -> String {
    let (key, arguments) = if schema == 3 { ("bigint", "ustring") } else { ("integer", "string") };
    format!(
        "CREATE TABLE rocpd_string(id integer PRIMARY KEY, string);
        CREATE TABLE IF NOT EXISTS rocpd_{arguments}(id integer PRIMARY KEY, string);
        CREATE TABLE rocpd_api(id integer PRIMARY KEY, pid, tid, start, end, apiName_id, args_id);
        CREATE TABLE rocpd_op(id integer PRIMARY KEY, gpuId, queueId, start, end, description_id,
            opType_id);
        CREATE TABLE rocpd_api_ops(id integer PRIMARY KEY, api_id, op_id);
        CREATE TABLE rocpd_kernelapi(api_ptr_id {key} PRIMARY KEY, gridX, gridY, gridZ,
            workgroupX, workgroupY, workgroupZ);
        CREATE TABLE rocpd_copyapi(api_ptr_id {key} PRIMARY KEY, size);
        CREATE VIEW top AS SELECT 'its own';
        INSERT INTO rocpd_string VALUES (1, ''), (2, 'KernelExecution'), (3, 'Task'),
            (4, 'CopyHostToDevice'), (5, 'k'), (6, 'hipLaunchKernel'), (7, 'hipGraphLaunch'),
            (8, 'hipMemcpy'), (9, 'UserMarker'), (10, 'hipMalloc'), (11, 'OpTable::writeRows');
        INSERT INTO rocpd_{arguments} VALUES (20, 'step'), (21, 'ptr=0x7f00 | size=0x200');
        INSERT INTO rocpd_api VALUES (1, 7, 7, 10, 20, 6, 1), (2, 7, 7, 30, 40, 7, 1),
            (3, 7, 7, 50, 60, 8, 1), (4, 7, 7, 5, 90, 9, 20), (5, 7, 7, 900, 999, 11, 1),
            ((1 << 32) + 1, 8, 8, 1, 2, 10, 21);
        INSERT INTO rocpd_op VALUES (1, 2, 0, 20, 30, 5, 2), (2, 2, 0, 40, 45, 5, 3),
            (3, 2, 0, 60, 62, 1, 4), (4, 2, 0, 62, 64, 1, 4), ((1 << 32) + 1, 3, 0, 70, 71, 5, 2);
        INSERT INTO rocpd_api_ops(api_id, op_id) VALUES (1, 1), (2, 2), (3, 3), (3, 4);
        INSERT INTO rocpd_kernelapi VALUES (1, 512, 1, 1, 256, 1, 1);
        INSERT INTO rocpd_copyapi VALUES (3, 64);"
    )
}

const KERNELS: &str = "SELECT pid, agent, duration_ns, grid_x FROM rocprof_kernels k \
    JOIN rocprof_processes USING (process) ORDER BY k.start_ns";

#[test]
fn both_schemas_are_read_from_files_logs_and_memory() {
    for schema in [2, 3] {
        let folder = folder();
        let [plain, logged] = ["a.rpd", "b.rpd"].map(|name| Host::open(folder.path().join(name)));
        logged.rows("PRAGMA journal_mode = WAL");
        let in_memory = Host::empty();
        [&plain, &logged, &in_memory].into_iter().for_each(|host| host.run(&rpd(schema)));
        for host in [&Host::on(plain.path()), &plain, &logged, &in_memory] {
            assert_rows!(host, KERNELS, [[7, 0, 10, 131_072], [7, 0, 5, null], [8, 0, 1, null]]);
            assert_rows!(
                host,
                "SELECT kind, name, bytes FROM rocprof_events \
                    WHERE domain NOT IN ('hip', 'kernels') ORDER BY start_ns",
                [
                    ["allocation", "ALLOC", 512],
                    ["region", "step", null],
                    ["copy", "MEMORY_COPY_HOST_TO_DEVICE", null],
                    ["copy", "MEMORY_COPY_HOST_TO_DEVICE", null]
                ]
            );
        }
        assert_rows!(Host::open(plain.path()), "SELECT * FROM top", [["its own"]]);
    }
}

#[test]
fn rocprofiler_sdk_gives_work_items_and_the_index_of_the_gpu() {
    let host = Host::empty();
    host.run(&rpd(3).replace("CopyHostToDevice", "MEMORY_COPY_HOST_TO_DEVICE"));
    assert_rows!(host, KERNELS, [[7, 2, 10, 512], [7, 2, 5, null], [8, 3, 1, null]]);
}

/// As rocprofiler-sdk's data source writes it, with these arguments for a `hipMalloc`.
fn on_the_sdk(schema: u32, allocated: &str) -> Host {
    let (host, table) = (Host::empty(), if schema == 3 { "ustring" } else { "string" });
    host.run(
        &rpd(schema).replace("CopyHostToDevice", "MEMORY_COPY_HOST_TO_DEVICE").replace(
            "ptr=0x7f00 | size=0x200",
            &json!({"ptr": allocated, "size": "512"}).to_string(),
        ),
    );
    host.run(&format!(
        r#"INSERT INTO rocpd_string VALUES (12, 'hipFree'), (13, 'BLOCKING'),
            (14, 'RocprofDataSource::buffer_callback');
        INSERT INTO rocpd_{table} VALUES (22, '{{"ptr":"0x7f00"}}'), (23, 'null'),
            (24, '{{"sizeBytes":"5368709120"}}');
        INSERT INTO rocpd_api VALUES (6, 7, 7, 91, 3000, 13, 1), (7, 7, 7, 91, 3000, 14, 1),
            ((1 << 32) + 2, 8, 8, 3, 4, 12, 22), ((1 << 32) + 3, 8, 8, 5, 6, 10, 21);
        UPDATE rocpd_api SET args_id = 23 WHERE id = 2;
        UPDATE rocpd_api SET args_id = 24 WHERE id = 3;
        UPDATE rocpd_copyapi SET size = 1 << 30;
        DELETE FROM rocpd_op WHERE id = 4;
        DELETE FROM rocpd_api_ops WHERE op_id = 4"#
    ));
    host
}

#[test]
fn rocprofiler_sdk_has_arguments_as_json_and_rows_of_its_own() {
    for schema in [2, 3] {
        let host = on_the_sdk(schema, "0x7f00");
        assert_rows!(host, "SELECT end_ns - start_ns FROM rocprof_processes WHERE pid = 7", [[85]]);
        assert_rows!(
            host,
            "SELECT name, event_args FROM rocprof_events WHERE name IN ('hipFree', 'hipGraphLaunch')
             ORDER BY 1",
            [["hipFree", r#"{"ptr":"0x7f00"}"#], ["hipGraphLaunch", null]]
        );
        assert_rows!(
            host,
            "SELECT bytes FROM rocprof_events WHERE kind = 'copy'",
            [[(5i64 << 30)]]
        );
        let allocations = "SELECT bytes, address IS NULL, live_bytes FROM rocprof_allocations";
        assert_rows!(host, allocations, [[512, 0, 512], [512, 0, 512]]);
        // The address of the caller's variable pairs with no free.
        assert_rows!(on_the_sdk(schema, "0x7ffe"), allocations, [[512, 1, 512], [512, 1, null]]);
    }
}

#[test]
fn a_size_that_may_have_wrapped_is_not_known() {
    // A GiB takes 20 ms over PCIe, and five take 100.
    for (allocated, ms, bytes) in
        [(6i64 << 30, 20, Some(1 << 30)), (6 << 30, 100, None), (2 << 30, 100, Some(1 << 30))]
    {
        let host = Host::empty();
        host.run(&rpd(2).replace("size=0x200", &format!("size={allocated:#x}")));
        host.run(&format!(
            "UPDATE rocpd_copyapi SET size = 1 << 30; DELETE FROM rocpd_op WHERE id = 4;
            DELETE FROM rocpd_api_ops WHERE op_id = 4;
            UPDATE rocpd_op SET end = start + {ms} * 1000000 WHERE id = 3"
        ));
        assert_rows!(host, "SELECT bytes FROM rocprof_events WHERE kind = 'copy'", [[bytes]]);
    }
}

#[test]
fn unknown_operations_and_bad_times_are_named() {
    let host = Host::empty();
    host.run(&rpd(2).replace("Task", "Novelty"));
    let warnings = "SELECT count(*) FROM rocprof_findings WHERE rule = 'unknown_operations'";
    assert_rows!(host, warnings, [[1]]);
    host.run("UPDATE rocpd_op SET start = 'soon' WHERE id = 3");
    assert_error!(host, KERNELS, "row 3 of 'rocpd_op'", "column start");
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_files_give_the_computed_totals_and_those_of_their_conversion() {
    let data = real_data();
    let vllm = Host::on(data.join("formats/rpd/vllm_decode.rpd.gz"));
    let two = Host::on(data.join("formats/rpd/two_processes.rpd"));
    let computed = std::fs::read(data.join("formats/computed.json")).unwrap();
    let computed: Value = serde_json::from_slice(&computed).unwrap();
    // The computed figure takes every row but markers for a HIP call, even the tracer's own.
    let files = [(&vllm, "rpd/vllm_decode.rpd.gz", 22), (&two, "rpd/two_processes.rpd", 4)];
    for (host, name, not_hip) in files {
        let copies = "name GLOB 'MEMORY_COPY_*'";
        for (key, total, events) in [
            ("kernels", "count(*)", "kind = 'kernel'"),
            ("kernel_ns", "sum(duration_ns)", "kind = 'kernel'"),
            ("distinct_names", "count(DISTINCT name)", "kind = 'kernel'"),
            ("copies", "count(*)", copies),
            ("copy_ns", "sum(duration_ns)", copies),
            ("fills", "count(*)", "name = 'FillBuffer'"),
            ("markers", "count(*)", "domain = 'markers'"),
            ("hip_calls", &format!("count(*) + {not_hip}"), "domain = 'hip'"),
            ("pids", "count(DISTINCT process)", "1"),
        ] {
            let found = host.value(&format!("SELECT {total} FROM rocprof_events WHERE {events}"));
            assert_eq!(found, computed[name][key], "{key} of {name}");
        }
    }
    // The conversion takes those rows for HIP calls too, and made up its launch shapes.
    let converted = Host::on(data.join("traces/converted/vllm_decode.db"));
    for view in ["kernels_summary", "memory_copies_summary", "markers_summary"] {
        let query = format!("SELECT * FROM {view}");
        assert_eq!(vllm.rows(&query), converted.rows(&query), "{view}");
    }
    let calls =
        "SELECT name, calls, total_ns FROM rocprof_summary WHERE name GLOB 'hip*' ORDER BY 1";
    assert_eq!(vllm.rows(calls), converted.rows(calls));
    let utilization = "SELECT * FROM rocprof_utilization";
    assert_eq!(vllm.rows(utilization), converted.rows(utilization));
}
