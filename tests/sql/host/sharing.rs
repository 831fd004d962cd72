//! What one query keeps for the next never changes an answer.

use crate::formats::workload::{CLIPPED, MARKED, WHOLE, Workload, assert_same};
use crate::support::*;

const TURNS: i64 = 100;
/// It leaves the size of the file as it is.
const CHANGE: &str = "UPDATE rocpd_kernel_dispatch@ SET \"end\" = \"end\" - 100 WHERE id % 3 = 0;
    UPDATE rocpd_region@ SET start = start + 3 WHERE id % 2;
    UPDATE rocpd_event@ SET extdata = replace(extdata, 'layer', 'block');
    UPDATE rocpd_info_kernel_symbol@ SET display_name = 'j1' WHERE display_name = 'k1'";

fn workload() -> Workload {
    Workload::new(TURNS, |trace| trace)
}

fn answer(host: &Host, query: &str) -> String {
    host.rows(query).iter().map(|row| format!("{row}\n")).collect()
}

fn in_turn(host: &Host, queries: &[String]) -> Vec<String> {
    queries.iter().map(|query| answer(host, query)).collect()
}

/// Each in a connection of its own.
fn fresh(connect: impl Fn() -> Host, queries: &[String]) -> Vec<String> {
    queries.iter().map(|query| answer(&connect(), query)).collect()
}

fn change(host: &Host) {
    let suffix = "SELECT substr(name, 13) FROM sqlite_master WHERE name GLOB 'rocpd_region_*'";
    for row in host.rows(suffix) {
        host.run(&CHANGE.replace('@', row[0].as_str().unwrap()));
    }
}

#[test]
fn no_table_or_window_depends_on_the_queries_before_it() {
    let workload = workload();
    let connect = || Host::on(workload.job());
    let mut queries = workload.queries(&[WHOLE, CLIPPED, MARKED]);
    let mut expected = fresh(connect, &queries);
    assert!(expected.iter().all(|rows| !rows.is_empty()));
    for order in ["from the whole trace to windows", "from windows to the whole trace"] {
        assert_same(&queries, &in_turn(&connect(), &queries), &expected, order);
        queries.reverse();
        expected.reverse();
    }
    for window in [WHOLE, CLIPPED] {
        let host = connect();
        host.rows(&format!("SELECT * FROM rocprof_findings {window}"));
        let when = format!("after rocprof_findings {window}");
        assert_same(&queries, &in_turn(&host, &queries), &expected, &when);
    }
}

#[test]
fn no_table_depends_on_how_much_is_kept() {
    let workload = workload();
    let queries = workload.queries(&[WHOLE, CLIPPED]);
    let expected = workload.outputs(Shell::default(), &queries);
    for bytes in ["0", "20000"] {
        let shell = Shell::default().env("ROCPROF_SQLITE_CACHE_BYTES", bytes);
        let when = format!("with {bytes} bytes kept");
        assert_same(&queries, &workload.outputs(shell, &queries), &expected, &when);
    }
}

#[test]
fn every_table_follows_a_change_by_another_connection() {
    for journal in ["DELETE", "WAL"] {
        let workload = workload();
        let (queries, writer) = (workload.queries(&[WHOLE]), Host::open(&workload.first));
        writer.rows(&format!("PRAGMA journal_mode = {journal}"));
        let connections: [&dyn Fn() -> Host; 2] =
            [&|| Host::on(workload.job()), &|| Host::open(&workload.first)];
        let hosts = connections.map(|connect| connect());
        let before = hosts.each_ref().map(|host| in_turn(host, &queries));
        change(&writer);
        for ((host, connect), before) in hosts.iter().zip(connections).zip(before) {
            let after = in_turn(host, &queries);
            assert_same(&queries, &after, &fresh(connect, &queries), journal);
            assert!(after != before);
        }
    }
}

#[test]
fn every_table_follows_the_hosts_own_transaction() {
    let workload = workload();
    let (queries, connect) = (workload.queries(&[WHOLE]), || Host::open(&workload.first));
    let host = connect();
    let before = in_turn(&host, &queries);
    host.run("BEGIN");
    change(&host);
    let pending = in_turn(&host, &queries);
    assert!(pending != before);
    host.run("ROLLBACK");
    assert_same(&queries, &in_turn(&host, &queries), &before, "after a rollback");
    change(&host);
    let expected = fresh(connect, &queries);
    assert_same(&queries, &pending, &expected, "in a transaction");
    assert_same(&queries, &in_turn(&host, &queries), &expected, "after a commit");
}

#[test]
fn every_table_follows_the_users_categories() {
    let workload = workload();
    let (queries, host) = (workload.queries(&[WHOLE]), Host::on(workload.job()));
    let before = in_turn(&host, &queries);
    for rules in [["'k1', 'collective'", "'rccl*', 'gemm'"], ["'k2', 'collective'", "'k3', 'copy'"]]
    {
        let categorize = |host: &Host| {
            rules
                .iter()
                .for_each(|rule| drop(host.rows(&format!("SELECT rocprof_categorize({rule})"))));
        };
        let connect = || {
            let host = Host::on(workload.job());
            categorize(&host);
            host
        };
        categorize(&host);
        let after = in_turn(&host, &queries);
        assert_same(&queries, &after, &fresh(connect, &queries), &format!("after {rules:?}"));
        assert!(after != before);
        host.rows("SELECT rocprof_categorize()");
        assert_same(&queries, &in_turn(&host, &queries), &before, "with the rules removed");
    }
}
