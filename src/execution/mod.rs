//! How one process ran: its regions by thread, its GPU work by stream, and what waited for what.

pub mod containment;
pub mod gpu_work;
pub mod launchers;
pub mod operators;
pub mod scanning;
pub mod tree;
