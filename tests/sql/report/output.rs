//! The export.

use rocprof_testkit::sampled;
use rusqlite::Connection;

use crate::support::*;

fn export(host: &Host, folder: &TempDir) -> String {
    let path = literal(folder.path().join("out.db"));
    assert_rows!(host, format!("SELECT rocprof_export({path})"), [[50]]);
    path
}

#[test]
fn an_export_holds_what_the_live_tables_do() {
    let (host, folder) = job([("a.db", varied()), ("b.db", varied_with(9, true).rank(1))]);
    host.rows("SELECT rocprof_window('10%', NULL)");
    host.run(&format!("ATTACH {} AS out", export(&host, &folder)));
    assert_rows!(
        host,
        "SELECT format_version, time_window FROM export_info",
        [[3, "from 10% to the end, contained"]]
    );
    let tables = host.rows(
        "SELECT name, name IN (SELECT name FROM sqlite_temp_master) FROM \
        out.sqlite_master WHERE name NOT GLOB 'export_*' \
        AND name NOT IN ('run_info', 'step_times', 'step_work', 'counter_means')",
    );
    assert_eq!(tables.len(), 46);
    for table in tables {
        let (name, live) =
            (table[0].as_str().unwrap(), if table[1] == 1 { "temp." } else { "rocprof_" });
        let source = match name.strip_prefix("summary_by_") {
            Some(names @ ("label" | "category")) => format!("summary WHERE names = '{names}'"),
            _ => name.into(),
        };
        let columns = match name {
            "processes" => "process, rank, pid, hostname, 'python', pass, path, start_ns, end_ns",
            _ => "*",
        };
        assert_eq!(
            host.rows(&format!("SELECT * FROM out.{name}")),
            host.rows(&format!("SELECT {columns} FROM {live}{source}")),
            "{name}"
        );
    }
    let bytes = std::fs::read(folder.path().join("out.db")).unwrap();
    assert!(!bytes.windows(7).any(|part| part == b"hunter2"));
}

/// Stored exports and the queries on them outlive releases, so columns may only be added, at
/// the end.
#[test]
fn every_format_keeps_its_tables_and_columns() {
    let folder = folder();
    export(&varied().build(), &folder);
    let plain = Connection::open(folder.path().join("out.db")).unwrap();
    assert_eq!(plain.query_row("PRAGMA user_version", [], |row| row.get(0)), Ok(3));
    let host = Host::load(plain);
    let pinned = [
        include_str!("export_format_1.txt"),
        include_str!("export_format_2.txt"),
        include_str!("export_format_3.txt"),
    ]
    .concat();
    for (table, columns) in pinned.lines().map(|line| line.split_once('|').unwrap()) {
        let found = host
            .value(&format!("SELECT group_concat(name) FROM pragma_table_info('{table}', 'main')"));
        assert!(
            format!("{},", found.as_str().unwrap()).starts_with(&format!("{columns},")),
            "{table}: {found}"
        );
    }
    assert_rows!(host, "SELECT sum(Calls) FROM kernels_summary", [[60]]);
}

#[test]
fn an_export_never_overwrites_and_leaves_nothing_if_it_fails() {
    let folder = folder();
    let call = format!("SELECT rocprof_export({})", literal(folder.path().join("out.db")));
    assert_error!(
        varied().edit("UPDATE rocpd_region@ SET start = NULL").build(),
        call,
        "column start"
    );
    assert!(listing(&folder).is_empty());
    write(folder.path().join("out.db"), "mine");
    assert_error!(varied().build(), call, "never overwritten");
    assert_eq!(std::fs::read(folder.path().join("out.db")).unwrap(), b"mine");
}

#[test]
fn damaged_pc_samples_cost_only_their_own_table() {
    let (traces, folder) = (folder(), folder());
    write(traces.path().join("1_kernel_trace.csv"), sampled::kernel_csv());
    let damaged = sampled::csv(true).replacen("\n2000,", "\nsoon,", 1);
    write(traces.path().join("1_pc_sampling_stochastic.csv"), damaged);
    let path = folder.path().join("out.db");
    assert_rows!(
        Host::on(traces.path()),
        format!("SELECT rocprof_export({})", literal(&path)),
        [[49]]
    );
    let saved = Host::open(path);
    let omitted = "SELECT table_name, error GLOB '*Sample_Timestamp*' FROM export_omissions";
    assert_rows!(saved, omitted, [["hotspots", 1]]);
    assert_error!(saved, "SELECT * FROM hotspots", "no such table");
    assert_rows!(saved, "SELECT count(*) FROM summary_by_label", [[2]]);
}

#[test]
fn an_anchor_that_matches_nothing_fails_an_export() {
    let (host, folder) = (Host::empty(), folder());
    host.rows("SELECT rocprof_anchor('marker:typo')");
    host.rows(&format!(
        "SELECT rocprof_open({})",
        literal(varied().write(folder.path().join("a.db")))
    ));
    for function in ["rocprof_export", "rocprof_export_timeline"] {
        assert_error!(
            host,
            format!("SELECT {function}({})", literal(folder.path().join("out"))),
            "typo"
        );
    }
    assert_eq!(listing(&folder), ["a.db"]);
}
