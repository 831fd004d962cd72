//! From paths or attached databases to a trace.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cache::FileCache;
use super::captures::CaptureFolders;
use super::file::Content;
use super::list::FORMAT_NAMES;
use super::merges::drop_repeated_ranks;
use super::non_traces::NonTrace;
use super::paths::{self, Candidate, Search};
use super::pc_samples::{drop_repeated_samples, without_owned};
use super::sets::{self, FileSet, Found, Sorted};
use super::thread_traces::Places;
use crate::base::error::{Result, bail};
use crate::base::text;
use crate::base::workers::Workers;
use crate::formats::thread_trace;
use crate::sqlite::Db;
use crate::trace::reader::duplicates::distinct;
use crate::trace::{Process, Trace};

/// Files that were chosen once, and are looked at again for each query.
#[derive(Default)]
pub struct Files {
    chosen: Vec<Candidate>,
    captures: CaptureFolders,
    thread_traces: Places,
    passed_over: Vec<String>,
    other_formats: Vec<String>,
    named: Vec<PathBuf>,
}

impl Files {
    /// Takes their statistics out of the files that were found. False if there are none of either.
    fn add_thread_traces(&mut self, folders: BTreeSet<PathBuf>, found: &mut Vec<Found>) -> bool {
        let is_statistics = |it: &mut Found| {
            let is_named_so = it
                .file
                .path()
                .file_name()
                .is_some_and(|it| it.as_encoded_bytes().starts_with(b"stats_ui_output_"));
            matches!(&it.file.content, Content::NonTrace(what) if is_named_so || *what == NonTrace::Instructions)
        };
        let statistics = Vec::from_iter(found.extract_if(.., is_statistics));
        let has_any = !(folders.is_empty() && statistics.is_empty());
        folders.into_iter().for_each(|folder| _ = self.thread_traces.entry(folder).or_default());
        let place = |path: &Path| (thread_trace::folder_of(path), Some(path.to_owned()));
        self.thread_traces.extend(statistics.iter().map(|it| place(it.file.path())));
        has_any
    }

    fn add(&mut self, set: &FileSet) {
        let named = |found: &Found| Candidate { is_named: true, ..found.candidate.clone() };
        self.chosen.extend(set.files.iter().map(named));
    }
}

impl FileCache {
    fn trace(
        &self,
        files: &Files,
        mut processes: Vec<Process>,
        workers: &Arc<Workers>,
    ) -> Result<Trace> {
        drop_repeated_samples(&mut processes);
        // Of two copies, the one that knows its pass stays.
        processes.sort_by_key(|process| process.pass.is_none());
        let mut processes = distinct(processes, workers)?;
        let repeats = drop_repeated_ranks(&mut processes);
        self.captures.attach(&files.captures, &mut processes, workers);
        self.thread_traces.attach(&files.thread_traces, &mut processes, workers)?;
        Ok(Trace {
            passed_over: files.passed_over.iter().cloned().chain(repeats).collect(),
            other_formats: files.other_formats.clone(),
            named: files.named.clone(),
            ..Trace::new(processes)
        })
    }

    /// The main and attached databases that are traces. There may be none.
    pub fn attached(&self, workers: &Arc<Workers>) -> Result<Trace> {
        let mut found = Vec::new();
        for schema in workers.host::<Db>().schemas()? {
            let file = self.inspect_attached(schema, workers)?;
            found.push(Found { candidate: Candidate::at(file.path().into()), file });
        }
        let Sorted { sets, passed_over, .. } = sets::sort(found)?;
        let files = Files { passed_over, ..Files::default() };
        self.trace(&files, self.processes(&sets, workers)?.concat(), workers)
    }

    /// The traces at some paths, and the files to open them from again. Each path must lead to one.
    pub fn find(&self, paths: &[&str], workers: &Arc<Workers>) -> Result<(Trace, Files)> {
        let named: Result<_, _> = paths.iter().map(|path| Path::new(path).canonicalize()).collect();
        let (mut files, mut processes) =
            (Files { named: named.unwrap_or_default(), ..Files::default() }, Vec::new());
        for path in files.captures.take_accompanied(paths) {
            let Search { found, capture_homes, thread_traces, .. } = paths::candidates(path)?;
            let mut found = self.inspect(&found, workers)?;
            let has_thread_traces = files.add_thread_traces(thread_traces, &mut found);
            self.unpack_databases(path, &mut found, &mut files, workers)?;
            let beside = self.inspect(&neighbours(&found), workers)?;
            let sets: BTreeSet<_> = found.iter().filter_map(Found::set).collect();
            let is_member = |found: &Found| found.set().is_some_and(|set| sets.contains(&set));
            let members: Vec<_> = beside.into_iter().filter(is_member).collect();
            found.extend(members);
            let mut sorted = sets::sort(found)?;
            if let Some(home) = capture_homes.first().filter(|_| sorted.sets.is_empty()) {
                let folder = text::quote_path(&home.join(paths::CAPTURE_FOLDER));
                sorted.passed_over.push(format!("{folder} holds captures; name it to open them"));
            }
            processes.extend(self.choose(path, sorted, &mut files, has_thread_traces, workers)?);
            capture_homes.iter().for_each(|home| files.captures.look_in(home));
        }
        let folders: BTreeSet<_> = processes.iter().filter_map(|it| it.path()?.parent()).collect();
        folders.into_iter().for_each(|folder| files.captures.look_in(folder));
        Ok((self.trace(&files, processes, workers)?, files))
    }

    /// Looks into the gzipped databases that were named, or that have no other trace beside them.
    fn unpack_databases(
        &self,
        path: &str,
        found: &mut Vec<Found>,
        files: &mut Files,
        workers: &Arc<Workers>,
    ) -> Result<()> {
        let has_other = found.iter().any(|it| match &it.file.content {
            Content::Text(_, claim) => claim.has_events,
            content => matches!(content, Content::Database(..)),
        });
        let is_packed =
            |it: &Found| matches!(it.file.content, Content::NonTrace(NonTrace::GzippedDatabase));
        let chosen =
            found.extract_if(.., |it| is_packed(it) && (it.candidate.is_named || !has_other));
        let chosen =
            Vec::from_iter(chosen.map(|it| Candidate { is_unpacked: true, ..it.candidate }));
        found.extend(self.inspect(&chosen, workers)?);
        // Unless it is a copy of a file that is read, it may be a rank of the run.
        let is_copy = |it: &Found| it.file.path().with_extension("").is_file();
        let left = Vec::from_iter(found.iter().filter(|it| is_packed(it) && !is_copy(it)));
        files.other_formats.extend(left.first().map(|first| {
            let (count, example) = (
                text::counted(left.len() as u64, "gzipped database"),
                text::quote_path(first.file.path()),
            );
            format!("{} also holds {count}, such as {example}", text::quote_path(Path::new(path)))
        }));
        Ok(())
    }

    /// The traces in some files, as they are now.
    pub fn reopen(&self, files: &Files, workers: &Arc<Workers>) -> Result<Trace> {
        let sorted = sets::sort(self.inspect(&files.chosen, workers)?)?;
        self.trace(files, self.processes(&sorted.sets, workers)?.concat(), workers)
    }

    /// The processes of the first group of formats that has any.
    fn choose(
        &self,
        path: &str,
        sorted: Sorted,
        files: &mut Files,
        has_thread_traces: bool,
        workers: &Arc<Workers>,
    ) -> Result<Vec<Process>> {
        let Sorted { sets, mut passed_over, suspects } = sorted;
        // Passing over the file of a killed rank would make every total silently short.
        let suspect_up_to = |last: usize| suspects.iter().find(|(group, _)| *group <= last);
        // Samples alone neither win against another format nor lose.
        let (sampled, sets): (Vec<_>, Vec<_>) =
            sets.into_iter().partition(FileSet::is_for_pc_samples);
        let mut processes = Vec::new();
        for group in sets.chunk_by(|a, b| a.listed.group == b.listed.group) {
            if !processes.is_empty() && !group.iter().any(FileSet::is_named) {
                files.other_formats.extend(describe(group, path));
                continue;
            }
            if let Some((_, error)) = suspect_up_to(group[0].listed.group) {
                return Err(error.clone());
            }
            for (set, own) in group.iter().zip(self.processes(group, workers)?) {
                if own.is_empty() {
                    let first = text::quote_path(set.files[0].file.path());
                    passed_over.push(format!("{first} holds no events"));
                    continue;
                }
                files.add(set);
                processes.extend(own);
            }
        }
        if let Some((_, error)) = sampled.first().and_then(|set| suspect_up_to(set.listed.group))
            && processes.is_empty()
        {
            return Err(error.clone());
        }
        let sampled = without_owned(sampled, &processes);
        sampled.iter().for_each(|set| files.add(set));
        processes.extend(self.processes(&sampled, workers)?.concat());
        if let Some((_, error)) = suspect_up_to(usize::MAX).filter(|_| processes.is_empty()) {
            return Err(error.clone());
        }
        if processes.is_empty() && !has_thread_traces {
            bail!(
                "expected a trace at {}, but found none{}; the formats are {FORMAT_NAMES}",
                text::quote_path(Path::new(path)),
                passed_over.first().map_or(String::new(), |other| format!(" ({other})"))
            );
        }
        files.passed_over.extend(passed_over);
        Ok(processes)
    }
}

/// Such as `'run' also holds 2 files of the format pytorch, such as 'run/0.json'`.
fn describe(group: &[FileSet], path: &str) -> Option<String> {
    let mut traces = group.iter().flat_map(|set| set.traces().map(move |found| (set, found)));
    let (set, first) = traces.next()?;
    Some(format!(
        "{} also holds {} of the format {}, such as {}",
        text::quote_path(Path::new(path)),
        text::counted(1 + traces.count() as u64, "file"),
        set.listed.format.name(),
        text::quote_path(first.file.path())
    ))
}

/// The files that may be of one set with those that were found, and that were not found themselves.
fn neighbours(found: &[Found]) -> Vec<Candidate> {
    let mut folders = BTreeMap::<_, BTreeSet<&str>>::new();
    for (_, folder, prefix) in found.iter().filter_map(Found::set) {
        folders.entry(folder).or_default().insert(prefix);
    }
    let known: BTreeSet<_> = found.iter().map(|found| found.file.path()).collect();
    let paths = folders.iter().flat_map(|(folder, prefixes)| paths::siblings(folder, prefixes));
    paths.filter(|path| !known.contains(path.as_path())).map(Candidate::at).collect()
}
