//! What do a kernel's counters say of it?

use super::rule::{Finding, Rule, name, reaches, share};
use crate::analysis::kernels::roofline::{self, Bound, Row, Use};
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
    Ok(rows.iter().filter(matters).flat_map(|row| of_kernel(row, all)).collect())
}

/// `all` is the time of all kernels that have counters.
pub fn of_kernel(row: &Row, all: i128) -> Vec<Finding> {
    let found =
        Vec::from_iter([unaligned_lds(row, all), bank_conflicts(row, all)].into_iter().flatten());
    // A kernel that waits for its LDS has its cause.
    if found.is_empty() { Vec::from_iter(below_roofs(row, all)) } else { found }
}

/// No unit reaches 35% of what it can attain, in calls of 20 us on average. A shorter one cannot fill the GPU.
fn below_roofs(row: &Row, all: i128) -> Option<Finding> {
    static WAITING: Rule = Rule::advice(
        "below_roofs",
        "Its waves mostly wait. Check whether enough of them fit and the grid fills the GPU, \
         and record PC samples or a thread trace to see where they stall.",
    );
    static CACHED: Rule = Rule::advice(
        "below_roofs",
        "The limit is on the chip. Keep values in registers, and let neighbouring lanes access \
         neighbouring addresses.",
    );
    let is_on_chip = |it: &&Use| it.unit.starts_with('l');
    let memory = row.uses.iter().find(|it| it.unit == "memory")?;
    let compute = row.uses.iter().find(|it| ["vector", "matrix"].contains(&it.unit))?;
    let is_long = row.time >= 20_000 * i128::from(row.calls);
    if row.bound.is_none() || memory.of_attainable.max(compute.of_attainable) >= 35.0 || !is_long {
        return None;
    }
    let subject = name(&row.label);
    let mut detail = format!(
        "The kernel {subject} takes {} of the measured kernel time, at {:.0}% of the peak \
         memory bandwidth and {:.0}% of the compute units' capacity",
        share(row.steady_time(), all),
        memory.of_peak,
        compute.of_peak
    );
    let busiest = row.uses.first().filter(is_on_chip).filter(|_| row.bound == Some(Bound::Memory));
    if let Some(Use { unit, of_peak, .. }) = busiest {
        detail += &format!(", but {of_peak:.0}% of the {} bandwidth", unit.to_uppercase());
    }
    let rule = if busiest.is_some() { CACHED } else { WAITING };
    Some(rule.finding(Some(&subject), Some(row.steady_time()), detail))
}

fn bank_conflicts(row: &Row, all: i128) -> Option<Finding> {
    static RULE: Rule = Rule::advice(
        "bank_conflicts",
        "Lanes that access different words of one LDS bank are served one after another. Pad the rows of \
                 the shared array, as from [32][32] to [32][33], or swizzle its index.",
    );
    lost_lds_cycles(&RULE, "Bank conflicts", row.lds_conflict_percent?, row, all)
}

fn unaligned_lds(row: &Row, all: i128) -> Option<Finding> {
    static RULE: Rule = Rule::advice(
        "unaligned_lds",
        "A wide LDS access whose address is no multiple of its size is split up. Keep the shared array's \
         rows a multiple of 16 bytes: pad by that much, or swizzle the index in place of padding.",
    );
    lost_lds_cycles(&RULE, "Unaligned accesses", row.percent("unaligned_stalls")?, row, all)
}

/// They are 25% of the LDS's active cycles, and 5% of all cycles if that is known.
fn lost_lds_cycles(rule: &Rule, what: &str, lost: f64, row: &Row, all: i128) -> Option<Finding> {
    let stalls = row.percent("lds_busy").map(|busy| (busy * lost / 100.0).min(100.0));
    if lost < 25.0 || stalls.is_some_and(|percent| percent < 5.0) {
        return None;
    }
    let subject = name(&row.label);
    let detail = format!(
        "{what} take {lost:.0}% of the active LDS cycles{} in {subject}, which runs \
         for {} of the measured kernel time",
        stalls.map_or(String::new(), |percent| format!(" and {percent:.0}% of all cycles")),
        share(row.steady_time(), all)
    );
    let cost = stalls.map(|percent| (row.time as f64 * percent / 100.0).round() as i128);
    Some(rule.finding(Some(&subject), cost, detail))
}
