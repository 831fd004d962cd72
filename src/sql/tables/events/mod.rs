//! Events one by one, and added up by name.

pub mod allocations;
pub mod kernels;
pub mod listing;
pub mod samples;
pub mod summary;
