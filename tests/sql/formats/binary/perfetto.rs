//! What is particular to Perfetto's traces.

use rocprof_testkit::job::Format::{Pftrace, RocprofSys};
use rocprof_testkit::job::samples::{self, START};
use rocprof_testkit::job::{Job, Kernel, Process};
use rocprof_testkit::perfetto::{Slice, Trace};
use rocprof_testkit::protobuf::Message;

use super::open;
use crate::support::*;

const KERNELS: &str = "SELECT count(*), sum(duration_ns) FROM rocprof_kernels";
const WARNINGS: &str = "SELECT rule, detail FROM rocprof_findings WHERE severity = 'warning'";

fn opened(bytes: impl AsRef<[u8]>) -> (Host, TempDir) {
    let folder = folder();
    (Host::on(write(folder.path().join("out.pftrace"), bytes)), folder)
}

fn slice<'a>(category: &'a str, name: &'a str) -> Slice<'a> {
    Slice { category, name, ..Slice::default() }
}

/// A kernel with nothing but its track and its flow, as when annotations are switched off.
fn bare_kernel(trace: &mut Trace, gpu: i64, id: i64, time: std::ops::Range<i64>) {
    let track = Some(trace.track(&format!("GPU Kernel Dispatch [{gpu}] Queue 3"), None));
    trace.slice(
        &Slice { track, correlation: Some(id), ..slice("rocm_kernel_dispatch", "k") },
        &time,
    );
}

#[test]
fn without_annotations_tracks_and_flows_tell_what_they_can() {
    let mut trace = Trace::new(7, "app");
    trace.thread(9);
    trace.begin(&slice("user", "solve"), 100);
    trace.slice(
        &Slice { correlation: Some(5), ..slice("rocm_hip_api", "hipLaunchKernel") },
        &(110..120),
    );
    trace.instant(&slice("rocm_marker_api", "here"), 130);
    trace.slice(&slice("timer_sampling", "main"), &(140..150));
    trace.end(None, 200);
    trace.begin(&slice("host", "never_returns"), 210);
    trace.thread(11);
    bare_kernel(&mut trace, 2, 5, 150..400);
    let (host, _folder) = opened(trace.finish(0));
    assert_rows!(
        host,
        "SELECT agent, queue, launch_call, marker FROM rocprof_kernels",
        [[2, 3, "hipLaunchKernel", "solve"]]
    );
    assert_rows!(
        host,
        "SELECT kind, domain, name, duration_ns FROM rocprof_events WHERE tid = 9 ORDER BY start_ns",
        [
            ["region", "markers", "solve", 100],
            ["region", "hip", "hipLaunchKernel", 10],
            ["instant", "markers", "here", 0],
            ["kernel", "kernels", "k", 250]
        ]
    );
    assert_rows!(
        host,
        WARNINGS,
        [["unfinished_events", "Left out 1 event that began and never ended."]]
    );
}

#[test]
fn timestamps_of_the_incremental_clock_count_from_the_last() {
    let mut trace = Trace::new(7, "app");
    let begin = Message::new().number(9, 1).with(22, "host").with(23, "f");
    trace.packet(Message::new().number(8, 20).with(11, begin));
    trace.packet(Message::new().number(8, 5).with(11, Message::new().number(9, 2)));
    let (host, _folder) = opened(trace.finish(0));
    assert_rows!(host, "SELECT name, start_ns, end_ns FROM rocprof_events", [["f", 1020, 1025]]);
}

#[test]
fn readings_have_the_names_and_units_of_rocpd() {
    let mut trace = Trace::new(7, "app");
    let power = trace.track("GPU Current Power [1] (S)", Some("watts"));
    let own = trace.track("CPU Memory Usage (S)", Some("MB"));
    for (track, time, value) in
        [(power, 10, 310.5), (power, 20, 65_535.0), (own, 30, 65_535.0), (own, -5000, 0.0)]
    {
        trace.reading(track, time, value);
    }
    assert_rows!(
        opened(trace.finish(0)).0,
        "SELECT agent, name, unit, value FROM rocprof_samples ORDER BY time_ns",
        [
            [1, "device_power", "W", 310.5],
            [1, "device_power", "W", null],
            [null, "CPU Memory Usage", "MB", 65_535.0]
        ]
    );
}

#[test]
fn merged_ranks_are_told_apart_and_count_once_beside_their_files() {
    let (folder, job) = (folder(), samples::small());
    let merged = Vec::from_iter(job.files(RocprofSys).into_iter().flat_map(|(_, bytes)| bytes));
    let by_process = "SELECT pid, count(*), sum(duration_ns) FROM rocprof_kernels JOIN rocprof_processes USING (process) GROUP BY 1";
    let expected = json!([[100, 8, 10_204], [101, 8, 12_204]]);
    assert_rows!(Host::on(write(folder.path().join("merged.proto"), merged)), by_process, expected);
    job.write(RocprofSys, folder.path());
    assert_rows!(Host::on(folder.path()), by_process, expected);
    assert_rows!(Host::on(folder.path()), "SELECT rank FROM rocprof_processes", [[0], [1]]);
}

#[test]
fn sums_of_the_whole_process_are_no_kernels_counters() {
    let run = |waves: [f64; 2]| {
        let kernel = |name, waves| Kernel::new(name).counter("SQ_WAVES", &[waves]);
        let process = Process::rank(0)
            .kernel(kernel("a", waves[0]), 10..20)
            .kernel(kernel("b", waves[1]), 30..40);
        opened(&Job::from(process).files(Pftrace)[0].1)
    };
    let values = "SELECT value FROM rocprof_counter_values ORDER BY 1";
    assert_rows!(run([3.0, 4.0]).0, values, [[3.0], [4.0]]);
    let (summed, _folder) = run([7.0, 7.0]);
    assert_rows!(summed, values, []);
    assert_rows!(
        summed,
        "SELECT count(*) FROM rocprof_findings WHERE rule = 'summed_counters'",
        [[1]]
    );
}

fn three_kernels() -> (Trace, Vec<usize>) {
    let (mut trace, mut ends) = (Trace::new(7, "app"), Vec::new());
    for id in 1..=3 {
        bare_kernel(&mut trace, 0, id, 100 * id..100 * id + 10);
        ends.push(trace.bytes.len());
    }
    (trace, ends)
}

#[test]
fn a_buffer_that_overflowed_has_lost_work() {
    assert_rows!(opened(three_kernels().0.finish(0)).0, WARNINGS, []);
    let (host, _folder) = opened(three_kernels().0.finish(12));
    assert_rows!(
        host,
        WARNINGS,
        [["lost_work", "The profiler's buffer overflowed, and it dropped events."]]
    );
    assert_rows!(host, KERNELS, [[3, 30]]);
}

#[test]
fn a_file_that_ends_within_a_packet_gives_its_whole_packets() {
    let (trace, ends) = three_kernels();
    for more in [1, 2, 9] {
        let (host, _folder) = opened(&trace.bytes[..ends[1] + more]);
        assert_rows!(host, KERNELS, [[2, 20]]);
        let detail = format!(
            "The file is cut off within the packet at byte {}, so it lacks all later events.",
            ends[1]
        );
        assert_rows!(host, WARNINGS, [["lost_work", detail]]);
    }
}

#[test]
fn damage_is_an_error_with_its_byte_and_a_false_length_takes_no_memory() {
    let (folder, (trace, ends)) = (folder(), three_kernels());
    let at = format!("byte {}", ends[0]);
    for (damage, cause) in [
        (&b"\0\0\0\0"[..], "expected a field"),
        (b"\x12\x01\x00", "expected a packet"),
        (b"\n\x02\x5a\x7f", "Packet.event"),
        (b"\n\xff\xff\xff\xff\xff\xff\x7f", "at most 16 MiB"),
        (b"\n\x04\x92\x03\x01x", "traceconv"),
    ] {
        let bytes = [&trace.bytes[..ends[0]], damage, &trace.bytes[ends[0]..]].concat();
        let path = write(folder.path().join("out.pftrace"), bytes);
        let error = Shell::default().ulimit("-v 120000").error(&open(path));
        assert!([&at[..], cause, "out.pftrace"].iter().all(|it| error.contains(it)), "{error}");
    }
    let path = write(folder.path().join("out.pftrace"), &trace.bytes[..5]);
    assert_error!(Host::empty(), open(path), "byte 0", "first packet");
}

#[test]
fn a_killed_ranks_empty_file_is_an_error() {
    for (format, name) in [(Pftrace, "9_results.pftrace"), (RocprofSys, "perfetto-trace-9.proto")] {
        let folder = folder();
        samples::small().write(format, folder.path());
        write(folder.path().join("schema.proto"), "\nsyntax = \"proto3\";\n");
        assert_rows!(Host::empty(), open(folder.path()), [[2]]);
        write(folder.path().join(name), "");
        assert_error!(Host::empty(), open(folder.path()), name, "an empty file");
    }
}

#[test]
fn a_run_is_seen_to_wait_in_mpi() {
    const MS: i64 = 1_000_000;
    let run = |wait: i64| {
        let start = Process::rank(0).call("MPI_Init", START - 9 * MS..START - MS);
        let process = start.each(0..10, |process, step| {
            let at = START + step * (4 * MS + wait + wait / 2);
            let done = at + 3_980_000;
            process
                .launch(at..at + 10_000)
                .kernel("stencil", at + 20_000..done)
                .call("hipDeviceSynchronize", at + 15_000..done + 5000)
                .call("MPI_Wait", done + 6000..done + 6000 + wait)
                .call("MPI_Allreduce", done + 7000 + wait..done + 7000 + wait + wait / 2)
        });
        opened(&Job::from(process).files(RocprofSys)[0].1)
    };
    let (host, _folder) = run(4 * MS);
    assert_rows!(
        host,
        "SELECT name FROM rocprof_summary WHERE domain = 'mpi'",
        [["MPI_Wait"], ["MPI_Allreduce"], ["MPI_Init"]]
    );
    assert_rows!(host, "SELECT DISTINCT host_activity FROM rocprof_gaps", [["MPI_Wait"]]);
    // Findings are about the eight whole steps after the first.
    assert_rows!(
        host,
        "SELECT rule, subject, round(gain_percent / 5) * 5, substr(detail, instr(detail, 'while')) FROM rocprof_findings LIMIT 1",
        [[
            "host_communication",
            "MPI_Wait",
            60.0,
            "while the host is in MPI_Wait (32.0 ms) and MPI_Allreduce (16.0 ms)."
        ]]
    );
    let headline = host.value("SELECT json_extract(rocprof_overview(), '$.headline')").to_string();
    assert!(headline.contains("communication") && headline.contains("MPI_Wait"), "{headline}");
    assert_rows!(
        run(2000).0,
        "SELECT count(*) FROM rocprof_findings WHERE rule = 'host_communication'",
        [[0]]
    );
}
