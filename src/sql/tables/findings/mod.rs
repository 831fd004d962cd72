//! What is worth a look, and whether the trace can be trusted.

pub mod advice;
pub mod warnings;
