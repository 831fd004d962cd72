//! Where each GPU's time went.

pub mod busy;
pub mod gaps;
pub mod host_activity;
pub mod matches;
pub mod steps;
pub mod unmatched;
pub mod utilization;
pub mod windows;
