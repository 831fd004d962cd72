//! Allocations, and readings of power and memory.

use rocprof_testkit::job::Format::*;
use rocprof_testkit::job::{Job, Process};

use crate::support::*;

const GIB: i64 = 1 << 30;
const LIFETIMES: &str = "SELECT bytes, start_ns, freed_ns, live_bytes FROM rocprof_allocations";

#[test]
fn an_address_that_is_used_again_is_a_new_allocation_in_every_format() {
    let at = 0x7f00_0000_0000;
    let process = Process::rank(0).launch(1..2).kernel("k", 3..4);
    let process = process.allocate(at, GIB, 10..12).free(at, GIB, 20..22);
    let process = process.allocate(at, 2 * GIB, 30..32).free(at, 2 * GIB, 40..42);
    let job = Job::from(process.allocate(at, GIB, 50..52));
    for format in [Rocpd, Rocprofv3Csv, Rocprofv3Json, Pytorch, Rpd2, Rpd3] {
        println!("{format:?}");
        let folder = folder();
        job.write(format, folder.path());
        let host = Host::on(folder.path());
        assert_rows!(
            host,
            LIFETIMES,
            [[GIB, 10, 20, GIB], [2 * GIB, 30, 40, 2 * GIB], [GIB, 50, null, GIB]]
        );
        assert_rows!(
            host,
            "SELECT DISTINCT agent, address FROM rocprof_allocations",
            [[0, "0x7f0000000000"]]
        );
    }
}

fn allocate(trace: TraceBuilder, (kind, at, bytes, time): (&str, i64, i64, i64)) -> TraceBuilder {
    trace.allocation_at(kind, "REAL", Some(at), bytes, time..time + 1)
}

#[test]
fn a_window_changes_neither_frees_nor_live_bytes() {
    // Rows are not in time order. The block at 9 is from before the recording.
    let changes =
        [("FREE", 2, 0, 90), ("ALLOC", 1, 100, 10), ("FREE", 9, 0, 20), ("ALLOC", 2, 5, 50)];
    let host = trace().each(changes, allocate).build();
    assert_rows!(host, format!("{LIFETIMES}(NULL, 40, 60)"), [[5, 50, 90, 105]]);
}

#[test]
fn each_gpu_and_the_host_have_their_own_total() {
    let host = trace().each([(0, 1), (1, 2), (-1, 3), (0, 4), (-1, -16)], |trace, (gpu, at)| {
        allocate(trace.gpu(gpu), ("ALLOC", at, 10, at.abs()))
    });
    assert_rows!(
        host.build(),
        "SELECT agent, address, live_bytes FROM rocprof_allocations",
        [
            [0, "0x1", 10],
            [1, "0x2", 10],
            [null, "0x3", 10],
            [0, "0x4", 20],
            [null, "0xfffffffffffffff0", 20]
        ]
    );
}

#[test]
fn a_reallocation_ends_its_block_and_a_failure_takes_nothing() {
    let changes =
        [("ALLOC", 1, 100, 10), ("ALLOC", 0, 999, 15), ("REALLOC", 1, 300, 20), ("FREE", 0, 0, 25)];
    let trace =
        trace().each(changes, allocate).allocation_at("ALLOC", "VIRTUAL", Some(2), 7, 30..31);
    assert_rows!(
        trace.build(),
        LIFETIMES,
        [[100, 10, 20, 100], [300, 20, null, 300], [7, 30, null, 307]]
    );
}

#[test]
fn a_call_can_be_given_an_address_that_was_freed_while_it_ran() {
    let trace = trace().each([("ALLOC", 1, 100, 10), ("FREE", 1, 0, 25)], allocate);
    let trace = trace.thread(7).allocation_at("ALLOC", "REAL", Some(1), 5, 20..30);
    assert_rows!(trace.build(), LIFETIMES, [[100, 10, 25, 100], [5, 20, null, 5]]);
}

#[test]
fn scratch_memory_goes_by_its_queue() {
    let changes = [
        (1, "ALLOC", 8, 10),
        (2, "ALLOC", 16, 20),
        (1, "RECLAIM", 0, 30),
        (2, "ALLOC", 32, 40),
        (2, "FREE", 0, 50),
    ];
    let trace = trace().each(changes, |trace, (queue, kind, bytes, time)| {
        trace.queue(queue).allocation_at(kind, "SCRATCH", Some(0), bytes, time..time + 1)
    });
    assert_rows!(trace.build(), LIFETIMES, [[8, 10, 30, 8], [16, 20, 40, 24], [32, 40, 50, 32]]);
}

#[test]
fn after_a_free_of_no_known_address_the_total_is_unknown() {
    let trace = trace().allocation("ALLOC", "REAL", 8, 1..2).allocation("FREE", "REAL", 0, 3..4);
    let host = trace.allocation("ALLOC", "REAL", 8, 5..6).build();
    assert_rows!(host, "SELECT live_bytes FROM rocprof_allocations", [[8], [null]]);
}

const READINGS: &str = "SELECT agent, name, time_ns, value, unit FROM rocprof_samples";

#[test]
fn readings_have_their_true_units_and_are_not_counters() {
    let trace = trace().kernel("k", 1..9).counter("SQ_WAVES", &[4.0]).mark("here", 2);
    let trace =
        trace.reading("GPU SQ_WAVES [0]", "", 4.0, 1).reading("device_power", "w", 162.0, 30);
    let trace = trace.gpu(1).reading("device_power", "w", 65535.0, 20);
    let trace = trace.reading("device_memory_usage", "GB", 65535.0, 40);
    let host = trace.gpu(-1).reading("process_page", "MB", 131.0, 10).build();
    assert_rows!(
        host,
        READINGS,
        [
            [null, "process_page", 10, 131.0, "MB"],
            [1, "device_power", 20, null, "W"],
            [0, "device_power", 30, 162.0, "W"],
            [1, "device_memory_usage", 40, 65535.0, "MB"]
        ]
    );
    assert_rows!(host, "SELECT time_ns FROM rocprof_samples(NULL, 20, 30)", [[20], [30]]);
}

#[test]
fn rpd_readings_belong_to_the_process_that_took_them() {
    let process = |rank| Process::rank(rank).launch(1..2).kernel("k", 3..4);
    for format in [Rpd2, Rpd3] {
        let folder = folder();
        let path = Job::of([0, 1].map(process)).write(format, folder.path()).remove(0);
        let rows = "INSERT INTO rocpd_monitor VALUES (1, 'gpu', 3, 'sclk', 5, 9, '1450'), \
            ((1 << 32) + 1, 'gpu', 0, 'power', 7, 9, '212.5'), ((1 << 32) + 2, 'cpu', 0, 'mood', 8, 9, 'N/A')";
        rusqlite::Connection::open(&path).unwrap().execute_batch(rows).unwrap();
        let host = Host::on(path);
        assert_rows!(
            host,
            READINGS,
            [
                [3, "sclk", 5, 1450.0, "MHz"],
                [0, "power", 7, 212.5, "W"],
                [null, "mood", 8, null, null]
            ]
        );
        assert_rows!(host, "SELECT process FROM rocprof_samples", [[0], [1], [1]]);
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_readings() {
    let range = |file: &str, name: &str| {
        Host::on(real_data().join(file))
            .rows(&format!(
                "SELECT count(*), min(value), max(value), unit FROM rocprof_samples \
             WHERE agent = 0 AND name = '{name}'"
            ))
            .remove(0)
    };
    assert_eq!(
        range("traces/recorded/mi308x_transpose.db", "device_power"),
        json!([69, 162.0, 380.0, "W"])
    );
    assert_eq!(
        range("traces/recorded/w7800_transpose.db", "device_power"),
        json!([324, null, null, "W"])
    );
    assert_eq!(range("traces/other-formats/matmul.rpd", "sclk")[0], 15);
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn live_bytes_follow_the_total_that_pytorch_recorded() {
    let path = real_data().join("formats/kineto/qwen_shapes/trace.json.gz");
    let text = std::process::Command::new("gzip").arg("-dc").arg(&path).output().unwrap().stdout;
    let trace: Value = serde_json::from_slice(&text).unwrap();
    let mut changes: Vec<_> = trace["traceEvents"].as_array().unwrap().iter().collect();
    changes.retain(|event| event["name"] == "[memory]" && event["args"]["Device Type"] != 0);
    changes.sort_by(|a, b| a["ts"].as_f64().unwrap().total_cmp(&b["ts"].as_f64().unwrap()));
    let number = |event: &Value, key: &str| event["args"][key].as_i64().unwrap();
    // PyTorch's total also holds the blocks from before the recording, until they are freed.
    let mut earlier = number(changes[0], "Total Allocated") - number(changes[0], "Bytes");
    let (mut seen, mut expected) = (std::collections::BTreeSet::new(), Vec::new());
    for event in changes {
        if number(event, "Bytes") > 0 {
            seen.insert(number(event, "Addr"));
            expected.push(json!([number(event, "Total Allocated") - earlier]));
        } else if !seen.remove(&number(event, "Addr")) {
            earlier += number(event, "Bytes");
        }
    }
    assert!(expected.len() > 1000);
    let found = Host::on(path).rows("SELECT live_bytes FROM rocprof_allocations WHERE agent = 0");
    assert!(found == expected);
}
