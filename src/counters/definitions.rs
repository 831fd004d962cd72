//! Counter definitions, from ROCm's YAML in either layout or from a trace.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::expression::Expression;
use crate::base::error::{Error, Result, bail, error};
use crate::base::text;
use crate::device::Agent;
use crate::sqlite::read_text_file;
use crate::trace::source::counters::RecordedCounter;

#[derive(Clone)]
pub enum Body {
    /// A trace records no event number.
    Basic { block: Arc<str>, event: Option<i64> },
    /// The text, and what parsing it gave.
    Derived(String, Result<Expression>),
    /// An invalid definition. It affects only itself and the counters that use it.
    Broken(Error),
}

impl Body {
    pub(super) fn derived(text: &str) -> Self {
        Self::Derived(text.trim().into(), Expression::parse(text))
    }
}

#[derive(Clone)]
pub struct Definition {
    pub name: Arc<str>,
    pub description: Option<Arc<str>>,
    pub body: Body,
    /// A path, `trace` or `built-in`.
    pub origin: Arc<str>,
}

pub(super) type ByName = BTreeMap<Arc<str>, Arc<Definition>>;

/// The definitions of one source.
pub struct Definitions {
    pub origin: Arc<str>,
    /// How many counters its file names.
    pub count: usize,
    by_architecture: BTreeMap<String, ByName>,
    /// Reads those of an architecture, if these are the built-in counters.
    built_in: Option<fn(&str) -> Option<&'static ByName>>,
}

impl Definitions {
    fn new(origin: &str) -> Self {
        Self { origin: origin.into(), count: 0, by_architecture: BTreeMap::new(), built_in: None }
    }

    pub(super) fn built_in(origin: &str, of: fn(&str) -> Option<&'static ByName>) -> Self {
        Self { built_in: Some(of), ..Self::new(origin) }
    }

    pub fn is_core(&self) -> bool {
        self.built_in.is_some()
    }

    /// As in ROCm, the first definition of a name in one source counts.
    fn add<'a>(
        &mut self,
        name: &str,
        description: Option<&str>,
        architectures: impl IntoIterator<Item = &'a str>,
        body: Body,
    ) {
        let description = description.map(str::trim).filter(|text| !text.is_empty()).map(Arc::from);
        let definition = Arc::new(Definition {
            name: name.into(),
            description,
            body,
            origin: self.origin.clone(),
        });
        for architecture in architectures {
            let known =
                self.by_architecture.entry(architecture.trim().to_ascii_lowercase()).or_default();
            known.entry(definition.name.clone()).or_insert_with(|| definition.clone());
        }
    }

    pub fn of(&self, architecture: &str) -> impl Iterator<Item = &Arc<Definition>> {
        let built_in = || self.built_in?(architecture);
        let counters = self.by_architecture.get(architecture).or_else(built_in);
        counters.into_iter().flat_map(BTreeMap::values)
    }

    /// A copy in which some definitions of these architectures are replaced.
    pub(super) fn replacing<'a>(
        &self,
        architectures: impl Iterator<Item = &'a str>,
        replacement: impl Fn(&str, &Definition) -> Option<Arc<Definition>>,
    ) -> Self {
        let mut by_architecture = self.by_architecture.clone();
        for architecture in architectures {
            let replaced = self.of(architecture).map(|own| {
                (own.name.clone(), replacement(architecture, own).unwrap_or_else(|| own.clone()))
            });
            by_architecture.insert(architecture.into(), replaced.collect());
        }
        Self { origin: self.origin.clone(), by_architecture, ..*self }
    }

    /// The names whose definitions cannot be read, each with why.
    pub fn faults(&self) -> BTreeMap<&str, &Error> {
        let all = self.by_architecture.values().flat_map(BTreeMap::values);
        all.filter_map(|definition| match &definition.body {
            Body::Broken(fault) | Body::Derived(_, Err(fault)) => Some((&*definition.name, fault)),
            _ => None,
        })
        .collect()
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&path.to_string_lossy(), &read_text_file(path)?);
        read().map_err(|error| error.within(text::quote_path(path)))
    }

    fn parse(origin: &str, yaml: &str) -> Result<Self> {
        let (document, mut definitions) = (text::parse_yaml(yaml)?, Self::new(origin));
        if let Some(counters) =
            member(&document, "rocprofiler-sdk").and_then(|sdk| member(sdk, "counters")?.as_array())
        {
            for (counter, number) in counters.iter().zip(1..) {
                let name = member(counter, "name").and_then(Value::as_str);
                definitions.add_listed(
                    name.ok_or_else(|| error!("expected a name for counter {number} of the list"))?,
                    counter,
                );
            }
            return Ok(definitions);
        }
        for (name, counter) in document.as_object().into_iter().flatten() {
            let Some(variants) = member(counter, "architectures").and_then(Value::as_object) else {
                continue;
            };
            definitions.count += 1;
            variants.iter().for_each(|(names, variant)| {
                definitions.add(name, description(counter), names.split('/'), body(variant))
            });
        }
        if definitions.count == 0 {
            bail!(
                "expected counter definitions, as a list under 'rocprofiler-sdk: counters:' \
                    or as names with 'architectures:', but found neither"
            );
        }
        Ok(definitions)
    }

    fn add_listed(&mut self, name: &str, counter: &Value) {
        self.count += 1;
        let variants = member(counter, "definitions").map_or(&[Value::Null][..], one_or_many);
        for variant in variants {
            let architectures: Vec<_> = member(variant, "architectures")
                .map_or(&[][..], one_or_many)
                .iter()
                .filter_map(Value::as_str)
                .collect();
            if architectures.is_empty() {
                // It applies to no GPU, but `faults` still reports it.
                self.add(
                    name,
                    None,
                    [""],
                    Body::Broken(error!("expected 'definitions:', each with its 'architectures:'")),
                );
            }
            self.add(name, description(counter), architectures, body(variant));
        }
    }

    /// What processes recorded of the counters that they collected.
    pub fn recorded<'a>(
        counters: impl IntoIterator<Item = (&'a RecordedCounter, &'a BTreeMap<i64, Agent>)>,
    ) -> Self {
        let mut definitions = Self::new("trace");
        for (counter, agents) in counters {
            let body = match (&counter.expression, &counter.block) {
                (Some(expression), _) => Body::derived(expression),
                (None, Some(block)) => Body::Basic { block: block.as_str().into(), event: None },
                (None, None) => continue,
            };
            let architecture = counter.agent_id.and_then(|id| agents.get(&id)?.name.as_deref());
            if let Some(name) = &counter.name {
                definitions.add(name, counter.description.as_deref(), architecture, body);
            }
        }
        definitions
    }
}

/// A key's value, in whatever letter case the key was typed.
pub(super) fn member<'a>(map: &'a Value, key: &str) -> Option<&'a Value> {
    map.as_object()?
        .iter()
        .find(|(name, value)| name.eq_ignore_ascii_case(key) && !value.is_null())
        .map(|(_, value)| value)
}

pub(super) fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn description(counter: &Value) -> Option<&str> {
    member(counter, "description")?.as_str()
}

fn body(variant: &Value) -> Body {
    let block = member(variant, "block")
        .and_then(Value::as_str)
        .map(str::trim)
        .filter(|block| !block.is_empty());
    let event = member(variant, "event")
        .and_then(|event| event.as_i64().or_else(|| event.as_str()?.trim().parse().ok()));
    match (member(variant, "expression"), block, event) {
        (Some(Value::String(expression)), ..) if !expression.trim().is_empty() => {
            Body::derived(expression)
        }
        (Some(Value::Number(number)), ..) => Body::derived(&number.to_string()),
        (_, Some(block), Some(0..)) => {
            Body::Basic { block: block.to_ascii_uppercase().into(), event }
        }
        _ => Body::Broken(error!(
            "expected an 'expression:', or a 'block:' and a whole number as 'event:'"
        )),
    }
}
