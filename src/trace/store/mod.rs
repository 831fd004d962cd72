//! Events in memory, packed by column.

pub mod packed;
pub mod scan;
pub mod tables;
