//! Where each GPU's time went.

mod step_kinds;
mod steps;
mod utilization;
