//! The agents that a trace recorded.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{Agent, Source};
use crate::base::error::Result;
use crate::trace::Reader;
use crate::trace::source::recorded_agent::RecordedAgent;

impl Agent {
    /// The agents of a process, by the value of `Field::Agent`.
    pub fn recorded_by(reader: &Reader) -> Result<BTreeMap<i64, Agent>> {
        Ok(reader
            .source
            .agents(true)?
            .into_iter()
            .map(|(id, recorded)| (id, Self::from_record(recorded)))
            .collect())
    }

    fn from_record(recorded: RecordedAgent) -> Self {
        let mut agent = Self::new(Source::Trace, recorded.gpu, recorded.properties);
        for (name, index) in [
            ("logical_node_id", recorded.logical_index),
            ("logical_node_type_id", recorded.type_index),
        ] {
            agent.derived.extend(index.map(|index| (name.into(), index.into())));
        }
        for name in ["workgroup_max_dim", "grid_max_dim"] {
            let axis = |axis: &str| {
                Some((axis.to_string(), agent.get(&format!("{name}_{axis}"))?.clone()))
            };
            let axes: Option<Map<_, _>> = ["x", "y", "z"].into_iter().map(axis).collect();
            agent.derived.extend(axes.map(|axes| (name.into(), axes.into())));
        }
        let text = |column: Option<String>, property: &str| {
            column.or(agent
                .get(property)
                .and_then(Value::as_str)
                .filter(|text| !text.is_empty())
                .map(String::from))
        };
        let sizes = agent.get("mem_banks").and_then(Value::as_array).into_iter().flatten();
        Self {
            kind: recorded.kind,
            name: text(recorded.name, "name").or(agent.name.clone()),
            product_name: text(recorded.product_name, "product_name"),
            model_name: text(recorded.model_name, "model_name"),
            vendor_name: text(recorded.vendor_name, "vendor_name"),
            visibility: agent.get("runtime_visibility").cloned(),
            memory_bytes: super::topology::memory_bytes(sizes.filter_map(Value::as_object)),
            ..agent
        }
    }
}
