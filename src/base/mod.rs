//! What every layer uses: errors, limits, memory, threads and text.

pub mod budget;
pub mod error;
pub mod id_index;
pub mod limits;
pub mod memory;
pub mod reserve;
pub mod span;
pub mod spill;
pub mod statistics;
pub mod sync;
pub mod text;
pub mod workers;
