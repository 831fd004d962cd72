//! How one process ran: its regions by thread, its GPU work by stream, and what waited for what.

pub mod captures;
pub mod containment;
pub mod edges;
pub mod frames;
pub mod gpu_work;
pub mod graphs;
pub mod launchers;
pub mod operators;
pub mod origins;
pub mod scanning;
pub mod training;
pub mod tree;
pub mod waits;
