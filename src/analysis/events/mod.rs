//! Events one by one, and added up by name.

pub mod allocations;
pub mod by_label;
pub mod details;
pub mod listing;
pub mod summary;
