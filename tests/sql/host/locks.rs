//! The host's file locks outlast whatever is read, as a second process sees them.

use std::path::Path;

use crate::support::*;

const JOURNAL_MODES: [&str; 2] = ["DELETE", "WAL"];

/// A host that is writing to its own `notes.db`, in the same folder as a trace.
fn writing(folder: &Path, journal_mode: &str, transaction: &str) -> Host {
    trace().kernel("k", 0..5).write(folder.join("app_results.db"));
    let host = Host::open(folder.join("notes.db"));
    host.run(&format!(
        "PRAGMA journal_mode = {journal_mode}; CREATE TABLE notes(x); BEGIN {transaction};
         INSERT INTO notes VALUES ('first')"
    ));
    host
}

#[track_caller]
fn assert_locked_out(folder: &Path, after: &str) {
    let second = Shell::default().in_folder(folder);
    let (_, errors) = second.output("ATTACH 'notes.db' AS n; INSERT INTO notes VALUES ('second')");
    assert!(errors.contains("locked"), "a second writer got in after {after}");
}

#[test]
fn opening_a_folder_keeps_a_second_writer_out() {
    for mode in JOURNAL_MODES {
        for transaction in ["IMMEDIATE", "EXCLUSIVE"] {
            let folder = folder();
            let host = writing(folder.path(), mode, transaction);
            assert_rows!(host, format!("SELECT rocprof_open({})", literal(&folder)), [[1]]);
            assert_rows!(host, "SELECT Calls FROM kernels_summary", [[1]]);
            assert_locked_out(folder.path(), mode);
            host.run("COMMIT");
            let second = Shell::default().in_folder(folder.path());
            second.run("ATTACH 'notes.db' AS n; INSERT INTO notes VALUES ('second')");
            assert_rows!(host, "SELECT x FROM notes", [["first"], ["second"]]);
        }
    }
}

#[test]
fn no_way_of_naming_a_file_drops_another_connections_locks() {
    for mode in JOURNAL_MODES {
        let folder = folder();
        let (root, reader) = (folder.path(), Host::empty());
        let _writer = writing(root, mode, "IMMEDIATE");
        let held = listing(root).into_iter().filter(|name| name.starts_with("notes"));
        for (number, name) in held.enumerate() {
            let [hard, soft, package] = ["hard/a.db", "soft/index.yaml", "p.rpdb/index.yaml"]
                .map(|path| write(root.join(number.to_string()).join(path), ""));
            [&hard, &soft].into_iter().for_each(|link| std::fs::remove_file(link).unwrap());
            std::fs::hard_link(root.join(&name), &hard).unwrap();
            std::os::unix::fs::symlink(root.join(&name), &soft).unwrap();
            write(&package, format!("rocprofiler-sdk: {{rocpd: {{files: [../../{name}]}}}}"));
            let paths = [root.join(&name), root.join("notes*"), hard.with_file_name("")];
            for path in paths.iter().chain([&hard, &soft, &package]) {
                for function in ["rocprof_open", "rocprof_load_definitions"] {
                    let query = format!("SELECT {function}({})", literal(path));
                    assert!(reader.try_rows(&query).is_err(), "{query}");
                    assert_locked_out(root, &query);
                }
            }
        }
    }
}

#[test]
fn a_topology_that_leads_to_a_database_keeps_its_locks() {
    let machine = topology(&[90402]);
    let link = machine.path().join("nodes/1/gpu_id");
    std::fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink(machine.path().join("notes.db-shm"), link).unwrap();
    let (output, errors) = on_machine(&machine).in_folder(machine.path()).output(
        "ATTACH 'notes.db' AS n; PRAGMA n.journal_mode = WAL; CREATE TABLE n.notes(x);
         BEGIN; INSERT INTO notes VALUES (1); SELECT count(*) FROM rocprof_agents;\n\
         .system sqlite3 -init /dev/null notes.db 'INSERT INTO notes VALUES (2)'",
    );
    assert!(output == "wal\n2" && errors.contains("locked"), "{output} {errors}");
}

#[test]
fn a_locked_file_costs_one_descriptor_until_the_host_closes_it() {
    let folder = folder();
    let (root, reader) = (folder.path(), Host::empty());
    let writer = writing(root, "WAL", "IMMEDIATE");
    let shared_memory = root.canonicalize().unwrap().join("notes.db-shm");
    let descriptors = || {
        let targets = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
        let targets = targets.filter_map(|entry| std::fs::read_link(entry.path()).ok());
        let is_it = |target: &str| target.starts_with(shared_memory.to_str().unwrap());
        targets.filter(|target| is_it(&target.to_string_lossy())).count()
    };
    for _ in 0..20 {
        reader.error(&format!("SELECT rocprof_load_definitions({})", literal(&shared_memory)));
    }
    assert_eq!(descriptors(), 2);
    drop(writer);
    reader.rows(&format!("SELECT rocprof_open({})", literal(root)));
    assert_eq!(descriptors(), 0);
}

#[test]
fn a_folder_of_held_databases_costs_no_descriptor_for_each() {
    let folder = folder();
    trace().kernel("k", 0..5).write(folder.path().join("app_results.db"));
    let hold = |number| {
        format!(
            "ATTACH '{number}.db' AS d{number}; PRAGMA d{number}.journal_mode = WAL;
             CREATE TABLE d{number}.notes(x);"
        )
    };
    // Each takes three of the host's descriptors, which leaves about ten.
    let script = (0..10).map(hold).collect::<String>() + "SELECT 'opened', rocprof_open('.')";
    let output = Shell::default().in_folder(folder.path()).ulimit("-n 44").run(&script);
    assert!(output.ends_with("opened|1"), "{output}");
}

#[test]
fn a_trace_that_is_being_read_keeps_writers_from_changing_it() {
    for mode in JOURNAL_MODES {
        let writer = trace().prelude(&format!("PRAGMA journal_mode = {mode}"));
        let writer = writer.each(0..5000, |trace, at| trace.kernel("k", at..at + 1)).build();
        let table = writer.value("SELECT name FROM sqlite_master WHERE name GLOB '*l_dispatch_*'");
        writer.run("PRAGMA busy_timeout = 0");
        let reader = Host::on(writer.path());
        let mut statement = reader.db.prepare("SELECT start_ns FROM rocprof_kernels").unwrap();
        let mut rows = statement.query_map([], |_| Ok(())).unwrap().map(Result::unwrap);
        rows.next();
        let deleted = writer.try_rows(&format!("DELETE FROM {table}"));
        assert_eq!(deleted.is_ok(), mode == "WAL");
        writer.rows("PRAGMA wal_checkpoint(TRUNCATE)");
        assert_eq!(rows.count(), 4999);
        writer.run(&format!("DELETE FROM {table}"));
        assert_eq!(writer.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0], 0);
    }
}

#[test]
fn sql_can_open_nothing_through_our_file_layer() {
    let host = varied().build();
    Host::on(host.path());
    let uri = format!("file:{}?vfs=rocprof-sqlite", host.path().display());
    assert_error!(host, format!("ATTACH {} AS again", literal(uri)), "unable to open");
}
