//! What the waits of all waves waited for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use super::files::{Dispatch, attempt};
use crate::base::error::Result;
use crate::base::text;
use crate::base::workers::Workers;
use crate::storage::json::Document;
use crate::storage::text::TextFile;

/// By the numbers of lines.
type Waits = BTreeMap<i64, BTreeSet<i64>>;

/// As in `se1_sm0_sl0_wv0.json`.
fn is_wave(name: &str) -> bool {
    name.starts_with("se")
        && name.contains("_wv")
        && name.trim_end_matches(".gz").ends_with(".json")
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn add_wave(waits: &mut Waits, file: &TextFile, workers: &Workers) -> Result<()> {
    let mut add_wait = |document: &mut Document| {
        let wait = document.small(|cursor| cursor.value())?;
        let awaited = wait[1].as_array().into_iter().flatten().filter_map(|it| it[0].as_i64());
        wait[0].as_i64().inspect(|line| waits.entry(*line).or_default().extend(awaited));
        Ok(())
    };
    Document::read(file, workers, |document| {
        document.object(|document, key| match (key, document.peek()?) {
            (b"wave", Some(b'{')) => {
                document.object(|document, key| match (key, document.peek()?) {
                    (b"waitcnt", Some(b'[')) => document.array(&mut add_wait),
                    _ => document.skip(),
                })
            }
            _ => document.skip(),
        })
    })
}

/// The first wave that `filenames.json` lists and the folder lacks.
fn first_missing(listed: &Value, present: &BTreeSet<&str>) -> Option<String> {
    match listed {
        Value::String(name) => (is_wave(name) && !present.contains(&**name)).then(|| name.clone()),
        Value::Array(all) => all.iter().find_map(|it| first_missing(it, present)),
        Value::Object(all) => all.values().find_map(|it| first_missing(it, present)),
        _ => None,
    }
}

pub fn waits(dispatch: &Dispatch, workers: &Workers, damage: &mut Vec<String>) -> Result<Waits> {
    let waves = Vec::from_iter(dispatch.files.iter().filter(|path| is_wave(name_of(path))));
    let read = |(waits, damage): &mut (Waits, Vec<String>), at: usize| {
        attempt(add_wave(waits, &TextFile::new(waves[at]), workers), damage).map(drop)
    };
    let mut all = Waits::new();
    for (own, mut more) in
        workers.spread(waves.len(), usize::MAX, || Ok(Default::default()), read)?
    {
        own.into_iter().for_each(|(line, awaited)| all.entry(line).or_default().extend(awaited));
        damage.append(&mut more);
    }
    damage.sort();
    if let Some(file) = dispatch.file("filenames.json") {
        let mut listed = Value::Null;
        let read = Document::read(&file, workers, |it| {
            it.small(|cursor| cursor.value()).map(|it| listed = it)
        });
        attempt(read, damage)?;
        let present = waves.iter().map(|path| name_of(path).trim_end_matches(".gz")).collect();
        let missing = first_missing(&listed, &present);
        damage.extend(
            missing.map(|name| {
                format!("{} is missing", text::quote_path(&dispatch.folder.join(name)))
            }),
        );
    }
    Ok(all)
}
