//! Which files are rocprofv3's JSON, and their top level.

use std::path::Path;

use memchr::memmem;

use super::pc_samples::Sampled;
use super::process::Process;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::base::workers::Workers;
use crate::formats::format::{Claim, Format};
use crate::formats::store::{Names, Recorded, SampleTable};
use crate::storage::json::{Document, is_broken, top_keys};
use crate::storage::text::{TextFile, without_extension};

const TOP_KEY: &[u8] = b"rocprofiler-sdk-tool";

pub struct Rocprofv3Json;

/// Such as `908_`.
pub fn prefix(file_name: &str) -> Option<&str> {
    without_extension(file_name, "json")?
        .strip_suffix("results")
        .filter(|prefix| prefix.ends_with('_'))
}

impl Format for Rocprofv3Json {
    fn name(&self) -> &'static str {
        "rocprofv3-json"
    }

    fn is_named_like(&self, file_name: &str) -> bool {
        // Other programs write a `bench_results.json` too, but none puts a pid there.
        let is_pid = |word: &str| word.parse::<u32>().is_ok();
        prefix(file_name).and_then(|prefix| prefix.strip_suffix('_')).is_some_and(is_pid)
    }

    fn claims_text(&self, path: &Path, head: &[u8]) -> Option<Claim> {
        let prefix = prefix(&path.file_name()?.to_string_lossy()).map(String::from);
        let is_hidden =
            || memmem::find(head, b"\"rocprofiler-sdk-tool\"").is_some() && is_broken(path, head);
        (top_keys(head).contains(&TOP_KEY) || is_hidden()).then_some(Claim {
            prefix,
            has_events: true,
            may_have_pc_samples: true,
        })
    }

    /// A second file of one prefix is the gzipped copy of the first.
    fn parse(&self, files: &[TextFile], names: &Names, workers: &Workers) -> Result<Vec<Recorded>> {
        let (file, mut processes) = (&files[0], Vec::new());
        for_each_process(file, workers, |document| {
            let recorded = Process::read(document, names)?.finish(names, workers);
            let name = processes.len().to_string();
            processes.try_push(Recorded { name, ..recorded.map_err(|error| file.blame(error))? })
        })?;
        Ok(processes)
    }

    fn parse_pc_samples(&self, files: &[TextFile], workers: &Workers) -> Result<Vec<SampleTable>> {
        let (file, mut tables) = (&files[0], Vec::new());
        for_each_process(file, workers, |document| {
            tables.try_push(Sampled::read(document)?.finish().map_err(|error| file.blame(error))?)
        })?;
        Ok(tables)
    }
}

fn for_each_process(
    file: &TextFile,
    workers: &Workers,
    mut read: impl FnMut(&mut Document) -> Result<()>,
) -> Result<()> {
    Document::read(file, workers, |document| {
        document.object(|document, key| match (key, document.peek()?) {
            (TOP_KEY, Some(b'{')) => read(document),
            (TOP_KEY, _) => document.array(&mut read),
            _ => document.skip(),
        })
    })
}
