//! The queries to try after an overview.

use serde::Serialize;

use super::inside::Inside;
use super::time::Time;
use super::work::Work;
use crate::analysis::findings::Finding;

const MOST: usize = 3;

/// The rules or contents that call for it, a question, and its SQL. That goes between a shell's
/// double quotes, so it has no `$`, backtick, backslash, `!` or double quote.
const QUERIES: &[(&str, &str, &str)] = &[
    (
        "data_loading launch_bound allocator_churn pageable_copies periodic_stall",
        "What the critical path is made of",
        "SELECT kind, coalesce(kernel_label, name), sum(duration_ns) \
            FROM rocprof_critical_path GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 10",
    ),
    (
        "waiting_for_host blocking_calls",
        "What the host did while the GPU idled",
        "SELECT host_activity, count(*), sum(host_wait_ns) \
            FROM rocprof_gaps GROUP BY 1 ORDER BY 3 DESC LIMIT 10",
    ),
    (
        "unexplained_idle queued_idle",
        "The longest idle gaps",
        "SELECT duration_ns, rocprof_label(next_name) \
            FROM rocprof_gaps ORDER BY 1 DESC LIMIT 10",
    ),
    (
        "exposed_communication",
        "The longest collectives",
        "SELECT step_number, operation, bytes, duration_ns \
            FROM rocprof_collectives ORDER BY 4 DESC LIMIT 10",
    ),
    (
        "late_rank waits",
        "Which rank the others wait for",
        "SELECT last_rank, count(*), sum(wait_ns) \
            FROM rocprof_collectives GROUP BY 1 ORDER BY 3 DESC",
    ),
    (
        "straggler",
        "The ranks with the most compute",
        "SELECT process, rank, compute_ns, idle_ns \
            FROM rocprof_utilization ORDER BY 3 DESC LIMIT 10",
    ),
    (
        "step_drift steps",
        "The slowest steps",
        "SELECT process, step_number, duration_ns, compute_ns, idle_ns \
            FROM rocprof_steps ORDER BY 3 DESC LIMIT 10",
    ),
    (
        "small_grid low_occupancy occupancy",
        "What limits the occupancy of each kernel",
        "SELECT kernel_label, waves_per_simd, limited_by, grid_rounds \
            FROM rocprof_occupancy LIMIT 10",
    ),
    (
        "slow_first_call",
        "The calls and kernels that are furthest above their median",
        "SELECT short_name, median_ns, max_ns \
            FROM rocprof_summary ORDER BY max_ns - median_ns DESC LIMIT 10",
    ),
    (
        "outliers kernels",
        "How much the calls of each kernel vary",
        "SELECT name, median_ns, max_ns \
            FROM rocprof_summary WHERE names = 'label' AND domain = 'kernels' LIMIT 10",
    ),
    (
        "copies",
        "What is copied",
        "SELECT name, count(*), sum(bytes), sum(duration_ns) \
            FROM rocprof_events WHERE kind = 'copy' GROUP BY 1",
    ),
    (
        "below_roofs bank_conflicts roofline",
        "What holds each kernel back",
        "SELECT kernel_label, l2_hit_percent, lds_conflict_percent, bound \
            FROM rocprof_roofline LIMIT 10",
    ),
    (
        "dominant_stall hotspots",
        "More hot spots, and why they stall",
        "SELECT instruction, source, samples, stall_reasons FROM rocprof_hotspots LIMIT 20",
    ),
    ("findings", "Every finding in full", "SELECT subject, detail, advice FROM rocprof_findings"),
    (
        "operators",
        "Operators by input shape",
        "SELECT name, input_shapes, calls, gpu_ns, compute_percent, memory_percent FROM rocprof_efficiency LIMIT 10",
    ),
    (
        "counters",
        "The mean of each counter",
        "SELECT kernel_label, counter, avg(value) FROM rocprof_counter_values GROUP BY 1, 2",
    ),
    (
        "events",
        "What was recorded",
        "SELECT domain, calls, total_ns FROM rocprof_summary WHERE names = 'none'",
    ),
];

#[derive(PartialEq, Serialize)]
pub struct Question {
    question: &'static str,
    sql: &'static str,
}

/// The most promising first.
pub fn questions(time: &Time, work: &Work, inside: &Inside, found: &[Finding]) -> Vec<Question> {
    let main = time.step_kinds.first();
    let of_finding = |finding: &Finding| match finding.rule.name {
        "exposed_communication" if time.gpu_count > 1 => "waits",
        "copying"
            if main.map_or(work, |it| &it.work).categories.iter().all(|it| &*it.name != "copy") =>
        {
            "copies"
        }
        rule => rule,
    };
    let held = |topics: &[(&'static str, bool)]| {
        Vec::from_iter(topics.iter().filter(|it| it.1).map(|it| it.0))
    };
    let first = held(&[
        ("hotspots", !inside.hotspots.is_empty()),
        ("roofline", !inside.roofline.is_empty()),
        ("counters", !inside.counters.is_empty()),
    ]);
    let last = held(&[
        ("operators", !main.map_or(work, |it| &it.work).operators.is_empty()),
        ("steps", main.is_some_and(|it| it.steps > 2)),
        ("kernels", !work.kernels.is_empty()),
        ("events", !inside.events.is_empty()),
        ("findings", !found.is_empty()),
    ]);
    let mut questions = Vec::new();
    for topic in first.into_iter().chain(found.iter().map(of_finding)).chain(last) {
        let query = QUERIES.iter().find(|(topics, ..)| topics.split(' ').any(|it| it == topic));
        let question = query.map(|&(_, question, sql)| Question { question, sql });
        questions.extend(question.filter(|it| !questions.contains(it) && questions.len() < MOST));
    }
    questions
}
