//! The largest kernels, categories and operators of a step or of the window.

use std::sync::Arc;

use serde::Serialize;

use crate::analysis::operators::efficiency;
use crate::trace::figures::{self, Part, Share};

/// The entries of each list.
pub const MOST_LISTED: usize = 20;

#[derive(Serialize)]
pub struct Work {
    pub kernel_ns: f64,
    kernel_labels: usize,
    pub kernels: Vec<Entry>,
    pub categories: Vec<Entry>,
    pub operators: Vec<Entry>,
    /// What the host did while the GPU waited for it.
    #[serde(skip)]
    pub host: Vec<Entry>,
    /// Every kernel, the largest first.
    #[serde(skip)]
    pub all_kernels: Vec<Share>,
}

#[derive(Serialize)]
pub struct Entry {
    pub name: Arc<str>,
    pub calls: f64,
    pub total_ns: f64,
    pub avg_ns: f64,
    /// Of all kernel time.
    pub percent: Option<f64>,
}

impl Work {
    pub fn of<'a>(shares: impl IntoIterator<Item = &'a Share>, scale: f64) -> Self {
        // An operator is listed once, whatever its inputs.
        let plain = |it: &Share| match it.part {
            Part::Operator => Share { category: None, shapes: None, ..it.clone() },
            _ => it.clone(),
        };
        let all = figures::add_up(&Vec::from_iter(shares.into_iter().map(plain)), scale);
        let of_part = |part| all.iter().filter(move |it| it.part == part);
        let kernel_ns = of_part(Part::Kernel).fold(0.0, |sum, it| sum + it.time);
        let entry = |it: &Share| Entry {
            name: it.name.clone(),
            calls: it.calls,
            total_ns: it.time,
            avg_ns: it.time / it.calls,
            percent: (kernel_ns > 0.0).then(|| 100.0 * it.time / kernel_ns),
        };
        let list = |part| of_part(part).take(MOST_LISTED).map(entry).collect();
        Self {
            kernel_ns,
            kernel_labels: of_part(Part::Kernel).count(),
            kernels: list(Part::Kernel),
            categories: figures::by_category(&all).iter().map(entry).collect(),
            operators: list(Part::Operator),
            host: list(Part::Host),
            all_kernels: of_part(Part::Kernel).cloned().collect(),
        }
    }
}

/// Those that are furthest from what good kernels attain, by a hundredth of all kernel time or more.
pub fn most_to_gain(all: &[efficiency::Row], kernel_time: f64) -> Vec<efficiency::Row> {
    let mut rows =
        Vec::from_iter(all.iter().filter(|it| it.excess >= Some(kernel_time / 100.0)).cloned());
    rows.sort_by(|a, b| b.excess.unwrap_or(0.0).total_cmp(&a.excess.unwrap_or(0.0)));
    rows.truncate(MOST_LISTED);
    rows
}
