use crate::analysis::compare::counters;
use crate::base::error::error;
use crate::report::kernel::Kernel;
use crate::sql::connection::Function;
use crate::sql::connection::sides::Sides;
use crate::sqlite::{Body, Effect};

pub fn function() -> Function {
    Function {
        signature: "rocprof_kernel_overview(pattern [, base])",
        about: "What limits the largest kernel of the open trace that matches a GLOB pattern or a part of \
            a name, as JSON text. With `base`, it also holds its rows of `rocprof_counter_diff`.",
        example: "SELECT length(rocprof_kernel_overview('paged_attention'))",
        arguments: 1..=2,
        effect: Effect::Reads,
        body: Body::Scalar(|connection, call| {
            let pattern = call.argument(0).text("pattern")?.unwrap_or("*");
            let mut kernel = Kernel::of(&connection.open_selection()?, pattern)?;
            if let Some(base) = call.argument(1).text("base")? {
                let mut rows = counters::rows(&Sides::against(connection, base).counters()?)?;
                rows.retain(|row| row.name == kernel.name);
                kernel.counter_changes = Some(rows);
            }
            let text = serde_json::to_string(&kernel);
            Ok(text.map_err(|cause| error!("the overview cannot be written: {cause}"))?.into())
        }),
    }
}
