//! Results as they are shown and passed on.

pub mod kernel;
pub mod overview;
pub mod page;
pub mod timeline;
