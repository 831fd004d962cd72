//! PyTorch's operators: their time, their work against the hardware, and ranges with what they launched.

pub mod calls;
pub mod efficiency;
mod launched;
pub mod models;
mod owners;
pub mod range_rows;
pub mod roofs;
pub mod totals;
