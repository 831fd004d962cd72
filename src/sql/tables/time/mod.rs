//! Where each GPU's time went.

pub mod busy;
pub mod gaps;
pub mod step_kinds;
pub mod steps;
pub mod timeline;
pub mod utilization;
