//! Reading counter sets: a list of names, or a rocprofv3 input file in txt, YAML or JSON.

use serde_json::Value;

use super::Catalog;
use super::definitions::{member, one_or_many};
use crate::base::error::{Result, bail, error};
use crate::base::{limits, text};
use crate::sqlite;

/// One name of a set.
#[derive(Clone, Debug)]
pub struct Request {
    /// As it was written, without any `:device=N`.
    pub name: String,
    /// The only agent that it is for.
    pub agent: Option<i64>,
}

pub type Pass = Vec<Request>;

/// The names of a pass that are for a catalog's GPU.
pub fn requests_for<'a>(
    catalog: &Catalog,
    pass: &'a Pass,
) -> impl Iterator<Item = &'a Request> + use<'a> {
    let gpu = catalog.agent.gpu;
    pass.iter().filter(move |request| request.agent.is_none() || request.agent == gpu)
}

pub fn from_argument(counters: &sqlite::Value) -> Result<Vec<Pass>> {
    let missing =
        || error!("expected counters, but found NULL, which readfile gives for a missing file");
    parse(counters.content("counters")?.ok_or_else(missing)?)
}

/// The passes of a set. None of them is empty.
pub fn parse(content: &[u8]) -> Result<Vec<Pass>> {
    text::check_size(content.len() as u64)?;
    let content = text::decode(content).replace("\r\n", "\n");
    let uncommented =
        content.split(['\n', '\r']).map(|line| line.split('#').next().unwrap_or_default().trim());
    let lines: Vec<(&str, usize)> =
        uncommented.zip(1..).filter(|(line, _)| !line.is_empty()).collect();
    let has = |key| {
        lines
            .iter()
            .any(|(line, _)| keyed(line).is_some_and(|(found, _)| found.eq_ignore_ascii_case(key)))
    };
    let mut passes =
        if has("jobs") || lines.first().is_some_and(|(line, _)| line.starts_with(['[', '{'])) {
            structured(&text::parse_yaml(&content)?)?
        } else if has("pmc") {
            lines
                .iter()
                .map(|(line, number)| {
                    txt_line(line).map_err(|error| error.within(format!("line {number}")))
                })
                .collect::<Result<_>>()?
        } else {
            vec![names(&lines.iter().map(|(line, _)| *line).collect::<Vec<_>>().join(" "))?]
        };
    passes.retain(|pass| !pass.is_empty());
    check_count(passes.iter().map(Vec::len).sum())?;
    Ok(passes)
}

pub(super) fn check_count(count: usize) -> Result<()> {
    if count > limits::COUNTER_SET_NAMES {
        bail!(
            "expected at most {} names in a counter set, but found {count}",
            limits::COUNTER_SET_NAMES
        );
    }
    Ok(())
}

/// The key and the rest of a line such as `pmc : A B`.
fn keyed(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once(':').filter(|(_, rest)| !rest.starts_with("device="))?;
    Some((key.trim_matches([' ', '\t', '"', '\'']), rest))
}

fn txt_line(line: &str) -> Result<Pass> {
    match keyed(line) {
        Some((key, rest)) if key.eq_ignore_ascii_case("pmc") => names(rest),
        // Such as gpu:, range: and kernel:.
        Some((key, _)) if !key.to_ascii_lowercase().ends_with("pmc") => Ok(Vec::new()),
        // rocprofv3 would skip it, and so never collect what is probably meant as counters.
        _ => {
            bail!("expected a line that starts with 'pmc:' or '#', but found {}", text::quote(line))
        }
    }
}

fn names(list: &str) -> Result<Pass> {
    let is_separator = |letter: char| letter.is_whitespace() || ",;\"'".contains(letter);
    list.split(is_separator)
        .filter(|word| !word.is_empty())
        .take(limits::COUNTER_SET_NAMES + 1)
        .map(request)
        .collect()
}

fn request(word: &str) -> Result<Request> {
    let Some((name, qualifier)) = word.split_once(':') else {
        return Ok(Request { name: word.into(), agent: None });
    };
    let agent = qualifier
        .strip_prefix("device=")
        .and_then(|agent| agent.parse::<u32>().ok())
        .filter(|_| !name.is_empty());
    let agent = agent
        .ok_or_else(|| error!("expected NAME or NAME:device=N, but found {}", text::quote(word)))?;
    Ok(Request { name: name.into(), agent: Some(agent.into()) })
}

fn listed(list: &Value) -> Result<Pass> {
    let item = |item: &Value| {
        names(item.as_str().ok_or_else(|| {
            error!("expected a counter's name, but found {}", text::quote(&item.to_string()))
        })?)
    };
    Ok(one_or_many(list).iter().map(item).collect::<Result<Vec<_>>>()?.concat())
}

fn structured(document: &Value) -> Result<Vec<Pass>> {
    if let Value::Array(items) = document {
        return if items.iter().all(Value::is_array) {
            items.iter().map(listed).collect()
        } else {
            Ok(vec![listed(document)?])
        };
    }
    let entries = member(document, "jobs")
        .ok_or_else(|| error!("expected a list of names, or 'jobs:' each with its 'pmc:'"))?;
    let mut passes = Vec::new();
    for entry in one_or_many(entries) {
        if !entry.is_object() {
            bail!(
                "expected each job to have options such as 'pmc:', but found {}",
                text::quote(&entry.to_string())
            );
        }
        for group in member(entry, "pmc")
            .into_iter()
            .chain(member(entry, "pmc_groups").map_or(&[][..], one_or_many))
        {
            passes.push(listed(group)?);
        }
    }
    Ok(passes)
}
