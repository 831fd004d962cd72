//! Tables and functions in every position that SQL allows.

use crate::support::*;

fn two_files() -> (Host, TempDir, [String; 2]) {
    let (host, folder) = job([
        ("a.db", varied()),
        ("b.db", varied_with(60, true).rank(1).gpu(1).kernel("extra", 0..5)),
    ]);
    let paths = ["a.db", "b.db"].map(|name| literal(folder.path().join(name)));
    (host, folder, paths)
}

#[test]
fn an_argument_takes_only_equality() {
    let (host, _folder, [a, _]) = two_files();
    for form in [
        format!("({a})"),
        format!(" WHERE trace = {a}"),
        format!(" WHERE trace IS {a} AND from_time IS NULL"),
        format!("((SELECT {a}), NULL)"),
    ] {
        assert_rows!(host, format!("SELECT count(*) FROM rocprof_kernels{form}"), [[60]]);
    }
    for condition in ["trace > 'a'", "trace LIKE 'a'", "trace != 'a'", "trace IS NOT NULL"] {
        assert_error!(
            host,
            format!("SELECT * FROM rocprof_kernels WHERE {condition}"),
            "rocprof_kernels: trace is an argument"
        );
    }
    assert_error!(host, "DELETE FROM rocprof_kernels", "may not be modified");
}

#[test]
fn a_condition_that_sqlite_keeps_to_itself_is_an_error_not_missing_rows() {
    let (host, _folder, [a, _]) = two_files();
    for condition in [
        "names NOT LIKE 'none'",
        "names NOT IN ('short', 'none')",
        "lower(names) = 'none'",
        "(names = 'none' AND calls > 0) OR domain = 'kernels'",
    ] {
        assert_error!(
            host,
            format!("SELECT * FROM rocprof_summary WHERE {condition}"),
            "names is an argument"
        );
    }
    assert_rows!(
        host,
        format!(
            "SELECT DISTINCT names, to_time FROM rocprof_summary({a}) WHERE names = 'none' AND to_time IS NULL"
        ),
        [["none", null]]
    );
}

#[test]
fn or_and_in_over_arguments_lose_no_rows() {
    let (host, _folder, [a, b]) = two_files();
    for table in trace_tables() {
        let count = |condition: String| {
            host.value(&format!("SELECT count(*) FROM {table} WHERE {condition}")).as_i64().unwrap()
        };
        let both = count(format!("trace = {a}")) + count(format!("trace = {b}"));
        assert_eq!(count(format!("trace IN ({a}, {b})")), both, "{table}");
        assert_eq!(
            count(format!(
                "(trace = {a} AND to_time IS NULL) OR (trace = {b} AND window_mode = 'clipped')"
            )),
            both,
            "{table}"
        );
    }
    assert_rows!(
        host,
        format!(
            "SELECT count(*) FROM rocprof_events WHERE (trace = {a} AND kind = 'kernel') OR \
                (trace = {a} AND agent = 0)"
        ),
        [[122]]
    );
}

#[test]
fn pushed_down_constraints_equal_plain_filtering() {
    let (host, _folder, _) = two_files();
    host.run("CREATE TEMP TABLE plain AS SELECT * FROM rocprof_events");
    for condition in [
        "process = 1 AND kind = 'copy'",
        "process = '1' OR domain = 'hip'",
        "process IN (0, 1, 1.0, 7) AND name IN ('step', 'begin', 'extra', 'a', 'b', 'c', \
            'hipMemcpy')",
        "name = 'STEP' COLLATE NOCASE",
        "domain IN (SELECT 'HIP' COLLATE NOCASE)",
        "agent = 1 OR (agent IS NULL AND start_ns < 50)",
        "agent IS (SELECT NULL) AND kind IS 'region'",
        "start_ns > 1050 AND start_ns <= 3050 AND end_ns < 3302.5",
        "start_ns >= '2050' AND end_ns BETWEEN 0 AND 5000",
        "domain = 'scratch_memory' OR domain = 'markers' OR kind = 'allocation'",
    ] {
        let query = |table| {
            format!("SELECT * FROM {table} WHERE {condition} ORDER BY process, kind, start_ns")
        };
        assert!(!host.rows(&query("plain")).is_empty(), "{condition}");
        assert_rows!(host, query("rocprof_events"), host.rows(&query("plain")));
    }
}

#[test]
fn joins_and_subqueries_equal_those_on_plain_tables() {
    let (host, _folder, _) = two_files();
    for table in ["kernels", "ranges", "summary", "events"] {
        host.run(&format!("CREATE TEMP TABLE plain_{table} AS SELECT * FROM rocprof_{table}"));
    }
    for query in [
        "SELECT k.start_ns, r.start_ns FROM @kernels k LEFT JOIN @ranges r USING \
            (process, range_id)",
        "SELECT a.dispatch_id, b.duration_ns FROM @kernels a JOIN @kernels b ON \
            b.dispatch_id = a.dispatch_id + 1 AND b.process != a.process",
        "SELECT e.start_ns, s.calls FROM @events e CROSS JOIN @summary s USING (domain, name)",
        "SELECT name, (SELECT sum(duration_ns) FROM @events e WHERE e.name = s.name) FROM \
            @summary s",
        "SELECT start_ns, stddev(duration_ns) OVER (PARTITION BY process ORDER BY \
            start_ns ROWS 2 PRECEDING) FROM @kernels",
    ] {
        assert_rows!(
            host,
            query.replace('@', "rocprof_") + " ORDER BY 1, 2",
            host.rows(&(query.replace('@', "plain_") + " ORDER BY 1, 2"))
        );
    }
    assert_rows!(
        host,
        "SELECT p.rank, count(*) FROM rocprof_processes p, rocprof_kernels(p.path) GROUP BY 1",
        [[0, 60], [1, 61]]
    );
}

#[test]
fn the_inner_loop_of_a_join_is_not_scanned_for_each_row() {
    let host = trace()
        .each(0..20_000, |trace, at| {
            trace
                .range("r", 10 * at..10 * at + 9)
                .launch(10 * at + 1..10 * at + 2)
                .kernel("k", at..at + 1)
        })
        .build();
    // Either query would take 400 million steps without the kept rows and their index.
    let queries = "SELECT count(*) FROM rocprof_kernels CROSS JOIN rocprof_ranges USING (range_id);
        SELECT sum((SELECT kernels FROM rocprof_ranges r WHERE r.range_id = k.range_id)) FROM rocprof_kernels k";
    assert_eq!(
        Shell::default()
            .ulimit("-t 15")
            .run(&format!("ATTACH {} AS t; {queries}", literal(host.path()))),
        "20000\n20000"
    );
}

#[test]
fn a_second_cursor_sees_a_new_setting_while_the_first_goes_on() {
    let (host, _folder, [a, _]) = two_files();
    let mut statement = host.db.prepare("SELECT process FROM rocprof_kernels").unwrap();
    let mut first = statement.query_map([], |row| row.get::<_, i64>(0)).unwrap();
    assert_eq!(first.next().unwrap().unwrap(), 0);
    host.rows(&format!("SELECT rocprof_open({a})"));
    assert_rows!(host, "SELECT count(*) FROM rocprof_kernels", [[60]]);
    assert_eq!(first.map(Result::unwrap).count(), 120);
}

#[test]
fn any_arguments_give_a_result_or_an_error_with_the_name() {
    let (host, folder) = (varied().build(), folder());
    let values = [
        "NULL",
        "x'ff00'",
        "-1",
        "1e308",
        "9223372036854775807",
        "'%s%n'''",
        "'a' || char(0)",
        "'[{'",
    ];
    let mut script = format!("ATTACH {} AS t;\n", literal(host.path()));
    for entry in host.rows(
        "SELECT DISTINCT name, kind FROM rocprof_help WHERE kind != 'view' AND name != \
        'rocprof_restrict'",
    ) {
        let (name, from) =
            (entry[0].as_str().unwrap(), if entry[1] == "table" { "* FROM" } else { "" });
        for (count, value) in (0..8).flat_map(|count| values.map(|value| (count, value))) {
            let last = [vec!["NULL"; count], vec![value]].concat();
            [vec![value; count], last].iter().for_each(|arguments| {
                script += &format!("SELECT {from} {name}({});\n", arguments.join(","))
            });
        }
        script += "SELECT rocprof_window();\n";
    }
    let (_, errors) = Shell::default().in_folder(folder.path()).output(&script);
    let messages: Vec<_> = errors.lines().filter(|line| line.contains("rror near line")).collect();
    let is_named = |line: &&&str| {
        ["rocprof_", "counter_eval", "stddev", "median", "percentile", "sqrt"]
            .iter()
            .any(|name| line.contains(name))
    };
    assert!(
        messages.len() > 1000 && messages.iter().all(|line| is_named(&line)),
        "{:?}",
        messages.iter().find(|line| !is_named(line))
    );
    assert_error!(
        host,
        "SELECT rocprof_short_name()",
        "expected rocprof_short_name(name), but found 0"
    );
}
