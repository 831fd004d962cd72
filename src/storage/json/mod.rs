//! JSON of any size: its outer levels as a stream, and its large arrays in parallel pieces.

mod brackets;
mod cursor;
mod document;
mod faults;
mod lenient;
pub mod scalar;

pub use self::cursor::{Cursor, is_broken, top_keys};
pub use self::document::{Document, Elements, cut_array};
