//! What is particular to the profiles of JAX and XLA.

use rocprof_testkit::job::Format::Xplane;
use rocprof_testkit::job::{Job, Process, gzip, samples};

use super::open;
use crate::support::*;

#[test]
fn steps_are_xlas_and_a_kernels_operator_is_its_hlo_operation() {
    let process = Process::rank(0).each(0..3, |process, step: i64| {
        let at = |from, to| 10_000 * step + from..10_000 * step + to;
        process
            .range("train", at(1000, 11_000))
            .operator("dot.1", &[], at(1100, 1400))
            .call("gemm_fusion", at(1200, 1300))
            .kernel("gemm_fusion", at(2000, 4000))
            .operator("command_buffer", &[], at(1500, 1800))
            .graph_launch(at(1600, 1700))
            .kernel("loop_add", at(4000, 4500))
            .allocate(4096, 512, at(5000, 5000))
            .free(4096, 512, at(6000, 6000))
    });
    let folder = folder();
    let host = Host::on(&Job::from(process).write(Xplane, folder.path())[0]);
    assert_rows!(host, "SELECT count(*), min(start_ns) FROM rocprof_steps", [[3, 1000]]);
    assert_rows!(
        host,
        "SELECT DISTINCT name, operator_name, launch_call FROM rocprof_kernels ORDER BY 1",
        [
            ["gemm_fusion", "dot.1", "hipLaunchKernel"],
            ["loop_add", "command_buffer", "hipGraphLaunch"]
        ]
    );
    assert_rows!(host, "SELECT gpu_ns FROM rocprof_operators WHERE name = 'dot.1'", [[6000]]);
    assert_rows!(
        host,
        "SELECT count(*), sum(bytes) FROM rocprof_events WHERE kind = 'allocation'",
        [[6, 1536]]
    );
    assert_rows!(
        host,
        "SELECT name, cu_count FROM rocprof_agents WHERE agent = 0",
        [["gfx942", 304]]
    );
}

#[test]
fn the_json_beside_it_counts_for_nothing_and_points_to_it() {
    let folder = folder();
    let profile = samples::small().write(Xplane, folder.path()).swap_remove(0);
    let json = r#"{"traceEvents":[{"ph":"M","name":"process_name","args":{"name":"/host:CPU"}}]}"#;
    let twin = write(profile.with_file_name("node-a.trace.json.gz"), gzip(json));
    assert_rows!(Host::on(folder.path()), "SELECT count(*) FROM rocprof_kernels", [[16]]);
    assert_error!(Host::empty(), open(twin), &format!("open '{}'", profile.display()));
}

#[test]
fn a_cut_or_damaged_file_is_an_error_with_its_byte() {
    let (folder, whole) = (folder(), samples::small().files(Xplane).swap_remove(0).1);
    let path = folder.path().join("host.xplane.pb");
    for length in [1, 2, 30, whole.len() / 2, whole.len() - 1] {
        assert_error!(
            Host::empty(),
            open(write(&path, &whole[..length])),
            "cut off or damaged at byte",
            "host.xplane.pb"
        );
    }
    // A plane and a name that claim a terabyte each.
    let huge = b"\n\xff\xff\xff\xff\xff\x3f\x12\xff\xff\xff\xff\xff\x1f/host:CPU";
    let error = Shell::default().ulimit("-v 120000").error(&open(write(&path, huge)));
    assert!(error.contains("at byte 7: expected a record of at most 16 MiB"), "{error}");
    let nested = b"\n\x0d\x12\x09/host:CPU\x1a\x7f";
    assert_error!(
        Host::empty(),
        open(write(&path, nested)),
        "byte 13",
        "longer than the one that holds it"
    );
}
