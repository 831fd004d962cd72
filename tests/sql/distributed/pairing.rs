//! Collectives are paired only where their end times bear it out.

use rocprof_testkit::job::Format::{self, *};
use rocprof_testkit::job::{Collective, Job, Process};

use crate::support::*;

const US: i64 = 1000;
const GENERIC: &str = "ncclDevKernel_Generic(ncclDevComm*)";
const TIMED: [Format; 7] =
    [Rocpd, Rocprofv3Csv, Rocprofv3Json, Pytorch, Rpd2, RocprofV1, RocprofV2];
const LATE: &str = "SELECT subject FROM rocprof_findings WHERE rule = 'late_rank'";

/// An all-reduce in a group for each start and end in microseconds.
fn rank(
    rank: i64,
    group: std::ops::Range<i64>,
    times: impl IntoIterator<Item = (i64, i64)>,
) -> Process {
    Process::rank(rank).each(times, |process, (start, end)| {
        let (at, collective) = (start * US, Collective::all_reduce(500, group.clone()));
        let process = process.collective(collective, at - 9 * US..at - US);
        process.launch(at - 8 * US..at - 2 * US).kernel(GENERIC, at..end * US)
    })
}

fn open(format: Format, processes: impl IntoIterator<Item = Process>) -> (Host, TempDir) {
    println!("{format:?}");
    let folder = folder();
    Job::of(processes).write(format, folder.path());
    (Host::on(folder.path()), folder)
}

/// Of 100 and 500 microseconds in turn.
fn uneven(numbers: std::ops::Range<i64>, clock: i64) -> impl Iterator<Item = (i64, i64)> {
    numbers.map(move |n| (clock + 1000 * n, clock + 1000 * n + 100 + 400 * (n % 2)))
}

#[test]
fn a_lost_collective_shifts_no_others() {
    let waits = "SELECT count(wait_ns), total(wait_ns) FROM rocprof_collectives";
    for format in TIMED {
        let whole = || rank(0, 0..2, uneven(1..41, 0));
        assert_rows!(
            open(format, [whole(), rank(1, 0..2, uneven(2..41, 0))]).0,
            waits,
            [[78, 0.0]]
        );
        let but_one = uneven(1..20, 0).chain(uneven(21..41, 0));
        assert_rows!(open(format, [whole(), rank(1, 0..2, but_one)]).0, waits, [[78, 0.0]]);
        // As many on both, from windows that did not open together.
        assert_rows!(
            open(format, [whole(), rank(1, 0..2, uneven(2..42, 0))]).0,
            waits,
            [[78, 0.0]]
        );
    }
    let elsewhere = rank(1, 0..2, uneven(2..41, 7_000_300)).on("node-b", 7);
    assert_rows!(open(Rocpd, [rank(0, 0..2, uneven(1..41, 0)), elsewhere]).0, waits, [[78, 0.0]]);
}

#[test]
fn clocks_may_be_apart_and_drift() {
    let late = (1..400).map(|n| (9_000_300 + 1001 * n, 9_000_500 + 1001 * n));
    let early = rank(0, 0..2, (1..400).map(|n| (1000 * n, 1000 * n + 500)));
    let (host, _folder) = open(Rocpd, [early, rank(1, 0..2, late).on("node-b", 7)]);
    assert_rows!(
        host,
        "SELECT count(wait_ns), max(wait_ns) FROM rocprof_collectives",
        [[798, 300_000]]
    );
    assert_rows!(host, LATE, [["rank 1"]]);
}

#[test]
fn unnamed_groups_are_not_taken_for_one() {
    let balanced = |number: i64| {
        let (group, time) = if number < 2 { (0..2, 100) } else { (2..4, 500) };
        rank(number, group, (1..41).map(|n| (1000 * n, 1000 * n + time)))
    };
    for format in TIMED {
        let (host, _folder) = open(format, (0..4).map(balanced));
        assert_rows!(host, LATE, []);
        let sql = "SELECT count(*) FROM rocprof_collectives WHERE ranks != 2 OR wait_ns > 0";
        assert_rows!(host, sql, [[0]]);
    }
}

#[test]
fn ranks_that_are_late_together_are_not_accused() {
    let joining = |number: i64| {
        rank(number, 0..4, (1..41).map(|n| (1000 * n + 400 * (number / 2), 1000 * n + 500)))
    };
    assert_rows!(open(Pytorch, (0..4).map(joining)).0, LATE, []);
}

/// A PyTorch trace of collectives, each with its arguments, start and end in microseconds.
fn pytorch(rank: i64, world: i64, kernels: impl Iterator<Item = (Value, i64, i64)>) -> String {
    let events = kernels.flat_map(|(arguments, start, end)| {
        let host = json!({"ph": "X", "cat": "cpu_op", "name": "op", "pid": 100 + rank, "tid": 1, "ts": start, "dur": 1});
        [host, json!({"ph": "X", "cat": "kernel", "name": GENERIC, "pid": 0, "tid": 1, "ts": start, "dur": end - start, "args": arguments})]
    });
    let job = json!({"rank": rank, "world_size": world});
    json!({"schemaVersion": 1, "distributedInfo": job, "traceEvents": Vec::from_iter(events)})
        .to_string()
}

fn named(operation: &str, elements: i64) -> Value {
    json!({"Collective name": operation, "Process Group Name": "0", "Group size": 2, "dtype": "Float",
           "In msg nelems": elements, "Out msg nelems": elements})
}

/// Rank 1 always joins 300 microseconds late.
fn second_is_late(
    rank: i64,
    arguments: &Value,
    numbers: std::ops::Range<i64>,
) -> impl Iterator<Item = (Value, i64, i64)> {
    numbers.map(move |n| (arguments.clone(), 1000 * n + 300 * rank, 1000 * n + 500))
}

#[test]
fn a_part_of_a_job_is_not_the_whole() {
    let folder = folder();
    for rank in 0..2 {
        let text = pytorch(rank, 128, second_is_late(rank, &json!({}), 1..41));
        write(folder.path().join(format!("pytorch/{rank}.pt.trace.json")), text);
        let job = format!(
            r#"UPDATE rocpd_info_process@ SET environment = '{{"RANK": "{rank}", "WORLD_SIZE": "128"}}'"#
        );
        let kernel = |trace: TraceBuilder, (_, start, end): (Value, i64, i64)| {
            trace.kernel(GENERIC, start * US..end * US)
        };
        let file = trace()
            .process("node-a", rank)
            .edit(&job)
            .each(second_is_late(rank, &Value::Null, 1..41), kernel);
        file.write(folder.path().join(format!("rocpd/{rank}.db")));
    }
    for format in ["pytorch", "rocpd"] {
        let host = Host::on(folder.path().join(format));
        assert_rows!(
            host,
            "SELECT count(ranks), count(wait_ns) FROM rocprof_collectives",
            [[0, 0]]
        );
        assert_rows!(
            host,
            "SELECT rule, detail FROM rocprof_findings WHERE rule GLOB '*rank*'",
            [["missing_ranks", "Only 2 of the job's 128 ranks are open."]]
        );
    }
}

#[test]
fn a_rank_is_late_over_all_of_its_files() {
    let folder = folder();
    for (rank, window) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let numbers = 100 * window + 1..100 * window + 5;
        let text = pytorch(rank, 2, second_is_late(rank, &named("allreduce", 8), numbers));
        write(folder.path().join(format!("{rank}.{window}.pt.trace.json")), text);
    }
    assert_rows!(Host::on(folder.path()), LATE, [["rank 1"]]);
}

#[test]
fn ranks_may_move_different_amounts_in_an_all_to_all() {
    let folder = folder();
    for rank in 0..2 {
        let text = pytorch(rank, 2, second_is_late(rank, &named("all_to_allv", 100 + rank), 1..2));
        write(folder.path().join(format!("{rank}.pt.trace.json")), text);
    }
    assert_rows!(
        Host::on(folder.path()),
        "SELECT bytes, wait_ns, last_rank FROM rocprof_collectives",
        [[400, 300_000, 1], [404, 0, 1]]
    );
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn the_root_of_a_real_broadcast_is_done_early_and_is_not_the_last() {
    assert_rows!(
        Host::on(real_data().join("formats/kineto/ddp_4_ranks")),
        "SELECT DISTINCT last_rank FROM rocprof_collectives WHERE operation = 'broadcast' AND wait_ns > 1e5",
        [[3]]
    );
}

#[test]
fn a_run_that_is_repeated_for_counters_is_paired_apart() {
    let file = |rank: i64, at: i64| {
        let trace = trace().rank(rank).process("node-a", at + rank).kernel("gemm", at..at + 10);
        trace.kernel(GENERIC, at + 10 + 50 * rank..at + 100)
    };
    let counted = |rank| file(rank, 1000).counter("SQ_WAVES", &[1.0]);
    let (host, _folder) = job([
        ("a.db", file(0, 1)),
        ("b.db", file(1, 1)),
        ("c.db", counted(0)),
        ("d.db", counted(1)),
    ]);
    assert_rows!(host, "SELECT count(wait_ns), sum(wait_ns) FROM rocprof_collectives", [[4, 100]]);
}
