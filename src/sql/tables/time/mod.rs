//! Where each GPU's time went.

pub mod busy;
pub mod critical_path;
pub mod gaps;
pub mod step_kinds;
pub mod steps;
pub mod timeline;
pub mod utilization;
pub mod what_if;
