//! An aggregate over a moving frame equals the plain aggregate of the frame's rows.

use crate::support::*;

/// How many of every seventh row's frames give another answer than the plain aggregate, and how
/// many different answers there are.
fn compare(aggregate: &str, rows: i64, (before, after): (i64, i64)) -> (i64, i64) {
    let host = Host::empty();
    // Scattered spans with gaps, shared ends, NULLs and reversals, and values that drift.
    host.run(&format!(
        "CREATE TABLE t (i INTEGER PRIMARY KEY, a, b, x);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {rows}),
            s AS (SELECT i, i * i * 7919 % 2003 - 1000 AS a FROM n)
        INSERT INTO t SELECT i, a, a + nullif(i * 31 % 23, 5) - 2, nullif(a / 9, 3) + abs(i - 900)
        FROM s"
    ));
    let row = &host.rows(&format!(
        "SELECT sum(moving IS NOT (SELECT {aggregate} FROM t
                WHERE i BETWEEN w.i - {before} AND w.i + {after})), count(DISTINCT moving)
        FROM (SELECT i, {aggregate} OVER (ORDER BY i
            ROWS BETWEEN {before} PRECEDING AND {after} FOLLOWING) AS moving FROM t) w
        WHERE i % 7 = 0"
    ))[0];
    (row[0].as_i64().unwrap(), row[1].as_i64().unwrap())
}

#[test]
fn busy_time_follows_its_frame() {
    for frame in [(9999, 0), (0, 9999), (3, 0), (40, 25)] {
        let (wrong, answers) = compare("rocprof_busy_ns(a, b)", 600, frame);
        assert!(wrong == 0 && answers > 10, "{frame:?}: {wrong} wrong, {answers} answers");
    }
}

#[test]
fn percentiles_follow_their_frame() {
    for (aggregate, frame) in [
        ("median(x)", (9999, 0)),
        ("percentile(x, 40)", (0, 9999)),
        ("percentile(x, 100)", (2, 0)),
        ("percentile(x, 10)", (600, 100)),
    ] {
        let (wrong, answers) = compare(aggregate, 1800, frame);
        assert!(wrong == 0 && answers > 10, "{frame:?}: {wrong} wrong, {answers} answers");
    }
}
