//! The TEMP views of `sql/views.sql`, which keep the names and columns of ROCm's own.

use std::sync::Arc;

use crate::base::error::Result;
use crate::base::text;
use crate::device::Status;
use crate::formats::rocpd::is_anchor_table;
use crate::sqlite::Db;

pub struct View {
    pub name: &'static str,
    pub about: &'static str,
    pub select: &'static str,
}

/// In the file, each view is a paragraph: one comment line, then its statement.
pub fn all() -> impl Iterator<Item = View> {
    include_str!("../../../sql/views.sql").split("\n\n").filter_map(|paragraph| {
        let (about, statement) =
            paragraph.strip_prefix("-- ")?.split_once("\nCREATE TEMP VIEW ")?;
        let (name, select) = statement.split_once(" AS\n")?;
        Some(View { name, about, select: select.trim_end().trim_end_matches(';') })
    })
}

/// The names of a schema's tables and views, in lower case.
fn names_in(host: &Arc<Db>, schema: &str) -> Result<Vec<String>> {
    let rows =
        host.query(&format!("SELECT name FROM {}.sqlite_master", text::identifier(schema)))?;
    Ok(rows
        .iter()
        .filter_map(|row| Some(row[0].text("a name").ok()??.to_ascii_lowercase()))
        .collect())
}

/// The views that are not there, and the names that are left to a database that is no trace.
fn absent(host: &Arc<Db>) -> Result<(Vec<View>, Vec<&'static str>)> {
    let (present, mut taken) = (names_in(host, "temp")?, Vec::new());
    for schema in host.schemas()? {
        taken.extend(
            Some(names_in(host, &schema)?)
                .filter(|names| !names.iter().any(|name| is_anchor_table(name)))
                .into_iter()
                .flatten(),
        );
    }
    let among = |names: &[String], view: &View| names.iter().any(|name| name == view.name);
    let (left, missing): (Vec<_>, _) =
        all().filter(|view| !among(&present, view)).partition(|view| among(&taken, view));
    Ok((missing, left.iter().map(|view| view.name).collect()))
}

/// Makes the views that are not there.
pub fn install(host: &Arc<Db>) -> Result<()> {
    let (missing, _) = absent(host)?;
    // One transaction is quicker. SQLite refuses it while a statement writes, and that is no harm.
    let is_batched = !missing.is_empty() && host.execute("SAVEPOINT rocprof_views").is_ok();
    let made = missing.iter().try_for_each(|view| {
        host.execute(&format!("CREATE TEMP VIEW {} AS {}", view.name, view.select))
    });
    if is_batched {
        host.execute("RELEASE rocprof_views")?;
    }
    made
}

pub fn status(host: &Arc<Db>) -> Result<Status> {
    let (missing, left) = absent(host)?;
    let mut detail = format!(
        "{} of {} views are there",
        all().count() - missing.len() - left.len(),
        all().count()
    );
    if !left.is_empty() {
        detail +=
            &format!("; left to a database that already uses the name: {}", text::list(&left));
    }
    if !missing.is_empty() {
        detail += "; query_only or an authorizer forbids the others, or a rollback dropped them: \
            rocprof_open and rocprof_window put them back";
    }
    Ok(Status::new("views", if missing.is_empty() { "ok" } else { "missing" }, detail))
}
