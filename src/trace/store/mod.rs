//! Events in memory, packed by column.

pub mod packed;
pub mod retained;
pub mod scan;
pub mod tables;
