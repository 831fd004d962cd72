//! What calls record of their streams and events, and what PyTorch notes beside its events.

use rocprof_testkit::job::{Format, Job, Process};

use crate::support::*;

fn waits() -> Job {
    let process = Process::rank(0).stream(3).launch(10..20).kernel("a", 30..60);
    let process = process.call("hipEventRecord", 21..22).on_event(0xe0);
    let process = process.stream(0).call("hipStreamWaitEvent", 23..24).on_event(0xe0).cuda_sync();
    let process = process.launch(25..26).kernel("b", 60..70);
    let process = process.stream(3).call("hipStreamSynchronize", 27..61).cuda_sync();
    let process = process.call("hipEventSynchronize", 62..63).on_event(0xe0).cuda_sync();
    process.call("hipDeviceSynchronize", 64..71).cuda_sync().into()
}

fn open(job: &Job, format: Format) -> (Host, TempDir) {
    let folder = folder();
    job.write(format, folder.path());
    (Host::on(folder.path()), folder)
}

#[test]
fn calls_have_the_same_handles_in_every_format_that_records_them() {
    for format in [Format::Rocpd, Format::Rocprofv3Json, Format::RpdSdk] {
        assert_rows!(
            open(&waits(), format).0,
            "SELECT name, event_args ->> 'stream', event_args ->> 'event' FROM rocprof_events
             WHERE domain = 'hip' ORDER BY start_ns",
            [
                ["hipLaunchKernel", "0x5003", null],
                ["hipEventRecord", "0x5003", "0xe0"],
                ["hipStreamWaitEvent", "(null)", "0xe0"],
                ["hipLaunchKernel", "(null)", null],
                ["hipStreamSynchronize", "0x5003", null],
                ["hipEventSynchronize", null, "0xe0"],
                ["hipDeviceSynchronize", null, null]
            ]
        );
    }
}

#[test]
fn a_call_that_waits_has_its_stream_as_kernels_number_it() {
    for (format, recorded_on) in
        [(Format::Rocprofv3Json, Some("a")), (Format::RpdSdk, Some("a")), (Format::Pytorch, None)]
    {
        assert_rows!(
            open(&waits(), format).0,
            "SELECT name, (SELECT name FROM rocprof_kernels WHERE stream = call.stream)
             FROM rocprof_events call WHERE domain = 'hip' AND name != 'hipLaunchKernel'
             ORDER BY start_ns",
            [
                ["hipEventRecord", recorded_on],
                ["hipStreamWaitEvent", "b"],
                ["hipStreamSynchronize", "a"],
                ["hipEventSynchronize", null],
                ["hipDeviceSynchronize", null]
            ]
        );
    }
}

#[test]
fn arguments_have_numbers_and_no_environment() {
    let folder = folder();
    let (name, text) = waits().texts(Format::Rocprofv3Json).remove(0);
    let more =
        r#""args":[{"name":"envp","value":"TOKEN=hunter2"},{"name":"flags","value":"2"},7,{},{"#;
    let json = Host::on(write(folder.path().join(name), text.replace(r#""args":[{"#, more)));
    let rpd = Host::open(&waits().write(Format::RpdSdk, folder.path())[0]);
    rpd.run(
        "UPDATE rocpd_ustring SET string = json_set(string, '$.envp', 'TOKEN=hunter2', '$.flags', '2')",
    );
    for host in [json, rpd] {
        assert_rows!(
            host,
            "SELECT event_args FROM rocprof_events WHERE name = 'hipStreamWaitEvent'",
            [[r#"{"event":"0xe0","flags":2,"stream":"(null)"}"#]]
        );
    }
}

#[test]
fn arrows_syncs_and_a_full_queue_are_no_events() {
    let process = Process::rank(0).module("Linear_0", 10..50).frame("net.py(3): forward", 11..49);
    let process = process.operator("aten::mm", &[&[2, 3]], 12..40).types(&["float"]);
    let process = process.strides(&[&[3, 1]]).concrete_inputs(&[""]).full_queue(1..500);
    let process = process.call("hipStreamSynchronize", 50..60).cuda_sync();
    let job = process.thread(7).operator("MmBackward0", &[], 70..80).backward_of(12).into();
    let (host, _folder) = open(&job, Format::Pytorch);
    assert_rows!(host, "SELECT start_ns, end_ns FROM rocprof_processes", [[10, 80]]);
    assert_rows!(
        host,
        "SELECT domain, name, event_args ->> 'Input Strides', event_args ->> 'Input type'
         FROM rocprof_events ORDER BY start_ns",
        [
            ["python", "nn.Module: Linear_0", null, null],
            ["python", "net.py(3): forward", null, null],
            ["operators", "aten::mm", "[[3,1]]", r#"["float"]"#],
            ["hip", "hipStreamSynchronize", null, null],
            ["operators", "MmBackward0", null, "[]"]
        ]
    );
}
