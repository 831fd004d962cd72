use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::error::Result;
use crate::counters::{Body, Catalog, Definition, Hardware};
use crate::device::blocks::{self, Block};
use crate::sql::connection::Connection;
use crate::sql::tables::common::{DEVICE, Table, json_list};
use crate::sqlite::table::{Partition, Request, Rows, columns, identity};

/// What is the same for a name on all GPUs of one model.
struct Entry {
    name: Arc<str>,
    /// None for a constant.
    definition: Option<Arc<Definition>>,
    block: Option<Block>,
    dimensions: Option<String>,
    instances: Option<usize>,
    /// None if its definition is invalid.
    hardware: Option<String>,
    limits_source: Option<&'static str>,
}

impl Entry {
    fn new(catalog: &Catalog, name: &str) -> Self {
        let counter = catalog.counter(name).ok();
        let axes = counter.as_ref().and_then(|counter| counter.axes.as_ref());
        let hardware = counter.as_ref().map(|counter| &counter.hardware);
        let sorted = |all: &BTreeSet<_>| BTreeSet::from_iter(all.iter().map(Hardware::to_string));
        Self {
            name: name.into(),
            definition: catalog.definitions.get(name).cloned(),
            block: catalog.block_of(name).and_then(|block| catalog.block(block)),
            dimensions: axes.map(blocks::describe),
            instances: axes.map(blocks::size),
            hardware: hardware.map(|all| json_list(sorted(all)).to_string()),
            limits_source: hardware
                .and_then(|all| Some(catalog.block(&all.first()?.block)?.source)),
        }
    }
}

pub struct Row {
    catalog: Arc<Catalog>,
    entry: Arc<Entry>,
}

impl Row {
    fn definition(&self) -> Option<&Definition> {
        self.entry.definition.as_deref()
    }

    fn body(&self) -> Option<&Body> {
        self.definition().map(|definition| &definition.body)
    }
}

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_counters",
        about: "The counters that each GPU supports, and the constants that formulas may use.",
        example: "SELECT name, block, dimensions FROM rocprof_counters('MI300X') WHERE \
            kind = 'basic' LIMIT 5",
        arguments: vec![DEVICE],
        columns: columns![row: Row;
            agent Integer "The GPU" => row.catalog.agent.gpu,
            arch Text "Its architecture" => row.catalog.agent.name.as_ref(),
            name Text "The counter" => &row.entry.name,
            kind Text "`basic`, `derived` or `constant`" => match row.body() {
                Some(Body::Basic { .. }) => Some("basic"),
                Some(Body::Derived(..)) => Some("derived"),
                Some(Body::Broken(_)) => None,
                None => Some("constant"),
            },
            block Text "A basic counter's hardware block" => row.catalog.block_of(&row.entry.name),
            event Integer "Its event in that block"
                => if let Some(Body::Basic { event, .. }) = row.body() { *event } else { None },
            expression Text "A derived counter's formula, or a constant's value"
                => match row.body() {
                Some(Body::Derived(text, _)) => Some(text.clone()),
                Some(_) => None,
                None => row.catalog.agent.get(&row.entry.name).map(ToString::to_string),
            },
            description Text "What it counts"
                => row.definition().and_then(|definition| definition.description.as_ref()),
            dimensions Text "Such as `XCC=8 SHADER_ENGINE=4 INSTANCE=1`"
                => row.entry.dimensions.as_ref(),
            instances Integer "How many values it yields" => row.entry.instances,
            block_id Integer "aqlprofile's number for the block"
                => row.entry.block.as_ref().map(|block| block.id),
            block_instances Integer "The block's instances"
                => row.entry.block.as_ref().and_then(|block| block.instances),
            block_registers Integer "How many of the block's counters fit in one pass"
                => row.entry.block.as_ref().map(|block| block.registers),
            hardware_counters Text "The basic counters that it needs, as a JSON list; \
                `X@HIGH_RES` is X accumulated. NULL if its definition is invalid"
                => row.entry.hardware.as_ref(),
            defined_in Text "A path, `trace` or `built-in`"
                => row.definition().map_or("built-in", |definition| &definition.origin),
            limits_source Text "`aqlprofile` or `built-in`" => row.entry.limits_source,
        ],
        rows: Rows::Listed(rows),
        partition: Some(Partition {
            column: "agent",
            identity: |row| identity((row.catalog.agent.gpu, &row.entry.name)),
        }),
    }
}

fn rows(connection: &Connection, request: &Request) -> Result<Arc<Vec<Row>>> {
    let catalogs = connection.catalogs(&connection.device(request.argument("device"))?)?;
    let is_wanted = |catalog: &Catalog| {
        request.required_integer("agent").is_none_or(|wanted| catalog.agent.gpu == Some(wanted))
    };
    let (mut rows, mut models) = (Vec::new(), Vec::<(Arc<Catalog>, Vec<Arc<Entry>>)>::new());
    // Constants alone are of no use, and would hide that a GPU has no definitions.
    for catalog in catalogs
        .into_iter()
        .filter(|catalog| is_wanted(catalog) && !catalog.definitions.is_empty())
        .map(Arc::new)
    {
        let known = models.iter().position(|(other, _)| other.agent.counts_like(&catalog.agent));
        let model = known.unwrap_or_else(|| {
            let entries = catalog.names().map(|name| Entry::new(&catalog, name).into()).collect();
            models.push((catalog.clone(), entries));
            models.len() - 1
        });
        let row = |entry: &Arc<Entry>| Row { catalog: catalog.clone(), entry: entry.clone() };
        rows.extend(models[model].1.iter().map(row));
    }
    Ok(rows.into())
}
