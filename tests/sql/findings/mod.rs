//! Warnings and advice.

mod advice;
mod blame;
mod kernel_advice;
mod rules;
mod warnings;
