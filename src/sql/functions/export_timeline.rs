//! The window's events as a file for timeline viewers, written one process at a time.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use foldhash::HashMap;
use serde_json::json;

use super::new_file;
use crate::analysis::replay::path;
use crate::analysis::time::steps;
use crate::base::error::Result;
use crate::report::timeline::chrome::Writer;
use crate::report::timeline::{Layout, Survey};
use crate::sql::connection::{Connection, Function};
use crate::sqlite::{Body, Effect, Value};
use crate::trace::{OfProcess, Process};

const BUFFER_BYTES: usize = 1 << 16;

pub fn function() -> Function {
    Function {
        signature: "rocprof_export_timeline(path)",
        about: "Writes the window's events as Chrome trace JSON for Perfetto, gzipped if the name \
            ends with `.gz`. Returns the number of events. It never overwrites.",
        example: "SELECT rocprof_export_timeline('perfetto.json.gz')",
        arguments: 1..=1,
        effect: Effect::Changes,
        body: Body::Scalar(|connection, call| {
            export(connection, new_file::path(connection, call.argument(0))?).map(Value::from)
        }),
    }
}

fn export(connection: &Connection, path: &Path) -> Result<usize> {
    new_file::write(path, |mut file| {
        if path.extension().is_none_or(|extension| extension != "gz") {
            return write(connection, &mut file, path);
        }
        let mut packed = GzEncoder::new(file, Compression::fast());
        let count = write(connection, &mut packed, path)?;
        packed.finish().map_err(|cause| new_file::cannot_write(path, cause))?;
        Ok(count)
    })
}

/// For each process, the first time that is shown of its clock: that of its host, in its pass.
fn origins(surveys: &[OfProcess<Survey>]) -> Vec<i64> {
    let clock = |process: &Process| (process.clock(), process.pass);
    let mut firsts = HashMap::<_, i64>::default();
    for (process, survey) in surveys {
        if let Some(first) = survey.first {
            firsts
                .entry(clock(process))
                .and_modify(|known| *known = first.min(*known))
                .or_insert(first);
        }
    }
    surveys.iter().map(|(process, _)| firsts.get(&clock(process)).copied().unwrap_or(0)).collect()
}

fn write(connection: &Connection, file: &mut dyn Write, path: &Path) -> Result<usize> {
    let failed = |cause: io::Error| new_file::cannot_write(path, cause);
    let selection = connection.open_selection()?;
    let surveys = selection.map(Survey::read)?;
    if surveys.iter().all(|(_, survey)| survey.steps.is_empty()) {
        steps::require_match(&selection, None)?;
    }
    let (origins, joins) = (origins(&surveys), path::joins(&selection)?);
    let describe = |((process, survey), origin): (&OfProcess<Survey>, &i64)| {
        // As text, since a reader's doubles would round it.
        json!({"process": process.index, "origin_ns": origin.to_string(), "left_out": survey.left_out})
    };
    let about = json!({
        "extension_version": env!("CARGO_PKG_VERSION"),
        "time_window": connection.describe_window(),
        "processes": Vec::from_iter(surveys.iter().zip(&origins).map(describe)),
    });
    let out = BufWriter::with_capacity(BUFFER_BYTES, file);
    let mut writer = Writer::begin(out, &about, selection.trace.processes.len()).map_err(failed)?;
    for ((process, survey), origin) in surveys.iter().zip(origins) {
        let alone = selection.only(|other| other.index == process.index);
        for (_, layout) in alone.map(|reader| Layout::read(reader, &survey.steps, &joins))? {
            let mut page = writer.process(process, &layout, origin).map_err(failed)?;
            for (index, lane) in layout.lanes.iter().enumerate() {
                page.lane(index).map_err(failed)?;
                for slices in lane.slices.chunks(1024) {
                    selection.workers.advance(slices.len())?;
                    slices.iter().try_for_each(|slice| page.slice(index, slice)).map_err(failed)?;
                }
            }
            for samples in layout.samples.chunks(1024) {
                selection.workers.advance(samples.len())?;
                samples.iter().try_for_each(|sample| page.reading(sample)).map_err(failed)?;
            }
        }
    }
    writer.end().map_err(failed)
}
