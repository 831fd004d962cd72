//! What limits a kernel, in words.

use crate::analysis::findings::Finding;
use crate::analysis::kernels::occupancy;
use crate::analysis::kernels::roofline::{Bound, Row, Use};
use crate::base::text::{self, counted};

/// Starting and ending a kernel take a good part of so many nanoseconds.
const SHORT_NS: i128 = 10_000;

fn words(unit: &str) -> &'static str {
    match unit {
        "vector" => "its vector units",
        "matrix" => "its matrix units",
        "memory" => "memory bandwidth",
        "l2" => "its L2 cache",
        "l1" => "its L1 cache",
        _ => "its LDS",
    }
}

fn level(it: &Use) -> String {
    format!(
        "{:.0}% of the peak and {:.0}% of what can be attained",
        it.of_peak,
        it.of_attainable.min(100.0)
    )
}

/// The larger way in which the LDS loses a quarter of its time.
fn lds_loss(row: &Row) -> Option<String> {
    let losses = [
        (row.percent("unaligned_stalls"), "unaligned accesses"),
        (row.lds_conflict_percent, "bank conflicts"),
    ];
    let known = losses.into_iter().filter_map(|(percent, what)| Some((percent?, what)));
    let (percent, what) = known.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|it| it.0 >= 25.0)?;
    Some(format!("{what} take {percent:.0}% of the LDS's time"))
}

fn few_waves(shape: &occupancy::Row) -> Option<String> {
    match shape.grid_rounds {
        Some(rounds) if rounds < 0.75 => Some(format!(
            "its grid of {} fills {:.0}% of what the GPU holds",
            counted(shape.workgroups? as u64, "workgroup"),
            100.0 * rounds
        )),
        _ => {
            let (waves, most) = (shape.waves_per_simd?, shape.max_waves_per_simd?);
            (2.0 * waves <= most as f64)
                .then(|| format!("a SIMD holds only {waves} of {most} waves"))
        }
    }
}

fn why_it_waits(row: &Row, shape: Option<&occupancy::Row>) -> Vec<String> {
    let waiting = [("waiting_on_data", "for data"), ("waiting_to_issue", "to issue")].into_iter();
    let waiting = waiting
        .filter_map(|(figure, what)| Some((row.percent(figure).filter(|it| *it >= 40.0)?, what)));
    let is_short = row.time < SHORT_NS * i128::from(row.calls);
    let reasons = [
        lds_loss(row).filter(|_| row.percent("lds_busy").is_none_or(|busy| busy >= 10.0)),
        shape.and_then(few_waves),
        is_short.then(|| "it is too short to reach any peak".into()),
    ];
    let waiting = waiting
        .map(|(percent, what)| format!("its waves wait {what} for {percent:.0}% of their time"));
    reasons.into_iter().flatten().chain(waiting).collect()
}

/// `stall` is what its samples or its thread trace show.
pub fn write(row: Option<&Row>, shape: Option<&occupancy::Row>, stall: Option<&Finding>) -> String {
    let also = |reasons: Vec<String>| match &reasons[..] {
        [] => String::new(),
        reasons => format!(" {}.", text::capitalized(&text::series(reasons))),
    };
    let Some(row) = row else {
        let unknown = "No counters were recorded for it, so nothing shows which unit limits it.";
        return stall.map_or(unknown.into(), |it| it.detail.clone())
            + &also(Vec::from_iter(shape.and_then(few_waves)));
    };
    match (row.bound, row.uses.first()) {
        (Some(Bound::Latency), Some(most)) => {
            let (unit, level) = (words(most.unit), level(most));
            format!("It is bound by latency: the most that it uses is {unit}, at {level}.") + &also(why_it_waits(row, shape))
        }
        (Some(_), Some(most)) => {
            let loss = lds_loss(row).filter(|_| most.unit == "lds");
            format!("It is bound by {}, at {}.{}", words(most.unit), level(most), also(Vec::from_iter(loss)))
        }
        _ if row.time <= 0 => "Its dispatches have no times, so nothing shows what limits it.".into(),
        _ if row.is_mostly_warm_up() => {
            "Its first call takes most of its time, as from loading code or moving pages to the GPU. To judge \
             the others, set a window that starts after it."
                .into()
        }
        _ => "Its counters do not show which unit limits it.".to_string() + &also(why_it_waits(row, shape)),
    }
}
