use std::sync::Arc;

use super::new_file;
use crate::analysis::compare::measured;
use crate::analysis::kernels::roofline::means;
use crate::base::error::{Error, Result};
use crate::base::text::identifier;
use crate::formats::export::{APPLICATION_ID, FORMAT_VERSION, counters, figures};
use crate::sql::connection::{Connection, Function, views};
use crate::sqlite::{Body, Db, Effect, Value};

/// Exported without their `rocprof_`, so that they never hide the live ones.
const TABLES: [&str; 9] = [
    "summary",
    "summary_by_rank",
    "processes",
    "utilization",
    "timeline",
    "imbalance",
    "findings",
    "steps",
    "step_kinds",
];
/// An export is passed on, and a command's arguments may hold secrets.
const PROCESS_COLUMNS: &str =
    "process, rank, pid, hostname, program AS command, pass, path, start_ns, end_ns";
/// Each gives a table `summary_by_...`.
const GROUPINGS: [&str; 2] = ["label", "category"];
/// These read arguments, counters and PC samples, whose faults should not cost the other tables.
const OPTIONAL_TABLES: [&str; 8] = [
    "operators",
    "efficiency",
    "collectives",
    "occupancy",
    "roofline",
    "speed_of_light",
    "hotspots",
    "instructions",
];

pub fn function() -> Function {
    Function {
        signature: "rocprof_export(path)",
        about: "Writes the views and the main results as plain tables into a new SQLite \
            file, for tools that cannot load extensions. Returns the number of tables; its table \
            `export_omissions` names any that could not be computed. It never overwrites.",
        example: "SELECT rocprof_export('summary.db')",
        arguments: 1..=1,
        effect: Effect::Changes,
        body: Body::Scalar(|connection, call| {
            let path = new_file::path(connection, call.argument(0))?;
            new_file::write(path, |draft| write_tables(connection, &Db::open_draft(draft, path)?))
                .map(Value::from)
        }),
    }
}

fn write_tables(connection: &Connection, file: &Arc<Db>) -> Result<usize> {
    file.execute("PRAGMA journal_mode = OFF")?;
    file.execute("BEGIN")?;
    file.execute(&format!("PRAGMA application_id = {APPLICATION_ID}"))?;
    file.execute(&format!("PRAGMA user_version = {FORMAT_VERSION}"))?;
    file.execute(
        "CREATE TABLE export_info (format_version INTEGER, extension_version TEXT, \
        time_window TEXT)",
    )?;
    let mut info = file.prepare("INSERT INTO export_info VALUES (?, ?, ?)")?;
    info.restart([
        FORMAT_VERSION.into(),
        env!("CARGO_PKG_VERSION").into(),
        connection.describe_window().into(),
    ])?;
    info.step()?;
    file.execute("CREATE TABLE export_omissions (table_name TEXT, error TEXT)")?;
    let live = |name: &str| {
        let columns = if name == "processes" { PROCESS_COLUMNS } else { "*" };
        (name.to_string(), format!("SELECT {columns} FROM main.rocprof_{name}"))
    };
    let grouped = |names| {
        let select = format!("SELECT * FROM main.rocprof_summary WHERE names = '{names}'");
        (format!("summary_by_{names}"), select)
    };
    // From the views' own text, since they may be absent, or their names taken.
    let views = views::all().map(|view| (view.name.to_string(), view.select.to_string()));
    let mut count = figures::write(&measured::of_trace(&connection.open_selection()?)?, file)?;
    for (name, select) in views.chain(TABLES.map(live)).chain(GROUPINGS.map(grouped)) {
        copy(&connection.host, &select, file, &name)??;
        count += 1;
    }
    for (name, select) in OPTIONAL_TABLES.map(live) {
        match copy(&connection.host, &select, file, &name)? {
            Ok(()) => count += 1,
            Err(error) if error.is_interrupted() => return Err(error),
            Err(error) => omit(file, &name, &error)?,
        }
    }
    match means::of_kernels(&connection.open_selection()?) {
        Ok(kernels) => count += counters::write(&kernels, file).map(|()| 1)?,
        Err(error) if error.is_interrupted() => return Err(error),
        Err(error) => omit(file, counters::TABLE, &error)?,
    }
    file.execute("COMMIT").map(|()| count)
}

/// The table is dropped, since an empty one would say that nothing was recorded.
fn omit(file: &Arc<Db>, table: &str, error: &Error) -> Result<()> {
    file.execute(&format!("DROP TABLE IF EXISTS {table}"))?;
    let mut insert = file.prepare("INSERT INTO export_omissions VALUES (?, ?)")?;
    insert.restart([table.into(), error.to_string().into()])?;
    insert.step().map(drop)
}

/// The inner error is one of computing the rows.
fn copy(host: &Arc<Db>, select: &str, file: &Arc<Db>, table: &str) -> Result<Result<()>> {
    let mut rows = host.prepare(select)?;
    let columns: Vec<_> =
        rows.columns().iter().map(|(name, kind)| format!("{} {kind}", identifier(name))).collect();
    file.execute(&format!("CREATE TABLE {table} ({})", columns.join(", ")))?;
    let mut insert = file.prepare(&format!(
        "INSERT INTO {table} VALUES ({})",
        vec!["?"; columns.len()].join(", ")
    ))?;
    loop {
        match rows.step() {
            Ok(true) => insert.restart(rows.values())?,
            end => return Ok(end.map(drop)),
        }
        insert.step()?;
    }
}
