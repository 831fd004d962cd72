//! Answers about traces: plain Rust over the types of `trace`.

pub mod compare;
pub mod distributed;
pub mod events;
pub mod findings;
pub mod kernels;
pub mod operators;
pub mod replay;
pub mod time;
