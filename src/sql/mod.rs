//! What SQL sees, and what a connection remembers.

pub mod connection;
pub mod functions;
pub mod help;
pub mod tables;
