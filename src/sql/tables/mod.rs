//! The tables. Each file declares one's columns and help, and calls into the core.

pub mod common;
mod compare;
mod device;
mod distributed;
mod events;
mod findings;
mod kernels;
mod operators;
mod time;

use super::connection::Connection;
use crate::sqlite::table::AnyTable;

/// In the order of the reference, less `rocprof_help`, which describes them.
pub fn all() -> Vec<Box<dyn AnyTable<Connection>>> {
    vec![
        Box::new(events::summary::table()),
        Box::new(events::summary::by_rank()),
        Box::new(distributed::processes::table()),
        Box::new(events::listing::table()),
        Box::new(events::kernels::table()),
        Box::new(time::busy::table()),
        Box::new(time::utilization::table()),
        Box::new(time::gaps::table()),
        Box::new(operators::ranges::table()),
        Box::new(operators::totals::table()),
        Box::new(operators::efficiency::table()),
        Box::new(time::steps::table()),
        Box::new(time::step_kinds::table()),
        Box::new(time::timeline::table()),
        Box::new(time::critical_path::table()),
        Box::new(time::what_if::table()),
        Box::new(distributed::imbalance::table()),
        Box::new(distributed::collectives::table()),
        Box::new(events::allocations::table()),
        Box::new(events::samples::table()),
        Box::new(compare::verdict::table()),
        Box::new(compare::diff::table()),
        Box::new(compare::operators::table()),
        Box::new(compare::counters::table()),
        Box::new(findings::advice::table()),
        Box::new(findings::warnings::table()),
        Box::new(kernels::occupancy::table()),
        Box::new(kernels::counter_values::table()),
        Box::new(kernels::metrics::table()),
        Box::new(kernels::roofline::table()),
        Box::new(kernels::speed_of_light::table()),
        Box::new(kernels::instructions::table()),
        Box::new(kernels::hotspots::table()),
        Box::new(kernels::pc_samples::table()),
        Box::new(device::agents::table()),
        Box::new(device::peaks::table()),
        Box::new(device::counters::table()),
        Box::new(device::pc_sampling::table()),
        Box::new(device::pmc::usage()),
        Box::new(device::pmc::plan()),
        Box::new(device::status::table()),
    ]
}
