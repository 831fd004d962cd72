//! Operators, and where work comes from.

mod origins;
mod totals;
