//! Runs `queries.sql`, and remembers what each query gave or why it failed.

use std::collections::BTreeMap;

use crate::base::error::Result;
use crate::sql::connection::Connection;
use crate::sqlite::Value;

pub type Row = BTreeMap<String, minijinja::Value>;

/// A row from `name => value` pairs.
macro_rules! row {
    ($($name:ident => $value:expr),* $(,)?) => {
        Row::from([$((stringify!($name).to_string(), minijinja::Value::from($value))),*])
    };
}
pub(super) use row;

pub fn text<'a>(row: &'a Row, column: &str) -> Option<&'a str> {
    row.get(column)?.as_str()
}

pub fn number(row: &Row, column: &str) -> Option<f64> {
    f64::try_from(row.get(column)?.clone()).ok()
}

pub fn list(rows: impl IntoIterator<Item = Row>) -> minijinja::Value {
    rows.into_iter().map(minijinja::Value::from).collect::<Vec<_>>().into()
}

#[derive(Default)]
pub struct Results {
    rows: BTreeMap<&'static str, Vec<Row>>,
    failures: Row,
}

impl Results {
    pub fn gather(connection: &Connection) -> Result<Self> {
        let mut results = Self::default();
        let queries = (include_str!("queries.sql").split("\n\n"))
            .filter_map(|paragraph| paragraph.strip_prefix("-- name: ")?.split_once('\n'));
        for (heading, sql) in queries {
            let (name, condition) = heading.split_once(", ").unwrap_or((heading, ""));
            let needed = condition.strip_prefix("if ");
            let is_idle = needed.is_some_and(|other| results.rows(other).is_empty());
            results.add(name, if is_idle { Ok(Vec::new()) } else { run(connection, sql) })?;
        }
        Ok(results)
    }

    /// A failure is kept for the page to show, unless it is an interrupt.
    pub fn add(&mut self, name: &'static str, rows: Result<Vec<Row>>) -> Result<()> {
        let (rows, failure) = match rows {
            Ok(rows) => (rows, ().into()),
            Err(cause) if cause.is_interrupted() => return Err(cause),
            Err(cause) => (Vec::new(), cause.to_string().into()),
        };
        self.rows.insert(name, rows);
        self.failures.insert(name.into(), failure);
        Ok(())
    }

    pub fn rows(&self, name: &str) -> &[Row] {
        self.rows.get(name).map_or(&[], Vec::as_slice)
    }

    /// Each query's rows under its name, and its error or none under that name in `failed`.
    pub fn into_context(self) -> BTreeMap<&'static str, minijinja::Value> {
        let lists = self.rows.into_iter().map(|(name, rows)| (name, list(rows)));
        lists.chain([("failed", self.failures.into())]).collect()
    }
}

fn run(connection: &Connection, sql: &str) -> Result<Vec<Row>> {
    let mut statement = connection.host.prepare(sql)?;

    let (columns, mut rows) = (statement.columns(), Vec::new());
    while statement.step()? {
        let names = columns.iter().map(|(name, _)| name.clone());
        rows.push(names.zip(statement.values().map(template_value)).collect());
    }
    Ok(rows)
}

fn template_value(value: Value) -> minijinja::Value {
    match value {
        Value::Integer(number) => number.into(),
        Value::Real(number) => number.into(),
        Value::Text(text) => text.replace('\0', "\u{fffd}").into(),
        Value::Null | Value::Blob(_) => ().into(),
    }
}
