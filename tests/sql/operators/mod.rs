//! Operators, and where work comes from.

mod advice;
mod efficiency;
mod origins;
mod program;
mod real;
mod totals;
