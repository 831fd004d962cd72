//! The agents of `agent_info`, and the three ways in which events refer to them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use crate::base::error::{Fault, Result};
use crate::base::memory::Grow;
use crate::base::text;
use crate::base::workers::Workers;
use crate::formats::gpu_numbers::{self, FIRST_CPU, FIRST_GPU};
use crate::storage::csv::{Column, Row, Table};
use crate::trace::source::recorded_agent::{RecordedAgent, is_figure};

const TEXT_PROPERTIES: [&str; 4] = ["name", "vendor_name", "product_name", "model_name"];

/// The value of `Field::Agent` for a field.
#[inline]
pub fn key(row: &Row, column: Option<Column>) -> Result<Option<i64>> {
    let Some(column) = column else { return Ok(None) };
    let text = row.text(column);
    let (first, number) = match text.trim_ascii() {
        [b'A', b'g', b'e', b'n', b't', b' ', digit @ b'0'..=b'9'] => {
            return Ok(Some((digit - b'0').into()));
        }
        [] | [b'0'..=b'9', ..] => return row.integer(column),
        text => {
            match text.split_at(text.iter().take_while(|at| at.is_ascii_alphabetic()).count()) {
                (word, number) if word.eq_ignore_ascii_case(b"Agent") => (0, number),
                (word, number) if word.eq_ignore_ascii_case(b"GPU") => (FIRST_GPU, number),
                (word, number) if word.eq_ignore_ascii_case(b"CPU") => (FIRST_CPU, number),
                _ => (0, &[][..]),
            }
        }
    };
    match str::from_utf8(number).ok().and_then(|number| number.trim().parse::<u32>().ok()) {
        Some(number) => Ok(Some(first + i64::from(number))),
        None => Err(row.unexpected(column, "an agent such as 'Agent 2'")),
    }
}

/// The agents of each `Guid`, which is empty in rocprofv3's own files.
pub fn read(
    table: &mut Table,
    faults: &mut Vec<Fault>,
    workers: &Workers,
) -> Result<BTreeMap<Vec<u8>, Vec<RecordedAgent>>> {
    let header = &table.header;
    let (guid, kind) = (header.column("Guid"), header.require("Agent_Type"));
    let (logical, node) = (header.column("Logical_Node_Id"), header.column("Node_Id"));
    let names: Vec<_> =
        header.names.iter().map(|name| name.to_lowercase().replace([' ', '-'], "_")).collect();
    let visit = |agents: &mut Vec<_>, row: &Row| {
        let text = |column| text::escape_invalid(&row.text(column)).trim().to_string();
        let mut properties = Map::new();
        for (column, name) in names.iter().enumerate() {
            let value: Option<Value> = if TEXT_PROPERTIES.contains(&name.as_str()) {
                Some(text(column).into())
            } else {
                let unsigned =
                    row.unsigned(column, "a number").map(|number| number.map(Value::from));
                match unsigned.or_else(|_| Ok(row.integer(column)?.map(Value::from))) {
                    Err(error) if is_figure(name) => return Err(error),
                    read => read.ok().flatten(),
                }
            };
            properties.extend(value.map(|value| (name.clone(), value)));
        }
        let described =
            |name| properties.get(name)?.as_str().filter(|text| !text.is_empty()).map(String::from);
        let agent = RecordedAgent {
            kind: Some(text(kind.clone()?).to_uppercase()),
            logical_index: row.integer(logical.or(node))?,
            name: described("name"),
            product_name: described("product_name"),
            model_name: described("model_name"),
            vendor_name: described("vendor_name"),
            properties,
            ..RecordedAgent::default()
        };
        agents.try_push((guid.map_or(Vec::new(), |guid| row.text(guid).into()), agent))
    };
    let (pieces, found) =
        table.rows(workers, Vec::new, visit, |agents| Ok(std::mem::take(agents)))?;
    faults.extend(found);
    let mut by_guid = BTreeMap::<_, Vec<_>>::new();
    for (guid, agent) in pieces.into_iter().flatten() {
        by_guid.entry(guid).or_default().try_push(agent)?;
    }
    for agents in by_guid.values_mut() {
        agents.sort_by_key(|agent| agent.logical_index);
        agents.dedup_by_key(|agent| agent.logical_index);
        let mut counts = BTreeMap::new();
        for agent in agents {
            let count = counts.entry(agent.kind.clone()).or_insert(0);
            agent.type_index = Some(*count);
            agent.gpu = agent.type_index.filter(|_| agent.kind.as_deref() == Some("GPU"));
            *count += 1;
        }
    }
    Ok(by_guid)
}

/// The agents by key, given the keys that are known to be of GPUs. The files do not say how agents
/// were numbered, so the first way that explains those keys counts.
pub fn by_key(listed: &[RecordedAgent], gpus: &BTreeSet<i64>) -> BTreeMap<i64, RecordedAgent> {
    let numberings: [fn(&RecordedAgent) -> Option<i64>; 3] = [
        |agent| agent.logical_index,
        |agent| agent.properties.get("node_id")?.as_i64(),
        |agent| match agent.kind.as_deref()? {
            "GPU" => Some(FIRST_GPU + agent.type_index?),
            "CPU" => Some(FIRST_CPU + agent.type_index?),
            _ => None,
        },
    ];
    for key in numberings {
        let keyed = listed.iter().filter_map(|agent| Some((key(agent)?, agent.clone())));
        let agents: BTreeMap<_, _> = keyed.collect();
        if gpus.iter().all(|key| agents.get(key).is_some_and(|agent| agent.gpu.is_some())) {
            return agents;
        }
    }
    gpu_numbers::unlisted(gpus, |_| None)
}
