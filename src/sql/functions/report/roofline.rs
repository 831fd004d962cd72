//! Where the roofline chart's points, roofs and ticks go. Places are percentages of the plot, so
//! that it fits any width while its text keeps its size.

use std::collections::{BTreeMap, BTreeSet};

use super::filters::figure;
use super::queries::{Row, list, number, row, text};

/// How many of the longest kernels are numbered, and listed under the chart.
const NUMBERED: usize = 8;
const MOST_TICKS: usize = 7;

/// A logarithmic axis, between two powers of ten.
struct Axis {
    low: i32,
    high: i32,
    points_down: bool,
}

impl Axis {
    /// With some room around the values, which are positive.
    fn around(values: impl Iterator<Item = f64> + Clone, points_down: bool) -> Self {
        let powers = values.map(f64::log10);
        let low = (powers.clone().fold(f64::MAX, f64::min) - 0.1).floor() as i32;
        Self { low, high: (powers.fold(f64::MIN, f64::max) + 0.25).ceil() as i32, points_down }
    }

    fn place(&self, value: f64) -> String {
        let share = (value.log10() - f64::from(self.low)) / f64::from(self.high - self.low);
        format!("{:.2}%", 100.0 * if self.points_down { 1.0 - share } else { share })
    }

    fn ticks(&self) -> minijinja::Value {
        let step = ((self.high - self.low) as usize).div_ceil(MOST_TICKS);
        let values = (self.low..=self.high).step_by(step).map(|power| 10f64.powi(power));
        let label = |value: f64| match (1e-3..1e5).contains(&value) {
            true => figure(value),
            false => format!("{value:.0e}"),
        };
        list(values.map(|value| row! { at => self.place(value), label => label(value) }))
    }
}

fn positive(row: &Row, column: &str) -> Option<f64> {
    number(row, column).filter(|value| value.is_normal() && *value > 0.0)
}

/// The types of operation that a kernel did, by the names of the peaks.
fn types(kernel: &Row) -> impl Iterator<Item = String> {
    let counts: Option<BTreeMap<String, f64>> =
        text(kernel, "flops_by_type").and_then(|json| serde_json::from_str(json).ok());
    counts.into_iter().flatten().filter(|(_, flops)| *flops > 0.0).map(|(name, _)| name)
}

/// Such as `vector f32, f64`.
fn roof_name(names: &[&str]) -> String {
    let mut last_unit = "";
    let names = names.iter().map(|name| {
        let (unit, kind) = name.split_once('_').unwrap_or((name, ""));
        let is_repeated = std::mem::replace(&mut last_unit, unit) == unit;
        if is_repeated { kind.into() } else { format!("{unit} {kind}") }
    });
    names.collect::<Vec<_>>().join(", ")
}

/// The chart for the architecture of the longest kernel that has a place on one.
pub fn chart(kernels: &[Row], peaks: &[Row]) -> Option<Row> {
    let placed = (kernels.iter())
        .filter_map(|row| Some((row, positive(row, "intensity")?, positive(row, "tflops")?)));
    let arch = text(placed.clone().next()?.0, "arch");
    let points: Vec<_> = placed.filter(|(row, ..)| text(row, "arch") == arch).collect();
    let peak = |name: &str| {
        let is_it = |row: &&Row| text(row, "arch") == arch && text(row, "name") == Some(name);
        positive(peaks.iter().find(is_it)?, "value")
    };
    let used: BTreeSet<_> = points.iter().flat_map(|(row, ..)| types(row)).collect();
    // Types with the same peak share a roof. Positive numbers sort as their bits do.
    let mut roofs = BTreeMap::<u64, Vec<&str>>::new();
    for (name, value) in used.iter().filter_map(|name| Some((name, peak(name)?))) {
        roofs.entry(value.to_bits()).or_default().push(name);
    }
    let heights = roofs.keys().map(|bits| f64::from_bits(*bits));
    // In TB/s, so that times an intensity it gives TFLOP/s.
    let memory = peak("memory").map(|gbps| gbps / 1000.0);
    let ridges = heights.clone().filter_map(|height| Some(height / memory?));
    let x = Axis::around(points.iter().map(|point| point.1).chain(ridges), false);
    let y = Axis::around(points.iter().map(|point| point.2).chain(heights.clone()), true);
    let [left, right, bottom, top] = [x.low, x.high, y.low, y.high].map(|power| 10f64.powi(power));

    let slope = memory.and_then(|rate| {
        let from = left.max(bottom / rate);
        let to = right.min(heights.clone().next_back().unwrap_or(top) / rate);
        (from < to).then(|| {
            row! {
                x1 => x.place(from), y1 => y.place(from * rate),
                x2 => x.place(to), y2 => y.place(to * rate), gbps => rate * 1000.0,
            }
        })
    });
    let roofs = roofs.iter().map(|(bits, names)| {
        let height = f64::from_bits(*bits);
        let from = memory.map_or(left, |rate| height / rate);
        row! { x => x.place(from), y => y.place(height), name => roof_name(names), tflops => height }
    });
    let dots = points.iter().enumerate().map(|(index, (kernel, intensity, tflops))| {
        let mut dot = row! {
            x => x.place(*intensity), y => y.place(*tflops),
            number => (index < NUMBERED).then_some(index + 1),
        };
        dot.extend((*kernel).clone());
        dot
    });
    Some(row! {
        arch => arch, x_ticks => x.ticks(), y_ticks => y.ticks(), roofs => list(roofs),
        slope => slope, points => list(dots),
    })
}
