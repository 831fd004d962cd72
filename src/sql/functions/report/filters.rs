//! How the templates write numbers and names. What is unknown is a dash.

use std::collections::BTreeMap;

use minijinja::Environment;

use crate::base::text;

pub fn add_all(environment: &mut Environment) {
    let mut add = |name: &'static str, write: fn(f64) -> String| {
        environment.add_filter(name, move |number: Option<f64>| {
            let known = number.filter(|number| number.is_finite());
            known.map_or("–".into(), |number| write(number).replace(' ', "\u{a0}"))
        });
    };
    add("time", time);
    add("time_change", |change| signed(change, time));
    add("percent", percent);
    add("percent_change", |change| signed(change, percent));
    add("count", count);
    add("figure", figure);
    add("size", |bytes| text::size(bytes as i64));
    environment.add_filter("of", |part: Option<f64>, whole: Option<f64>| {
        Some(100.0 * part? / whole.filter(|whole| *whole > 0.0)?)
    });
    environment.add_filter("length_percent", |percent: Option<f64>| {
        format!("{:.1}%", percent.unwrap_or(0.0).abs().min(100.0))
    });
    environment.add_filter("shorten", |name: Option<String>, most: usize| {
        name.map_or("(unknown)".into(), |name| text::shorten(&name, most))
    });
    environment.add_filter("file_name", |path: String| {
        path.rsplit('/').next().unwrap_or_default().to_string()
    });
    environment.add_filter("commonest", |counts: Option<String>| commonest(&counts?));
}

fn time(nanoseconds: f64) -> String {
    text::duration(nanoseconds).replace("us", "µs")
}

fn percent(value: f64) -> String {
    format!("{value:.1}%")
}

fn signed(change: f64, write: fn(f64) -> String) -> String {
    format!("{}{}", if change < 0.0 { "−" } else { "+" }, write(change.abs()))
}

/// With thousands separators.
fn count(number: f64) -> String {
    let digits = format!("{number:.0}");
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// About three significant digits, without trailing zeros.
pub fn figure(number: f64) -> String {
    if number >= 100.0 || number == 0.0 {
        return count(number);
    }
    let decimals = (2.0 - number.abs().log10().floor()).clamp(1.0, 12.0) as usize;
    format!("{number:.decimals$}").trim_end_matches('0').trim_end_matches('.').into()
}

/// The key with the largest count in a JSON object.
fn commonest(counts: &str) -> Option<String> {
    let counts: BTreeMap<String, u64> = serde_json::from_str(counts).ok()?;
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(key, _)| key)
}
