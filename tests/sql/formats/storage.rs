//! The many ways in which a trace can be stored, changed and locked.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

const CALLS: &str = "SELECT sum(calls) FROM rocprof_summary WHERE domain = 'kernels'";

fn dispatch_table(host: &Host) -> String {
    host.value("SELECT name FROM sqlite_master WHERE name GLOB 'rocpd_kernel_dispatch*'")
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn every_way_of_storing_gives_the_same_rows() {
    [false, true].into_iter().for_each(store_in_every_way);
}

fn store_in_every_way(has_counters: bool) {
    let varied = || varied_with(60, has_counters);
    let expected = everything(&varied().build());
    let copy_of = |table: &str, definition: &str| {
        format!(
            "CREATE TABLE t {definition}; DROP TABLE rocpd_{table}@; ALTER TABLE t RENAME TO \
                rocpd_{table}@"
        )
    };
    let preludes = [
        "journal_mode = WAL",
        "encoding = 'UTF-16be'",
        "auto_vacuum = FULL",
        "page_size = 512",
        "page_size = 65536",
    ];
    let edits = [
        copy_of("event", "AS SELECT * FROM rocpd_event@ ORDER BY id DESC"),
        copy_of(
            "string",
            "(string, id INT PRIMARY KEY) WITHOUT ROWID; INSERT INTO t SELECT string, id FROM \
            rocpd_string@",
        ),
        "ALTER TABLE rocpd_kernel_dispatch@ DROP COLUMN group_segment_size; ALTER TABLE \
            rocpd_kernel_dispatch@ ADD COLUMN GROUP_segment_size DEFAULT 4096"
            .into(),
        "ALTER TABLE rocpd_region@ ADD COLUMN length AS (\"end\" - start); CREATE INDEX \
            by_name ON rocpd_region@(name_id, start, \"end\", event_id, tid)"
            .into(),
    ];
    let variants = preludes
        .iter()
        .map(|pragma| varied().prelude(&format!("PRAGMA {pragma}")))
        .chain(edits.iter().map(|edit| varied().edit(edit)));
    for (number, variant) in variants.enumerate() {
        let attached = variant.build();
        assert_eq!(everything(&attached), expected, "variant {number}");
        assert_eq!(everything(&Host::on(attached.path())), expected, "variant {number}, opened");
    }
}

#[test]
fn reserved_bytes_and_in_memory_copies() {
    let host = varied().build();
    let (path, query) =
        (literal(host.path()), "SELECT * FROM rocprof_summary; SELECT * FROM rocprof_kernels");
    let expected = Shell::default().run(&format!(".restore {path}\n{query}"));
    assert_eq!(expected.lines().count(), 15 + 60);
    Shell::default().run(&format!(".open {path}\n.filectrl reserve_bytes 40\nVACUUM"));
    assert_eq!(std::fs::read(host.path()).unwrap()[20], 40);
    assert_eq!(Shell::default().run(&format!("ATTACH {path} AS t; {query}")), expected);
}

#[test]
fn real_pages_are_decoded_not_queried() {
    let host = varied()
        .edit(
            "ALTER TABLE rocpd_pmc_event@ ADD COLUMN weight REAL -- a comment, (\n DEFAULT \
        0.0 CHECK (weight >= 0)",
        )
        .build();
    forbid_statements_on_trace_tables(&host);
    assert_rows!(host, CALLS, [[60]]);
    host.run("BEGIN IMMEDIATE");
    assert_error!(host, CALLS, "prohibited");
}

#[test]
fn a_suffix_is_text() {
    let folder = folder();
    let host = Host::open(folder.path().join("odd.db"));
    host.run(r#"CREATE TABLE "rocpd_kernel_dispatch'`%s""(" (start, "end", kernel_id); INSERT INTO "rocpd_kernel_dispatch'`%s""(" VALUES (1, 5, 1)"#);
    assert_rows!(host, CALLS, [[1]]);
    host.run("BEGIN IMMEDIATE");
    assert_rows!(host, CALLS, [[1]]);
}

#[test]
fn uncommitted_and_rolled_back_changes_are_seen_as_sqlite_sees_them() {
    for pragma in ["journal_mode = DELETE", "journal_mode = WAL"] {
        let host = varied().prelude(&format!("PRAGMA {pragma}")).build();
        let (other, delete) =
            (Host::on(host.path()), format!("DELETE FROM {} WHERE id > 10", dispatch_table(&host)));
        assert_rows!(host, CALLS, [[60]]);
        host.run(&format!("BEGIN; {delete}"));
        assert_eq!([host.value(CALLS), other.value(CALLS)], [10, 60]);
        host.run("ROLLBACK");
        assert_rows!(host, CALLS, [[60]]);
        host.run(&delete);
        assert_eq!([host.value(CALLS), other.value(CALLS)], [10, 10]);
    }
}

#[test]
fn a_cached_result_does_not_outlive_its_file() {
    let (host, folder) = job([("a.db", varied())]);
    let (path, settle) =
        (folder.path().join("a.db"), || std::thread::sleep(std::time::Duration::from_millis(60)));
    let attached = Host::open(&path);
    settle();
    assert_eq!([host.value(CALLS), attached.value(CALLS)], [60, 60]);
    attached.run(&format!("DELETE FROM {} WHERE id = 1", dispatch_table(&attached)));
    settle();
    assert_eq!([host.value(CALLS), attached.value(CALLS)], [59, 59]);
    std::fs::rename(trace().kernel("k", 0..1).write(folder.path().join("b.db")), &path).unwrap();
    // SQLite's own connection keeps the file that it opened.
    assert_eq!([host.value(CALLS), attached.value(CALLS)], [1, 59]);
    std::fs::remove_file(&path).unwrap();
    assert_error!(host, CALLS, "a.db", "No such file");
}

#[test]
fn a_locked_trace_and_a_hot_journal_are_errors_that_change_nothing() {
    let (writer, folder) = (varied().build(), folder());
    let reader = Host::on(writer.path());
    writer.run(&format!(
        "PRAGMA cache_size = 1; BEGIN; UPDATE {} SET extdata = zeroblob(3000)",
        dispatch_table(&writer)
    ));
    assert_error!(reader, CALLS, "locked", "wait for");
    for name in ["app_results.db", "app_results.db-journal"] {
        std::fs::copy(writer.path().with_file_name(name), folder.path().join(name)).unwrap();
    }
    let content = || std::fs::read(folder.path().join("app_results.db")).unwrap();
    let before = content();
    assert_error!(reader, format!("SELECT rocprof_open({})", literal(&folder)), "hot journal");
    assert!(content() == before && listing(&folder).len() == 2);
}

#[test]
fn a_finished_wal_trace_is_read_without_making_files() {
    let (_, folder) = job([("a.db", varied().prelude("PRAGMA journal_mode = WAL"))]);
    std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o555)).unwrap();
    assert_rows!(Host::on(&folder), CALLS, [[60]]);
    assert_eq!(listing(&folder), ["a.db"]);
    std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_long_log_is_read_whether_its_writer_lives_or_not_and_no_file_changes() {
    let writer = varied().prelude("PRAGMA page_size = 512; PRAGMA journal_mode = WAL").build();
    // Its index has several regions.
    writer.run(&format!(
        "PRAGMA wal_autocheckpoint = 0; CREATE TABLE filler AS SELECT zeroblob(5000000);
         DELETE FROM {} WHERE id > 10",
        dispatch_table(&writer)
    ));
    assert_rows!(Host::on(writer.path()), CALLS, [[10]]);
    for endings in [&["", "-wal", "-shm"][..], &["", "-wal"]] {
        let folder = folder();
        let names = || endings.iter().map(|ending| format!("app_results.db{ending}"));
        for name in names() {
            std::fs::copy(writer.path().with_file_name(&name), folder.path().join(name)).unwrap();
        }
        let read = |name| std::fs::read(folder.path().join(name)).unwrap();
        let before = Vec::from_iter(names().map(read));
        assert_rows!(Host::on(&folder), CALLS, [[10]]);
        assert!(names().map(read).eq(before) && listing(&folder).len() == endings.len());
    }
}

#[test]
fn the_hosts_locks_survive_our_reads() {
    let host = trace()
        .prelude("PRAGMA page_size = 512")
        .each(0..20_000, |trace, at| trace.kernel("k", at..at + 1))
        .build();
    let (path, table) = (literal(host.path()), dispatch_table(&host));
    host.run(&format!("BEGIN; SELECT count(*) FROM {table}"));
    assert_rows!(host, CALLS, [[20_000]]);
    assert_rows!(host, format!("SELECT calls FROM rocprof_summary({path})"), [[20_000]]);
    assert_error!(host, format!("SELECT rocprof_load_definitions({path})"), "YAML");
    assert!(
        Shell::default()
            .error(&format!("ATTACH {path} AS t; DELETE FROM {table}"))
            .contains("locked")
    );
}
