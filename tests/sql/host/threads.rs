//! No trace table depends on the number of threads.

use crate::formats::workload::{CLIPPED, MARKED, WHOLE, Workload, assert_same};
use crate::support::*;

/// A thread's task is 240 leaf pages, so this many make at least three tasks.
const LEAVES_TO_SPLIT: i64 = 2 * 240 + 1;
const SCANNED: [&str; 7] =
    ["kernel_dispatch", "memory_copy", "memory_allocate", "region", "sample", "event", "pmc_event"];
/// A longer sort is split among threads. So is a scan of half as many events in memory.
const SORTED_ON_ONE_THREAD: i64 = 1 << 16;

fn on_threads(threads: &str) -> Shell {
    Shell::default().env("ROCPROF_SQLITE_THREADS", threads)
}

#[test]
fn every_trace_table_gives_the_same_rows_on_any_number_of_threads() {
    // Each row fills a page, so that few events make many tasks.
    let workload = Workload::new(1000, |trace| {
        trace.prelude("PRAGMA page_size = 512; PRAGMA journal_mode = OFF").each(SCANNED, |trace, table| {
            trace.edit(&format!(
                "ALTER TABLE rocpd_{table}@ ADD padding; UPDATE rocpd_{table}@ SET padding = zeroblob(256)"
            ))
        })
    });
    let host = Host::open(&workload.first);
    for table in SCANNED {
        let leaves = host.value(&format!(
            "SELECT min(leaves) FROM (SELECT count(*) AS leaves FROM dbstat
            WHERE name GLOB 'rocpd_{table}_*' AND pagetype = 'leaf' GROUP BY name)"
        ));
        assert!(leaves.as_i64().unwrap() >= LEAVES_TO_SPLIT, "{table} has {leaves} leaves");
    }
    let queries = workload.queries(&[WHOLE, CLIPPED, MARKED]);
    // With nothing kept, each query does its own scans.
    let outputs = |threads| {
        workload.outputs(on_threads(threads).env("ROCPROF_SQLITE_CACHE_BYTES", "0"), &queries)
    };
    let expected = outputs("1");
    for threads in ["2", "7"] {
        assert_same(&queries, &outputs(threads), &expected, &format!("on {threads} threads"));
    }
}

#[test]
fn long_sorts_and_events_in_memory_give_the_same_rows_on_any_number_of_threads() {
    // Each turn comes again and again, a little later, so that the copies interleave.
    let (turns, rounds) = (1000, SORTED_ON_ONE_THREAD / 1000);
    let repeat = |table: &str, columns: &str| {
        format!(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rounds})
            INSERT INTO rocpd_{table}@ (start, \"end\", tid, event_id, {columns})
            SELECT start + 7001 * i, \"end\" + 7001 * i - i, tid, event_id, {columns}
            FROM n, rocpd_{table}@"
        )
    };
    let kernel =
        "agent_id, kernel_id, dispatch_id, queue_id, stream_id, workgroup_size_x, grid_size_x";
    let workload = Workload::new(turns, |trace| {
        let trace = trace.edit("UPDATE rocpd_kernel_dispatch@ SET agent_id = 2");
        trace.edit(&repeat("kernel_dispatch", kernel)).edit(&repeat("region", "name_id"))
    });
    let mut queries = workload.queries(&[WHOLE]);
    let tables = ["utilization", "gaps", "operators", "steps", "timeline", "findings"];
    queries.retain(|query| tables.iter().any(|it| query.contains(&format!("FROM rocprof_{it} "))));
    assert_eq!(queries.len(), tables.len());
    let [one, many] = ["1", "7"].map(|threads| workload.outputs(on_threads(threads), &queries));
    assert_same(&queries, &many, &one, "on 7 threads");
}
