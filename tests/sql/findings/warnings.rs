//! `rocprof_warnings`, which the command shows beside a query's rows.

use rocprof_testkit::job::{Format, Job, Process};

use crate::support::*;

const COLUMNS: &str = "rule, process, subject, detail, advice";
const RULES: &str = "SELECT trace, rule FROM rocprof_warnings";

/// Gives the number of warnings.
#[track_caller]
fn assert_those_of_findings(host: &Host) -> usize {
    host.rows("SELECT count(*) FROM rocprof_processes");
    let found = host.rows(&format!("SELECT {COLUMNS} FROM rocprof_warnings"));
    let all = format!("SELECT {COLUMNS} FROM rocprof_findings WHERE severity = 'warning'");
    assert_eq!(found, host.rows(&all));
    found.len()
}

#[test]
fn they_are_the_warnings_among_the_findings_in_every_format() {
    // Launches with no kernels, a kernel inside another, and a rank that is missing.
    let process = (0..20).fold(Process::rank(1), |process, at| {
        let process = process.launch(1000 * at + 1..1000 * at + 9);
        if at % 2 == 0 { process.kernel("k", 1000 * at + 10..1000 * at + 90) } else { process }
    });
    let job = Job::from(process.launch(30_001..30_002).kernel("inner", 20..30));
    let count = |format| {
        let folder = folder();
        job.write(format, folder.path());
        assert_those_of_findings(&Host::on(&folder))
    };
    assert!(Format::ALL.map(count).iter().sum::<usize>() >= 12);
}

#[test]
fn a_few_lost_launches_count_by_the_gaps_around_them() {
    let steady = trace().each(1..100, |trace, at| {
        trace.launch(100 * at..100 * at + 1).kernel("k", 100 * at + 2..100 * at + 99)
    });
    let trace = steady.launch(15_000..15_001).launch(20_000..20_001).kernel("k", 20_002..20_099);
    let host = trace.build();
    assert_those_of_findings(&host);
    assert_rows!(host, RULES, [[null, "lost_work"]]);
}

#[test]
#[allow(clippy::reversed_empty_ranges, reason = "the kernel ends before it starts")]
fn they_are_about_the_traces_that_queries_have_read() {
    let (host, folder) = job([("open.db", trace().kernel("k", 5..9).kernel("k", 30..20))]);
    let other = trace().kernel("k", 5..9).kernel("k", 0..0).write(folder.path().join("other.db"));
    host.rows("SELECT count(*) FROM rocprof_help");
    assert!(host.rows(RULES).is_empty());
    host.rows(&format!("SELECT * FROM rocprof_summary({})", literal(&other)));
    host.error("SELECT * FROM rocprof_summary('nowhere')");
    assert_rows!(host, RULES, [[other, "missing_times"]]);
    host.rows("SELECT * FROM kernels_summary");
    assert_rows!(host, RULES, [[null, "ends_before_start"], [other, "missing_times"]]);
    host.rows("SELECT rocprof_restrict()");
    assert_rows!(host, RULES, [[null, "ends_before_start"]]);
}

#[test]
fn damage_that_a_query_did_not_meet_is_a_warning() {
    let host = varied().edit("UPDATE rocpd_region@ SET start = NULL").build();
    host.rows("SELECT * FROM kernels_summary");
    let said = "SELECT rule, detail GLOB '*column start*' FROM rocprof_warnings";
    assert_rows!(host, said, [["unchecked", 1]]);
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_traces_give_the_same_warnings_both_ways() {
    let paths = [
        "formats/rocprof-compute/MI350",
        "formats/kineto/qwen_shapes",
        "traces/converted/mi250x_passes",
        "traces/recorded/w7800_hip_only.db",
    ];
    let counts = paths.map(|path| assert_those_of_findings(&Host::on(real_data().join(path))));
    assert!(counts.iter().sum::<usize>() >= 3, "{counts:?}");
}
