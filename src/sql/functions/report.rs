use super::overview;
use crate::report::page;
use crate::sql::connection::Function;
use crate::sqlite::{Body, Effect};

pub fn function() -> Function {
    Function {
        signature: "rocprof_report([base])",
        about: "One offline HTML page about the open trace and window, as text, for `writefile`. \
            With `base`, it also shows the rows of `rocprof_compare`. A section whose data cannot \
            be read says why.",
        example: "SELECT length(rocprof_report('before'))",
        arguments: 0..=1,
        effect: Effect::Reads,
        body: Body::Scalar(|connection, call| {
            let compare = |base| overview::compare(connection, base).map(|rows| (base, rows));
            let comparison = call.argument(0).text("base")?.map(compare).transpose()?;
            page::write(&connection.open_selection()?, connection.window_if_set(), comparison)
                .map(Into::into)
        }),
    }
}
