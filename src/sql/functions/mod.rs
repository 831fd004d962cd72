//! The functions. Each file declares a few that belong together, and calls into the core.

mod counters;
pub mod deviation;
mod export;
mod export_timeline;
mod intervals;
pub mod kernel;
mod moving_union;
mod names;
mod new_file;
mod occupancy;
mod overview;
pub mod ranked;
mod report;
mod settings;
mod statistics;

use super::connection::Function;

/// In the order of the reference.
pub fn all() -> Vec<Function> {
    [
        settings::all(),
        counters::all(),
        vec![occupancy::function()],
        names::all(),
        intervals::all(),
        statistics::all(),
        vec![
            overview::function(),
            kernel::function(),
            export::function(),
            export_timeline::function(),
            report::function(),
        ],
    ]
    .into_iter()
    .flatten()
    .collect()
}
