//! Collectives, and how those of different ranks are matched.

use rocprof_testkit::job::Format::{self, *};
use rocprof_testkit::job::{Collective, Job, Process};

use crate::support::*;

const GENERIC: &str = "ncclDevKernel_Generic(ncclDevComm*)";
const WAITS: &str = "SELECT sequence, wait_ns, last_rank FROM rocprof_collectives";

/// An all-reduce of two ranks for each count of elements and duration. Clocks are far apart.
fn rank(rank: i64, collectives: &[(i64, i64)]) -> Process {
    Process::rank(rank).each(collectives.iter().zip(1..), |process, (&(elements, time), turn)| {
        let at = 1000 * turn + 1_000_000 * rank;
        let process = process.collective(Collective::all_reduce(elements, 0..2), at..at + 30);
        process.launch(at + 10..at + 20).kernel(GENERIC, at + 40..at + 40 + time)
    })
}

fn open(format: Format, processes: impl IntoIterator<Item = Process>) -> (Host, TempDir) {
    let folder = folder();
    Job::of(processes).write(format, folder.path());
    (Host::on(folder.path()), folder)
}

fn two() -> [Process; 2] {
    [rank(0, &[(500, 300), (50, 20)]), rank(1, &[(500, 100), (50, 70)])]
}

#[test]
fn every_format_gives_the_waits_and_what_else_it_records() {
    for format in [Rocpd, Rocprofv3Csv, Rocprofv3Json, Pytorch, Rpd2, Rpd3, RocprofV1, RocprofV2] {
        println!("{format:?}");
        let (host, _folder) = open(format, two());
        assert_rows!(
            host,
            "SELECT process, sequence, ranks, wait_ns, last_process FROM rocprof_collectives",
            [[0, 1, 2, 200, 1], [0, 2, 2, 0, 0], [1, 1, 2, 0, 1], [1, 2, 2, 50, 0]]
        );
        let expected = match format {
            Pytorch => json!(["all_reduce", "0", 1000, 10.0]),
            Rocpd | Rocprofv3Csv | Rocprofv3Json => json!(["all_reduce", null, null, null]),
            _ => json!([null, null, null, null]),
        };
        let columns = "operation, process_group, bytes, bus_gbps";
        assert_eq!(host.rows(&format!("SELECT {columns} FROM rocprof_collectives"))[0], expected);
    }
}

#[test]
fn partners_count_outside_the_window_and_the_process_that_is_asked_for() {
    let (host, _folder) = open(Pytorch, two());
    assert_rows!(host, format!("{WAITS} WHERE process = 1"), [[1, 0, 1], [2, 50, 0]]);
    assert_rows!(host, format!("{WAITS}(NULL, 1002000, 1003000)"), [[2, 50, 0]]);
    let [first, second] = two();
    let (host, _folder) = open(Pytorch, [first.range("only", 900..1900), second]);
    assert_rows!(host, format!("{WAITS}(NULL, 'marker:only', 'marker:only')"), [[1, 200, 1]]);
}

#[test]
fn what_cannot_be_matched_has_no_wait() {
    let waits = |format, processes: Vec<Process>| {
        open(format, processes).0.value("SELECT json_group_array(wait_ns) FROM rocprof_collectives")
    };
    let first = || rank(0, &[(5, 30), (6, 30)]);
    assert_eq!(waits(Pytorch, vec![first()]), "[null,null]");
    assert_eq!(waits(Rocpd, vec![first()]), "[null,null]");
    assert_eq!(waits(Pytorch, vec![first(), rank(1, &[(9, 10), (6, 10)])]), "[null,20,null,0]");
    assert_eq!(waits(Pytorch, vec![first(), rank(1, &[(5, 10)])]), "[20,null,0]");
    assert_eq!(waits(Rocpd, vec![first(), rank(1, &[(5, 10)])]), "[null,null,null]");
    // Rank 1 is not open; then rank 0 is open twice; then rank 2 takes no part.
    let (one, none) = (|number| rank(number, &[(5, 10)]), "[null,null]");
    assert_eq!(waits(Rocpd, vec![one(0), one(2)]), none);
    assert_eq!(waits(Pytorch, vec![one(0), one(0).on("node-b", 7)]), none);
    assert_eq!(waits(Rocpd, vec![one(0), one(1), Process::rank(2).kernel("k", 1..2)]), none);
}

/// A process for each rank, with an all-reduce of this duration at this time.
fn file(rank: i64, at: i64, time: i64) -> TraceBuilder {
    trace()
        .rank(rank)
        .process("node-a", 100 + rank)
        .kernel("vllm::cross_device_reduce_1stage", at..at + time)
}

#[test]
fn passes_are_not_ranks_and_successive_files_are_one_process() {
    let (host, _folder) = job([
        ("pass_1/a.db", file(0, 1, 30)),
        ("pass_1/b.db", file(1, 1, 10)),
        ("pass_2/a.db", file(0, 101, 5)),
        ("pass_2/b.db", file(1, 101, 9)),
    ]);
    assert_rows!(
        host,
        format!("{WAITS} ORDER BY rank, start_ns"),
        [[1, 20, 1], [1, 0, 0], [1, 0, 1], [1, 4, 0]]
    );
    assert_rows!(
        host,
        "SELECT DISTINCT operation, ranks FROM rocprof_collectives",
        [["all_reduce", 2]]
    );
    let both = file(1, 1, 10).kernel("vllm::cross_device_reduce_1stage", 101..110);
    let (host, _folder) =
        job([("a.db", file(0, 101, 5)), ("b.db", file(0, 1, 30)), ("c.db", both)]);
    assert_rows!(
        host,
        format!("{WAITS} ORDER BY rank, start_ns"),
        [[1, 20, 1], [2, 0, 0], [1, 0, 1], [2, 4, 0]]
    );
}

#[test]
fn groups_are_apart_and_sends_do_not_shift_them() {
    let process = |rank: i64, kernels: &[(&str, &str, i64)]| {
        let events = kernels.iter().zip(1..).map(|((group, name, time), turn)| {
            json!({"ph": "X", "cat": "kernel", "name": GENERIC, "pid": 0, "tid": 1, "ts": 100 * turn,
                "dur": time, "args": {"Collective name": name, "Process Group Name": group,
                "Group size": 2, "dtype": "Float", "In msg nelems": 500, "Out msg nelems": 1000}})
        });
        json!({"schemaVersion": 1, "distributedInfo": {"rank": rank}, "traceEvents": Vec::from_iter(events)}).to_string()
    };
    let folder = folder();
    let first = [("a", "send", 9), ("a", "_allgather_base", 3), ("b", "reduce", 1), ("", "", 1)];
    write(folder.path().join("0.pt.trace.json"), process(0, &first));
    write(
        folder.path().join("1.pt.trace.json"),
        process(1, &[("b", "reduce", 4), ("a", "_allgather_base", 2)]),
    );
    assert_rows!(
        Host::on(folder.path()),
        "SELECT process_group, sequence, operation, last_rank, bus_gbps FROM rocprof_collectives WHERE rank = 0",
        [
            ["a", 1, "send", null, null],
            ["a", 1, "all_gather", 1, 1.0],
            ["b", 1, "reduce", 0, 4.0],
            [null, null, null, null, null]
        ]
    );
}

#[test]
fn the_operator_describes_a_kernel_that_has_no_arguments() {
    let folder = folder();
    for (name, text) in Job::of(two()).texts(Pytorch) {
        let mut trace: Value = serde_json::from_str(&text).unwrap();
        let events = trace["traceEvents"].as_array_mut().unwrap();
        for kernel in events.iter_mut().filter(|event| event["cat"] == "kernel") {
            kernel["args"] = json!({"correlation": kernel["args"]["correlation"]});
        }
        write(folder.path().join(name), trace.to_string());
    }
    assert_rows!(
        Host::on(folder.path()),
        "SELECT process_group, bytes, wait_ns FROM rocprof_collectives WHERE rank = 0",
        [["0", 1000, 200], ["0", 100, 0]]
    );
}

#[test]
fn an_rccl_call_gives_the_size_also_when_its_group_launches_it() {
    let arguments = "CREATE TABLE IF NOT EXISTS rocpd_arg@ (id INTEGER PRIMARY KEY, event_id, name, value);
        INSERT INTO rocpd_arg@ (event_id, name, value) SELECT event_id, column2, column3
        FROM rocpd_region@ r JOIN rocpd_string@ s ON s.id = r.name_id JOIN (VALUES
        ('ncclAllGather', 'sendcount', '100'), ('ncclAllGather', 'datatype', '9'),
        ('ncclReduce', 'count', '10'), ('ncclReduce', 'datatype', 'ncclFloat64')) ON column1 = string";
    let file = |rank| {
        let trace = trace().rank(rank).process("node-a", rank).edit(arguments);
        let trace = trace.region("RCCL_API", "ncclGroupStart", 1..2).region(
            "RCCL_API",
            "ncclAllGather",
            3..4,
        );
        let trace =
            trace.region("RCCL_API", "ncclGroupEnd", 5..9).launch(6..7).kernel(GENERIC, 10..20);
        let trace =
            trace.region("RCCL_API", "ncclReduce", 21..29).launch(22..23).kernel(GENERIC, 30..40);
        (format!("{rank}.db"), trace.thread(7).launch(24..25).kernel(GENERIC, 50..60))
    };
    assert_rows!(
        job([0, 1].map(file)).0,
        "SELECT operation, bytes, bus_gbps FROM rocprof_collectives WHERE rank = 0",
        [["all_gather", 400, 20.0], ["reduce", 80, 8.0], [null, null, null]]
    );
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn rank_3_of_a_real_run_is_always_last() {
    for run in ["ddp_4_ranks", "ddp_fused_collectives"] {
        let host = Host::on(real_data().join("formats/kineto").join(run));
        assert_rows!(
            host,
            "SELECT last_rank, count(*) FROM rocprof_collectives WHERE operation = 'all_reduce' GROUP BY 1",
            [[3, 60]]
        );
        if run == "ddp_4_ranks" {
            let steps = "SELECT step_number, count(*) FROM rocprof_collectives GROUP BY 1";
            assert_rows!(host, steps, [[1, 28], [2, 28], [3, 28]]);
            assert_rows!(
                host,
                "SELECT min(sequence), count(wait_ns) FROM rocprof_collectives(NULL, 'step:2', 'step:2')",
                [[8, 28]]
            );
        }
        assert_rows!(
            host,
            "SELECT DISTINCT bytes, duration_ns - wait_ns, round(bus_gbps, 1) FROM rocprof_collectives WHERE sequence = 4",
            [[27_291_648, 324_362, 126.2]]
        );
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn one_real_rank_of_eight_agrees_with_tracelens() {
    let folder = real_data().join("formats/kineto/resnet_rank0_of_8");
    let host = Host::on(folder.join("trace.json.gz"));
    for row in csv_rows(folder.join("expected/tracelens_coll_analysis.csv")) {
        let number =
            |column: &str, unit: f64| (row[column].parse::<f64>().unwrap() * unit).round() as i64;
        let (bytes, name) = (number("In msg size (MB)_first", 1048576.0), &row["Collective name"]);
        assert_rows!(
            host,
            format!(
                "SELECT count(*), sum(duration_ns), ranks FROM rocprof_collectives \
                WHERE bytes = {bytes} AND replace(operation, '_', '') = '{name}'"
            ),
            [[number("operation_count", 1.0), number("dur_sum", 1000.0), 8]]
        );
    }
    assert_rows!(
        host,
        "SELECT count(*), count(sequence), count(wait_ns) FROM rocprof_collectives",
        [[17, 12, 0]]
    );
}
