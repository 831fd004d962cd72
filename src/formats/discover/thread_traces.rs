//! Gives each thread trace to the process that was recorded with it, or else to one of its own.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::paths::files_under;
use crate::base::error::Result;
use crate::base::text;
use crate::base::workers::Workers;
use crate::formats::store::{Names, Recorded, Store};
use crate::formats::thread_trace::Dispatch;
use crate::storage::transaction::Location;
use crate::storage::version::{FileVersion, next_serial};
use crate::trace::Process;
use crate::trace::reader::recording::Origin;

/// Each folder, which may not exist, with the file of its statistics.
pub type Places = BTreeMap<PathBuf, Option<PathBuf>>;

type Known = (Vec<FileVersion>, Arc<Dispatch>);

#[derive(Default)]
pub struct ThreadTraceCache(RefCell<HashMap<PathBuf, Known>>);

impl ThreadTraceCache {
    fn dispatch(
        &self,
        folder: &Path,
        statistics: &Option<PathBuf>,
        workers: &Workers,
    ) -> Arc<Dispatch> {
        let mut files = files_under(folder);
        files.retain(|file| file != folder);
        let now = |path: &PathBuf| FileVersion::now(&Location::File(path.clone()), workers).ok();
        let versions = Vec::from_iter(files.iter().chain(statistics).filter_map(now));
        let mut known = self.0.borrow_mut();
        let is_current = |(then, dispatch): &&Known| {
            let are_same = then.len() == versions.len()
                && then.iter().zip(&versions).all(|(a, b)| a.equals(b));
            are_same && dispatch.files == files
        };
        if let Some((_, dispatch)) = known.get(folder).filter(is_current) {
            return dispatch.clone();
        }
        let (folder, statistics) = (folder.to_owned(), statistics.clone());
        let dispatch =
            Arc::new(Dispatch { folder: folder.clone(), files, statistics, serial: next_serial() });
        known.insert(folder, (versions, dispatch.clone()));
        dispatch
    }

    /// rocprofv3 writes its other files beside a thread trace, or in a folder there.
    pub fn attach(
        &self,
        places: &Places,
        processes: &mut Vec<Process>,
        workers: &Workers,
    ) -> Result<()> {
        let mut owners = HashMap::<&Path, usize>::default();
        for (folder, statistics) in places {
            workers.advance(0)?;
            let (dispatch, home) =
                (self.dispatch(folder, statistics, workers), folder.parent().unwrap_or(folder));
            if !owners.contains_key(home) {
                let is_near = |path: &Path| path.ancestors().take(3).any(|it| it == home);
                let is_recorded = |it: &Process| {
                    it.recording.origin.format != FORMAT && it.path().is_some_and(is_near)
                };
                match Vec::from_iter((0..processes.len()).filter(|at| is_recorded(&processes[*at])))
                    [..]
                {
                    [only] => owners.insert(home, only),
                    _ => {
                        (
                            processes.push(without_events(&dispatch)?),
                            owners.insert(home, processes.len() - 1),
                        )
                            .1
                    }
                };
            }
            processes[owners[home]].thread_traces.push(dispatch);
        }
        Ok(())
    }
}

const FORMAT: &str = "thread-trace";

fn without_events(dispatch: &Dispatch) -> Result<Process> {
    let path = dispatch
        .statistics
        .as_ref()
        .filter(|_| dispatch.files.is_empty())
        .unwrap_or(&dispatch.folder);
    let origin = |_: &Recorded| Origin {
        path: Some(path.clone()),
        title: text::quote_path(path),
        identity: None,
        serial: dispatch.serial,
        is_attached: false,
        format: FORMAT,
        advice_without_kernels: "Record with rocprofv3 --kernel-trace too.",
    };
    let store = || Store::new(Names::default(), vec![Recorded::default()]);
    Ok(Process::new(store().recordings(move |_| Ok(store()), origin)?.remove(0).into()))
}
