//! What records refer to: agents, symbols, counters and the names of operations.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::base::error::Result;
use crate::base::memory::{Grow, concatenate};
use crate::storage::json::scalar::bits;
use crate::storage::json::{Cursor, Document, Elements};
use crate::trace::source::counters::RecordedCounter;
use crate::trace::source::recorded_agent::{RecordedAgent, is_figure};

/// It is read as in a record, so that a rewritten `8.0` or `"8"` matches on both sides.
pub fn number(value: &Value) -> Option<i64> {
    bits(value.to_string().as_bytes())
}

fn id(value: &Value) -> Option<i64> {
    number(value.get("handle").unwrap_or(value))
}

pub fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

struct Picker<T> {
    keys: &'static [&'static str],
    make: fn(Value) -> Option<T>,
    made: Vec<T>,
}

impl<T: Send> Elements for Picker<T> {
    type Part = Vec<T>;

    fn read(&mut self, cursor: &mut Cursor) -> Result<()> {
        let mut picked = Map::new();
        cursor.object(|cursor, key| match self.keys.iter().find(|it| it.as_bytes() == key) {
            Some(key) => cursor.value().map(|value| drop(picked.insert((*key).into(), value))),
            None => cursor.skip(),
        })?;
        (self.make)(picked.into()).map_or(Ok(()), |item| self.made.try_push(item))
    }

    fn finish(&mut self) -> Result<Vec<T>> {
        Ok(std::mem::take(&mut self.made))
    }
}

/// What `make` makes of some keys of each object in an array.
pub fn pick<T: Send>(
    document: &mut Document,
    keys: &'static [&'static str],
    make: fn(Value) -> Option<T>,
) -> Result<Vec<T>> {
    concatenate(document.elements(|| Picker { keys, make, made: Vec::new() })?)
}

pub struct Symbol {
    pub name: Option<Arc<str>>,
    pub mangled_name: Option<Arc<str>>,
    /// In the order of `Field::REGISTERS`.
    pub registers: [Option<i64>; 3],
}

pub fn symbols(document: &mut Document) -> Result<Vec<(i64, Symbol)>> {
    const KEYS: [&str; 6] = [
        "kernel_id",
        "formatted_kernel_name",
        "kernel_name",
        "arch_vgpr_count",
        "accum_vgpr_count",
        "sgpr_count",
    ];
    pick(document, &KEYS, |symbol| {
        let [kernel_id, name, mangled_name, registers @ ..] = KEYS.map(|key| &symbol[key]);
        let symbol = Symbol {
            name: Some(text(name).or(text(mangled_name))?.into()),
            mangled_name: text(mangled_name).map(Arc::from),
            registers: registers.map(number),
        };
        Some((id(kernel_id)?, symbol))
    })
}

pub fn counters(document: &mut Document) -> Result<Vec<(i64, RecordedCounter)>> {
    pick(document, &["id", "agent_id", "name", "block", "expression", "description"], |counter| {
        let owned = |key| text(&counter[key]).map(String::from);
        let recorded = RecordedCounter {
            name: owned("name").map(Arc::from),
            agent_id: id(&counter["agent_id"]),
            block: owned("block"),
            expression: owned("expression"),
            description: owned("description"),
        };
        Some((id(&counter["id"])?, recorded))
    })
}

/// Markers' messages, each with its correlation id.
pub fn messages(document: &mut Document) -> Result<Vec<(i64, String)>> {
    pick(document, &["key", "value"], |it| Some((id(&it["key"])?, text(&it["value"])?.into())))
}

/// For each kind of record, its name and those of its operations.
pub fn kinds(document: &mut Document) -> Result<Vec<Value>> {
    pick(document, &["kind", "operations"], Some)
}

pub fn agents(document: &mut Document) -> Result<Vec<(i64, RecordedAgent)>> {
    let (mut agents, mut gpus) = (Vec::new(), 0);
    document.array(|document| {
        let agent = document.properties(is_figure)?;
        let (owned, kind) = (|key| text(&agent[key]).map(String::from), number(&agent["type"]));
        let type_index = number(&agent["logical_node_type_id"]);
        let recorded = RecordedAgent {
            kind: match kind {
                Some(1) => Some("CPU".into()),
                Some(2) => Some("GPU".into()),
                _ => None,
            },
            gpu: (kind == Some(2)).then(|| type_index.unwrap_or(gpus)),
            logical_index: number(&agent["logical_node_id"]),
            type_index,
            name: owned("name"),
            product_name: owned("product_name"),
            model_name: owned("model_name"),
            vendor_name: owned("vendor_name"),
            properties: agent.as_object().cloned().unwrap_or_default(),
        };
        gpus += i64::from(kind == Some(2));
        id(&agent["id"]).map_or(Ok(()), |id| agents.try_push((id, recorded)))
    })?;
    Ok(agents)
}
