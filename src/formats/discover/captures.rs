//! Which files hold graph captures in place of a process, and which processes they belong to.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::file::{Content, InspectedFile, parse};
use super::list::group_by_name;
use super::paths::{self, CAPTURE_FOLDER};
use crate::base::error::{Result, error};
use crate::base::workers::Workers;
use crate::storage::transaction::Location;
use crate::storage::version::FileVersion;
use crate::trace::Process;
use crate::trace::reader::captures::{CaptureFile, CaptureFiles};
use crate::trace::reader::recording::{GraphUse, Recording};

/// The files of each capture folder, by the folder that it is in.
#[derive(Default)]
pub struct CaptureFolders(BTreeMap<PathBuf, Vec<PathBuf>>);

impl CaptureFolders {
    /// Lists the capture folder in `home`, if it has one.
    pub fn look_in(&mut self, home: &Path) {
        if !self.0.contains_key(home) && home.join(CAPTURE_FOLDER).is_dir() {
            self.0.insert(home.into(), paths::files_under(&home.join(CAPTURE_FOLDER)));
        }
    }

    /// Takes the captures that are named along with their trace, as by a shell's `run/*`, and gives
    /// the other paths.
    pub fn take_accompanied<'a>(&mut self, paths: &[&'a str]) -> Vec<&'a str> {
        let homes = Vec::from_iter(paths.iter().map(|path| paths::capture_home(Path::new(path))));
        if homes.iter().all(Option::is_none) {
            return paths.into();
        }
        let others = paths.iter().zip(&homes).filter(|(_, home)| home.is_none());
        let others = Vec::from_iter(others.flat_map(|(path, _)| Path::new(path).canonicalize()));
        let around: BTreeSet<_> = others.iter().flat_map(|path| path.ancestors()).collect();
        let mut rest = Vec::new();
        for (path, home) in paths.iter().zip(&homes) {
            match home {
                Some(home) if around.contains(&**home) && Path::new(path).exists() => {
                    self.look_in(home)
                }
                _ => rest.push(*path),
            }
        }
        rest
    }
}

#[derive(Default)]
pub struct CaptureCache(RefCell<HashMap<PathBuf, (FileVersion, Arc<CaptureFile>)>>);

impl CaptureCache {
    pub fn clear(&self) {
        self.0.borrow_mut().clear();
    }

    /// The file as it is now, unread.
    fn file(&self, path: &Path, workers: &Workers) -> Arc<CaptureFile> {
        let location = Location::File(path.into());
        let version = match FileVersion::now(&location, workers) {
            Ok(version) => version,
            Err(error) => {
                return CaptureFile::new(path, u64::MAX, move |_| Err(error.clone())).into();
            }
        };
        let mut known = self.0.borrow_mut();
        if let Some((_, file)) = known.get(path).filter(|(then, _)| then.equals(&version)) {
            return file.clone();
        }
        let read = move |workers: &Arc<Workers>| recordings(&location, workers);
        let file = Arc::new(CaptureFile::new(path, version.serial, read));
        known.insert(path.into(), (version, file.clone()));
        file
    }

    /// Takes out the processes that are only captures, and gives each of the others the captures
    /// of the nearest folder around it that has any.
    pub fn attach(
        &self,
        folders: &CaptureFolders,
        processes: &mut Vec<Process>,
        workers: &Workers,
    ) {
        let mut homes = take_captures(processes);
        for (home, paths) in &folders.0 {
            let files = paths.iter().map(|path| self.file(path, workers));
            homes.entry(home.clone()).or_default().extend(files);
        }
        homes.retain(|_, files| !files.is_empty());
        let shared = |(home, files)| (home, Arc::new(CaptureFiles::new(files)));
        let homes: BTreeMap<_, _> = homes.into_iter().map(shared).collect();
        for process in processes {
            let nearest = folders_around(process).find_map(|folder| homes.get(folder));
            process.capture_files = nearest.cloned();
        }
    }
}

fn folders_around(process: &Process) -> impl Iterator<Item = &Path> {
    process.path().into_iter().flat_map(|path| path.ancestors().skip(1))
}

/// Each goes under the nearest folder around it in which some process launches graphs.
fn take_captures(processes: &mut Vec<Process>) -> BTreeMap<PathBuf, Vec<Arc<CaptureFile>>> {
    let launching = processes.iter().filter(|it| it.info().graph_use == GraphUse::Launches);
    let launching: BTreeSet<PathBuf> = launching.flat_map(folders_around).map(Into::into).collect();
    let mut homes = BTreeMap::<_, Vec<_>>::new();
    processes.retain(|process| {
        let path = process.path().filter(|_| process.info().graph_use == GraphUse::OnlyCaptures);
        let home = || folders_around(process).find(|folder| launching.contains(*folder));
        let Some((path, home)) = path.and_then(|path| Some((path, home()?))) else { return true };
        let (serial, recording) = (process.recording.origin.serial, process.recording.clone());
        let file = CaptureFile::new(path, serial, move |_| Ok(vec![recording.clone()]));
        homes.entry(home.into()).or_default().push(Arc::new(file));
        false
    });
    homes
}

/// None for a file that was never meant to be a trace, such as `execution_details.json`.
fn recordings(location: &Location, workers: &Arc<Workers>) -> Result<Vec<Arc<Recording>>> {
    let file = InspectedFile::inspect(location, None, workers)?;
    let (path, title) = (file.path(), file.version.title());
    match &file.content {
        Content::Database(_, recordings) => recordings.clone().map_err(|error| error.within(title)),
        Content::Text(listed, claim) if claim.prefix.is_none() => {
            parse(listed.format, std::slice::from_ref(&file.version), workers)
        }
        Content::NonTrace(other) if other.is_remnant() || group_by_name(path).is_some() => {
            Err(error!("expected a trace, but found {}", other.describe(path)).within(title))
        }
        _ => Ok(Vec::new()),
    }
}
