//! Where each GPU's time went.

mod steps;
mod utilization;
