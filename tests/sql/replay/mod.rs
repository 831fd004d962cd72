mod causes;
mod real;
mod simulated;
mod targets;

use std::ops::Range;

use rocprof_testkit::job::{Collective, Format, Job, Process};

use crate::compare::loops::Saved;
use crate::support::*;

fn us(start: i64, end: i64) -> Range<i64> {
    1000 * start..1000 * end
}

fn open(job: impl Into<Job>, format: Format) -> (Host, Saved) {
    let saved = Saved::of(&job.into(), format);
    (Host::on(saved.0.path()), saved)
}

/// Six steps, in which each rank loads and computes for its own time, and waits for a collective.
fn ranks(times: &[(i64, i64)]) -> (Host, Saved) {
    let (count, slowest) = (times.len() as i64, times.iter().map(|it| it.0 + it.1).max().unwrap());
    let rank = |(&(loading, compute), rank): (&(i64, i64), i64)| {
        Process::rank(rank).each(1..7, |process, step| {
            let (start, end) = (step * (slowest + 300), (step + 1) * (slowest + 300));
            let at = start + loading;
            (process.range(&format!("ProfilerStep#{step}"), us(start, end)))
                .range("load_batch", us(start, at))
                .launch(us(at, at + 10))
                .kernel(&*format!("gemm_{rank}"), us(at + 18, at + 18 + compute))
                .collective(Collective::all_reduce(1024, 0..count), us(at + 10, at + 20))
                .launch(us(at + 11, at + 19))
                .kernel("ncclDevKernel_Generic", us(at + 20 + compute, end - 2))
                .call("hipDeviceSynchronize", us(at + 20, end))
        })
    };
    open(Job::of(times.iter().zip(0..).map(rank)), Format::Pytorch)
}

/// The path of each process runs without a gap or an overlap to the end of its last work.
#[track_caller]
fn assert_whole_path(host: &Host) {
    assert_rows!(
        host,
        "SELECT * FROM (SELECT start_ns, duration_ns, lag(end_ns) OVER (PARTITION BY process) AS last \
        FROM rocprof_critical_path) WHERE last != start_ns OR duration_ns <= 0",
        []
    );
    assert_eq!(
        host.rows("SELECT process, max(end_ns) FROM rocprof_critical_path GROUP BY 1"),
        host.rows("SELECT process, max(end_ns) FROM rocprof_events WHERE domain IN ('kernels', 'memory_copies') \
            AND process IN (SELECT process FROM rocprof_utilization) GROUP BY 1")
    );
}

/// The gain of the first process's main kind of step, in percent.
fn gain(host: &Host, target: &str, factor: f64) -> f64 {
    let sql = "SELECT gain_percent FROM rocprof_what_if";
    let sql = format!("{sql} WHERE target = {} AND factor = {factor} LIMIT 1", literal(target));
    host.value(&sql).as_f64().unwrap()
}

/// The advice of the overview, in its order.
pub fn advice(host: &Host) -> Vec<Value> {
    let overview = host.value("SELECT rocprof_overview() -> 'findings'");
    let all: Vec<Value> = serde_json::from_str(overview.as_str().unwrap()).unwrap();
    all.into_iter().filter(|it| it["severity"] == "advice").collect()
}

/// A real run `before` or `after` one known change.
pub fn recorded(scenario: &str, side: &str) -> Host {
    Host::on(real_data().join(format!("truth/{scenario}.{side}.json.gz")))
}

pub fn truth() -> Value {
    serde_json::from_slice(&std::fs::read(real_data().join("truth/truth.json")).unwrap()).unwrap()
}

pub fn real_gain(scenario: &str) -> f64 {
    let time = |side: &str| truth()[scenario][side]["unprofiled_mean_ms"].as_f64().unwrap();
    100.0 * (1.0 - time("after") / time("before"))
}
