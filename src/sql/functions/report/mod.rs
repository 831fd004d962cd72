//! The report: the overview and `queries.sql` give its figures, and the templates in `page/` lay them out.

mod collectives;
mod filters;
mod queries;
mod roofline;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};

use self::queries::Results;
use super::overview;
use crate::base::error::{Result, error};
use crate::base::text;
use crate::sql::connection::{Connection, Function};
use crate::sqlite::{Body, Effect, Value};

const PAGE: &str = concat!(
    include_str!("page/parts.html"),
    include_str!("page/head.html"),
    include_str!("page/style.css"),
    include_str!("page/verdict.html"),
    include_str!("page/time.html"),
    include_str!("page/work.html"),
    include_str!("page/inside.html"),
    include_str!("page/end.html"),
);

pub fn function() -> Function {
    Function {
        signature: "rocprof_report([base])",
        about: "One self-contained HTML report of the open trace and window, as text, for \
            `writefile`. With `base`, it also shows the rows of `rocprof_compare`. A section \
            whose data cannot be read says why.",
        example: "SELECT length(rocprof_report('before'))",
        arguments: 0..=1,
        effect: Effect::Reads,
        body: Body::Scalar(|connection, call| {
            report(connection, call.argument(0).text("base")?).map(Value::from)
        }),
    }
}

fn report(connection: &Connection, base: Option<&str>) -> Result<String> {
    let comparison = base.map(|base| overview::compare(connection, base)).transpose()?;
    connection.open_selection()?;
    let (overview, failure) = match overview::of(connection) {
        Err(cause) if cause.is_interrupted() => return Err(cause),
        Err(cause) => (None, Some(cause.to_string())),
        Ok(overview) => (Some(overview), None),
    };
    let mut results = Results::gather(connection)?;
    let has_collectives = (results.rows("categories").iter())
        .any(|row| queries::text(row, "name") == Some("collective"));
    let (kinds, late) = match has_collectives.then(|| collectives::summarize(connection)) {
        Some(Ok((kinds, late))) => (Ok(kinds), late),
        Some(Err(cause)) => (Err(cause), Vec::new()),
        None => (Ok(Vec::new()), Vec::new()),
    };
    results.add("collectives", kinds)?;
    results.add("late", Ok(late))?;
    let chart = roofline::chart(results.rows("roofline"), results.rows("peaks"));

    let mut context = results.into_context();
    context.extend([
        ("chart", chart.map_or(().into(), minijinja::Value::from)),
        ("base", base.map_or(().into(), minijinja::Value::from)),
        ("window", connection.describe_window().into()),
        ("overview", Serde(&overview).into()),
        ("overview_failure", failure.into()),
        ("comparison", Serde(&comparison).into()),
        ("version", env!("CARGO_PKG_VERSION").into()),
    ]);
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    filters::add_all(&mut environment);
    // The name's ending turns escaping on.
    environment
        .render_named_str("report.html", PAGE, context)
        .map(|page| text::show_direction_marks(&page))
        .map_err(|cause| error!("the report cannot be rendered: {cause}"))
}
