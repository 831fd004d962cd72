//! A table that is being read survives writes on the same connection.

use crate::support::*;

const KERNELS: i64 = 6000;

fn long(pid: i64) -> TraceBuilder {
    let trace = trace().process("node-a", pid).prelude("PRAGMA page_size = 512");
    trace.each(0..KERNELS, |trace, at| {
        trace.launch(at..at + 1).kernel(&format!("k{}", at / 1000), at..at + 1)
    })
}

/// The first column of a query, with `write` run after its fifth row.
fn interrupted(host: &Host, query: &str, write: &str) -> Vec<i64> {
    let table = |name: &str| {
        let found = format!("SELECT name FROM sqlite_master WHERE name GLOB 'rocpd_{name}_*'");
        host.value(&found).as_str().unwrap().to_string()
    };
    let write = write.replace("$kernels", &table("kernel_dispatch"));
    let write = write.replace("$regions", &table("region"));
    let mut statement = host.db.prepare(query).unwrap();
    let mut rows = statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap);
    let first: Vec<i64> = rows.by_ref().take(5).collect();
    host.run(&write);
    first.into_iter().chain(rows).collect()
}

#[test]
fn rows_that_stay_come_once_each_after_a_delete() {
    for end in ["COMMIT", "ROLLBACK", ""] {
        let host = long(1).build();
        let write = format!(
            "PRAGMA cache_size = 1; BEGIN; DELETE FROM $kernels WHERE id BETWEEN 1001 AND 5000;
             {end}"
        );
        let query = "SELECT dispatch_id FROM rocprof_kernels WHERE vgpr_count AND launch_id";
        let is_left = |id: &i64| end == "ROLLBACK" || !(1001..=5000).contains(id);
        let expected: Vec<_> = (1..=KERNELS).filter(is_left).collect();
        assert!(interrupted(&host, query, &write) == expected, "{end}");
    }
}

#[test]
fn tables_that_are_not_reached_yet_may_be_rewritten() {
    let write = "UPDATE $regions SET extdata = zeroblob(300); DELETE FROM $regions WHERE id % 2";
    let found = interrupted(&long(1).build(), "SELECT kind = 'region' FROM rocprof_events", write);
    assert_eq!([found.len() as i64, found.iter().sum()], [KERNELS * 3 / 2, KERNELS / 2]);
}

#[test]
fn a_new_table_does_not_stop_the_next_recording_of_a_merged_file() {
    let folder = folder();
    let path = folder.path().join("merged.db");
    [1, 2].into_iter().for_each(|pid| drop(long(pid).write(&path)));
    let found = interrupted(
        &Host::open(path),
        "SELECT process FROM rocprof_kernels",
        "CREATE TABLE notes AS SELECT * FROM $kernels",
    );
    assert_eq!([found.len() as i64, found.iter().sum()], [2 * KERNELS, KERNELS]);
}
