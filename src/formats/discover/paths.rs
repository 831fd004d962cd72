//! From the paths that a user gives to the files that may be traces.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

use super::list::group_by_name;
use crate::base::error::{Error, Result, bail, error};
use crate::base::{limits, text};
use crate::formats::thread_trace;
use crate::sqlite::read_text_file;
use crate::trace::reader::passes::pass_of;

/// Where vLLM and SGLang write the traces of their captures.
pub const CAPTURE_FOLDER: &str = "capture_traces";

/// A file to look at.
#[derive(Clone)]
pub struct Candidate {
    /// Absolute, with no symbolic links.
    pub path: PathBuf,
    /// Its counter pass, from its own name or that of the nearest folder.
    pub pass: Option<i64>,
    /// Whether the user or a package's index named this very file, so that it must be a trace.
    pub is_named: bool,
    /// Whether it is a gzipped database that was chosen to be unpacked.
    pub is_unpacked: bool,
}

impl Candidate {
    /// A file that was only come upon.
    pub fn at(path: PathBuf) -> Self {
        Self { pass: pass_of(&path), path, is_named: false, is_unpacked: false }
    }
}

#[derive(Default)]
pub struct Search {
    pub found: Vec<Candidate>,
    /// The folders whose capture folder was left out.
    pub capture_homes: BTreeSet<PathBuf>,
    /// The folders of thread traces, which are not looked into yet.
    pub thread_traces: BTreeSet<PathBuf>,
    /// How many capture folders the user's own path names. Those open as any folder does.
    named_captures: usize,
    entries: usize,
    packages: BTreeSet<PathBuf>,
}

/// The files that a path stands for: itself, a folder's, a package's, or a glob's matches.
pub fn candidates(path: &str) -> Result<Search> {
    let named_captures = count_capture_folders(Path::new(path));
    let mut search = Search { named_captures, ..Search::default() };
    if Path::new(path).exists() {
        search.add(Path::new(path), true)?;
        return Ok(search);
    }
    if !search.add_matches(path)? {
        let folder = text::quote_path(&std::env::current_dir().unwrap_or_default());
        let hint = if path.starts_with('~') {
            "write ~ out in full"
        } else {
            &format!("relative paths start at {folder}")
        };
        bail!(
            "expected a file, a folder or a glob that matches one, but found nothing at {}; {hint}",
            text::quote_path(Path::new(path))
        );
    }
    Ok(search)
}

fn count_capture_folders(path: &Path) -> usize {
    path.iter().filter(|name| *name == CAPTURE_FOLDER).count()
}

/// The folder around the innermost capture folder of a path, with no symbolic links.
pub fn capture_home(path: &Path) -> Option<PathBuf> {
    let home = path.ancestors().find(|folder| folder.ends_with(CAPTURE_FOLDER))?.parent()?;
    Path::new(".").join(home).canonicalize().ok()
}

/// In order. What cannot be listed is among them, so that reading it tells why.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let walk = WalkDir::new(folder).follow_links(true).max_open(4).sort_by_file_name();
    let entries = walk.into_iter().filter_entry(|entry| !is_hidden(entry)).take(limits::FILES);
    let files = entries.filter_map(|entry| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| entry.into_path()),
        Err(cause) => cause.path().filter(|_| cause.loop_ancestor().is_none()).map(Into::into),
    });
    files.filter(|path| !is_companion(path)).collect()
}

fn is_package(folder: &Path) -> bool {
    folder.extension().is_some_and(|extension| extension == "rpdb")
        && folder.join("index.yaml").is_file()
}

/// Hidden files are such things as macOS's `._` copies, and a file system's `.snapshot`.
fn is_hidden(entry: &DirEntry) -> bool {
    entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// SQLite's own files beside a database come and go with its transactions.
fn is_companion(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    ["-shm", "-wal", "-journal"].iter().any(|end| name.ends_with(end.as_bytes()))
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    error!(
        "{} cannot be read: {cause}; it may hold part of the trace, so get access to it, or name \
         the files that you want",
        text::quote_path(path)
    )
}

impl Search {
    /// Adds what a glob matches. False if that is nothing, or if it is no valid glob.
    fn add_matches(&mut self, pattern: &str) -> Result<bool> {
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let mut is_matched = false;
        for matched in glob::glob_with(pattern, options).into_iter().flatten() {
            self.add(&matched.map_err(|cause| unreadable(cause.path(), cause.error()))?, false)?;
            is_matched = true;
        }
        Ok(is_matched)
    }

    fn add(&mut self, path: &Path, is_named: bool) -> Result<()> {
        if path.file_name().is_some_and(|name| name == "index.yaml") && is_named {
            return self.add_package(path);
        }
        let mut walk = WalkDir::new(path)
            .follow_links(true)
            .max_open(4)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| !is_hidden(entry));
        while let Some(entry) = walk.next() {
            self.entries += 1;
            if self.entries > limits::FILES {
                bail!(
                    "expected at most {} files, but {} has more; name a smaller folder or a glob",
                    limits::FILES,
                    text::quote_path(path)
                );
            }
            let reached = entry.as_ref().map_or_else(|cause| cause.path(), |it| Some(it.path()));
            if let Some(path) = reached.filter(|it| count_capture_folders(it) > self.named_captures)
            {
                self.capture_homes.extend(capture_home(path));
                if entry.is_ok_and(|entry| entry.file_type().is_dir()) {
                    walk.skip_current_dir();
                }
                continue;
            }
            let entry = match entry {
                Ok(entry) => entry,
                Err(cause) if cause.loop_ancestor().is_some() => continue,
                // A dead link matters only if it may have led to a trace.
                Err(cause)
                    if cause.path().is_some_and(|link| {
                        link.is_symlink() && !link.exists() && group_by_name(link).is_none()
                    }) =>
                {
                    continue;
                }
                Err(cause) => {
                    let why = cause.io_error().map_or(cause.to_string(), ToString::to_string);
                    return Err(unreadable(cause.path().unwrap_or(path), why));
                }
            };
            let is_named = is_named && entry.depth() == 0;
            let is_folder = entry.file_type().is_dir();
            let is_part =
                entry.depth() == 0 && entry.path().extension().is_some_and(|it| it == "json");
            let real = (is_folder || is_part).then(|| entry.path().canonicalize().ok()).flatten();
            let folder =
                if is_folder { real.as_deref() } else { real.as_deref().and_then(Path::parent) };
            if let Some(folder) = folder.filter(|folder| thread_trace::is_folder(folder)) {
                self.thread_traces.insert(folder.into());
                if is_folder {
                    walk.skip_current_dir();
                }
            } else if entry.file_type().is_file() && (is_named || !is_companion(entry.path())) {
                self.add_file(entry.path(), is_named)?;
            } else if is_package(entry.path()) {
                self.add_package(&entry.path().join("index.yaml"))?;
                walk.skip_current_dir();
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, is_named: bool) -> Result<()> {
        let real = path
            .canonicalize()
            .map_err(|cause| error!("{} cannot be opened: {cause}", text::quote_path(path)))?;
        if !real.is_file() {
            bail!("expected {} to be a file", text::quote_path(path));
        }
        self.found.push(Candidate {
            pass: pass_of(path).or(pass_of(&real)),
            is_named,
            ..Candidate::at(real)
        });
        Ok(())
    }

    fn add_package(&mut self, index: &Path) -> Result<()> {
        #[derive(Deserialize)]
        struct Index {
            #[serde(rename = "rocprofiler-sdk")]
            sdk: Sdk,
        }
        #[derive(Deserialize)]
        struct Sdk {
            rocpd: Package,
        }
        #[derive(Deserialize)]
        struct Package {
            path: Option<PathBuf>,
            files: Files,
        }
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "files is neither a name nor a list of names")]
        enum Files {
            One(String),
            Many(Vec<String>),
        }
        let read = || {
            Index::deserialize(text::parse_yaml(&read_text_file(index)?)?).map_err(|cause| {
                error!(
                    "expected 'rocprofiler-sdk: rocpd: files:' with a list of files, but: {}",
                    text::shorten(&cause.to_string(), 200)
                )
            })
        };
        let package = read().map_err(|error| error.within(text::quote_path(index)))?.sdk.rocpd;
        let folder = index.with_file_name("").join(package.path.unwrap_or_default());
        let files = match package.files {
            Files::One(file) => vec![file],
            Files::Many(files) => files,
        };
        // A wildcard may match the package's own folder.
        if !self.packages.insert(index.canonicalize().unwrap_or(index.into())) {
            return Ok(());
        }
        for file in files {
            let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(&file);
            if folder.join(&file).exists() {
                self.add_file(&folder.join(file), true)?;
            } else if !self.add_matches(&pattern.to_string_lossy())? {
                bail!(
                    "{} lists {}, but there is no such file; copy the whole package again",
                    text::quote_path(index),
                    text::quote(&file)
                );
            }
        }
        Ok(())
    }
}

/// The files of a folder whose names start with one of some prefixes.
pub fn siblings(folder: &Path, prefixes: &BTreeSet<&str>) -> Vec<PathBuf> {
    let has_prefix = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        (0..=name.len()).any(|end| name.get(..end).is_some_and(|start| prefixes.contains(start)))
    };
    // A folder that cannot be listed still gives the file that was named.
    let entries = WalkDir::new(folder).min_depth(1).max_depth(1).into_iter().flatten();
    let files = entries.filter(|entry| !is_hidden(entry) && has_prefix(entry));
    let paths = files.map(DirEntry::into_path).filter(|path| path.is_file() && !is_companion(path));
    paths.take(limits::FILES).collect()
}
