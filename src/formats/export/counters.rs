//! The table that lets an export's counters be compared.

use std::sync::Arc;

use super::file::Export;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::sqlite::{Db, Value};
use crate::trace::figures::KernelCounters;

pub const TABLE: &str = "counter_means";

pub fn write(kernels: &[KernelCounters], file: &Arc<Db>) -> Result<()> {
    file.execute(&format!(
        "CREATE TABLE {TABLE} (name TEXT, dispatch_ns REAL, counter TEXT, value REAL)"
    ))?;
    let mut insert = file.prepare(&format!("INSERT INTO {TABLE} VALUES (?, ?, ?, ?)"))?;
    for kernel in kernels {
        for (counter, value) in kernel.counters.iter().filter(|it| it.1.is_finite()) {
            let (name, counter) = (kernel.name.to_string().into(), counter.to_string().into());
            insert.restart([name, kernel.time.into(), counter, (*value).into()])?;
            insert.step()?;
        }
    }
    Ok(())
}

/// None in older formats.
pub fn read(export: &Export) -> Result<Vec<KernelCounters>> {
    let mut all = Vec::<KernelCounters>::new();
    if export.has(TABLE) {
        export.each(TABLE, "*", "ORDER BY rowid", |row| {
            let [name, Value::Real(time), counter, Value::Real(value)] = row else { return None };
            let (name, counter) = (name.text("a name").ok()??, counter.text("a name").ok()??);
            if all.last().is_none_or(|last| *last.name != *name) {
                all.try_push(KernelCounters {
                    name: name.into(),
                    time: *time,
                    counters: Default::default(),
                })
                .ok()?;
            }
            all.last_mut()?.counters.insert(counter.into(), *value);
            Some(())
        })?;
    }
    Ok(all)
}
