//! What limits a kernel.

mod metrics;
mod occupancy;
mod pc_samples;
mod roofline;
mod roofline_real;
