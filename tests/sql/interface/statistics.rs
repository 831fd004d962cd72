//! The statistical functions.

use crate::support::*;

fn over(values: &str, query: &str) -> String {
    format!("WITH t(x) AS (VALUES ({})) {query}", values.replace(", ", "), ("))
}

#[test]
fn stddev_in_all_its_forms() {
    let host = Host::empty();
    assert_rows!(
        host,
        over("10, NULL, 30, 100", "SELECT stddev(x), stddev_samp(x), stddev_pop(x) FROM t"),
        [[47.258156263, 47.258156263, 38.586123009]]
    );
    assert_rows!(
        host,
        "SELECT stddev(10, 30, NULL, 100), stddev('[10, 30, null, 100]'), stddev(0.25, \
            0.75), stddev(5), stddev_pop(5), stddev(NULL)",
        [[47.258156263, 47.258156263, 0.125f64.sqrt(), null, 0.0, null]]
    );
    assert_error!(host, "SELECT stddev('ten')", "expected x to be a number", "'ten'");
}

#[test]
fn stddev_is_exact_on_huge_values_and_forgets_outliers() {
    let host = Host::empty();
    assert_rows!(
        host,
        over(
            "1000000000000000001, 1000000000000000002, 1000000000000000003",
            "SELECT stddev(x) FROM t"
        ),
        [[1.0]]
    );
    assert_rows!(
        host,
        over("1e300, 1.5, 2.5, 9e999, 1, 3", "SELECT stddev_pop(x) OVER (ROWS 1 PRECEDING) FROM t"),
        [[0.0], [5e299], [0.5], [null], [null], [1.0]]
    );
}

#[test]
fn median_percentile_and_sqrt_stand_in_for_the_hosts() {
    let host = Host::empty();
    // This host is built without them, so every view in the other tests works without math
    // functions.
    assert_rows!(
        host,
        "SELECT count(*) FROM pragma_function_list WHERE name IN ('sqrt', 'ln', 'median') \
            AND builtin",
        [[0]]
    );
    assert_rows!(
        host,
        over("100, 1, NULL, 2", "SELECT median(x), percentile(x, 75), percentile(x, 100) FROM t"),
        [[2.0, 51.0, 100.0]]
    );
    assert_rows!(
        host,
        over("5, 1, 9, 3", "SELECT median(x) OVER (ROWS 2 PRECEDING) FROM t"),
        [[5.0], [3.0], [5.0], [3.0]]
    );
    assert_rows!(
        host,
        "SELECT sqrt(9), sqrt(-1), sqrt('x'), median(NULL)",
        [[3.0, null, null, null]]
    );
    assert_error!(host, "SELECT percentile(1, 101)", "from 0 to 100");
    assert_error!(host, over("1, 2", "SELECT percentile(x, x) FROM t"), "the same p");
}

#[test]
fn a_hosts_own_sqrt_is_left_alone() {
    assert_eq!(
        Shell::default()
            .run("SELECT DISTINCT builtin FROM pragma_function_list WHERE name = 'sqrt'"),
        "1"
    );
}

#[test]
fn busy_ns_and_sparkline() {
    let host = Host::empty();
    let spans = "WITH t(a, b) AS (VALUES (50, 70), (0, 10), (5, 20), (9, 3), (NULL, 4))";
    assert_rows!(host, format!("{spans} SELECT rocprof_busy_ns(a, b) FROM t"), [[40]]);
    assert_rows!(
        host,
        format!("{spans} SELECT rocprof_busy_ns(a, b) OVER (ROWS 1 PRECEDING) FROM t"),
        [[20], [30], [20], [15], [0]]
    );
    assert_rows!(
        host,
        over("0, 43, NULL, 100, 250", "SELECT rocprof_sparkline(x) FROM t"),
        [["▁▄ ██"]]
    );
}
