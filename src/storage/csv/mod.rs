//! CSV as profilers write it and spreadsheets save it, for the formats that are made of it.

mod header;
mod number;
mod record;
mod row;
mod scan;
mod table;

pub use self::header::{Column, Header, fold};
pub use self::row::Row;
pub use self::table::Table;
