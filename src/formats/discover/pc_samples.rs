//! Which files hold the PC samples of a process. They are parsed when samples are asked for, so
//! that other queries neither wait for them nor fail on them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::sets::FileSet;
use crate::base::budget::{Spill, Spilling, Weigh};
use crate::base::error::Result;
use crate::base::spill::Spilled;
use crate::base::workers::Workers;
use crate::formats::format::Format;
use crate::formats::rocprofv3::csv::{self, Rocprofv3Csv, SAMPLE_ENDINGS};
use crate::formats::rocprofv3::json::{self, Rocprofv3Json};
use crate::formats::store::SampleTable;
use crate::storage::text::TextFile;
use crate::storage::transaction::Location;
use crate::storage::version::{FileVersion, next_serial};
use crate::trace::Process;
use crate::trace::source::pc_samples::{PcSampleFiles, PcSampleOpener, PcSamples};

struct Tables(Vec<Arc<SampleTable>>);

impl Weigh for Tables {
    fn bytes(&self) -> usize {
        self.0.iter().map(|table| table.bytes()).sum()
    }
}

impl Spill for Tables {
    type Saved = Spilled;

    fn save(&self) -> Option<Spilled> {
        Spilled::new(&self.0)
    }

    fn restore(spilled: &Spilled) -> Option<Self> {
        spilled.read().map(Self)
    }
}

struct Set {
    format: &'static dyn Format,
    files: Vec<Arc<FileVersion>>,
    serial: u64,
    tables: Spilling<Tables>,
}

/// Which process of a set.
enum Which {
    Position(usize),
    /// If there are several.
    Pid(Option<i64>),
}

struct Member(Arc<Set>, Which);

impl PcSampleOpener for Member {
    fn open(&self, workers: &Workers) -> Result<Arc<dyn PcSamples>> {
        let Self(set, which) = self;
        let tables = set.tables.get(|| {
            let paths = set.files.iter().filter_map(|file| file.path.as_deref());
            let tables =
                set.format.parse_pc_samples(&Vec::from_iter(paths.map(TextFile::new)), workers);
            for file in &set.files {
                file.verify().map_err(|error| error.within(file.title()))?;
            }
            Ok(Tables(tables?.into_iter().map(Arc::new).collect()))
        })?;
        let table = match which {
            Which::Position(position) => tables.0.get(*position),
            Which::Pid(pid) => tables.0.iter().find(|it| tables.0.len() == 1 || it.pid == *pid),
        };
        Ok(table.cloned().unwrap_or_default() as Arc<SampleTable>)
    }
}

/// The folder and prefix of a database that rocprofv3 named, such as `run` and `123_`.
fn place_of_database(path: &Path) -> Option<(&Path, &str)> {
    let prefix = path.file_name()?.to_str()?.strip_suffix("results.db")?;
    Some((path.parent()?, prefix)).filter(|_| prefix.ends_with('_'))
}

/// By the first file of each set.
#[derive(Default)]
pub struct SampleCache(RefCell<HashMap<PathBuf, Arc<Set>>>);

impl SampleCache {
    pub fn clear(&self) {
        self.0.borrow_mut().clear();
    }

    fn set(&self, format: &'static dyn Format, files: Vec<Arc<FileVersion>>) -> Option<Arc<Set>> {
        let (first, mut known) = (files.first()?.path.clone()?, self.0.borrow_mut());
        let is_same = |(then, now): (&Arc<FileVersion>, &Arc<FileVersion>)| {
            then.serial == now.serial || then.equals(now)
        };
        let is_current = |set: &&Arc<Set>| {
            set.files.len() == files.len() && set.files.iter().zip(&files).all(is_same)
        };
        if let Some(set) = known.get(&first).filter(is_current) {
            return Some(set.clone());
        }
        let set =
            Arc::new(Set { format, files, serial: next_serial(), tables: Spilling::default() });
        known.insert(first, set.clone());
        Some(set)
    }

    /// Gives the processes of a set of files their samples.
    pub fn attach(&self, set: &FileSet, processes: &mut [Process], workers: &Workers) {
        if set.listed.format.name() == "rocpd" {
            self.attach_beside(set.files[0].file.path(), processes, workers);
        }
        for (position, process) in processes.iter_mut().enumerate() {
            if process.recording.has_pc_samples {
                let files = set.pc_samples().map(|found| found.file.version.clone()).collect();
                process.pc_samples = self.set(set.listed.format, files).map(|set| PcSampleFiles {
                    serial: set.serial,
                    opener: Arc::new(Member(set, Which::Position(position))),
                    is_certain: true,
                    is_beside: false,
                });
            }
        }
    }

    /// rocpd holds no samples, so they are in the other forms of the same run. Those go by their
    /// names alone, since to look inside could fail.
    fn attach_beside(
        &self,
        path: &Path,
        processes: &mut [Process],
        workers: &Workers,
    ) -> Option<()> {
        let (folder, prefix) = place_of_database(path)?;
        let version = |ending: &str, extension: &str| {
            let paths = ["", ".gz"].map(|zip| format!("{prefix}{ending}.{extension}{zip}"));
            let path = paths.into_iter().map(|name| folder.join(name)).find(|it| it.is_file())?;
            FileVersion::now(&Location::File(path), workers).ok().map(Arc::new)
        };
        let csv: Vec<_> = SAMPLE_ENDINGS.iter().filter_map(|it| version(it, "csv")).collect();
        let is_certain = !csv.is_empty();
        let set = match version("results", "json") {
            Some(json) => self.set(&Rocprofv3Json, vec![json]),
            None => self.set(&Rocprofv3Csv, csv),
        }?;
        let (is_alone, named) = (processes.len() == 1, prefix.trim_end_matches('_').parse().ok());
        let is_owner = |it: &&mut Process| is_alone || (named.is_some() && it.info().pid == named);
        let process = processes.iter_mut().find(is_owner)?;
        let (serial, opener) = (set.serial, Arc::new(Member(set, Which::Pid(process.info().pid))));
        process.pc_samples = Some(PcSampleFiles { opener, serial, is_certain, is_beside: true });
        Some(())
    }
}

/// The folders and prefixes whose samples belong to a database.
fn owned_places(processes: &[Process]) -> BTreeSet<(&Path, &str)> {
    let has_beside = |it: &&Process| it.pc_samples.as_ref().is_some_and(|files| files.is_beside);
    processes.iter().filter(has_beside).filter_map(|it| place_of_database(it.path()?)).collect()
}

/// The sets of nothing but samples that are processes of their own.
pub fn without_owned(mut sampled: Vec<FileSet>, processes: &[Process]) -> Vec<FileSet> {
    let owned = owned_places(processes);
    sampled.retain(|set| {
        set.files[0].set().is_none_or(|(_, folder, prefix)| !owned.contains(&(folder, prefix)))
    });
    sampled
}

/// Samples count once if both a database and the text beside it were named.
pub fn drop_repeated_samples(processes: &mut Vec<Process>) {
    let stem = |(folder, prefix): (&Path, &str)| folder.join(prefix);
    let owned: BTreeSet<_> = owned_places(processes).into_iter().map(stem).collect();
    processes.retain_mut(|process| {
        let path = process.path().filter(|_| process.recording.has_pc_samples);
        let Some((stem, is_only_samples)) = path.and_then(stem_of_text) else { return true };
        if owned.contains(&stem) {
            process.pc_samples = None;
        }
        process.pc_samples.is_some() || !is_only_samples
    });
}

/// A text file's path up to the end of its prefix, and whether it is named as one of samples.
fn stem_of_text(path: &Path) -> Option<(PathBuf, bool)> {
    let name = path.file_name()?.to_str()?;
    let prefix = json::prefix(name).or(csv::split_name(name).map(|(prefix, _)| prefix))?;
    Some((path.with_file_name(prefix), csv::is_named_like_samples(path)))
}
