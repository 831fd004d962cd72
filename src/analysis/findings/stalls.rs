//! Why do the waves of a kernel not issue?

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::rule::{Finding, MOST_PER_RULE, Rule, Severity, name, reaches};
use crate::analysis::kernels::hotspots::{self, Level, Row};
use crate::analysis::kernels::instructions::{self, Instructions};
use crate::base::error::Result;
use crate::base::text;
use crate::trace::{Process, Selection};

const LEAST_SAMPLES: u64 = 100;

fn advice(reason: &str) -> &'static str {
    match reason {
        "WAITCNT" => {
            "Waves wait for memory operations that come before this instruction: vmcnt is global \
             memory, and lgkmcnt is LDS or scalar loads. Load earlier, coalesce or reuse the data, \
             or run more waves."
        }
        "ALU_DEPENDENCY" => {
            "Each instruction waits for the result of an earlier one. Interleave independent \
             work, as with several accumulators, or run more waves."
        }
        "BARRIER_WAIT" => {
            "Waves wait for the slowest of their workgroup. Even out the work before the barrier, \
             use fewer barriers, or make workgroups smaller."
        }
        "NO_INSTRUCTION_AVAILABLE" => {
            "Waves wait for instructions to be fetched. Unroll and inline less, so that the hot \
             loop fits the instruction cache, and branch less."
        }
        "ARBITER_NOT_WIN" => {
            "Waves are ready, but another one issues, so more waves will not help. Do the same \
             work in fewer instructions."
        }
        "ARBITER_WIN_EX_STALL" => {
            "The unit that runs this instruction is full. Give it fewer and wider instructions, \
             and for LDS, look for bank conflicts."
        }
        "SLEEP_WAIT" => {
            "Waves sleep, as in a loop that polls. The time is lost in whatever they wait for."
        }
        _ => "Look at the instructions that wait most, and at what comes before them.",
    }
}

/// Such as `s_waitcnt vmcnt(0) at stencil.hip:42`.
fn place(instruction: Option<&str>, source: Option<&str>, offset: Option<i64>) -> String {
    let line = source.and_then(|source| source.rsplit('/').next());
    let at = line.map(|line| format!(" at {}", text::shorten(line, 60)));
    let at = at.or(offset.map(|offset| format!(" at offset {offset}")));
    text::shorten(instruction.unwrap_or("an unknown instruction"), 60) + &at.unwrap_or_default()
}

/// The reason that a PC sample would give for a stall of this instruction.
fn reason_of(instruction: &str) -> &'static str {
    let starts = |all: &[&str]| all.iter().any(|it| instruction.starts_with(it));
    let reasons: [(&[&str], _); 5] = [
        (&["s_barrier"], "BARRIER_WAIT"),
        (&["s_waitcnt", "s_wait_"], "WAITCNT"),
        (&["s_sleep"], "SLEEP_WAIT"),
        (&["s_nop", "s_delay", "v_"], "ALU_DEPENDENCY"),
        (&["ds_", "buffer_", "global_", "flat_", "scratch_", "s_load"], "ARBITER_WIN_EX_STALL"),
    ];
    reasons.iter().find(|it| starts(it.0)).map_or("", |it| it.1)
}

/// The slowest instruction of a dispatch, if it takes a tenth of the cycles and mostly waits.
fn stalled_instruction(row: &instructions::Row) -> Option<Finding> {
    let (code, percent) = (&row.code, row.percent.filter(|percent| *percent >= 10.0)?);
    let reason = reason_of(code.text.as_deref()?);
    let mut awaited = BTreeMap::<_, u64>::new();
    for text in code.waits_for.iter().flatten() {
        *awaited.entry(text::shorten(text.split(' ').next()?, 30)).or_default() += 1;
    }
    let awaited =
        Vec::from_iter(awaited.iter().take(4).map(|(name, count)| format!("{count} {name}")));
    let detail = format!(
        "The traced waves spend {percent:.0}% of their time on {}{}.",
        place(code.text.as_deref(), code.source.as_deref(), code.offset),
        if awaited.is_empty() {
            String::new()
        } else {
            format!(", which waits for {}", text::series(&awaited))
        }
    );
    // On RDNA4 a barrier's wait is no stall.
    let waits = 2 * code.stall >= code.latency || ["BARRIER_WAIT", "WAITCNT"].contains(&reason);
    let subject = code.kernel.as_deref().map(name);
    waits.then(|| {
        Rule::advice("stalled_instruction", advice(reason)).finding(
            subject.as_deref(),
            None,
            detail,
        )
    })
}

pub fn of_thread_traces(traced: &Instructions) -> Vec<Finding> {
    static DAMAGED: Rule = Rule {
        name: "unreadable_thread_trace",
        severity: Severity::Warning,
        advice: "The rest of the run is read. Copy the thread trace again, or record it again.",
    };
    let mut seen = BTreeSet::new();
    let slowest =
        traced.rows.iter().filter(|row| seen.insert(row.code.kernel.as_ref().map(|it| &it.name)));
    let damage = traced.damage.iter().map(|cause| {
        DAMAGED.finding(None, None, format!("Part of a thread trace cannot be read: {cause}"))
    });
    damage.chain(slowest.filter_map(stalled_instruction)).collect()
}

/// A kernel with 100 stochastic samples and 5% of all, half of which stall for one reason.
fn dominant_stall(rows: &[&Row], all: u64) -> Option<Finding> {
    let mut by_reason = BTreeMap::<&str, u64>::new();
    for (reason, count) in rows.iter().flat_map(|row| &row.stall_reasons) {
        *by_reason.entry(reason).or_default() += count;
    }
    let (reason, stalled) = by_reason.into_iter().max_by_key(|(_, count)| *count)?;
    let count = |row: &Row| row.stall_reasons.get(reason).copied().unwrap_or(0);
    let worst = rows.iter().min_by_key(|row| Reverse(count(row)))?;
    let (samples, subject) = (worst.kernel_samples, worst.kernel.as_deref().map(name));
    let detail = format!(
        "Waves stall on {reason} in {:.0}% of the {samples} samples of {}. The most, {}, are on {}.",
        100.0 * stalled as f64 / samples as f64,
        subject.as_deref().unwrap_or("kernels that were not traced"),
        count(worst),
        place(worst.instruction.as_deref(), worst.source.as_deref(), worst.code_offset)
    );
    let rule = Rule::advice("dominant_stall", advice(reason));
    let is_enough = samples >= LEAST_SAMPLES && reaches(samples.into(), 5, all.into());
    (is_enough && reaches(stalled.into(), 50, samples.into()))
        .then(|| rule.finding(subject.as_deref(), None, detail))
}

pub fn findings(selection: &Selection) -> Result<Vec<Finding>> {
    static UNREADABLE: Rule = Rule {
        name: "unreadable_pc_samples",
        severity: Severity::Warning,
        advice: "All but the hot spots can still be read. Record again, or remove the file.",
    };
    let rows = match hotspots::rows(&selection.only(Process::has_pc_samples), Level::Instruction) {
        Ok(rows) => rows,
        Err(error) if error.is_interrupted() => return Err(error),
        Err(error) => {
            let detail = format!("PC samples cannot be read: {error}");
            return Ok(vec![UNREADABLE.finding(None, None, detail)]);
        }
    };
    Ok(of_samples(&rows))
}

pub fn of_samples(rows: &[Row]) -> Vec<Finding> {
    let (mut by_kernel, mut all) = (BTreeMap::<_, Vec<&Row>>::new(), 0);
    for row in rows.iter().filter(|row| row.stalled.is_some()) {
        by_kernel.entry((Reverse(row.kernel_samples), row.name())).or_default().push(row);
        all += row.samples;
    }
    let found = by_kernel.values().filter_map(|rows| dominant_stall(rows, all));
    found.take(MOST_PER_RULE).collect()
}
