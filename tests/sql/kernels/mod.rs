//! What limits a kernel.

mod depth;
mod metrics;
mod occupancy;
mod pc_samples;
mod roofline;
mod roofline_real;
mod thread_traces;
