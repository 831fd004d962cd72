//! Each cause on the host is the first advice, with a gain that its target gives again.

use rocprof_testkit::job::{Format, Process};

use super::{advice, gain, open, ranks, us};
use crate::support::*;

/// Twelve steps. Each begins with what `begin` adds, in the time that it gives, and ends with a
/// kernel of 2 ms that is launched in 10 us.
fn looping(begin: impl Fn(Process, i64, i64) -> (Process, i64)) -> Process {
    let (mut process, mut now) = (Process::rank(0), 1000);
    for step in 0..12 {
        let (begun, time) = begin(process, step, now);
        let (at, end) = (now + time, now + time + 2020);
        process = (begun.launch(us(at, at + 10)).kernel("gemm", us(at + 18, end - 2)))
            .call("hipStreamSynchronize", us(at + 10, end))
            .range(&format!("ProfilerStep#{step}"), us(now, end));
        now = end;
    }
    process
}

#[track_caller]
fn assert_first(process: Process, rule: &str, words: &[&str], percent: f64) {
    let (host, _saved) = open(process, Format::Pytorch);
    let all = advice(&host);
    let (first, gained) = (&all[0], all[0]["gain_percent"].as_f64().unwrap_or(0.0));
    assert!(first["rule"] == rule && (gained - percent).abs() < 1.5, "{all:#?}");
    assert!(words.iter().all(|word| first.to_string().contains(word)), "{first}");
    assert!((gain(&host, first["what_if_target"].as_str().unwrap(), 0.0) - gained).abs() < 1e-6);
    assert!(all.iter().all(|it| !it["advice"].to_string().contains("rocprof_")), "{all:?}");
}

#[test]
fn data_loading() {
    let name = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__";
    let process = looping(|process, _, at| {
        (
            process
                .frame("train.py(7): main", us(at - 1, at + 2001))
                .range(name, us(at, at + 2000)),
            2002,
        )
    });
    assert_first(process, "data_loading", &["num_workers", "train.py(7): main"], 49.7);
}

#[test]
fn periodic_stall() {
    let process = looping(|process, step, at| match step % 4 {
        3 => (process.range("save", us(at, at + 9000)), 9000),
        _ => (process, 0),
    });
    assert_first(process, "periodic_stall", &["3 of 12 steps", "in save"], 54.9);
}

#[test]
fn allocator_churn() {
    let process = looping(|process, _, at| {
        (process.call("hipFree", us(at, at + 300)).call("hipMalloc", us(at + 300, at + 900)), 900)
    });
    assert_first(process, "allocator_churn", &["hipFree and hipMalloc", "empty_cache"], 30.8);
}

#[test]
fn pageable_copies() {
    let process = looping(|process, _, at| {
        let process = process.call("hipMemcpy", us(at, at + 3000));
        (process.copy(Direction::ToDevice, 64 << 20, us(at + 10, at + 2995)), 3000)
    });
    assert_first(process, "pageable_copies", &["Pin", "64.0 MiB"], 59.8);
}

#[test]
fn launch_bound() {
    let process = looping(|process, _, at| {
        let launch = |process: Process, at| {
            let process = process.operator("aten::add", &[], us(at, at + 30));
            process.launch(us(at + 20, at + 30)).kernel("add", us(at + 38, at + 41))
        };
        (process.each((0..100).map(|number| at + 40 * number), launch), 4000)
    });
    assert_first(process, "launch_bound", &["graph"], 60.9);
}

#[test]
fn a_late_rank_and_the_waiting_for_it_are_one_finding() {
    let (host, _saved) = ranks(&[(100, 5000), (100, 5000), (4700, 5000)]);
    let sql = "SELECT rule, subject, round(gain_percent) FROM rocprof_findings";
    assert_rows!(host, sql, [["late_rank", "rank 2", 47.0]]);
    let headline = host.value("SELECT rocprof_overview() ->> 'headline'").to_string();
    assert!(
        headline.contains("Rank 2's host launches late, and the other ranks wait"),
        "{headline}"
    );
}
