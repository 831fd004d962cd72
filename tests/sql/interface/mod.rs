//! What is released stays, and the manual is true.

mod documentation;
mod extra_columns;
mod frames;
mod layers;
mod released;
mod statistics;
