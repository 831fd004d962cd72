//! The host is never harmed, and SQL over the tables is right.

mod abi;
mod adapter;
mod caps;
mod cursors;
mod hosts;
mod isolation;
mod joins;
pub mod libraries;
mod locks;
mod messages;
mod pinning;
mod sharing;
mod spilling;
mod threads;
