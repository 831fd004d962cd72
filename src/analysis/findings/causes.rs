//! One cause gives one finding: those that only show its symptoms are taken into it.

use super::rule::{Finding, reaches};
use crate::analysis::replay::target::{Class, Target};
use crate::base::text;

/// Within one process.
pub fn drop_symptoms(found: &mut Vec<Finding>) {
    let cost =
        |rule: &str| found.iter().filter(|it| it.rule.name == rule).filter_map(|it| it.cost).max();
    let (is_launch_bound, pageable, stalls) =
        (cost("launch_bound").is_some(), cost("pageable_copies"), cost("periodic_stall"));
    let is_explained = found.iter().any(|it| it.is_hosts && it.rule.name != "waiting_for_host");
    let copy_calls = found.iter().filter(|it| {
        it.rule.name == "blocking_calls" && it.subject.iter().any(|call| call.contains("Memcpy"))
    });
    let copy_calls = copy_calls.filter_map(|it| it.cost).max();
    let layouts = cost("layout_changes");
    let starts_slowly = cost("slow_start").is_some();
    found.retain(|it| match it.rule.name {
        "tiny_kernels" => !is_launch_bound,
        "slow_first_call" => !(starts_slowly && it.is_before_gpu),
        "copying" => {
            let calls = copy_calls.filter(|_| it.change == [Target::all(Class::Copies)]);
            pageable
                .max(stalls)
                .max(calls)
                .max(layouts)
                .is_none_or(|cost| 2 * cost < it.cost.unwrap_or(0))
        }
        _ => true,
    });
    // A faster host would also gain what the other findings do.
    for finding in found.iter_mut().filter(|it| is_explained && it.rule.name == "waiting_for_host")
    {
        finding.change.retain(|target| target.class.has_pattern());
    }
}

/// A late rank, what makes it late, and the others' waiting and idling are one finding.
pub fn merge_ranks(found: &mut Vec<Finding>) {
    let Some(at) = found.iter().position(|it| it.rule.name == "late_rank") else { return };
    let late = found.swap_remove(at);
    let (rank, waited) = (late.subject.clone().unwrap_or_default(), late.cost.unwrap_or(0));
    let least = |rule: &str| {
        let of_others =
            found.iter().filter(|it| it.rule.name == rule && it.process != late.process);
        of_others.filter_map(|it| it.cost).min().unwrap_or(0)
    };
    // What it loses more than the others do.
    let excess = |it: &Finding| it.cost.unwrap_or(0) - least(it.rule.name);
    let causes = found.iter().enumerate().filter(|(_, it)| {
        it.process == late.process && (it.is_hosts || it.rule.name == "straggler")
    });
    let cause = causes
        .filter(|(_, it)| reaches(excess(it), 20, waited))
        .max_by_key(|(_, it)| excess(it))
        .map(|it| it.0);
    let cause = cause.map(|at| found.swap_remove(at));
    found.retain(|it| {
        let is_waiting =
            it.rule.name == "exposed_communication" && 2 * waited >= it.cost.unwrap_or(0);
        let is_same = cause.as_ref().is_some_and(|cause| cause.rule.name == it.rule.name);
        // A host that waits for its GPU then waits for the late rank.
        let follows = it.is_hosts
            && matches!(it.rule.name, "waiting_for_host" | "blocking_calls")
            && it.cost < Some(waited);
        !(is_waiting || is_same || follows)
    });
    let what = match &cause {
        Some(cause) if cause.is_hosts => format!("{rank}'s host launches late"),
        Some(_) => format!("{rank} computes for longer"),
        None => format!("{rank} is late"),
    };
    let headline = format!("{what}, and the other ranks wait for it");
    let mut merged = Finding {
        detail: format!("{}. {}", text::capitalized(&headline), late.detail),
        headline: Some(headline),
        ..late
    };
    if let Some(cause) = cause {
        merged.detail += &format!(" {}", text::capitalized(&cause.detail));
        merged.rule.advice = cause.rule.advice;
        merged.rule.name = if cause.is_hosts { merged.rule.name } else { cause.rule.name };
        merged.change = cause.change;
    }
    found.push(merged);
}
