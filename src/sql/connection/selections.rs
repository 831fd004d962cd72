//! What a scan works on. A join scans one cursor many times, and looks at the files only once.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::Connection;
use super::cache::Key;
use crate::analysis::time::windows::Scopes;
use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::sqlite::table::Request;
use crate::trace::window::WindowSetting;
use crate::trace::{Selection, Trace, TraceKey};

/// What one cursor may add to the cache. A window for each outer row would push all else out.
const MOST_CACHED: usize = 8;

/// A trace as a cursor's first scan found it.
struct Pinned {
    generation: u64,
    path: Option<String>,
    trace: Arc<Trace>,
    key: Rc<TraceKey>,
    /// Never used itself. Counting the cores takes longer than a short scan.
    workers: Arc<Workers>,
    last_window: RefCell<Option<(WindowSetting, Arc<Scopes>)>>,
    cached: Cell<usize>,
}

impl Connection {
    /// The trace and window of a query.
    pub fn whole_selection(&self, request: &Request) -> Result<Selection> {
        let window = self.window(request)?;
        self.select(&*self.pinned(request)?, window, None)
    }

    /// The same, with only the process that the query asks for, if it does.
    pub fn selection(&self, request: &Request) -> Result<Selection> {
        let window = self.window(request)?;
        self.select(&*self.pinned(request)?, window, request.required_integer("process"))
    }

    /// The rows that `compute` makes of a query's trace and window, or those from the last time.
    /// `variant` must hold whatever else they depend on.
    pub fn cached<R: Send + Sync + 'static>(
        &self,
        request: &Request,
        variant: impl std::fmt::Debug,
        compute: impl FnOnce(&Selection) -> Result<Vec<R>>,
    ) -> Result<Arc<Vec<R>>> {
        let (window, pinned) = (self.window(request)?, self.pinned(request)?);
        let (variant, trace) = (format!("{variant:?}"), pinned.key.clone());
        let key = Key { table: request.table, variant, window: window.clone(), trace };
        self.recall(&pinned, key, || compute(&self.select(&pinned, window, None)?))
    }

    fn pinned(&self, request: &Request) -> Result<Rc<Pinned>> {
        let (generation, path) = (self.generation.get(), request.text("trace")?);
        let holds = |it: &Rc<Pinned>| it.generation == generation && it.path.as_deref() == path;
        if let Some(pinned) = request.memo.get().filter(holds) {
            return Ok(pinned);
        }
        let workers = self.workers()?;
        let trace = self.trace(path, &workers)?;
        let pinned = Rc::new(Pinned {
            generation,
            path: path.map(String::from),
            key: trace.cache_key().into(),
            trace: trace.into(),
            workers: workers.renewed(),
            last_window: RefCell::default(),
            cached: Cell::new(0),
        });
        request.memo.set(pinned.clone());
        Ok(pinned)
    }

    fn select(
        &self,
        pinned: &Pinned,
        window: Option<WindowSetting>,
        process: Option<i64>,
    ) -> Result<Selection> {
        let (workers, count) = (pinned.workers.renewed(), pinned.trace.processes.len());
        let scopes = window.map(|window| self.scopes(pinned, window, &workers)).transpose()?;
        let indexes = match process.map(usize::try_from) {
            None => 0..count,
            Some(Ok(index)) if index < count => index..index + 1,
            Some(_) => 0..0,
        };
        let part = Selection::part(pinned.trace.clone(), indexes.clone(), workers);
        Ok(match scopes {
            Some(scopes) => part.through(scopes.0[indexes].to_vec()),
            None => part,
        })
    }

    fn scopes(
        &self,
        pinned: &Pinned,
        window: WindowSetting,
        workers: &Arc<Workers>,
    ) -> Result<Arc<Scopes>> {
        let scopes = match pinned.last_window.take() {
            Some((last, scopes)) if last == window => scopes,
            _ => {
                let (variant, trace) = (String::new(), pinned.key.clone());
                let key = Key { table: "window", variant, window: Some(window.clone()), trace };
                self.recall(pinned, key, || {
                    Scopes::of(&window, &Selection::whole(pinned.trace.clone(), workers.clone()))
                })?
            }
        };
        pinned.last_window.replace(Some((window, scopes.clone())));
        Ok(scopes)
    }

    fn recall<T: Weigh + Send + Sync + 'static>(
        &self,
        pinned: &Pinned,
        key: Key,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        if let Some(known) = self.cache.find(&key)? {
            return Ok(known);
        }
        let result = Arc::new(compute()?);
        if pinned.cached.get() < MOST_CACHED {
            pinned.cached.update(|count| count + 1);
            self.cache.keep(key, &result)?;
        }
        Ok(result)
    }
}
