use std::collections::BTreeSet;
use std::sync::Arc;

use super::{DEVICE, Table, json_list};
use crate::connection::Connection;
use crate::counters::{Body, Catalog, Counter, Definition};
use crate::device::blocks::{self, Block};
use crate::error::Result;
use crate::sqlite::table::{Partition, Request, Rows, columns, identity};

pub struct Row {
    catalog: Arc<Catalog>,
    name: Arc<str>,
    /// None for a constant.
    definition: Option<Arc<Definition>>,
    /// None if its definition is spoilt.
    counter: Option<Counter>,
    block: Option<Block>,
}

impl Row {
    fn body(&self) -> Option<&Body> {
        self.definition.as_ref().map(|definition| &definition.body)
    }

    fn axes(&self) -> Option<&blocks::Axes> {
        self.counter.as_ref()?.axes.as_ref()
    }

    fn hardware_names(&self) -> Option<BTreeSet<String>> {
        Some(self.counter.as_ref()?.hardware.iter().map(ToString::to_string).collect())
    }

    fn limits_source(&self) -> Option<&'static str> {
        Some(self.catalog.block(&self.counter.as_ref()?.hardware.first()?.block)?.source)
    }
}

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_counters",
        about: "What each GPU can count, with the constants that formulas may use.",
        example: "SELECT name, block, dimensions FROM rocprof_counters('MI300X') WHERE \
            kind = 'basic' LIMIT 5",
        arguments: vec![DEVICE],
        columns: columns![row: Row;
            agent Integer "The GPU" => row.catalog.agent.gpu,
            arch Text "Its architecture" => row.catalog.agent.name.as_ref(),
            name Text "The counter" => &row.name,
            kind Text "`basic`, `derived` or `constant`" => match row.body() {
                Some(Body::Basic { .. }) => Some("basic"),
                Some(Body::Derived(..)) => Some("derived"),
                Some(Body::Broken(_)) => None,
                None => Some("constant"),
            },
            block Text "A basic counter's hardware block" => row.catalog.block_of(&row.name),
            event Integer "Its event in that block"
                => if let Some(Body::Basic { event, .. }) = row.body() { *event } else { None },
            expression Text "A derived counter's formula, or a constant's value"
                => match row.body() {
                Some(Body::Derived(text, _)) => Some(text.clone()),
                Some(_) => None,
                None => row.catalog.agent.get(&row.name).map(ToString::to_string),
            },
            description Text "What it counts"
                => row.definition.as_ref().and_then(|definition| definition.description.as_ref()),
            dimensions Text "Such as `XCC=8 SHADER_ENGINE=4 INSTANCE=1`"
                => row.axes().map(blocks::describe),
            instances Integer "How many values it yields" => row.axes().map(blocks::size),
            block_id Integer "aqlprofile's number for the block"
                => row.block.as_ref().map(|block| block.id),
            block_instances Integer "The block's instances"
                => row.block.as_ref().and_then(|block| block.instances),
            block_registers Integer "How many of the block's counters fit in one pass"
                => row.block.as_ref().map(|block| block.registers),
            hardware_counters Text "The basic counters that it needs, as a JSON list; \
                `X@HIGH_RES` is X accumulated. NULL if its definition is spoilt"
                => row.hardware_names().map(json_list),
            defined_in Text "A path, `trace` or `built-in`"
                => row.definition.as_ref().map_or("built-in", |definition| &definition.origin),
            limits_source Text "`aqlprofile` or `built-in`" => row.limits_source(),
        ],
        rows: Rows::Listed(rows),
        partition: Some(Partition {
            column: "agent",
            identity: |row| identity((row.catalog.agent.gpu, &row.name)),
        }),
    }
}

fn rows(connection: &Connection, request: &Request) -> Result<Arc<Vec<Row>>> {
    let catalogs = connection.catalogs(&connection.device(request.argument("device"))?)?;
    let is_wanted = |catalog: &Catalog| {
        request.required_integer("agent").is_none_or(|wanted| catalog.agent.gpu == Some(wanted))
    };
    let mut rows = Vec::new();
    // Constants alone are of no use, and would hide that a GPU has no definitions.
    for catalog in catalogs
        .into_iter()
        .filter(|catalog| is_wanted(catalog) && !catalog.definitions.is_empty())
        .map(Arc::new)
    {
        rows.extend(catalog.names().map(|name| Row {
            catalog: catalog.clone(),
            name: name.into(),
            definition: catalog.definitions.get(name).cloned(),
            counter: catalog.counter(name).ok(),
            block: catalog.block_of(name).and_then(|block| catalog.block(block)),
        }));
    }
    Ok(rows.into())
}
