//! The one sentence about what limits a run.

use super::inside::Inside;
use super::time::{StepKind, Time};
use super::work::Work;
use crate::analysis::findings::Finding;
use crate::analysis::time::steps::totals::Parts;
use crate::base::text::{self, duration, shorten};

/// From this percentage of the time, something other than compute is called the limit.
const LIMITS: f64 = 30.0;
/// From this one, it is mentioned.
const MATTERS: f64 = 10.0;

pub fn write(
    loss: Option<&str>,
    time: &Time,
    work: &Work,
    inside: &Inside,
    found: &[Finding],
) -> String {
    let main = Vec::from_iter(time.step_kinds.iter().filter(|it| it.is_main).take(2));
    let cause = found.iter().find_map(|it| it.headline.as_deref()).unwrap_or_default();
    let is_much_lost = found.iter().any(|it| it.rule.name == "lost_work");
    let sentence = match &time.time {
        _ if work.kernels.is_empty() => without_kernels(inside),
        _ if is_much_lost => format!(
            "this trace does not show what limits the run, because {}",
            loss.unwrap_or("it has lost work")
        ),
        _ if work.kernel_ns <= 0.0 => {
            "this trace does not show what limits the run, because its kernels have no times".into()
        }
        None => without_timeline(work, inside),
        Some(whole) if !cause.is_empty() => {
            let (what, time) = match main.first() {
                Some(kind) => (a_step(kind, time), kind.mean_ns),
                None => ("the run".into(), whole.wall_ns),
            };
            format!("{cause}, so that {what} takes {}", duration(time))
        }
        Some(whole) if main.is_empty() => {
            let host_wait =
                found.iter().filter(|it| it.is_hosts).filter_map(|it| it.cost).sum::<i128>() as f64;
            let limit = limit(whole.parts, host_wait, work);
            format!("the GPU's work spans {} and is {limit}", duration(whole.wall_ns))
        }
        Some(_) => {
            let clause = |kind: &&StepKind| {
                let limit = limit(kind.parts, kind.host_wait, &kind.work);
                format!("{} takes {} and is {limit}", a_step(kind, time), duration(kind.mean_ns))
            };
            let outside = time.outside_steps_percent.filter(|percent| *percent >= 50.0);
            let outside = outside
                .map(|percent| format!("but {percent:.0}% of the time lies outside the steps"));
            Vec::from_iter(main.iter().map(clause).chain(outside)).join("; ")
        }
    };
    text::capitalized(&sentence) + "."
}

fn a_step(kind: &StepKind, time: &Time) -> String {
    match &*kind.step_kind {
        name if !name.starts_with("step ") => format!("a {name} step"),
        _ if time.step_kinds.len() == 1 => "a step".into(),
        name => format!("a step of the kind {name}"),
    }
}

/// Such as `limited by its kernels: ...`.
fn limit(parts: Parts, host_wait: f64, work: &Work) -> String {
    let [compute, communication, copies, idle] =
        parts.each().map(|part| 100.0 * part / parts.whole().max(1.0));
    let most = communication.max(copies).max(idle);

    let (limit, fact) = if most == idle {
        let busiest = work.host.first().filter(|it| 2.0 * it.total_ns >= parts.idle);
        let during = busiest.map_or(String::new(), |it| {
            format!(", mostly while the host is in {}", text::shorten_name(&it.name, 70))
        });
        let in_mpi =
            work.host.iter().filter(|it| it.name.starts_with("MPI_")).map(|it| it.total_ns);
        let limit = if 2.0 * in_mpi.sum::<f64>() >= parts.idle.max(1.0) {
            "limited by communication"
        } else if 2.0 * host_wait >= parts.idle {
            "limited by the host"
        } else {
            "not limited by its kernels"
        };
        (limit, format!("the GPU idles for {idle:.0}% of it{during}"))
    } else if most == copies {
        ("limited by copies", format!("only copies run for {copies:.0}% of it"))
    } else {
        ("limited by communication", format!("only collectives run for {communication:.0}% of it"))
    };
    if most >= LIMITS.min(compute) {
        return format!("{limit}: {fact}");
    }
    let also = if most >= MATTERS { format!(", though {fact}") } else { String::new() };
    format!("limited by its kernels, which run for {compute:.0}% of it{}{also}", largest(work))
}

/// Such as ` (gemm has 60% of their time)`.
fn largest(work: &Work) -> String {
    let compute = || work.categories.iter().filter(|it| &*it.name != "collective");
    let all: f64 = compute().map(|it| it.total_ns).sum();
    let known = compute().next().filter(|it| &*it.name != "other");
    let top =
        known.or(work.kernels.first().filter(|_| all == work.kernel_ns)).filter(|_| all > 0.0);
    top.map_or(String::new(), |it| {
        format!(" ({:.0}% in {})", 100.0 * it.total_ns / all, shorten(&it.name, 60))
    })
}

fn without_timeline(work: &Work, inside: &Inside) -> String {
    let top = &work.kernels[0];
    let rates = inside.roofline.iter().find(|it| *it.name == *top.name);
    let bound = rates
        .and_then(|it| it.bound)
        .map_or(String::new(), |bound| format!(", and is bound by {bound}"));
    format!(
        "this recording shows only the kernels' own time: {} has {:.0}% of it{bound}",
        shorten(&top.name, 60),
        top.percent.unwrap_or(0.0)
    )
}

fn without_kernels(inside: &Inside) -> String {
    let name =
        |name: &Option<std::sync::Arc<str>>| shorten(name.as_deref().unwrap_or("unnamed"), 60);
    let start = "no kernels were recorded here, so nothing shows what limits the GPU";
    if let Some(it) = inside.instructions.first() {
        let (instruction, kernel, percent) =
            (name(&it.instruction), name(&it.kernel_label), it.percent.unwrap_or(0.0));
        return format!(
            "the slowest instruction of {kernel} is {instruction}, with {percent:.0}% of the traced waves' time"
        );
    }
    match (inside.hotspots.first(), inside.events.first()) {
        (Some(it), _) => format!(
            "the hottest instruction is {}, with {:.0}% of its kernel's PC samples",
            name(&it.instruction),
            it.percent
        ),
        (None, Some(it)) => format!(
            "{start}; the most time, {}, is in {}",
            duration(it.total_ns as f64),
            name(&it.name)
        ),
        (None, None) => start.into(),
    }
}
