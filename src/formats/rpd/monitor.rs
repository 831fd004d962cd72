//! The rows of `rocpd_monitor`. Each is a reading that stayed the same from its start to its end.

use std::sync::Arc;

use foldhash::HashMap;

use crate::base::error::Result;
use crate::storage::scan::Wanted::Optional;
use crate::storage::tables::Tables;
use crate::trace::source::readings::{Sample, Sensor};

/// The file records none.
fn unit(name: &str) -> Option<&'static str> {
    match name {
        "sclk" | "mclk" => Some("MHz"),
        "power" => Some("W"),
        "temp" => Some("°C"),
        _ => None,
    }
}

/// A sample's row is its id, which tells its session.
pub fn read(tables: &Tables, mut add: impl FnMut(Sample) -> Result<()>) -> Result<()> {
    let wanted = ["start", "devicetype", "deviceid", "monitortype", "value"].map(Optional);
    let mut sensors = HashMap::default();
    tables.scan("monitor", &wanted)?.for_each(&tables.workers, |row| {
        // This table is read with the events, and a fault in it must not keep them from the user.
        let integer = |column| row.integer(column).ok().flatten();
        let Some(time) = integer(0) else { return Ok(()) };
        // The SMI library's number. Nothing ties it to an operation's `gpuId`.
        let gpu = integer(2).filter(|_| row.bytes(1).eq_ignore_ascii_case(b"gpu"));
        let name = row.text(3).map(String::from);
        sensors.try_reserve(1)?;
        let sensor = sensors.entry((gpu, name)).or_insert_with_key(|(_, name)| {
            let unit = name.as_deref().and_then(unit).map(String::from);
            Arc::new(Sensor { gpu, name: name.clone(), unit })
        });
        let value = row.text(4).and_then(|text| text.trim().parse::<f64>().ok());
        let value = value.filter(|value| value.is_finite());
        add(Sample { row: row.rowid, sensor: sensor.clone(), time, value })
    })
}
