//! How one process ran: its regions by thread, its GPU work by stream, and what waited for what.

pub mod containment;
pub mod gpu_work;
