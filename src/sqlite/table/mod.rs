//! The one virtual-table adapter. A table declares its columns and how to get its rows.

mod cells;
mod cost;
mod cursor;
mod declaration;
mod history;
mod index;
mod kept;
mod key;
mod module;
mod plan;
mod request;
mod scan;
mod term;

use std::rc::Rc;

pub(crate) use self::declaration::columns;
pub use self::declaration::{
    Argument, Column, Description, Heading, Partition, Rows, Settings, Stream, Table, extra,
};
pub use self::key::identity;
pub use self::request::Request;
pub use self::term::Type;
use super::Db;
use crate::base::error::Result;

/// A table of any row type.
pub trait AnyTable<C> {
    fn describe(&self) -> Description;
    fn register(self: Box<Self>, db: &Db, state: &Rc<C>) -> Result<()>;
}

impl<C: Settings, R: 'static> AnyTable<C> for Table<C, R> {
    fn describe(&self) -> Description {
        Description {
            name: self.name,
            about: self.about,
            example: self.example,
            arguments: self.arguments.clone(),
            columns: self.columns.iter().map(|column| column.heading).collect(),
            is_streamed: matches!(self.rows, Rows::Streamed(_)),
            partition: self.partition.as_ref().map(|partition| partition.column),
        }
    }

    fn register(self: Box<Self>, db: &Db, state: &Rc<C>) -> Result<()> {
        let description = self.describe();
        let source = Rc::new(scan::Connected { table: *self, state: state.clone() });
        module::register(db, cursor::Shared::new(description, source))
    }
}
