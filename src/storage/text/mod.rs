//! Text files read as a stream, gzipped or not, and parsed in pieces on several threads.

mod file;
mod pieces;
mod stream;

pub use file::{TextFile, without_extension};
pub use pieces::{Cut, Piece};
pub use stream::Text;
