//! Released tables, views, columns, arguments and functions stay as `released.txt` pins them.

use crate::support::*;

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn names(host: &Host, kinds: &str) -> Vec<String> {
    let rows =
        host.rows(&format!("SELECT DISTINCT name FROM rocprof_help WHERE kind IN ({kinds})"));
    rows.iter().map(|row| text(&row[0]).into()).collect()
}

/// The lines for a table or view, from the schema that SQLite sees.
fn describe_table(host: &Host, kind: &str, table: &str) -> Vec<String> {
    let columns = |hidden: u8| {
        host.rows(&format!(
            "SELECT name, trim(name || ' ' || type) FROM pragma_table_xinfo('{table}') \
             WHERE hidden = {hidden} ORDER BY cid"
        ))
    };
    let visible = columns(0);
    let visible: Vec<_> = visible.iter().map(|column| text(&column[1])).collect();
    let mut lines = vec![format!("{kind} {table} ({})", visible.join(", "))];
    let arguments = host.rows(&format!(
        "SELECT json_extract(value, '$.name') FROM rocprof_help h, json_each(h.columns) \
         WHERE h.name = '{table}' AND json_extract(value, '$.type') = 'argument'"
    ));
    for (index, column) in columns(1).iter().enumerate() {
        let name = text(&column[0]);
        let is_argument = arguments.iter().any(|argument| argument[0] == name);
        assert_eq!(is_argument, index < arguments.len(), "{table}.{name}: arguments go first");
        lines.push(match is_argument {
            true => format!("argument {table} {} {name}", index + 1),
            false => format!("extra {table} {name}"),
        });
    }
    lines
}

/// A line for each number of arguments that a function takes, found by calling it.
fn describe_function(name: &str) -> Vec<String> {
    // A host of its own, because a call may change a setting.
    let host = Host::empty();
    let line = |count: usize| {
        let call = format!("SELECT {name}({})", vec!["NULL"; count].join(", "));
        let is_wrong_count = host.try_rows(&call).is_err_and(|error| {
            error.contains("wrong number of arguments")
                || error.contains(&format!("but found {count} argument"))
        });
        let is_aggregate = host.db.prepare(&format!("{call} OVER ()")).is_ok();
        let kind = if is_aggregate { "aggregate" } else { "function" };
        (!is_wrong_count).then(|| format!("{kind} {name} {count}"))
    };
    let lines: Vec<_> = (0..=8).chain([100]).filter_map(line).collect();
    assert!(!lines.is_empty(), "{name} cannot be called");
    lines
}

/// The whole interface, in the format of `released.txt`.
fn describe_library() -> Vec<String> {
    let (host, mut lines) = (Host::empty(), Vec::new());
    for kind in ["table", "view"] {
        for name in names(&host, &format!("'{kind}'")) {
            lines.extend(describe_table(&host, kind, &name));
        }
    }
    for name in names(&host, "'function', 'aggregate'") {
        lines.extend(describe_function(&name));
    }
    lines
}

fn pinned() -> Vec<String> {
    let lines = include_str!("released.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect()
}

fn only_in(mut lines: Vec<String>, others: &[String]) -> String {
    lines.retain(|line| !others.contains(line));
    lines.join("\n")
}

#[test]
fn everything_that_is_pinned_is_unchanged() {
    let broken = only_in(pinned(), &describe_library());
    assert!(broken.is_empty(), "these are missing or changed, which breaks users' SQL:\n{broken}");
}

#[test]
fn everything_in_the_library_is_pinned() {
    let new = only_in(describe_library(), &pinned());
    assert!(
        new.is_empty(),
        "if these are new, add them to tests/sql/interface/released.txt:\n{new}\n"
    );
}
