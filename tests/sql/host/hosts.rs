//! What hosts do to an extension.

use rocprof_testkit::library;
use rusqlite::Connection;
use rusqlite::hooks::{AuthContext, Authorization};

use crate::support::*;

const CALLS: &str = "SELECT sum(calls) FROM rocprof_summary WHERE domain = 'kernels'";

#[test]
fn loading_twice_keeps_the_settings() {
    let host = varied().build();
    host.rows("SELECT rocprof_window(0, 2000)");
    host.rows(&format!("SELECT load_extension({})", literal(library())));
    assert_rows!(host, CALLS, [[2]]);
    assert_rows!(host, "SELECT count(*) FROM sqlite_temp_master", [[27]]);
}

#[test]
fn loading_writes_nothing_and_leaves_no_transaction() {
    let folder = folder();
    let path = varied().write(folder.path().join("a.db"));
    let before = std::fs::read(&path).unwrap();
    let host = Host::open(&path);
    everything(&host);
    assert!(
        host.db.is_autocommit()
            && std::fs::read(&path).unwrap() == before
            && listing(&folder) == ["a.db"]
    );
}

#[test]
#[allow(unsafe_code)]
fn a_host_may_finalize_every_statement_before_it_closes() {
    use rusqlite::ffi;
    let host = varied().build();
    // SAFETY: this connection has no statement that rusqlite knows of.
    unsafe {
        let (db, mut statement) = (host.db.handle(), std::ptr::null_mut());
        ffi::sqlite3_prepare_v2(
            db,
            c"SELECT * FROM rocprof_kernels".as_ptr(),
            -1,
            &mut statement,
            std::ptr::null_mut(),
        );
        assert_eq!(ffi::sqlite3_step(statement), ffi::SQLITE_ROW);
        while let Some(left) = ffi::sqlite3_next_stmt(db, std::ptr::null_mut()).as_mut() {
            ffi::sqlite3_finalize(left);
        }
    }
    assert_rows!(host, CALLS, [[60]]);
}

#[test]
fn many_connections_on_many_threads() {
    let first = varied().build();
    let (path, expected) = (first.path(), everything(&first));
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let (path, expected) = (&path, &expected);
            scope.spawn(move || {
                (0..4).for_each(|_| {
                    assert_eq!(
                        &everything(&if thread % 2 == 0 {
                            Host::open(path)
                        } else {
                            Host::on(path)
                        }),
                        expected
                    )
                })
            });
        }
    });
}

#[test]
fn a_thousand_loads_leak_neither_memory_nor_descriptors() {
    let host = varied().build();
    let (path, folder) = (literal(host.path()), folder());
    let cycle = format!(
        ".open {path}\n.load {}\nSELECT count(*) FROM top, rocprof_ranges({path}), \
            rocprof_agents('MI300X');\n",
        literal(library())
    );
    let probe = write(
        folder.path().join("probe"),
        "echo used $(ls /proc/$1/fd | wc -l) $(awk '/RssAnon/ {print $2}' /proc/$1/status) >> used",
    );
    let measure = format!(".system sh {} $PPID\n", probe.display());
    Shell::default().in_folder(folder.path()).run(&format!(
        "{}{measure}{}{measure}",
        cycle.repeat(50),
        cycle.repeat(1000)
    ));
    let used = std::fs::read_to_string(folder.path().join("used")).unwrap();
    let used: Vec<Vec<i64>> = used
        .lines()
        .map(|line| line.split(' ').skip(1).map(|figure| figure.parse().unwrap()).collect())
        .collect();
    assert!(
        used[1][0] == used[0][0] && used[1][1] - used[0][1] < 300,
        "descriptors and KiB: {used:?}"
    );
}

#[test]
fn locked_down_connections_still_load() {
    let file = varied().build();
    let prepared = |sql: &str| {
        let db = Connection::open(file.path()).unwrap();
        db.execute_batch(sql).unwrap();
        db
    };
    let host = Host::load(prepared("PRAGMA query_only = ON"));
    assert_rows!(host, CALLS, [[60]]);
    assert_rows!(host, "SELECT state FROM rocprof_status WHERE component = 'views'", [["missing"]]);
    assert!(host.db.is_autocommit());
    assert_rows!(
        Host::load(prepared("PRAGMA trusted_schema = OFF")),
        "SELECT sum(Calls) FROM kernels_summary",
        [[60]]
    );
    let denying = prepared("");
    denying.authorizer(Some(|_: AuthContext| Authorization::Deny)).unwrap();
    let host = Host::load(denying);
    assert_error!(host, CALLS, "not authorized");
    host.db.authorizer(None::<fn(AuthContext) -> Authorization>).unwrap();
    assert_rows!(host, CALLS, [[60]]);
}

#[test]
fn a_database_keeps_its_own_top() {
    let db = Connection::open_in_memory().unwrap();
    db.execute_batch("CREATE TABLE Top(song); INSERT INTO Top VALUES ('mine')").unwrap();
    let host = Host::load(db);
    assert_rows!(host, "SELECT * FROM top", [["mine"]]);
    assert_rows!(
        host,
        "SELECT detail LIKE '26 of 27%: top' FROM rocprof_status WHERE component = 'views'",
        [[1]]
    );
}

#[test]
fn a_databases_own_views_and_triggers_change_nothing() {
    let (host, folder) = (varied().build(), folder());
    let export = format!("rocprof_export({})", literal(folder.path().join("out.db")));
    for call in [
        &export,
        &export.replacen("export", "export_timeline", 1),
        "rocprof_open()",
        "rocprof_window(1, 2)",
        "rocprof_restrict()",
        "rocprof_load_definitions('x')",
    ] {
        host.run(&format!(
            "BEGIN; CREATE VIEW v AS SELECT {call}; CREATE TABLE t(x); CREATE TRIGGER g AFTER \
            INSERT ON t BEGIN SELECT {call}; END"
        ));
        assert_error!(host, "SELECT * FROM v", "unsafe use");
        assert_error!(host, "INSERT INTO t VALUES (1)", "unsafe use");
        host.run("ROLLBACK");
    }
    assert!(listing(&folder).is_empty());
}

#[test]
fn a_restricted_connection_reaches_no_other_file() {
    let host = varied().build();
    let path = literal(host.path());
    host.rows("SELECT rocprof_restrict()");
    host.rows(&format!("SELECT load_extension({})", literal(library())));
    let calls = ["open", "load_definitions", "export", "export_timeline"]
        .map(|name| format!("rocprof_{name}({path})"))
        .into_iter()
        .chain(["rocprof_open()", "rocprof_window()"].map(String::from));
    let tables = trace_tables()
        .into_iter()
        .chain(["rocprof_diff".into()])
        .map(|table| format!("* FROM {table}({path})"));
    calls
        .chain(tables)
        .for_each(|query| assert_error!(host, format!("SELECT {query}"), "rocprof_restrict()"));
    assert_rows!(host, "SELECT count(*) FROM rocprof_kernels(NULL, 0, 2000)", [[2]]);
}

#[test]
fn an_interrupt_stops_a_scan_before_its_end() {
    // Each region's event is far from the last one's, which makes the scan slow. Only a scan
    // that reaches the last row meets its fault.
    let numbers =
        "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 900000)";
    let fill = format!(
        "{numbers} INSERT INTO rocpd_event@ (id, category_id) SELECT i, 2 FROM n;
         {numbers} INSERT INTO rocpd_region@ (start, \"end\", name_id, event_id)
           SELECT iif(i < 900000, i, NULL), i + 1, 1, 1 + i * 7919 % 900000 FROM n"
    );
    let host =
        trace().prelude("PRAGMA page_size = 16384").call("hipFree", 0..1).edit(&fill).build();
    assert_error!(host, "SELECT * FROM rocprof_summary", "column start");
    interrupt_at_first_poll(&host);
    assert_error!(host, "SELECT * FROM rocprof_summary", "interrupted");
}

#[test]
fn long_work_shows_progress_only_on_a_terminal() {
    let host = trace().each(0..9000, |trace, at| trace.kernel("k", at..at + 1)).build();
    // The reader of the rows holds the scan up, and `script` gives the shell a terminal.
    let shown = |redirection: &str| {
        let shell = format!(
            "sqlite3 -batch -init /dev/null {} \".load {}\" 'SELECT * FROM rocprof_kernels' {redirection} \
             | (read row; sleep 2.2; wc -l); cat errors 2>/dev/null",
            literal(host.path()),
            literal(library())
        );
        let mut terminal = std::process::Command::new("script");
        terminal.args(["-qc", &shell, "/dev/null"]).current_dir(host.path().with_file_name(""));
        String::from_utf8(terminal.output().unwrap().stdout).unwrap()
    };
    let slow = shown("");
    assert!(slow.contains("million rows read") && slow.ends_with("\r\x1b[K8999\r\n"), "{slow:?}");
    assert_eq!(shown("2>errors"), "8999\r\n");
}

#[test]
fn a_bad_thread_count_is_named() {
    assert!(
        Shell::default()
            .env("ROCPROF_SQLITE_THREADS", "many")
            .error("SELECT * FROM top")
            .contains("ROCPROF_SQLITE_THREADS to be 1 or more")
    );
}
