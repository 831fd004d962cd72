//! The tables of a database.

use std::collections::BTreeMap;

use super::pages::create_table::{self, Columns};
use super::scan::{Layout, Scan, Wanted};
use super::transaction::ReadTransaction;
use crate::base::error::Result;
use crate::base::text::identifier;
use crate::sqlite::Value;

/// The root page and the SQL of each table, by name.
pub struct Schema(BTreeMap<String, (i64, String)>);

impl Schema {
    pub fn read(transaction: &ReadTransaction) -> Result<Self> {
        let names = ["type", "name", "tbl_name", "rootpage", "sql"].map(Into::into).into();
        let columns = Columns { names, rowid_alias: None, defaults: Vec::new() };
        let layout =
            Layout { name: "sqlite_master".into(), columns, root: Some(1), is_keyed_by_id: false };
        let wanted = ["type", "name", "rootpage", "sql"].map(Wanted::Required);
        let mut tables = BTreeMap::new();
        Scan::new(transaction, transaction.pages(), Some(&layout), &wanted)?.visit(
            |_| Ok(()),
            |row| {
                // A virtual table has no root page, and reading it would run some module's code.
                if let (b"table", Some(name), Some(root @ 1..)) =
                    (row.bytes(0), row.text(1), row.integer(2)?)
                {
                    tables.insert(name.into(), (root, row.text(3).unwrap_or_default().into()));
                }
                Ok(())
            },
        )?;
        Ok(Self(tables))
    }

    /// In order.
    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn has(&self, table: &str) -> bool {
        self.0.contains_key(table)
    }

    /// None if there is no such table.
    pub fn layout(&self, transaction: &ReadTransaction, table: &str) -> Result<Option<Layout>> {
        let Some((root, sql)) = self.0.get(table) else { return Ok(None) };
        let (Some(columns), Ok(root)) = (create_table::parse(sql), u32::try_from(*root)) else {
            return ask_sqlite(transaction, table).map(Some);
        };
        let is_keyed_by_id = columns
            .rowid_alias
            .is_some_and(|alias| columns.names[alias].eq_ignore_ascii_case("id"));
        Ok(Some(Layout { name: table.into(), columns, root: Some(root), is_keyed_by_id }))
    }
}

fn ask_sqlite(transaction: &ReadTransaction, table: &str) -> Result<Layout> {
    let (db, schema) = (&transaction.lock.db, identifier(&transaction.lock.schema));
    let info = db.query(&format!("PRAGMA {schema}.table_xinfo({})", identifier(table)))?;
    let column_name =
        |row: &Vec<Value>| row[1].text("a name").ok().flatten().unwrap_or_default().to_string();
    let is_keyed_by_id = info
        .iter()
        .any(|row| column_name(row).eq_ignore_ascii_case("id") && row[5] == Value::Integer(1));
    let names = info.iter().map(|row| column_name(row).into()).collect();
    let columns = Columns { names, rowid_alias: None, defaults: Vec::new() };
    Ok(Layout { name: table.into(), columns, root: None, is_keyed_by_id })
}
