//! The page's tables, as data for both of its renderers.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::figures;
use crate::base::text::{self, counted, grouped};

/// The rows of a table, and the letters of a text in it.
pub const MOST_ROWS: usize = 1000;
const MOST_LETTERS: usize = 4000;
/// What is shown before the reader asks for more, and all that is without scripts.
const FIRST_ROWS: usize = 10;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// What the row is about. It is the first column.
    Name,
    /// These two are shown below the name, the second of them on request.
    Under,
    Folded,
    Text,
    Time,
    Change,
    Count,
    Figure,
    Size,
    Percent,
    /// A percentage with a bar.
    Share,
}

impl Format {
    pub fn write(self, number: f64) -> String {
        match self {
            Self::Time => figures::time(number),
            Self::Change => figures::change(number),
            Self::Count => figures::count(number),
            Self::Size => figures::size(number),
            Self::Percent | Self::Share => figures::percent(number),
            _ => figures::figure(number),
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Cell {
    Unknown,
    Number(f64),
    Text(Arc<str>),
}

impl From<f64> for Cell {
    /// Nine digits are more than are shown, and half of what JSON would hold.
    fn from(number: f64) -> Self {
        let rounded = format!("{number:.8e}").parse().ok().filter(|_| number.is_finite());
        rounded.map_or(Self::Unknown, |rounded| {
            Self::Number(if number.fract() == 0.0 { number + 0.0 } else { rounded })
        })
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        if text.is_empty() {
            Self::Unknown
        } else {
            Self::Text(text::shorten(text, MOST_LETTERS).into())
        }
    }
}

macro_rules! cell_from {
    ($($kind:ty),* => |$it:ident| $same:expr) => {
        $(impl From<$kind> for Cell {
            fn from($it: $kind) -> Self {
                $same.into()
            }
        })*
    };
}
cell_from!(i64, u64, i128, usize => |number| number as f64);
cell_from!(String, &String, Arc<str>, &Arc<str> => |text| &text[..]);

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Unknown, Into::into)
    }
}

macro_rules! cells {
    ($($value:expr),* $(,)?) => { vec![$($crate::report::page::table::Cell::from($value)),*] };
}
pub(super) use cells;

/// Each text of the embedded data once.
#[derive(Default)]
pub struct Texts {
    pub all: Vec<Arc<str>>,
    places: HashMap<Arc<str>, usize>,
}

impl Texts {
    pub fn place(&mut self, text: &Arc<str>) -> usize {
        *self.places.entry(text.clone()).or_insert_with(|| {
            self.all.push(text.clone());
            self.all.len() - 1
        })
    }
}

pub type TableId = usize;

pub struct Table {
    noun: &'static str,
    columns: Vec<(&'static str, Format)>,
    rows: Vec<Vec<Cell>>,
    /// With those that are left out.
    count: usize,
    /// The position of the column `Share`, and its sum over all rows.
    shares: Option<(usize, f64)>,
}

fn sum_of(rows: impl Iterator<Item = impl AsRef<[Cell]>>, column: Option<usize>) -> (usize, f64) {
    let value = |row: &[Cell]| {
        if let Some(Cell::Number(number)) = column.map(|at| &row[at]) { *number } else { 0.0 }
    };
    rows.fold((0, 0.0), |(count, sum), row| (count + 1, sum + value(row.as_ref())))
}

#[derive(Default)]
pub struct Tables(pub Vec<Table>);

impl Tables {
    /// The rows that matter most come first. A column that no row has a value for is left out.
    /// None if there are no rows.
    pub fn add(
        &mut self,
        noun: &'static str,
        columns: &[(&'static str, Format)],
        mut rows: impl Iterator<Item = Vec<Cell>>,
    ) -> Option<TableId> {
        let mut kept = Vec::from_iter(rows.by_ref().take(MOST_ROWS));
        let share_in = |columns: &[(&str, Format)]| columns.iter().position(|it| it.0 == "Share");
        let (own, rest) = (sum_of(kept.iter(), share_in(columns)), sum_of(rows, share_in(columns)));
        let count = own.0 + rest.0;
        let is_used = Vec::from_iter(
            (0..columns.len()).map(|at| at == 0 || kept.iter().any(|row| row[at] != Cell::Unknown)),
        );
        fn used<T>(all: impl IntoIterator<Item = T>, is_used: &[bool]) -> Vec<T> {
            all.into_iter().zip(is_used).filter_map(|(it, is_used)| is_used.then_some(it)).collect()
        }
        kept.iter_mut().for_each(|row| *row = used(std::mem::take(row), &is_used));
        (count > 0).then(|| {
            let columns = used(columns.iter().copied(), &is_used);
            let shares = share_in(&columns).map(|at| (at, own.1 + rest.1));
            self.0.push(Table { noun, columns, rows: kept, count, shares });
            self.0.len() - 1
        })
    }
}

impl Table {
    fn kept(&self, most: usize) -> &[Vec<Cell>] {
        &self.rows[..self.rows.len().min(most)]
    }

    /// How many rows there are, and what those that are left out amount to.
    fn caption(&self, most: usize) -> String {
        let (kept, all) = (self.kept(most), counted(self.count as u64, self.noun));
        if kept.len() == self.count {
            return all;
        }
        let share = self.shares.map(|(at, all)| {
            let rest = (all - sum_of(kept.iter(), Some(at)).1).max(0.0);
            format!(", with a share of {},", figures::percent(rest))
        });
        let left_out = grouped(self.count - kept.len());
        format!(
            "The first {} of {all}. The other {left_out}{} did not fit on this page",
            grouped(kept.len()),
            share.unwrap_or_default()
        )
    }

    /// For the template, with each cell as text. `shrink` divides the limit on rows.
    pub fn first_rows(&self, shrink: usize) -> Value {
        let cell = |(cell, (_, format)): (&Cell, &(_, Format))| match cell {
            Cell::Unknown => json!({"format": format, "text": null, "bar": 0}),
            Cell::Number(number) => {
                json!({"format": format, "text": format.write(*number), "bar": number.clamp(0.0, 100.0).round()})
            }
            Cell::Text(text) => {
                json!({"format": format, "text": text::shorten(text, MOST_LETTERS / shrink), "bar": 0})
            }
        };
        let most = FIRST_ROWS.min(MOST_ROWS / shrink);
        let rows = self
            .kept(most)
            .iter()
            .map(|row| Value::from_iter(row.iter().zip(&self.columns).map(cell)));
        json!({"columns": self.columns, "rows": Value::from_iter(rows), "caption": self.caption(MOST_ROWS / shrink), "has_more": self.count > most})
    }

    /// For the scripts, with each text as its place among `texts`.
    pub fn data(&self, texts: &mut Texts, shrink: usize) -> Value {
        let mut cell = |cell: &Cell| match cell {
            Cell::Unknown => Value::Null,
            Cell::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
                json!(*number as i64)
            }
            Cell::Number(number) => json!(number),
            Cell::Text(text) => json!(texts.place(text)),
        };
        let rows = Vec::from_iter(
            self.kept(MOST_ROWS / shrink)
                .iter()
                .map(|row| Value::from_iter(row.iter().map(&mut cell))),
        );
        json!({"noun": self.noun, "columns": self.columns, "rows": rows, "caption": self.caption(MOST_ROWS / shrink)})
    }
}
