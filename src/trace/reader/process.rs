//! Processes, and the traces that they make up.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::captures::{CaptureFiles, rank_in_name};
use super::recording::{ProcessInfo, Recording};
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::trace::settings::Settings;
use crate::trace::source::pc_samples::PcSampleFiles;
use crate::trace::source::thread_traces::ThreadTrace;

/// One recording, with its number in a trace.
#[derive(Clone)]
pub struct Process {
    pub index: usize,
    pub pass: Option<i64>,
    pub recording: Arc<Recording>,
    pub pc_samples: Option<PcSampleFiles>,
    pub thread_traces: Vec<Arc<dyn ThreadTrace>>,
    pub capture_files: Option<Arc<CaptureFiles>>,
    pub settings: Arc<Settings>,
}

/// Times can be compared only between processes that have the same one.
#[derive(PartialEq, Eq, Hash)]
pub struct Clock {
    hostname: Option<String>,
    hint: Option<String>,
}

impl Process {
    /// With nothing beside it, and no number yet.
    pub fn new(recording: Arc<Recording>) -> Self {
        let (pass, settings) = (recording.pass, Arc::default());
        Self {
            index: 0,
            pass,
            recording,
            pc_samples: None,
            thread_traces: Vec::new(),
            capture_files: None,
            settings,
        }
    }

    pub fn info(&self) -> &ProcessInfo {
        &self.recording.info
    }

    pub fn title(&self) -> String {
        title(self.index, self.info().rank)
    }

    pub fn path(&self) -> Option<&Path> {
        self.recording.origin.path.as_deref()
    }

    /// Whether it is known to have PC samples, without reading any.
    pub fn has_pc_samples(&self) -> bool {
        self.pc_samples.as_ref().is_some_and(|files| files.is_certain)
    }

    /// The captures of its own rank, or else all, in order of path. A damaged file gives none.
    pub fn captures(&self, workers: &Arc<Workers>) -> Result<Vec<Arc<Process>>> {
        let Some(files) = &self.capture_files else { return Ok(Vec::new()) };
        let rank = self.info().rank.or_else(|| rank_in_name(self.path()?));
        let process = |(index, recording)| {
            let settings = self.settings.clone();
            Arc::new(Process { index, settings, ..Process::new(recording) })
        };
        Ok(files.of_rank(rank, workers)?.into_iter().enumerate().map(process).collect())
    }

    /// Changes whenever its captures may have. It is 0 if there are none.
    pub fn capture_serial(&self) -> u64 {
        self.capture_files.as_ref().map_or(0, |files| files.serial)
    }

    /// What `Reader::shared` made before, without opening the file.
    pub fn known<T: Send + Sync + 'static>(&self, variant: u64) -> Result<Option<Arc<T>>> {
        Ok(self.recording.shared.peek()?.and_then(|shared| shared.peek(variant)))
    }

    pub fn clock(&self) -> Clock {
        Clock { hostname: self.info().hostname.clone(), hint: self.info().clock_hint.clone() }
    }
}

/// What users call a process.
pub fn title(index: usize, rank: Option<i64>) -> String {
    rank.map_or_else(|| format!("process {index}"), |rank| format!("rank {rank}"))
}

/// The processes that a query is about.
#[derive(Clone, Default)]
pub struct Trace {
    pub processes: Vec<Arc<Process>>,
    /// Each file that was left out, with what it is.
    pub passed_over: Vec<String>,
    /// Each format that a folder holds beside the one that was read, with its files.
    pub other_formats: Vec<String>,
    /// The files and folders that the user named, unless a glob was among them.
    pub named: Vec<PathBuf>,
}

type ProcessKey = (u64, String, Option<i64>, Vec<u64>, u64);

/// Equal for two traces only if they give the same rows.
#[derive(PartialEq)]
pub struct TraceKey(Vec<ProcessKey>, Vec<String>, Option<Arc<Settings>>);

impl Trace {
    /// Sorts and numbers the processes.
    pub fn new(mut processes: Vec<Process>) -> Self {
        fn key(process: &Process) -> impl Ord {
            let (info, name) = (process.info(), &process.recording.name);
            (
                info.rank.is_none(),
                info.rank,
                &info.hostname,
                info.pid,
                process.path(),
                process.pass,
                name,
            )
        }
        processes.sort_by(|a, b| key(a).cmp(&key(b)));
        let number = |(index, process)| Arc::new(Process { index, ..process });
        let processes = processes.into_iter().enumerate().map(number).collect();
        Self { processes, ..Self::default() }
    }

    pub fn with_settings(mut self, settings: &Arc<Settings>) -> Self {
        for process in &mut self.processes {
            Arc::make_mut(process).settings = settings.clone();
        }
        self
    }

    /// How many ranks are open, and how many the job had, if the trace shows that.
    pub fn open_ranks(&self) -> Option<(i64, i64)> {
        let all = || self.processes.iter().map(|process| process.info());
        let ranks: BTreeSet<_> = all().filter_map(|info| info.rank).collect();
        let highest = ranks.last()?.saturating_add(1);
        let size = all().filter_map(|info| info.world_size).max();
        Some((ranks.len() as i64, size.map_or(highest, |size| size.max(highest))))
    }

    pub fn cache_key(&self) -> TraceKey {
        let key = |process: &Arc<Process>| {
            let samples = process.pc_samples.iter().map(|files| files.serial);
            let beside =
                samples.chain(process.thread_traces.iter().map(|it| it.serial())).collect();
            let Recording { origin, name, .. } = &*process.recording;
            (origin.serial, name.clone(), process.pass, beside, process.capture_serial())
        };
        let settings = self.processes.first().map(|process| process.settings.clone());
        TraceKey(self.processes.iter().map(key).collect(), self.other_formats.clone(), settings)
    }
}
