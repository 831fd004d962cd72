//! SQLite tables, read fast: by decoding their pages, or else through statements.

pub mod csv;
pub mod handles;
pub mod json;
pub mod lookup;
pub mod pages;
pub mod protobuf;
pub mod row;
pub mod scan;
pub mod schema;
pub mod tables;
pub mod text;
pub mod transaction;
mod unpacking;
pub mod version;
