use crate::analysis::compare::verdict::{self, DEFAULT_THRESHOLD};
use crate::base::error::{Result, error};
use crate::report::overview::Overview;
use crate::sql::connection::sides::Sides;
use crate::sql::connection::{Connection, Function};
use crate::sqlite::{Body, Effect};

pub fn function() -> Function {
    Function {
        signature: "rocprof_overview([base])",
        about: "What limits the open trace, its steps, top kernels and findings, as JSON text. \
            With `base`, it also holds the rows of `rocprof_compare`.",
        example: "SELECT length(rocprof_overview())",
        arguments: 0..=1,
        effect: Effect::Reads,
        body: Body::Scalar(|connection, call| {
            let comparison =
                call.argument(0).text("base")?.map(|base| compare(connection, base)).transpose()?;
            let text = serde_json::to_string(&Overview {
                comparison,
                ..Overview::of(&connection.open_selection()?, connection.window_if_set())?
            });
            Ok(text.map_err(|cause| error!("the overview cannot be written: {cause}"))?.into())
        }),
    }
}

/// The open trace against a base.
pub fn compare(connection: &Connection, base: &str) -> Result<Vec<verdict::Row>> {
    Ok(verdict::rows(
        Sides::against(connection, base).figures()?.each_ref(),
        DEFAULT_THRESHOLD,
        None,
    ))
}
