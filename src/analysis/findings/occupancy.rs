//! Which kernels leave most of the GPU's wave slots empty?

use std::collections::BTreeMap;

use super::evidence::Evidence;
use super::kernels::is_tunable;
use super::rule::{Finding, Rule, name, reaches, share};
use super::variation::{steady_kernel_time, steady_time};
use crate::analysis::kernels::occupancy::{self, Row};
use crate::base::error::Result;
use crate::base::text::counted;
use crate::device::occupancy::Limiter;
use crate::trace::{Label, Reader};

static RULE: Rule = Rule::advice(
    "low_occupancy",
    "Few waves hide little latency, which matters if the kernel waits for memory. Smaller \
         tiles need less LDS, and __launch_bounds__ or less unrolling fewer registers. \
         Measure each try: spilling costs more than it gains.",
);

/// Matrix kernels and tuned libraries spend registers and LDS on large tiles on purpose.
fn is_low_by_design(label: &Label) -> bool {
    const LIBRARIES: [&str; 6] =
        ["ck::", "ck_tile::", "aiter::", "rocprim::", "rocblas_", "fft_rtc"];
    let name = label.name.as_deref().unwrap_or_default().trim_start_matches("void ");
    matches!(label.category(), Some("gemm" | "attention" | "convolution"))
        || LIBRARIES.iter().any(|library| name.starts_with(library))
}

/// Under 40% of the slots, with twice the workgroups that the GPU holds.
fn is_low(row: &Row) -> bool {
    // rocprof-sys does not record the GPU's size.
    const FILLS_ANY_GPU: i64 = 16_384;
    let waves = row.waves_per_simd.zip(row.max_waves_per_simd);
    waves.is_some_and(|(waves, most)| waves * 5.0 < most as f64 * 2.0)
        && row.grid_rounds.map_or(row.workgroups >= Some(FILLS_ANY_GPU), |rounds| rounds >= 2.0)
}

/// A kernel that spends 0.2 ms and 10% of all kernel time at low occupancy.
pub fn findings(reader: &Reader, evidence: &Evidence) -> Result<Vec<Finding>> {
    let whole = steady_kernel_time(evidence);
    let matters = |label: &Label, time: i128| {
        time >= 200_000
            && reaches(time, 10, whole)
            && is_tunable(evidence, label)
            && !is_low_by_design(label)
    };
    let mut steady = BTreeMap::<_, i128>::new();
    for (label, profile) in evidence.kernel_profiles() {
        let time = steady_time(evidence, label, profile);
        if matters(label, time) {
            *steady.entry(&label.name).or_default() += time;
        }
    }
    if steady.is_empty() {
        return Ok(Vec::new());
    }
    let rows = occupancy::rows_with_registers(reader)?;
    let mut by_kernel = BTreeMap::<_, (&Row, u64, i128)>::new();
    for row in rows.iter().filter(|row| is_low(row)) {
        let Some(most) = steady.get(&row.label.name) else { continue };
        let resources = (&row.label.name, &row.arch, row.workgroup_size, row.vgprs, row.lds_bytes);
        let (_, calls, time) = by_kernel.entry(resources).or_insert((row, 0, 0));
        *calls += row.calls;
        *time = (*time + row.total_ns).min(*most);
    }
    let finding = |(row, calls, time): (&Row, u64, i128)| {
        let detail = format!(
            "A SIMD holds {} of {} waves in {}, which take {} of kernel time. {}",
            row.waves_per_simd?,
            row.max_waves_per_simd?,
            counted(calls, "dispatch"),
            share(time, whole.max(time)),
            remedy(row)?
        );
        let finding = RULE.finding(Some(&name(&row.label)), Some(time), detail);
        Some(finding.saving(
            &row.label,
            time as f64 / 2.0,
            evidence.time_under(&row.label),
            "it runs twice as fast",
        ))
    };
    let costly = by_kernel.into_values().filter(|(row, _, time)| matters(&row.label, *time));
    Ok(costly.filter_map(finding).collect())
}

fn remedy(row: &Row) -> Option<String> {
    let (what, enough) = match row.limited_by? {
        Limiter::Lds => (format!("{} bytes of LDS", row.lds_bytes?), row.lds_for_more?),
        Limiter::Vgprs => (format!("{} vector registers", row.vgprs?), row.vgprs_for_more?),
        _ => return None,
    };
    let registers = match row.vgprs_for_more.filter(|_| row.limited_by == Some(Limiter::Lds)) {
        Some(vgprs) => format!(", with at most {vgprs} vector registers,"),
        None => String::new(),
    };
    Some(format!("Its {what} are the limit: {enough}{registers} would let one more workgroup in."))
}
