//! Counter definitions, the expression language, register use and pass planning.

mod catalog;
mod core;
mod definitions;
pub mod eval;
pub mod expression;
pub mod input_file;
pub mod inputs;
pub mod mistakes;
pub mod plan;
mod presets;
pub mod registers;
pub mod roofline;
pub mod set;
pub mod speed_of_light;

pub use catalog::{Catalog, Hardware, Layers};
pub use definitions::{Body, Definition, Definitions};
