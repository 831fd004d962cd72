//! The text that rocprofv3 writes.

pub mod csv;
pub mod json;
mod replay;
pub mod sites;
