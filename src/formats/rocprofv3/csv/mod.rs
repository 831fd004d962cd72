//! The CSV files of rocprofv3 and of `rocpd convert`: one for each kind of event.

mod agents;
mod files;
mod layout;
mod pc_samples;
mod process;
mod rows;

use std::collections::BTreeMap;
use std::path::Path;

use self::files::Content;
pub use self::files::{SAMPLE_ENDINGS, is_named_like_samples, split_name};
use self::layout::Layout;
use self::process::{Part, Process};
use self::rows::Reader;
use crate::base::error::{Fault, Result, bail};
use crate::base::text;
use crate::base::workers::Workers;
use crate::formats::format::{Claim, Format};
use crate::formats::store::{Names, Recorded, SampleTable};
use crate::storage::csv::{Header, Table};
use crate::storage::text::{Text, TextFile};

pub struct Rocprofv3Csv;

impl Format for Rocprofv3Csv {
    fn name(&self) -> &'static str {
        "rocprofv3-csv"
    }

    fn is_named_like(&self, file_name: &str) -> bool {
        split_name(file_name).is_some_and(|(_, has_events)| has_events)
    }

    fn claims_text(&self, path: &Path, head: &[u8]) -> Option<Claim> {
        let name = path.file_name()?.to_string_lossy();
        let prefix = split_name(&name).map(|(prefix, _)| prefix);
        let content = match Header::find(head, |header| Content::of(header).is_some()) {
            // If it is damaged, asking for the samples says so.
            _ if is_named_like_samples(path) => Content::PcSamples,
            Some(header) => Content::of(&header)?,
            None if prefix.is_some() && matches!(head.trim_ascii(), [] | [0, 0, ..]) => {
                Content::Other
            }
            None => return None,
        };
        let prefix = prefix.filter(|prefix| !prefix.is_empty()).map(String::from);
        let may_have_pc_samples = content == Content::PcSamples;
        Some(Claim { prefix, has_events: content.has_events(), may_have_pc_samples })
    }

    fn parse(&self, files: &[TextFile], names: &Names, workers: &Workers) -> Result<Vec<Recorded>> {
        let (mut tables, mut faults, mut sampled) = (Vec::new(), Vec::new(), None);
        for (position, file) in files.iter().enumerate().filter(|(_, file)| !is_repeat(file, files))
        {
            if is_named_like_samples(&file.path) {
                sampled = sampled.or(Some(position));
                continue;
            }
            if matches!(Text::open(file)?.peek(4096)?, (head, true) if head.trim_ascii().is_empty())
            {
                let name = file.path.file_name().unwrap_or_default().to_string_lossy();
                let is_needed = self.is_named_like(&name) || name.contains("agent_info");
                faults.extend(is_needed.then(|| empty_file(file)));
                continue;
            }
            let table = Table::open(file, |header| Content::of(header).is_some())?;
            tables.extend(Content::of(&table.header).map(|content| (content, position, table)));
        }
        // The first file of a process stands for it.
        tables.sort_by_key(|(content, ..)| *content);
        let header = |wanted| {
            tables.iter().find(|(content, ..)| *content == wanted).map(|(.., table)| &table.header)
        };
        // Counters refer to a dispatch by its id, which the oldest kernel files lack.
        let has_ids = header(Content::Kernels).is_none_or(|header| header.has("Dispatch_Id"));
        let key = if has_ids { "Dispatch_Id" } else { "Correlation_Id" };
        let key = header(Content::Counters).map(|_| key);
        let has_kernel_file = header(Content::Kernels).is_some();
        // `rocpd convert` lists scratch memory among the allocations too.
        let repeats_scratch = header(Content::Allocations).is_some_and(|header| header.has("Guid"));

        let (mut processes, mut agents) = (BTreeMap::<Vec<u8>, Process>::new(), BTreeMap::new());
        for (content, position, mut table) in tables {
            match content {
                Content::Agents => agents = agents::read(&mut table, &mut faults, workers)?,
                Content::PcSamples => sampled = sampled.or(Some(position)),
                Content::Other => {}
                Content::Scratch if repeats_scratch => {}
                _ => {
                    let layout = Layout::new(content, &table.header, key);
                    let layout = layout.map_err(|error| files[position].blame(error))?;
                    table.free_text = layout.free_text();
                    let start = || Reader::new(&layout, names);
                    let (pieces, found) =
                        table.rows(workers, start, Reader::visit, Reader::finish)?;
                    faults.extend(found);
                    faults.extend(layout.fault(&files[position]).filter(|_| !has_kernel_file));
                    for (guid, part) in pieces.into_iter().flatten() {
                        processes.entry(guid).or_default().add(content, position, part)?;
                    }
                }
            }
        }

        // With no process to warn about it, a killed rank would silently be missing.
        let is_lost =
            |fault: &&Fault| fault.subject.as_ref().is_some_and(|it| self.is_named_like(it));
        if let Some(empty) = faults.iter().find(is_lost).filter(|_| processes.is_empty()) {
            bail!("{} Record again, or remove the file.", empty.detail);
        }

        if let Some(position) = sampled.filter(|_| processes.is_empty()) {
            let process = processes.entry(Vec::new()).or_default();
            process.add(Content::PcSamples, position, Part::default())?;
        }

        let file_name = files[0].path.file_name().unwrap_or_default().to_string_lossy();
        let prefix = split_name(&file_name).map_or(&*file_name, |(prefix, _)| prefix);
        let mut all = Vec::new();
        for (guid, process) in processes {
            let listed = agents.get(&guid).map_or(&[][..], Vec::as_slice);
            for mut recorded in process.finish(prefix, listed)? {
                recorded.name.push_str(&text::escape_invalid(&guid));
                // The host is not recorded, but by default each has its own folder.
                recorded.info.clock_hint =
                    files[0].path.parent().map(|at| at.display().to_string());
                super::replay::drop_replays(&mut recorded)?;
                recorded.faults.append(&mut faults);
                recorded.has_pc_samples = sampled.take().is_some();
                all.push(recorded);
            }
        }
        Ok(all)
    }

    fn parse_pc_samples(&self, files: &[TextFile], workers: &Workers) -> Result<Vec<SampleTable>> {
        Ok(vec![pc_samples::read(files.iter().filter(|file| !is_repeat(file, files)), workers)?])
    }
}

/// Whether it is the gzipped copy of another.
fn is_repeat(file: &TextFile, files: &[TextFile]) -> bool {
    file.path.extension().is_some_and(|extension| extension == "gz")
        && files.iter().any(|other| other.path == file.path.with_extension(""))
}

fn empty_file(file: &TextFile) -> Fault {
    Fault {
        rule: "empty_file",
        subject: file.path.file_name().map(|name| name.to_string_lossy().into()),
        detail: format!(
            "{} is empty, so what it recorded is missing.",
            text::quote_path(&file.path)
        ),
        advice: "If the job was killed or the disk was full, record again.",
    }
}
