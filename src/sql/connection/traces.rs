//! Which trace a query is about, and through which window.

use std::rc::Rc;
use std::sync::Arc;

use super::{Connection, views};
use crate::analysis::time::windows;
use crate::base::error::{Result, bail};
use crate::base::text;
use crate::base::workers::Workers;
use crate::sqlite::table::Request;
use crate::sqlite::{Db, Value};
use crate::trace::window::bound::{Bound, FORMS};
use crate::trace::window::{MODES, WindowSetting};
use crate::trace::{Selection, Trace};

impl Connection {
    pub fn workers(&self) -> Result<Arc<Workers>> {
        Workers::new(self.host.clone(), Db::allows_threads())
    }

    /// The open trace, which may have no processes.
    pub(super) fn open_trace(&self, workers: &Arc<Workers>) -> Result<Trace> {
        let opened = self.opened.borrow().clone();
        let trace = opened.map_or_else(
            || self.files.attached(workers),
            |files| self.files.reopen(&files, workers),
        );
        Ok(trace?.with_settings(&self.settings()))
    }

    /// The trace at a path, or else the open one. It has at least one process.
    pub fn trace(&self, path: Option<&str>, workers: &Arc<Workers>) -> Result<Trace> {
        if let Some(path) = path {
            self.permit("name a path")?;
            let (trace, _) = self.files.find(&[path], workers)?;
            self.read.borrow_mut().insert(Some(path.into()));
            return Ok(trace.with_settings(&self.settings()));
        }
        let trace = self.open_trace(workers)?;
        if trace.processes.is_empty() {
            let found =
                trace.passed_over.first().map_or(String::new(), |other| format!(" ({other})"));
            bail!(
                "no trace is open{found}; start sqlite3 on a rocpd or rpd file, or call \
                    rocprof_open('file, folder or glob')"
            );
        }
        self.read.borrow_mut().insert(None);
        Ok(trace)
    }

    /// Every `path` for which `trace` has given one.
    pub fn traces_read(&self) -> Vec<Option<Arc<str>>> {
        self.read.borrow().iter().cloned().collect()
    }

    /// The open trace, through the connection's window.
    pub fn open_selection(&self) -> Result<Selection> {
        self.selection_at(None)
    }

    /// The same for the trace at a path, if there is one.
    pub fn selection_at(&self, path: Option<&str>) -> Result<Selection> {
        let (workers, window) = (self.workers()?, self.window.borrow().clone());
        windows::select(self.trace(path, &workers)?, window.as_ref(), workers)
    }

    /// The window of a query: its own arguments, or else the connection's.
    pub fn window(&self, request: &Request) -> Result<Option<WindowSetting>> {
        window_of(
            ["from_time", "to_time", "window_mode"].map(|name| request.argument(name)),
            self.window.borrow().as_ref(),
        )
    }

    /// Opens some paths, or with none, goes back to the main and attached databases.
    /// Gives the number of processes.
    pub fn open(&self, paths: &[&str]) -> Result<usize> {
        self.change(|| {
            let workers = self.workers()?;
            let (trace, files) = if paths.is_empty() {
                (self.files.attached(&workers)?, None)
            } else {
                self.files.find(paths, &workers).map(|(trace, files)| (trace, Some(files)))?
            };
            self.opened.replace(files.map(Rc::new));
            let _ = views::install(&self.host);
            Ok(trace.processes.len())
        })
    }

    /// Sets or lifts the window, and describes it. One that the open trace has no place for is
    /// refused.
    pub fn set_window(&self, arguments: [&Value; 3]) -> Result<String> {
        self.change(|| {
            let (window, workers) = (window_of(arguments, None)?, self.workers()?);
            if window.is_some() {
                let trace = self.open_trace(&workers)?;
                if !trace.processes.is_empty() {
                    windows::select(trace, window.as_ref(), workers)?;
                }
            }
            self.window.replace(window);
            let _ = views::install(&self.host);
            Ok(self.describe_window())
        })
    }

    pub fn describe_window(&self) -> String {
        self.window_if_set().unwrap_or("the whole trace".into())
    }

    pub fn window_if_set(&self) -> Option<String> {
        self.window.borrow().as_ref().map(WindowSetting::to_string)
    }
}

/// The window of three arguments. With no bound, it has those of `current`.
fn window_of(
    [from, to, mode]: [&Value; 3],
    current: Option<&WindowSetting>,
) -> Result<Option<WindowSetting>> {
    let mode = mode.text("the window's mode")?;
    let mode = mode.map(|mode| text::choose("the window's mode", mode, &MODES)).transpose()?;
    Ok(match (bound_of(from)?, bound_of(to)?) {
        (None, None) => current.map(|it| WindowSetting { mode: mode.or(it.mode), ..it.clone() }),
        (from, to) => Some(WindowSetting { from, to, mode }),
    })
}

fn bound_of(value: &Value) -> Result<Option<Bound>> {
    if let Value::Text(text) = value {
        return Bound::parse(text).map(Some);
    }
    let timestamp = value.integer("").map_err(|_| value.unexpected("a window's bound", FORMS))?;
    Ok(timestamp.map(Bound::Timestamp))
}
