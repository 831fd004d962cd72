//! Pairing processes and dispatches across counter passes.

use crate::support::*;

const UNPAIRED: &str = "SELECT detail FROM rocprof_findings WHERE rule = 'unpaired_dispatches'";

fn hit_rates(columns: &str) -> String {
    format!(
        "SELECT {columns} FROM rocprof_metrics \
         WHERE formula = '100*TCC_HIT_sum/(TCC_HIT_sum+TCC_MISS_sum)'"
    )
}

fn hits(trace: TraceBuilder, count: f64) -> TraceBuilder {
    trace.kernel("k", 0..10).counter("TCC_HIT", &[count])
}

fn misses(trace: TraceBuilder, count: f64) -> TraceBuilder {
    trace.kernel("k", 0..10).counter("TCC_MISS", &[count])
}

fn pid(pid: i64) -> TraceBuilder {
    trace().process("node", pid)
}

#[test]
fn dispatches_pair_on_their_own_gpu() {
    let (host, _folder) = job([
        ("pass_1/a.db", hits(hits(trace(), 90.0).gpu(1), 10.0)),
        ("pass_2/a.db", misses(misses(trace().gpu(1), 90.0).gpu(0), 10.0)),
    ]);
    assert_rows!(host, hit_rates("agent, value"), [[0, 90.0], [1, 10.0]]);
    assert_rows!(host, UNPAIRED, []);
}

#[test]
fn processes_without_ranks_pair_by_their_gpu() {
    let (host, _folder) = job([
        ("pass_1/1.db", hits(pid(1), 90.0)),
        ("pass_1/2.db", hits(pid(2).gpu(1), 10.0)),
        ("pass_2/3.db", misses(pid(3).gpu(1), 90.0)),
        ("pass_2/4.db", misses(pid(4), 10.0)),
    ]);
    assert_rows!(host, hit_rates("agent, value"), [[0, 90.0], [1, 10.0]]);
}

#[test]
fn dispatches_pair_by_shape_and_the_rest_are_counted() {
    // The second has as many work-items as the large launch, in other workgroups.
    for (workgroups, size) in [(1, 256), (2000, 128)] {
        let (host, _folder) = job([
            (
                "pass_1/a.db",
                hits(hits(trace().shape(workgroups, size), 1.0).shape(1000, 256), 30.0),
            ),
            ("pass_2/a.db", misses(trace().shape(1000, 256), 10.0)),
        ]);
        assert_rows!(host, hit_rates("dispatch_id, value"), [[2, 75.0]]);
        assert_rows!(
            host,
            UNPAIRED,
            [[
                "1 of 2 dispatches found no partner in at least one of 2 counter passes, such as k \
               in pass 1."
            ]]
        );
    }
}

#[test]
fn a_rank_that_lacks_a_pass_is_unpaired() {
    let (host, _folder) = job([
        ("pass_1/0.db", hits(trace().rank(0), 30.0)),
        ("pass_1/1.db", hits(hits(trace().rank(1), 1.0), 1.0)),
        ("pass_2/0.db", misses(trace().rank(0), 10.0)),
    ]);
    assert_rows!(host, hit_rates("rank, value"), [[0, 75.0]]);
    assert_rows!(host, format!("SELECT substr(detail, 1, 6) FROM ({UNPAIRED})"), [["2 of 3"]]);
}

#[test]
fn a_helper_process_does_not_change_the_pairing() {
    let measured = pid(1).kernel("probe", 0..1).counter("TCC_HIT", &[1.0]);
    for (helper, unpaired) in
        [(pid(1).call("hipInit", 0..5), 0), (pid(1).kernel("k", 0..10), 0), (measured, 1)]
    {
        let (host, _folder) = job([
            ("pass_1/1.db", helper),
            ("pass_1/2.db", hits(pid(2), 30.0)),
            ("pass_2/3.db", misses(pid(3), 10.0)),
        ]);
        assert_rows!(host, hit_rates("process, value"), [[1, 75.0]]);
        assert_eq!(host.rows(UNPAIRED).len(), unpaired);
        if unpaired == 0 {
            assert_rows!(host, hit_rates("value") + " AND process = 0", []);
        }
    }
}

#[test]
fn two_experiments_in_one_folder_stay_apart() {
    for paths in [
        ["a/pass_1/1.db", "b/pass_1/2.db", "b/pass_2/3.db", "a/pass_2/4.db"],
        ["pass_1/a.db", "pass_1/b.db", "pass_2/b.db", "pass_2/a.db"],
        ["a/pmc_perf_0_1.db", "b/pmc_perf_0_2.db", "b/pmc_perf_1_3.db", "a/pmc_perf_1_4.db"],
    ] {
        let traces =
            [hits(pid(1), 90.0), hits(pid(2), 10.0), misses(pid(3), 90.0), misses(pid(4), 10.0)];
        let (host, _folder) = job(paths.into_iter().zip(traces));
        assert_rows!(host, hit_rates("value"), [[90.0], [10.0]]);
        assert_rows!(host, UNPAIRED, []);
    }
}

#[test]
fn passes_are_known_by_their_file_or_folder() {
    for (first, second, passes) in [
        ("pmc_perf_0_200.db", "pmc_perf_1_201.db", [0, 1]),
        ("pmc_1/pmc_perf_2.db", "pmc_1/pmc_perf_10.db", [2, 10]),
        ("out/pmc_perf_0/node/200.db", "out/pmc_perf_1/node/201.db", [0, 1]),
        ("pmc_perf_0_200.db", "SQ_LEVEL_WAVES_201.db", [0, 1004]),
        ("monday/pass_1/a.db", "tuesday/pass_2/a.db", [1, 2]),
    ] {
        let (host, _folder) =
            job([(first, hits(pid(200), 30.0)), (second, misses(pid(201), 10.0))]);
        assert_rows!(host, hit_rates("value, passes"), [[75.0, 2]]);
        assert_rows!(host, "SELECT pass FROM rocprof_processes", [[passes[0]], [passes[1]]]);
        assert_rows!(host, "SELECT rule FROM rocprof_findings", []);
    }
    let (host, _folder) = job([("pmc_perf_old_200.db", hits(trace(), 1.0))]);
    assert_rows!(host, "SELECT pass FROM rocprof_processes", [[null]]);
}
