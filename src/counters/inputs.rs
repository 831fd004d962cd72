//! The `values` of `counter_eval`: a JSON object of numbers and lists.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;

use super::expression::{Layout, Values};
use crate::base::error::{Result, bail, error};
use crate::base::memory::room_for_tree;
use crate::base::{limits, text};
use crate::device::blocks::{self, Axes, Dimension};

/// Each member's name and content, in the order in which they are written.
#[derive(Default)]
pub struct Inputs<'a>(pub Vec<(Cow<'a, str>, Value)>);

impl<'de> Deserialize<'de> for Inputs<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Name<'a>(#[serde(borrow)] Cow<'a, str>);
        struct Members;
        impl<'de> Visitor<'de> for Members {
            type Value = Inputs<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut members = Vec::new();
                while let Some((Name(name), value)) = map.next_entry()? {
                    members.push((name, value));
                }
                Ok(Inputs(members))
            }
        }
        deserializer.deserialize_map(Members)
    }
}

impl<'a> Inputs<'a> {
    pub fn parse(json: &'a str) -> Result<Self> {
        if json.len() > limits::VALUES_BYTES {
            bail!(
                "expected values of at most {} MiB, but found {} bytes",
                limits::VALUES_BYTES >> 20,
                json.len()
            );
        }
        room_for_tree(json.as_bytes())?;
        serde_json::from_str(json).map_err(|cause| {
            error!(
                r#"expected values to be a JSON object such as {{"SQ_WAVES": [1, 2]}}, but {}"#,
                text::shorten(&cause.to_string(), 200)
            )
        })
    }

    /// The values of the member at a position, or None if it is null or holds a null.
    pub fn values(&self, position: usize) -> Result<Option<Values>> {
        let (name, content) = &self.0[position];
        convert(content)
            .map_err(|error| error.within(format!("the value of {}", text::quote(name))))
    }
}

/// JSON that `json_group_object` has wrapped in a string, or else the value itself.
fn unwrap_text(content: &Value) -> Cow<'_, Value> {
    content
        .as_str()
        .and_then(|json| serde_json::from_str(json).ok())
        .map_or(Cow::Borrowed(content), Cow::Owned)
}

fn convert(content: &Value) -> Result<Option<Values>> {
    let content = unwrap_text(content);
    let (list, axes) = match &*content {
        Value::Null => return Ok(None),
        Value::Number(number) => return Ok(number.as_f64().map(Values::One)),
        Value::Object(members) => (
            members.get("values").map(unwrap_text),
            members.get("dimensions").and_then(Value::as_str),
        ),
        list => (Some(Cow::Borrowed(list)), None),
    };
    let is_valid = |items: &&Vec<Value>| {
        !items.is_empty() && items.iter().all(|item| item.is_number() || item.is_null())
    };
    let Some(items) = list.as_deref().and_then(Value::as_array).filter(is_valid) else {
        let found = text::quote(&content.to_string());
        bail!(
            "expected a number, a list of numbers or {}, but found {found}",
            r#"{"dimensions": "XCC=2", "values": [1, 2]}"#
        );
    };
    if items.len() > limits::LIST_VALUES {
        bail!("expected at most {} values, but found {}", limits::LIST_VALUES, items.len());
    }
    let layout = match axes.map(parse_axes).transpose()? {
        Some(axes) if blocks::size(&axes) != items.len() => {
            bail!(
                "expected {} values for {}, but found {}",
                blocks::size(&axes),
                blocks::describe(&axes),
                items.len()
            )
        }
        axes => axes.map_or(Layout::Plain, Layout::known),
    };
    Ok(items
        .iter()
        .map(Value::as_f64)
        .collect::<Option<_>>()
        .map(|values| Values::new(values, layout.into())))
}

/// Reads `XCC=2 SHADER_ENGINE=3`.
fn parse_axes(dimensions: &str) -> Result<Axes> {
    let mut axes = Axes::new();
    for axis in dimensions.split([' ', ',']).filter(|axis| !axis.is_empty()) {
        let (name, extent) = axis.split_once('=').unwrap_or((axis, ""));
        let dimension =
            text::choose("a dimension", name.trim_start_matches("DIMENSION_"), &Dimension::NAMES)?;
        match extent.parse() {
            Ok(extent @ 1..) if axes.iter().all(|(other, _)| *other != dimension) => {
                axes.push((dimension, extent))
            }
            _ => bail!(
                "expected each dimension once and with its extent, such as XCC=2, but found {}",
                text::quote(axis)
            ),
        }
    }
    Ok(axes)
}
