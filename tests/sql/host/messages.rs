//! Very many distinct marker messages, with and without the memory for them.

use std::path::{Path, PathBuf};

use crate::support::*;

/// Ranges `step 1`, `step 2` and so on, each as long as its number, around nothing but one kernel.
fn numbered(folder: &Path, count: i64, padding: usize) -> PathBuf {
    let trace = trace().range("first", 1..9).launch(2..3).kernel("k", 4..5).edit(&format!(
        r#"CREATE TEMP TABLE n AS
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {count})
            SELECT i FROM n;
        INSERT INTO rocpd_event@ (id, category_id, stack_id, extdata)
            SELECT 10 + i, category_id, 10 + i,
                printf('{{"message": "step %d%*s"}}', i, {padding}, '')
            FROM n, rocpd_event@ WHERE id = 1;
        INSERT INTO rocpd_region@ (tid, start, "end", name_id, event_id)
            SELECT tid, 100000 * i, 100001 * i, name_id, 10 + i FROM n, rocpd_region@ WHERE id = 1"#
    ));
    trace.write(folder.join("app_results.db"))
}

#[test]
fn each_message_has_its_own_row() {
    let folder = folder();
    let host = Host::on(numbered(folder.path(), 12_000, 0));
    assert_rows!(
        host,
        "SELECT count(*), sum(name = 'step ' || total_ns AND calls = 1) FROM rocprof_summary
        WHERE domain = 'markers'",
        [[12_001, 12_000]]
    );
}

#[test]
fn running_out_of_memory_is_an_error() {
    let folder = folder();
    // 30 MB of text, in allocations too small to have pages of their own.
    let path = literal(numbered(folder.path(), 15_000, 2000));
    for (table, threads) in [("summary", "1"), ("summary", "2"), ("ranges", "2"), ("findings", "1")]
    {
        let query = format!("SELECT count(*) > -1 FROM rocprof_{table}({path});\nSELECT 'alive'");
        let under = |megabytes: u32| {
            let shell = Shell::default().env("ROCPROF_SQLITE_THREADS", threads);
            shell.ulimit(&format!("-d {}", megabytes << 10)).output(&query)
        };
        for megabytes in [24, 56] {
            let (output, error) = under(megabytes);
            assert!(error.contains("out of memory") && output == "alive", "{table}: {error}");
        }
        assert_eq!(under(200), ("1\nalive".into(), String::new()), "{table}");
    }
}
