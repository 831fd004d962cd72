//! From the paths that a user gives to the recordings of a trace.

pub mod cache;
pub mod captures;
pub mod file;
pub mod list;
pub mod lookalikes;
pub mod merges;
mod non_traces;
pub mod open;
pub mod paths;
pub mod pc_samples;
pub mod sets;
mod thread_traces;
