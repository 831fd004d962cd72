//! The largest kernels, categories and operators of a step or of the window.

use std::sync::Arc;

use serde::Serialize;

use super::inside::Unreadable;
use crate::analysis::operators;
use crate::base::error::Result;
use crate::trace::Selection;
use crate::trace::figures::{self, Part, RunFigures, Share};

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
        let all = figures::add_up(shares, scale);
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
        }
    }

    pub fn of_window(
        selection: &Selection,
        figures: &RunFigures,
        unreadable: &mut Unreadable,
    ) -> Result<Self> {
        // Steps have their own, which took no further pass.
        let read =
            || if figures.series.is_empty() { operators::rows(selection) } else { Ok(Vec::new()) };
        let operators =
            unreadable.attempt("operators", read)?.into_iter().filter(|it| it.gpu_time > 0);
        let operators = Vec::from_iter(operators.map(|it| Share {
            part: Part::Operator,
            name: it.name,
            category: None,
            calls: it.calls as f64,
            time: it.gpu_time as f64,
        }));
        Ok(Self::of(figures.kernels.iter().chain(&operators), 1.0))
    }
}
