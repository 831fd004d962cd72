//! The table that describes all that SQL sees, itself included.

use serde_json::{Value, json};

use super::connection::views;
use super::tables::common::Table;
use super::{functions, tables};
use crate::sqlite::Body;
use crate::sqlite::table::{AnyTable, Argument, Description, Heading, Rows, columns};

pub struct Entry {
    name: &'static str,
    kind: &'static str,
    signature: String,
    about: &'static str,
    example: String,
    columns: Value,
}

pub fn table() -> Table<Entry> {
    Table {
        name: "rocprof_help",
        about: "Every table, view and function of the extension.",
        example: "SELECT signature, description FROM rocprof_help WHERE name LIKE '%pmc%'",
        arguments: Vec::new(),
        columns: columns![row: Entry;
            name Text "Its name" => row.name,
            kind Text "`table`, `view`, `function` or `aggregate`" => row.kind,
            signature Text "Its name with its arguments" => &row.signature,
            description Text "What it returns" => row.about,
            example Text "An example query" => &row.example,
            columns Text "A table's columns and arguments as a JSON list, each with its name, \
                type and description"
                => row.columns.clone(),
        ],
        rows: Rows::Listed(|_, _| Ok(entries().into())),
        partition: None,
    }
}

fn of_table(table: Description) -> Entry {
    let (Description { name, about, example, .. }, arguments) = (&table, &table.arguments);
    let names: Vec<_> = arguments.iter().map(|argument| argument.name).collect();
    let signature =
        if names.is_empty() { name.to_string() } else { format!("{name}({})", names.join(", ")) };
    let (shown, extra) = table.shown_and_extra();
    let column = |column: &Heading| {
        let kind = column.kind.name();
        let kind = if column.is_extra { format!("{kind}, extra") } else { kind.into() };
        json!({"name": column.name, "type": kind, "description": column.about})
    };
    let argument = |argument: &Argument| json!({"name": argument.name, "type": "argument", "description": argument.about});
    let columns = shown.iter().map(column).chain(arguments.iter().map(argument));
    let columns = columns.chain(extra.iter().map(column)).collect();
    Entry { name, kind: "table", signature, about, example: example.to_string(), columns }
}

fn entries() -> Vec<Entry> {
    let plain = |name, kind, signature: &str, about, example| Entry {
        name,
        kind,
        signature: signature.into(),
        about,
        example,
        columns: Value::Null,
    };
    let tables = tables::all().into_iter().map(|table| table.describe());
    let tables = tables.chain([table().describe()]).map(of_table);
    let views = views::all().map(|view| {
        plain(
            view.name,
            "view",
            view.name,
            view.about,
            format!("SELECT * FROM {} LIMIT 5", view.name),
        )
    });
    let functions = functions::all().into_iter().map(|function| {
        let kind = if matches!(function.body, Body::Scalar(_)) { "function" } else { "aggregate" };
        plain(function.name(), kind, function.signature, function.about, function.example.into())
    });
    tables.chain(views).chain(functions).collect()
}
