use crate::base::error::{Result, bail};
use crate::sql::connection::Function;
use crate::sqlite::{Body, Effect, Value};
use crate::trace::settings::Settings;
use crate::trace::{Label, short_name};

pub fn all() -> Vec<Function> {
    vec![
        Function {
            signature: "rocprof_short_name(name)",
            about: "A kernel's bare name, demangled if necessary: no return type, namespaces, \
                template or call arguments, or `.kd`. A lambda gets the name of its enclosing \
                function.",
            example: "SELECT rocprof_short_name('void ns::scale<float>(float*) [clone .kd]')",
            arguments: 1..=1,
            effect: Effect::None,
            body: Body::Scalar(|_, call| Ok(call.argument(0).text("name")?.map(short_name).into())),
        },
        Function {
            signature: "rocprof_label(name)",
            about: "A kernel's name to read, of at most 60 characters: the short name, and what \
                tells a generic launcher's uses apart. It may improve between releases.",
            example: "SELECT rocprof_label('void ck_tile::kentry<2, ck_tile::FmhaFwdKernel<int>>()')",
            arguments: 1..=1,
            effect: Effect::None,
            body: Body::Scalar(|_, call| {
                let kernel = call.argument(0).text("name")?.map(Label::of_kernel);
                Ok(kernel.as_ref().and_then(Label::readable_name).map(|it| it.to_string()).into())
            }),
        },
        Function {
            signature: "rocprof_category(name)",
            about: "A kernel's category: `gemm`, `attention`, `convolution`, `normalization`, \
                `reduction`, `elementwise`, `collective`, `copy`, `other`, or one from \
                `rocprof_categorize`. It may improve between releases.",
            example: "SELECT rocprof_category('ncclDevKernel_Generic')",
            arguments: 1..=1,
            effect: Effect::Reads,
            body: Body::Scalar(|connection, call| {
                let kernel = call.argument(0).text("name")?.map(Label::of_kernel);
                let settings = connection.settings();
                Ok(kernel.as_ref().and_then(|it| settings.category(it)).map(String::from).into())
            }),
        },
        Function {
            signature: "rocprof_categorize([pattern, category])",
            about: "Gives a category, which may be a new word, to the kernels whose full name \
                matches a GLOB pattern, and returns the number of such rules. Later calls win. \
                With no arguments, it clears them.",
            example: "SELECT rocprof_categorize('*halo_exchange*', 'collective')",
            arguments: 0..=2,
            effect: Effect::Changes,
            body: Body::Scalar(|connection, call| {
                connection.adjust(|settings| categorize(settings, &call.arguments)).map(Value::from)
            }),
        },
        Function {
            signature: "rocprof_version()",
            about: "The extension's version.",
            example: "SELECT rocprof_version()",
            arguments: 0..=0,
            effect: Effect::None,
            body: Body::Scalar(|_, _| Ok(env!("CARGO_PKG_VERSION").into())),
        },
    ]
}

fn categorize(settings: &mut Settings, arguments: &[Value]) -> Result<usize> {
    let word = |value: &Value, name| match value.text(name)? {
        Some(text) if !text.trim().is_empty() => Ok(text.to_string()),
        _ => Err(value.unexpected(name, "text that is not empty")),
    };
    match arguments {
        [] => settings.categories.clear(),
        [pattern, category] => {
            let (pattern, category) = (word(pattern, "pattern")?, word(category, "category")?);
            settings.categories.retain(|(earlier, _)| *earlier != pattern);
            settings.categories.push((pattern, category.into()));
        }
        _ => bail!(
            "expected a pattern and a category, as in rocprof_categorize('*halo*', 'collective'), \
                or no arguments"
        ),
    }
    Ok(settings.categories.len())
}
