//! From the page's data to its HTML.

use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::figures;
use super::table::{MOST_ROWS, Tables, Texts};
use crate::base::error::{Result, error};
use crate::base::{limits, text};

const TEMPLATE: &str = concat!(
    include_str!("html/parts.html"),
    include_str!("html/head.html"),
    include_str!("html/verdict.html"),
    include_str!("html/inside.html"),
    include_str!("html/steps.html"),
    include_str!("html/end.html"),
);

/// Each comes after those that it imports.
const MODULES: [&str; 10] = [
    include_str!("scripts/figures.js"),
    include_str!("scripts/dom.js"),
    include_str!("scripts/table.js"),
    include_str!("scripts/roofline.js"),
    include_str!("scripts/steps.js"),
    include_str!("scripts/flame.js"),
    include_str!("scripts/slices.js"),
    include_str!("scripts/paint.js"),
    include_str!("scripts/timeline.js"),
    include_str!("scripts/main.js"),
];

/// The modules as one. They import only each other, by name and on one line.
fn script() -> String {
    let code = MODULES.iter().flat_map(|it| it.lines()).filter(|line| !line.starts_with("import "));
    Vec::from_iter(code.map(|line| line.strip_prefix("export ").unwrap_or(line))).join("\n")
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let writers = [figures::time, figures::percent, figures::count];
    for (name, write) in ["time", "percent", "count"].into_iter().zip(writers) {
        environment.add_filter(name, move |number: Option<f64>| {
            number.filter(|it| it.is_finite()).map_or("–".into(), write)
        });
    }
    environment.add_filter("counted", |count: u64, noun: String| text::counted(count, &noun));
    environment.add_filter("shorten", |name: Option<String>, most: usize| {
        name.map_or("(unknown)".into(), |name| text::shorten(&name, most))
    });
    environment
}

/// `drawn` gives the data of the charts. It and the tables are divided until the page fits.
pub fn html(
    page: &impl Serialize,
    tables: &Tables,
    drawn: impl Fn(&mut Texts, usize) -> Value,
) -> Result<String> {
    let (script, environment, mut shrink) = (script(), environment(), 1);
    let hash = BASE64_STANDARD.encode(Sha256::digest(&script));
    loop {
        let mut texts = Texts::default();
        let rows = Vec::from_iter(tables.0.iter().map(|table| table.data(&mut texts, shrink)));
        let mut data = drawn(&mut texts, shrink);
        (data["tables"], data["texts"]) = (rows.into(), json!(texts.all));
        let context = context! {
            page => Serde(page),
            tables => Serde(Vec::from_iter(tables.0.iter().map(|table| table.first_rows(shrink)))),
            // With no `<`, nothing in it can end its element.
            data => data.to_string().replace('<', "\\u003c"),
            style => include_str!("html/style.css"),
            script => &script,
            hash => &hash,
            version => env!("CARGO_PKG_VERSION"),
        };
        // The name's ending turns escaping on.
        let html = environment.render_named_str("report.html", TEMPLATE, context);
        let html = html.map_err(|cause| error!("the report cannot be rendered: {cause}"))?;
        if html.len() <= limits::PAGE_BYTES || 2 * shrink > MOST_ROWS {
            return Ok(text::show_direction_marks(&html));
        }
        shrink *= 2;
    }
}
