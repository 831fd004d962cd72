//! Whether two runs' steps differ by more than their own scatter.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// Among this many steps, a single stall is an accident.
const ONE_STALL_IN: usize = 12;

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

/// Welch's two-sided test, from each side's count and variance. None if neither varies.
pub fn welch(difference: f64, sides: [(f64, f64); 2]) -> Option<f64> {
    let [a, b] = sides.map(|(count, variance)| variance / count);
    let freedom = (a + b).powi(2) / (a * a / (sides[0].0 - 1.0) + b * b / (sides[1].0 - 1.0));
    let distribution = StudentsT::new(0.0, 1.0, freedom).ok()?;
    Some(2.0 * distribution.sf(difference.abs() / (a + b).sqrt()))
}

/// The chance of such a difference in the means if nothing changed. None with one step on a side.
///
/// Stalls would widen the slower run's scatter and so hide themselves. Its scatter is therefore that
/// of its faster half. Where both runs vary in the same pattern, step is also held against step.
pub fn p_value(a: &[f64], b: &[f64]) -> Option<f64> {
    if a.len().min(b.len()) < 2 {
        return None;
    }
    let (faster, slower) = if mean(a) <= mean(b) { (a, b) } else { (b, a) };
    let mut sorted = slower.to_vec();
    sorted.sort_by(f64::total_cmp);
    let lower = &sorted[..sorted.len().div_ceil(2)];
    let middle = lower[lower.len() - 1];
    let below = squares(lower, middle) / (lower.len() - 1).max(1) as f64;
    let forgiven = &sorted[..sorted.len() - usize::from(sorted.len() >= ONE_STALL_IN)];
    let difference = (mean(forgiven) - mean(faster)).max(0.0);
    let sides = [(faster.len() as f64, variance(faster)), (slower.len() as f64, below)];
    let pairs: Vec<_> = slower.iter().zip(faster).map(|(slow, fast)| slow - fast).collect();
    let paired = test(mean(&pairs).max(0.0), [(pairs.len() as f64, variance(&pairs)), (2.0, 0.0)]);
    Some(test(difference, sides).min(paired))
}

fn test(difference: f64, sides: [(f64, f64); 2]) -> f64 {
    welch(difference, sides).unwrap_or(if difference == 0.0 { 1.0 } else { 0.0 })
}

fn squares(values: &[f64], about: f64) -> f64 {
    values.iter().map(|value| (value - about).powi(2)).sum()
}

fn variance(values: &[f64]) -> f64 {
    squares(values, mean(values)) / (values.len() - 1) as f64
}
