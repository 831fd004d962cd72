//! The recorded arguments of an event: its rows of `rocpd_arg`, and what is known of its `extdata`.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::base::text;
use crate::formats::call_arguments;
use crate::storage::lookup::Lookup;
use crate::storage::scan::Wanted::{Optional, Required};
use crate::storage::tables::Tables;

/// Other keys are not shown: nobody knows what they hold.
#[derive(Deserialize)]
struct Extdata {
    // As bytes, since messages are written unchecked.
    message: Option<serde_bytes::ByteBuf>,
}

pub struct Arguments {
    /// The event and the id of each argument, in order. The file has no such index.
    by_event: Vec<(i64, i64)>,
    arguments: Lookup,
    events: Lookup,
    /// If this has changed, the lookups are out of date.
    pub was_rewritten: bool,
}

impl Arguments {
    pub fn read(tables: &Tables) -> Result<Self> {
        let mut by_event = Vec::new();
        let scan = tables.scan("arg", &[Required("event_id"), Required("id")])?;
        scan.for_each(&tables.workers, |row| match row.integer(0)? {
            Some(event) => by_event.try_push((event, row.required(1)?)),
            None => Ok(()),
        })?;
        by_event.sort_unstable();
        Ok(Self {
            by_event,
            arguments: tables.index("arg", &[Required("name"), Optional("value")])?.lookup()?,
            events: tables.index("event", &[Optional("extdata")])?.lookup()?,
            was_rewritten: tables.transaction.is_rewritten(),
        })
    }

    /// A JSON object, or None if the event has no arguments.
    pub fn of_event(&mut self, event: i64) -> Result<Option<Arc<str>>> {
        let mut object = Map::new();
        let extdata = self.events.get(Some(event))?;
        let extdata = extdata.and_then(|row| serde_json::from_slice::<Extdata>(row.bytes(0)).ok());
        if let Some(message) = extdata.and_then(|extdata| extdata.message) {
            object.insert("message".into(), text::escape_invalid(&message).into());
        }
        let first = self.by_event.partition_point(|(own, _)| *own < event);
        for (_, id) in self.by_event[first..].iter().take_while(|(own, _)| *own == event) {
            let Some(row) = self.arguments.get(Some(*id))? else { continue };
            if let Some(name) = row.text(0) {
                call_arguments::add(&mut object, &name, row.text(1).into());
            }
        }
        Ok((!object.is_empty()).then(|| Value::from(object).to_string().into()))
    }
}
