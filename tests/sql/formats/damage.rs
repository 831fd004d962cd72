//! Damaged and hostile traces give rows or an error.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::mpsc;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

use crate::support::*;

#[test]
fn six_hundred_mutated_traces_stay_within_a_cap_on_time_and_memory() {
    let folder = folder();
    let path =
        varied_over(30).prelude("PRAGMA page_size = 512").write(folder.path().join("intact.db"));
    let intact = std::fs::read(varied_with(30, true).rank(1).write(path)).unwrap();
    // Half of the changes go to the headers of pages, where they do most harm.
    let place = (0..intact.len() / 512, prop_oneof![0..24usize, 0..512usize])
        .prop_map(|(page, offset)| page * 512 + offset);
    let mutation = (
        proptest::collection::vec((place, prop_oneof![any::<u8>(), 0..16u8, Just(255)]), 1..12),
        0..intact.len() * 20,
    );
    let (mut runner, tables, mut refused) = (TestRunner::new(cases(1)), trace_tables(), 0);
    for _ in 0..30 {
        let mut script = String::new();
        for number in 0..20 {
            let ((changes, length), mut bytes) =
                (mutation.new_tree(&mut runner).unwrap().current(), intact.clone());
            changes.into_iter().for_each(|(offset, byte)| bytes[offset] = byte);
            bytes.truncate(length);
            write(folder.path().join(format!("{number}.db")), bytes);
            tables
                .iter()
                .for_each(|table| script += &format!("SELECT * FROM {table}('{number}.db');\n"));
            script += ".print done\n";
        }
        let shell = Shell::default()
            .in_folder(folder.path())
            .env("ROCPROF_SQLITE_THREADS", "2")
            .ulimit("-v 1000000")
            .ulimit("-t 30");
        let (output, errors) = shell.output(&script);
        assert_eq!(output.lines().filter(|line| *line == "done").count(), 20);
        refused += errors.lines().count();
    }
    assert!((600..600 * tables.len() - 600).contains(&refused), "{refused} queries were refused");
}

#[test]
fn a_cycle_or_a_page_used_twice_is_an_error() {
    let host = varied().prelude("PRAGMA page_size = 512").build();
    let root = host
        .value("SELECT rootpage FROM sqlite_master WHERE name GLOB 'rocpd_kernel_dispatch*'")
        .as_u64()
        .unwrap() as usize;
    let (intact, page) = (std::fs::read(host.path()).unwrap(), (root - 1) * 512);
    let first_cell = page + usize::from(u16::from_be_bytes([intact[page + 12], intact[page + 13]]));
    let (itself, first_child) =
        ((root as u32).to_be_bytes(), intact[first_cell..][..4].try_into().unwrap());
    for (pointer, target) in
        [(first_cell, itself), (page + 8, itself), (page + 8, first_child), (page + 8, [255; 4])]
    {
        let mut bytes = intact.clone();
        bytes[pointer..][..4].copy_from_slice(&target);
        let path = write(host.path().with_file_name("damaged.db"), bytes);
        assert_error!(
            host,
            format!("SELECT * FROM rocprof_summary({})", literal(path)),
            "damaged.db",
            "damaged at page"
        );
    }
}

#[test]
fn what_is_no_number_is_an_error_that_names_the_row() {
    for (change, part) in [
        ("start = 'soon'", "column start, but found text"),
        ("\"end\" = NULL", "but found NULL"),
        ("start = 1.5", "found 1.5"),
    ] {
        let host = varied()
            .edit(&format!("UPDATE rocpd_kernel_dispatch@ SET {change} WHERE id = 7"))
            .build();
        assert_error!(host, "SELECT * FROM top", "row 7 of 'rocpd_kernel_dispatch", part);
    }
    assert_error!(
        varied().edit("ALTER TABLE rocpd_region@ DROP COLUMN name_id").build(),
        "SELECT * FROM top",
        "expected a column name_id"
    );
}

/// The columns of a trace that a table reads, each with the name of its own table.
fn columns_read(path: &Path, table: &str) -> BTreeSet<(String, String)> {
    let (host, (reads, seen)) = (Host::open(path), mpsc::channel());
    host.run("BEGIN IMMEDIATE");
    let note = move |context: AuthContext| {
        if let AuthAction::Read { table_name, column_name } = context.action {
            let _ = reads.send((table_name.into(), column_name.into()));
        }
        Authorization::Allow
    };
    host.db.authorizer(Some(note)).unwrap();
    host.rows(&format!("SELECT * FROM {table}"));
    seen.try_iter().collect()
}

/// Each way to damage a trace, with the tables to ask. An odd value can change only those that
/// read its column. The columns that none reads are made odd together, and then all are asked.
fn damages<'a>(intact: &Host, tables: &'a [String]) -> BTreeMap<String, Vec<&'a String>> {
    let reads = Vec::from_iter(tables.iter().map(|table| columns_read(&intact.path(), table)));
    let columns = intact.rows(
        "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE \
        c.name NOT IN ('id', 'guid')",
    );
    let mut damages = BTreeMap::new();
    for value in ["NULL", "x'ff00'", "9223372036854775807", "-9223372036854775808"] {
        let mut unread = String::new();
        for row in &columns {
            let [table, column] = [0, 1].map(|at| row[at].as_str().unwrap());
            damages.insert(format!("DROP TABLE {table}"), Vec::from_iter(tables));
            let differs = format!(
                "SELECT 1 FROM {table} WHERE id % 2 AND \"{column}\" IS NOT {value} LIMIT 1"
            );
            if intact.rows(&differs).is_empty() {
                continue;
            }
            let change = format!("UPDATE {table} SET \"{column}\" = {value} WHERE id % 2;");
            let key = (table.to_owned(), column.to_owned());
            let readers = tables.iter().zip(&reads).filter(|(_, read)| read.contains(&key));
            match Vec::from_iter(readers.map(|(table, _)| table)) {
                readers if readers.is_empty() => unread += &change,
                readers => drop(damages.insert(change, readers)),
            }
        }
        damages.insert(unread, Vec::from_iter(tables));
    }
    damages
}

/// A write transaction makes the library use prepared statements. After the commit it decodes
/// pages, which is certain here because statements on the trace's tables are then forbidden.
#[test]
fn any_missing_table_or_odd_column_gives_the_same_rows_or_an_error_on_both_paths() {
    let timed = ["utilization", "gaps", "timeline", "steps"].map(|name| format!("rocprof_{name}"));
    damage_each_column(true, trace_tables(), 1000);
    damage_each_column(false, [&timed[..], &["rocprof_findings".into()]].concat(), 500);
}

fn damage_each_column(has_counters: bool, tables: Vec<String>, least_answered: i32) {
    let trace = varied_with(6, has_counters).each([1, 2], |trace, at| {
        let trace = trace.allocation_at("ALLOC", "REAL", Some(at), 8, 10..20);
        trace.reading("device_power", "W", 300.0, at).kernel("ncclDevKernel", at..at + 5)
    });
    let intact = trace.build();
    let bytes = std::fs::read(intact.path()).unwrap();
    let changes = Vec::from_iter(damages(&intact, &tables));
    let check = |(change, tables): &(String, Vec<&String>)| {
        // `try_rows` fails the test on an internal error, and this build checks for overflow.
        let query_all = |host: &Host| -> Vec<_> {
            tables.iter().map(|table| host.try_rows(&format!("SELECT * FROM {table}"))).collect()
        };
        let (folder, mut answered, mut refused) = (folder(), 0, 0);
        let host = Host::open(write(folder.path().join("damaged.db"), &bytes));
        host.run(&format!("PRAGMA synchronous = OFF; BEGIN; {change}"));
        let from_statements = query_all(&host);
        host.run("COMMIT");
        forbid_statements_on_trace_tables(&host);
        for ((table, pages), statements) in tables.iter().zip(query_all(&host)).zip(from_statements)
        {
            match (pages, statements) {
                (Ok(pages), Ok(statements)) if pages == statements => answered += 1,
                (Err(error), Err(_)) if !error.contains("prohibited") => refused += 1,
                outcomes => panic!("{table} after {change}: {outcomes:?}"),
            }
        }
        (answered, refused)
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let (answered, refused) = std::thread::scope(|scope| {
        let parts = changes.chunks(changes.len().div_ceil(threads));
        let start = |part| scope.spawn(move || Vec::from_iter(<[_]>::iter(part).map(check)));
        let running = Vec::from_iter(parts.map(start));
        let counts = running.into_iter().flat_map(|thread| thread.join().unwrap());
        counts.fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1))
    });
    assert!(answered > least_answered && refused > 100, "{answered} answered, {refused} refused");

    // The same ban does stop a query that cannot decode pages.
    intact.run("BEGIN IMMEDIATE");
    forbid_statements_on_trace_tables(&intact);
    assert_error!(intact, "SELECT * FROM rocprof_summary", "prohibited");
}

#[test]
fn extremes_are_exact_or_refused() {
    let far = trace().kernel("k", i64::MAX - 3..i64::MAX).kernel("k", i64::MIN..i64::MIN + 5);
    let ids = "UPDATE rocpd_info_kernel_symbol@ SET id = 9223372036854775807; UPDATE \
        rocpd_kernel_dispatch@ SET kernel_id = 9223372036854775807, id = -id";
    let host = far.edit(ids).build();
    assert_rows!(
        host,
        "SELECT name, total_ns, stddev_ns FROM rocprof_summary",
        [["k", 8, 2f64.sqrt()]]
    );
    assert_rows!(host, "SELECT total_ns FROM rocprof_summary(NULL, '50%', '100%')", [[3]]);
    assert_error!(host, "SELECT * FROM rocprof_utilization", "does not fit in 64 bits");
    assert_error!(
        trace().kernel("k", 0..i64::MAX).kernel("k", 0..1).build(),
        "SELECT * FROM top",
        "does not fit in 64 bits"
    );
    assert_error!(
        trace().kernel("k", -1..i64::MAX).build(),
        "SELECT * FROM top",
        "row 1",
        "does not fit"
    );
}

#[test]
fn odd_names_stay_apart_and_broken_json_is_no_message() {
    let huge = "x".repeat(2 << 20);
    let names = "UPDATE rocpd_info_kernel_symbol@ SET display_name = CAST(CASE id WHEN 1 THEN x'61ff' WHEN 2 THEN x'61fe' ELSE x'610062' END AS TEXT) WHERE id < 4;
        UPDATE rocpd_event@ SET extdata = '{\"message\": ' WHERE extdata != '{}'; UPDATE rocpd_info_process@ SET environment = '{'; UPDATE rocpd_info_agent@ SET extdata = '['";
    let host = trace()
        .kernel("1", 0..5)
        .kernel("2", 0..4)
        .kernel("3", 0..3)
        .kernel(&huge, 0..2)
        .range("lost", 0..1)
        .edit(names)
        .build();
    assert_rows!(
        host,
        "SELECT name FROM top",
        [["a\\xff"], ["a\\xfe"], ["a\0b"], [huge], ["roctxThreadRangeA"]]
    );
    assert_rows!(host, "SELECT name, cu_count FROM rocprof_agents(0)", [["gfx942", null]]);
    assert!(host.error("SELECT rocprof_window('kernel:y', NULL)").len() < 1000);
}

#[test]
fn running_out_of_memory_is_an_error() {
    let repeat = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2500000)
        INSERT INTO rocpd_region@ (guid, start, \"end\", name_id, event_id) SELECT 0, i, i + 1, 1, 1 FROM n";
    let host = trace().range("r", 0..1).edit(repeat).build();
    let shell = Shell::default().env("ROCPROF_SQLITE_THREADS", "1").ulimit("-v 150000");
    let (output, errors) = shell.output(&format!(
        "SELECT count(*) FROM rocprof_ranges({0});\nSELECT calls FROM rocprof_summary({0})",
        literal(host.path())
    ));
    assert!(errors.contains("out of memory") && output == "2500001", "{output} {errors}");
}
