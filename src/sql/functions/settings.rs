use crate::sql::connection::Function;
use crate::sqlite::{Body, Effect, Value};
use crate::trace::window::anchor::Anchor;

pub fn all() -> Vec<Function> {
    vec![
        Function {
            signature: "rocprof_open(path, ...)",
            about: "Opens these files, folders, globs or `.rpdb` packages as the trace, without \
                copying them, and returns the number of processes. With no path, it goes back to \
                the main and attached databases.",
            example: "SELECT rocprof_open('after')",
            arguments: 0..=usize::MAX,
            effect: Effect::Changes,
            body: Body::Scalar(|connection, call| {
                let given = if call.arguments == [Value::Null] { &[][..] } else { &call.arguments };
                let paths = given.iter().map(|path| {
                    path.text("a path")?.ok_or_else(|| path.unexpected("a path", "text"))
                });
                connection.open(&paths.collect::<Result<Vec<_>, _>>()?).map(Value::from)
            }),
        },
        Function {
            signature: "rocprof_window(from, to [, mode])",
            about: "Limits every table and view to a time window, and returns its description. \
                With no bounds, it clears the window.",
            example: "SELECT rocprof_window('marker:decode', 'marker:decode')",
            arguments: 0..=3,
            effect: Effect::Changes,
            body: Body::Scalar(|connection, call| {
                connection.set_window([0, 1, 2].map(|index| call.argument(index))).map(Value::from)
            }),
        },
        Function {
            signature: "rocprof_load_definitions(path)",
            about: "Loads counter definitions from a YAML file, overriding earlier ones, and \
                returns the number of counters in the file.",
            example: "SELECT rocprof_load_definitions('my_counters.yaml')",
            arguments: 1..=1,
            effect: Effect::Changes,
            body: Body::Scalar(|connection, call| {
                let path = call.argument(0);
                connection
                    .load_definitions(
                        path.text("path")?.ok_or_else(|| path.unexpected("path", "text"))?,
                    )
                    .map(Value::from)
            }),
        },
        Function {
            signature: "rocprof_restrict()",
            about: "For servers: from now on this connection refuses every path argument, \
                export and change of setting. It cannot be undone.",
            example: "SELECT rocprof_restrict()",
            arguments: 0..=0,
            effect: Effect::Changes,
            body: Body::Scalar(|connection, _| {
                connection.restrict();
                Ok(true.into())
            }),
        },
        Function {
            signature: "rocprof_anchor([anchor])",
            about: "Sets what begins a step, wherever steps are used, and returns it: `marker:`, \
            `call:` or `kernel:`, and a GLOB pattern. With no anchor, it restores the default.",
            example: "SELECT rocprof_anchor('marker:decode')",
            arguments: 0..=1,
            effect: Effect::Changes,
            body: Body::Scalar(|connection, call| {
                connection.adjust(|settings| {
                    let anchor = call.argument(0).text("anchor")?.map(Anchor::parse).transpose()?;
                    settings.anchor = anchor.as_ref().map(Anchor::to_string);
                    Ok(Value::from(settings.anchor.clone()))
                })
            }),
        },
    ]
}
