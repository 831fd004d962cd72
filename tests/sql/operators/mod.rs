//! Operators, and where work comes from.

mod totals;
