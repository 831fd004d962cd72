//! Joins give the rows that they give on copies of their tables, and take few steps in any order.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use rusqlite::StatementStatus;

use crate::support::*;

/// Steps with nested ranges, and with kernels that outlast them. Some names look like numbers.
fn steps(rank: i64, count: i64, has_counters: bool) -> TraceBuilder {
    let trace = trace().process("node-a", 10 + rank).rank(rank).range("all", 0..100 * count);
    trace.each(0..count, |trace, step| {
        let (at, name) = (100 * step, ["k", "K", "2", "02", "2.5"][step as usize % 5]);
        let trace = trace.range("step", at..at + 90).range(name, at + 10..at + 60);
        let trace = trace.launch(at + 20..at + 30).kernel(name, at + 30..at + 45 + step % 4 * 15);
        let waves = [(step % 4) as f64 / 2.0];
        let trace = if has_counters { trace.counter("SQ_WAVES", &waves) } else { trace };
        match step % 3 {
            0 => trace.allocation("ALLOC", "REAL", step + 1, at + 91..at + 93),
            _ => trace.gpu(step % 2),
        }
    })
}

const ANCHOR: &str = "SELECT rocprof_anchor('marker:step')";

/// A table, and the columns that stand for `id`, `label`, `start` and `end` in a condition.
const TABLES: [(&str, [&str; 4]); 9] = [
    ("kernels", ["range_id", "name", "start_ns", "end_ns"]),
    ("kernels", ["dispatch_id", "kernel_label", "step_number", "end_ns"]),
    ("ranges", ["range_id", "name", "start_ns", "end_ns"]),
    ("ranges", ["parent_id", "range_path", "gpu_start_ns", "gpu_end_ns"]),
    ("events", ["launch_id", "kind", "start_ns", "end_ns"]),
    ("gaps", ["agent", "next_name", "start_ns", "end_ns"]),
    ("steps", ["step_number", "found_by", "start_ns", "end_ns"]),
    ("counter_values", ["dispatch_id", "name", "value", "duration_ns"]),
    ("allocations", ["bytes", "address", "start_ns", "freed_ns"]),
];

/// Conditions on a table `y`, and on an earlier one, `x`.
const CONDITIONS: [&str; 28] = [
    "y.process = x.process",
    "y.process = x.process AND y.{id} = x.{id}",
    "y.rank = 1 - x.rank",
    "y.{id} = x.{id}",
    "y.{id} IS x.{id}",
    "y.{id} = x.{id} / 2.0",
    "y.{id} = x.{id} || ''",
    "y.{id} = x.{label}",
    "y.{id} <= x.{label}",
    "y.{label} = x.{id}",
    "y.{label} = x.{id} / 2.0",
    "y.{label} = x.{label}",
    "y.{label} IS x.{label}",
    "y.{label} = x.{label} COLLATE NOCASE",
    "y.{start} = x.{start}",
    "y.{start} = x.{id}",
    "y.{start} BETWEEN x.{start} AND x.{end}",
    "y.{start} >= x.{start} AND y.{end} <= x.{end}",
    "y.{start} <= x.{start} AND y.{end} >= x.{end}",
    "y.{start} < x.{end} AND y.{end} > x.{start}",
    "y.{start} > x.{start} - 0.5 AND y.{start} < x.{end} + 0.5",
    "y.{id} IN (x.{id}, x.{id} + 1, 3)",
    "y.{id} IN (1, 2.0, '3', 5, 8, 13)",
    "(y.{id} = x.{id} OR y.{start} = x.{end})",
    "(y.{label} = 'k' OR y.{id} = x.{id} + 1)",
    "y.{label} = '2'",
    "y.{label} = CASE WHEN x.{start} < 700 THEN 'k' ELSE 'K' END",
    "y.process = 1 AND y.{end} > 300",
];

/// Every order of the first `count` tables.
fn orders(count: usize) -> Vec<Vec<usize>> {
    let all = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let mut orders: Vec<Vec<_>> =
        all.iter().map(|order| order.iter().copied().filter(|at| *at < count).collect()).collect();
    orders.sort();
    orders.dedup();
    orders
}

/// Queries with `@` before each table's name: one join in every order, then as a `LEFT JOIN`.
fn queries(picks: &[(Index, Index, Vec<Index>)]) -> (Vec<String>, String) {
    let table = |at: usize| *picks[at].0.get(&TABLES);
    let fill = |text: &str, alias: &str, at: usize| {
        let names = ["id", "label", "start", "end"].into_iter().zip(table(at).1);
        names
            .fold(text.to_string(), |text, (role, column)| {
                text.replace(&format!("{alias}.{{{role}}}"), &format!("t{at}.{column}"))
            })
            .replace(&format!("{alias}."), &format!("t{at}."))
    };
    let condition = |at: usize| {
        let all: Vec<_> = picks[at].2.iter().map(|pick| *pick.get(&CONDITIONS)).collect();
        fill(&fill(&all.join(" AND "), "y", at), "x", picks[at].1.index(at))
    };
    let named = |at: usize| format!("@{} t{at}", table(at).0);
    let shown = (0..picks.len()).map(|at| fill("x.process, x.{id}, x.{label}, x.{end}", "x", at));
    let select = format!("SELECT {} FROM", shown.collect::<Vec<_>>().join(", "));
    let all: Vec<_> = (1..picks.len()).map(condition).collect();
    let mut inner = Vec::new();
    for order in orders(picks.len()) {
        let tables: Vec<_> = order.into_iter().map(named).collect();
        inner.extend(
            [", ", " CROSS JOIN "]
                .map(|join| format!("{select} {} WHERE {}", tables.join(join), all.join(" AND "))),
        );
    }
    let left = (1..picks.len()).map(|at| format!(" LEFT JOIN {} ON {}", named(at), condition(at)));
    (inner, format!("{select} {}{}", named(0), left.collect::<String>()))
}

#[test]
fn random_joins_equal_those_on_copies() {
    let (host, _folder) = job([
        ("a.db", steps(0, 9, false)),
        ("b.db", steps(1, 4, false)),
        ("c.db", steps(2, 5, true)),
    ]);
    host.rows(ANCHOR);
    for (table, _) in TABLES {
        let same = TABLES.iter().filter(|(other, _)| *other == table);
        let columns: Vec<_> = same.flat_map(|(_, columns)| *columns).collect();
        host.run(&format!(
            "CREATE TEMP TABLE IF NOT EXISTS copy_{table} AS
             SELECT process, rank, {} FROM rocprof_{table}",
            columns.join(", ")
        ));
        assert!(!host.rows(&format!("SELECT 1 FROM copy_{table}")).is_empty(), "{table}");
    }
    let rows = |query: &str, prefix| {
        let mut rows: Vec<_> =
            host.rows(&query.replace('@', prefix)).iter().map(Value::to_string).collect();
        rows.sort();
        rows
    };
    let with_rows = std::cell::Cell::new(0);
    let pick = (any::<Index>(), any::<Index>(), vec(any::<Index>(), 1..3));
    proptest!(cases(150), |(picks in vec(pick, 2..4))| {
        let (inner, left) = queries(&picks);
        // Near cross products take most of the time, and test the least.
        prop_assume!(rows(&format!("{left} LIMIT 1 OFFSET 400"), "copy_").is_empty());
        let expected = rows(&inner[0], "copy_");
        with_rows.set(with_rows.get() + usize::from(!expected.is_empty()));
        for query in inner {
            prop_assert!(rows(&query, "rocprof_") == expected, "{query}");
        }
        prop_assert!(rows(&left, "rocprof_") == rows(&left, "copy_"), "{left}");
    });
    assert!(with_rows.get() >= 40, "{with_rows:?}");
}

/// Lookups rely on it.
#[test]
fn columns_hold_values_of_their_declared_type() {
    let host = varied().build();
    for table in trace_tables() {
        let wrong = host.value(&format!(
            "SELECT group_concat(printf('typeof(\"%w\") NOT IN (''null'', %Q)', name, lower(type)),
                 ' OR ')
             FROM pragma_table_xinfo('{table}') WHERE type IN ('INTEGER', 'REAL', 'TEXT')"
        ));
        let query = format!("SELECT * FROM {table} WHERE {}", wrong.as_str().unwrap());
        assert_eq!(host.rows(&query), [] as [Value; 0], "{table}");
    }
}

#[test]
fn keyed_joins_take_few_steps_for_each_row_in_any_order() {
    const COUNT: i64 = 600;
    let [timed, counted] = [false, true].map(|has_counters| steps(0, COUNT, has_counters).build());
    timed.rows(ANCHOR);
    let joins: [(&[&str], &str); 9] = [
        (&["kernels k", "ranges r"], "k.process = r.process AND k.range_id = r.range_id"),
        (&["kernels k", "ranges r"], "k.range_id + 0.0 = r.range_id"),
        (&["kernels k", "ranges r"], "k.start_ns >= r.start_ns AND k.end_ns <= r.end_ns"),
        (&["kernels k", "steps s"], "k.process = s.process AND k.step_number = s.step_number"),
        (&["kernels k", "steps s"], "k.start_ns >= s.start_ns AND k.start_ns < s.end_ns"),
        (&["allocations a", "ranges r"], "a.start_ns BETWEEN r.start_ns AND r.end_ns"),
        (
            &["kernels k", "metrics(NULL, NULL, NULL, NULL, 'SQ_WAVES') m"],
            "k.process = m.process AND k.dispatch_id = m.dispatch_id AND metric = 'SQ_WAVES'",
        ),
        (
            &["gaps g", "events e"],
            "e.process = g.process AND e.start_ns BETWEEN g.start_ns AND g.end_ns",
        ),
        (
            &["counter_values v", "ranges r", "kernels k"],
            "v.process = k.process AND v.dispatch_id = k.dispatch_id
             AND r.process = k.process AND r.range_id = k.range_id",
        ),
    ];
    for (tables, condition) in joins {
        let needs_counters =
            tables.iter().any(|it| it.starts_with("metrics") || it.starts_with("counter"));
        let host = if needs_counters { &counted } else { &timed };
        // A forced order has lookups too, if there is a key that they can use.
        let can_force = tables.len() == 2 && !condition.contains('+');
        for order in orders(tables.len()) {
            for join in [", ", " CROSS JOIN "].iter().take(1 + usize::from(can_force)) {
                let from: Vec<_> =
                    order.iter().map(|at| format!("rocprof_{}", tables[*at])).collect();
                let query = format!("SELECT count(*) FROM {} WHERE {condition}", from.join(join));
                let mut statement = host.db.prepare(&query).unwrap();
                let rows: i64 = statement.query_row([], |row| row.get(0)).unwrap();
                let steps = i64::from(statement.get_status(StatementStatus::VmStep));
                assert!(rows >= COUNT / 3 && steps < 200 * COUNT, "{query}: {rows}, {steps}");
            }
        }
    }
}
