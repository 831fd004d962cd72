//! What is particular to rocprof v1's database and JSON.

use rocprof_testkit::job::Format::{RocprofDb, RocprofJson, RocprofV1};
use rocprof_testkit::job::samples;

use super::open;
use crate::support::*;

const KERNELS: &str = "SELECT count(*), sum(duration_ns) FROM rocprof_kernels";
const FORMAT: &str = "SELECT DISTINCT trace_format FROM rocprof_processes";

fn database(sql: &str) -> (Host, TempDir) {
    let folder = folder();
    Host::open(folder.path().join("results.db")).run(sql);
    (Host::on(folder.path()), folder)
}

#[test]
fn a_folder_gives_its_run_once_and_prefers_the_csv() {
    let (folder, job) = (folder(), samples::small());
    let both = [RocprofDb, RocprofJson].map(|format| literal(&job.write(format, folder.path())[0]));
    let host = Host::on(folder.path());
    assert_rows!(host, KERNELS, [[16, 22_408]]);
    assert_rows!(host, "SELECT count(*) FROM rocprof_findings WHERE rule = 'other_formats'", [[0]]);
    assert_rows!(host, format!("SELECT rocprof_open({})", both.join(",")), [[2]]);
    job.write(RocprofV1, folder.path());
    assert_rows!(Host::on(folder.path()), FORMAT, [["rocprof-csv"]]);
}

#[test]
fn the_table_of_dispatches_has_counters() {
    let (host, _folder) = database(
        r#"CREATE TABLE KERN ("Index", KernelName, "gpu-id", pid, grd, wgr, VALUUtilization, "TCC_HIT[0]", "TCC_HIT[1]", BeginNs, EndNs);
           INSERT INTO KERN VALUES (4, '"k [clone .kd]"', 8, 2, 512, 64, 87.5, 1, 2, 100, 130)"#,
    );
    assert_rows!(
        host,
        "SELECT name, dispatch_id, agent, workgroups, duration_ns FROM rocprof_kernels",
        [["k [clone .kd]", 4, 0, 8, 30]]
    );
    assert_rows!(
        host,
        "SELECT counter, value FROM rocprof_counter_values ORDER BY 1",
        [["TCC_HIT", 3.0], ["VALUUtilization", 87.5]]
    );
    assert_rows!(host, "SELECT pid FROM rocprof_processes", [[2]]);
}

#[test]
fn lanes_are_no_processes_and_barriers_no_kernels() {
    let (host, _folder) = database(
        r#"CREATE TABLE HIP (BeginNs, EndNs, pid, tid, Name, args, "Index");
           INSERT INTO HIP VALUES (10, 20, 2, 77, 'hipModuleLaunchKernel', '( kernel(k) f(0x1) gridDimX(4) gridDimY(2) gridDimZ(1) blockDimX(64) blockDimY(1) blockDimZ(1) sharedMemBytes(32) stream(1))', 5);
           CREATE TABLE OPS (BeginNs, EndNs, "dev-id", "queue-id", Name, pid, tid, "Index");
           INSERT INTO OPS VALUES (30, 50, 2, 0, 'k', 8, 77, 5), (50, 60, 2, 0, '"<barrier packet>"', 8, 77, 6)"#,
    );
    assert_rows!(host, "SELECT count(*), max(pid) FROM rocprof_processes", [[1, null]]);
    assert_rows!(
        host,
        "SELECT name, launch_call, grid_x, grid_y, lds_bytes FROM rocprof_kernels",
        [["k", "hipModuleLaunchKernel", 256, 2, 32]]
    );
}

#[test]
fn json_that_an_empty_run_left_invalid_is_an_error_with_its_place() {
    let folder = folder();
    let text = "{ \"traceEvents\":[{}\n,{\"args\":{\"name\":\"COPY\"},\"ph\":\"M\",\"pid\":1}\n";
    assert_error!(
        Host::empty(),
        open(write(folder.path().join("results.json"), text)),
        "results.json",
        "byte"
    );
}
