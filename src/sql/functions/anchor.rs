use super::Function;
use crate::sqlite::{Body, Effect, Value};
use crate::trace::window::anchor::Anchor;

pub fn function() -> Function {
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
    }
}
