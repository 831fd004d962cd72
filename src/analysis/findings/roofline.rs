//! What do a kernel's counters say of it?

use super::rule::{Finding, Rule, name, reaches, share};
use crate::analysis::kernels::roofline::{self, BOUND_PERCENT, Bound, Row};
use crate::base::error::Result;
use crate::trace::Selection;

/// For a trace that has counters.
pub fn findings(selection: &Selection) -> Result<Vec<Finding>> {
    let Some(process) = selection.processes().next() else { return Ok(Vec::new()) };
    let rows = roofline::rows(selection)?;
    let all = rows.iter().map(Row::steady_time).sum();
    let matters = |row: &&Row| {
        reaches(row.steady_time(), 5, all)
            && !row.is_mostly_warm_up()
            && !process.settings.is_collective(&row.label)
            && !row.label.short_name().is_some_and(|name| name.starts_with("__amd_rocclr_"))
    };
    let found = rows
        .iter()
        .filter(matters)
        .flat_map(|row| [below_roofs, bank_conflicts].map(|rule| rule(row, all)));
    Ok(found.flatten().collect())
}

/// Under 30% of both roofs, in calls of 20 us on average. A shorter one cannot fill the GPU.
fn below_roofs(row: &Row, all: i128) -> Option<Finding> {
    static WAITING: Rule = Rule::advice(
        "below_roofs",
        "Its waves mostly wait. Check whether enough of them fit and the grid fills the GPU, \
         and record PC samples to see where they stall.",
    );
    static CACHED: Rule = Rule::advice(
        "below_roofs",
        "The limit is on the chip. Keep values in registers, and let neighbouring lanes access \
         neighbouring addresses.",
    );
    let (memory, compute) = (row.memory_percent?, row.busiest_compute_percent()?);
    let is_long = row.time >= 20_000 * i128::from(row.calls);
    if row.bound != Some(Bound::Latency) || memory.max(compute) >= 30.0 || !is_long {
        return None;
    }
    let subject = name(&row.label);
    let mut detail = format!(
        "The kernel {subject} takes {} of the measured kernel time, at {memory:.0}% of the peak \
         memory bandwidth and {compute:.0}% of the compute units' capacity",
        share(row.steady_time(), all)
    );
    let levels = [("l2", row.l2_bytes), ("l1", row.l1_bytes), ("lds", row.lds_bytes)];
    let busiest = levels
        .into_iter()
        .filter_map(|(level, bytes)| Some((row.percent_of_peak(level, bytes)?, level)))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(percent, _)| *percent >= BOUND_PERCENT);
    if let Some((percent, level)) = busiest {
        detail += &format!(", but {percent:.0}% of the {} bandwidth", level.to_uppercase());
    }
    let rule = if busiest.is_some() { CACHED } else { WAITING };
    Some(rule.finding(Some(&subject), Some(row.steady_time()), detail))
}

/// Conflicts in 25% of the LDS's active cycles, and in 5% of all cycles if that is known.
fn bank_conflicts(row: &Row, all: i128) -> Option<Finding> {
    static RULE: Rule = Rule::advice(
        "bank_conflicts",
        "Lanes that access different words of one LDS bank take turns. Pad the rows of \
                 the shared array, as from [32][32] to [32][33], or swizzle its index.",
    );
    let conflicts = row.lds_conflict_percent.filter(|percent| *percent >= 25.0)?;
    let stalls = row.lds_stall_percent.map(|percent| percent.min(100.0));
    if stalls.is_some_and(|percent| percent < 5.0) {
        return None;
    }
    let subject = name(&row.label);
    let detail = format!(
        "Bank conflicts take {conflicts:.0}% of the active LDS cycles{} in {subject}, which runs \
         for {} of the measured kernel time",
        stalls.map_or(String::new(), |percent| format!(" and {percent:.0}% of all cycles")),
        share(row.steady_time(), all)
    );
    let cost = stalls.map(|percent| (row.time as f64 * percent / 100.0) as i128);
    Some(RULE.finding(Some(&subject), cost, detail))
}
