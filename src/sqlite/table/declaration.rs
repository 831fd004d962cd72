//! What a table declares: its arguments, its columns, and how to get its rows.

use std::cell::Cell;
use std::sync::Arc;

use super::{Request, Type};
use crate::base::error::Result;
use crate::sqlite::Value;

/// The declaration of a table with rows of type `R`, on connections whose state is a `C`.
pub struct Table<C, R> {
    pub name: &'static str,
    pub about: &'static str,
    pub example: &'static str,
    pub arguments: Vec<Argument>,
    pub columns: Vec<Column<R>>,
    pub rows: Rows<C, R>,
    pub partition: Option<Partition<R>>,
}

/// A hidden column that is given, not computed.
#[derive(Clone, Copy)]
pub struct Argument {
    pub name: &'static str,
    pub about: &'static str,
}

/// How a table makes its rows. SQLite checks every constraint again, so extra rows do no harm.
pub enum Rows<C, R> {
    /// All at once. The request holds no constraint but the partition's.
    Listed(fn(&C, &Request) -> Result<Arc<Vec<R>>>),
    /// One at a time. The request holds every constraint that is safe to apply early.
    Streamed(fn(&C, &Request) -> Result<Stream<R>>),
}

pub type Stream<R> = Box<dyn Iterator<Item = Result<R>>>;

/// A column for one of whose values a table can make the rows without making the others.
pub struct Partition<R> {
    pub column: &'static str,
    /// What tells a row from all others, since its position now depends on the constraints.
    pub identity: fn(&R) -> u64,
}

#[derive(Clone, Copy)]
pub struct Heading {
    pub name: &'static str,
    pub kind: Type,
    pub about: &'static str,
    /// Whether it is hidden from `*`, as every column is that a released table gains.
    pub is_extra: bool,
}

type ReadValue<R> = Box<dyn for<'a> Fn(&'a R) -> Value<'a>>;

pub struct Column<R> {
    pub(super) heading: Heading,
    pub(super) read: ReadValue<R>,
}

impl<R: 'static> Column<R> {
    pub fn new(heading: Heading, read: impl Fn(&R) -> Value<'_> + 'static) -> Self {
        Self { heading, read: Box::new(read) }
    }

    /// The same column, of a row that holds an `R`.
    pub fn inside<Outer>(self, part: impl Fn(&Outer) -> &R + 'static) -> Column<Outer> {
        Column { heading: self.heading, read: Box::new(move |row| (self.read)(part(row))) }
    }
}

/// Declares columns: `columns![row: Row; name Text "What it holds" => &row.name, ...]`.
macro_rules! columns {
    ($row:ident: $type:ty; $($name:ident $kind:ident $about:literal => $value:expr,)*) => {
        vec![$($crate::sqlite::table::Column::<$type>::new(
            $crate::sqlite::table::Heading {
                name: stringify!($name).trim_start_matches("r#"),
                kind: $crate::sqlite::table::Type::$kind,
                about: $about,
                is_extra: false,
            },
            |$row| $value.into(),
        )),*]
    };
}
pub(crate) use columns;

/// The same columns as extra ones. They go after all others of their table.
pub fn extra<R>(mut columns: Vec<Column<R>>) -> Vec<Column<R>> {
    columns.iter_mut().for_each(|column| column.heading.is_extra = true);
    columns
}

/// The state of a connection, as far as the adapter needs to know it.
pub trait Settings: 'static {
    /// Changes whenever a setting does, which outdates rows kept for a join.
    fn generation(&self) -> u64;
    /// The number of open cursors, on all tables, that have begun a scan.
    fn started_cursors(&self) -> &Cell<usize>;
}

/// A table without its code: what its schema and its help are made from.
pub struct Description {
    pub name: &'static str,
    pub about: &'static str,
    pub example: &'static str,
    pub arguments: Vec<Argument>,
    pub columns: Vec<Heading>,
    pub(super) is_streamed: bool,
    pub(super) partition: Option<&'static str>,
}

impl Description {
    /// The columns that `*` gives, and the extra ones.
    pub fn shown_and_extra(&self) -> (&[Heading], &[Heading]) {
        self.columns.split_at(self.columns.partition_point(|column| !column.is_extra))
    }

    /// SQLite has the arguments before the extra columns, since it fills hidden columns in order.
    /// Here they are numbered after them. This turns its number into ours.
    pub(super) fn renumber(&self, declared: usize) -> usize {
        let (shown, extra) = self.shown_and_extra();
        match declared.checked_sub(shown.len()) {
            None => declared,
            Some(hidden) if hidden < self.arguments.len() => declared + extra.len(),
            Some(_) => declared - self.arguments.len(),
        }
    }
}
