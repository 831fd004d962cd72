//! Why do the waves of a kernel not issue?

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::rule::{Finding, MOST_PER_RULE, Rule, Severity, name, reaches};
use crate::analysis::kernels::hotspots::{self, Level, Row};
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
fn place(row: &Row) -> String {
    let instruction = row.instruction.as_deref().unwrap_or("an unknown instruction");
    let line = row.source.as_deref().and_then(|source| source.rsplit('/').next());
    let at = line.map(|line| format!(" at {}", text::shorten(line, 60)));
    let at = at.or(row.code_offset.map(|offset| format!(" at offset {offset}")));
    text::shorten(instruction, 60) + &at.unwrap_or_default()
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
        place(worst)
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
    let (mut by_kernel, mut all) = (BTreeMap::<_, Vec<&Row>>::new(), 0);
    for row in rows.iter().filter(|row| row.stalled.is_some()) {
        by_kernel.entry((Reverse(row.kernel_samples), row.name())).or_default().push(row);
        all += row.samples;
    }
    let found = by_kernel.values().filter_map(|rows| dominant_stall(rows, all));
    Ok(found.take(MOST_PER_RULE).collect())
}
