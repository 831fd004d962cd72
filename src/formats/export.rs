//! The summary in a file from `rocprof_export`, which every format version has.

use std::path::Path;
use std::sync::Arc;

use crate::base::error::{Result, bail, error};
use crate::base::memory::Grow;
use crate::base::text;
use crate::base::workers::Workers;
use crate::sqlite::{RawFile, Value};
use crate::storage::handles::read_header;
use crate::storage::pages::has_magic;
use crate::storage::schema::Schema;
use crate::storage::transaction::{Location, ReadTransaction};
use crate::trace::event::Total;
use crate::trace::{Kind, Label};

/// "ROCS", stored as `PRAGMA application_id`.
pub const APPLICATION_ID: u32 = 0x524f_4353;
const APPLICATION_ID_OFFSET: usize = 68;

/// The total of each full name, or None if the path is not that of an export.
pub fn totals(path: &Path, workers: &Workers) -> Result<Option<Vec<Total>>> {
    let header = RawFile::open(path).ok().and_then(|file| read_header(&file));
    let is_export = header.is_some_and(|header| {
        has_magic(&header)
            && header[APPLICATION_ID_OFFSET..].starts_with(&APPLICATION_ID.to_be_bytes())
    });
    let read = || read(path, workers).map_err(|error| error.within(text::quote_path(path)));
    is_export.then(read).transpose()
}

fn read(path: &Path, workers: &Workers) -> Result<Vec<Total>> {
    let path = std::path::absolute(path).map_err(|cause| error!("cannot be opened: {cause}"))?;
    let transaction = ReadTransaction::open(&Location::File(path), workers)?;
    // A view of that name would run the file's own SQL.
    if !Schema::read(&transaction)?.has("summary") {
        bail!("expected the table summary in an export; export the trace again");
    }
    let mut rows = (transaction.lock.db)
        .prepare("SELECT domain, kind, name, calls, total_ns, stddev_ns FROM summary")?;
    let mut totals = Vec::new();
    while rows.step()? {
        let total = total(&rows.values().collect::<Vec<_>>()).ok_or_else(|| {
            error!("row {} of its summary was altered; export the trace again", totals.len() + 1)
        })?;
        totals.try_push(total)?;
        workers.advance(1)?;
    }
    Ok(totals)
}

fn total(row: &[Value]) -> Option<Total> {
    let [domain, kind, name, Value::Integer(calls @ 1..), Value::Integer(sum), deviation] = row
    else {
        return None;
    };
    let text = |value: &Value| value.text("a name").ok().map(|text| text.map(Arc::<str>::from));
    let kind = text(kind)??;
    let kind = Kind::ALL.into_iter().find(|known| known.name() == &*kind)?;
    let deviation = match deviation {
        Value::Null if *calls == 1 => 0.0,
        Value::Real(deviation) if (0.0..f64::INFINITY).contains(deviation) => *deviation,
        _ => return None,
    };
    Some(Total {
        label: Label::new(kind, text(domain)?, text(name)?, None),
        calls: calls.unsigned_abs(),
        sum: *sum,
        deviation,
    })
}
