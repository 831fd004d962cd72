//! The tables of `results.db`.

use std::collections::BTreeMap;

use super::processes::Processes;
use super::row::{FIELDS, Row, Table, is_counter};
use crate::base::error::Result;
use crate::formats::store::{Names, Store};
use crate::storage::scan::Wanted::{self, At, Optional, Required};
use crate::storage::tables::Tables;
use crate::trace::Span;

/// Early versions call the table of dispatches `A`.
pub const TABLES: [(&str, Table); 7] = [
    ("KERN", Table::Dispatches),
    ("A", Table::Dispatches),
    ("OPS", Table::Operations),
    ("COPY", Table::Copies),
    ("HIP", Table::Hip),
    ("HSA", Table::Hsa),
    ("rocTX", Table::Markers),
];

pub fn read(tables: &Tables) -> Result<Store> {
    let names = Names::default();
    let mut processes = Processes::new(&names);
    let has_lanes_as_pids = !tables.layouts().any(|layout| layout.position("__section").is_some());
    for (name, table) in TABLES {
        let Some(layout) = tables.layouts().find(|layout| *layout.name == *name) else { continue };
        let is_dispatches = table == Table::Dispatches;
        let columns = layout.columns.names.iter().enumerate();
        let counters =
            Vec::from_iter(columns.filter(|(_, column)| is_dispatches && is_counter(column)));
        // Dispatches are timed only on request.
        let needed = |column| if is_dispatches { Optional(column) } else { Required(column) };
        let own = [
            Required(if is_dispatches { "KernelName" } else { "Name" }),
            needed("BeginNs"),
            needed("EndNs"),
            Optional("pid"),
            Optional("proc-id"),
            Optional("args"),
        ];
        let fields = FIELDS.map(|(column, _)| Optional(column));
        let wanted: Vec<Wanted> = own
            .into_iter()
            .chain(fields)
            .chain(counters.iter().map(|(position, _)| At(*position)))
            .collect();
        tables.scan(name, &wanted)?.for_each(&tables.workers, |stored| {
            let time = |column| stored.integer(column).map(Option::unwrap_or_default);
            let span = Span { start: time(1)?, end: time(2)? };
            let mut row = Row {
                table,
                name: stored.bytes(0).into(),
                span,
                pid: stored.integer(3)?,
                arguments: stored.bytes(5),
                ..Row::default()
            };
            for (value, column) in row.fields.iter_mut().zip(own.len()..) {
                *value = stored.integer(column)?;
            }
            if has_lanes_as_pids && row.is_pid_its_lane() {
                row.pid = stored.integer(4)?;
            }
            let values = counters.iter().zip(own.len() + FIELDS.len()..);
            row.counters
                .extend(values.filter_map(|((_, name), column)| {
                    Some((&name[..], stored.real(column).ok()?))
                }));
            processes.add(&row).map_err(|error| stored.fault(&error.to_string()))
        })?;
    }
    tables.verify()?;
    let processes = processes.finish(&BTreeMap::new(), |_| Ok(()))?;
    Ok(Store::new(names, processes))
}
