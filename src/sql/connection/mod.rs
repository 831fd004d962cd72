//! What one connection remembers: open traces, the window, definitions and cached results.

mod cache;
mod devices;
mod selections;
pub mod sides;
mod status;
mod traces;
pub mod views;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use self::cache::Cache;
use crate::base::error::{Result, bail};
use crate::base::sync::lock;
use crate::counters::Definitions;
use crate::device::Machine;
use crate::formats::{FileCache, Files};
use crate::sqlite::table::Settings;
use crate::sqlite::{Db, close_unused};
use crate::trace::settings;
use crate::trace::window::WindowSetting;

pub type Function = crate::sqlite::Function<Connection>;

/// The connections that have the extension loaded.
static LOADED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

/// No field is borrowed across a call into SQLite, which may call back.
pub struct Connection {
    pub host: Arc<Db>,
    generation: Cell<u64>,
    started_cursors: Cell<usize>,
    is_restricted: Cell<bool>,
    files: FileCache,
    /// What `rocprof_open` was given. None stands for the main and attached databases.
    opened: RefCell<Option<Rc<Files>>>,
    /// The paths of the traces that queries have read. None stands for the open trace.
    read: RefCell<BTreeSet<Option<Arc<str>>>>,
    window: RefCell<Option<WindowSetting>>,
    settings: RefCell<Arc<settings::Settings>>,
    cache: Cache,
    machine: OnceCell<Machine>,
    installed: OnceCell<Arc<Definitions>>,
    loaded: RefCell<Vec<Arc<Definitions>>>,
}

impl Connection {
    /// The state for a connection, unless it already has one.
    pub fn first(host: &Arc<Db>) -> Option<Rc<Self>> {
        let is_first = lock(&LOADED).insert(host.address());
        is_first.then(|| {
            Rc::new(Self {
                host: host.clone(),
                generation: Cell::new(0),
                started_cursors: Cell::new(0),
                is_restricted: Cell::new(false),
                files: FileCache::default(),
                opened: RefCell::default(),
                read: RefCell::default(),
                window: RefCell::default(),
                settings: RefCell::default(),
                cache: Cache::default(),
                machine: OnceCell::new(),
                installed: OnceCell::new(),
                loaded: RefCell::default(),
            })
        })
    }

    pub fn restrict(&self) {
        self.is_restricted.set(true);
        self.read.borrow_mut().retain(Option::is_none);
        self.generation.update(|generation| generation + 1);
    }

    /// Fails on a restricted connection.
    pub fn permit(&self, action: &str) -> Result<()> {
        if self.is_restricted.get() {
            bail!(
                "this connection may not {action}, since rocprof_restrict() was called on it; \
                    query the open trace instead"
            );
        }
        Ok(())
    }

    pub fn settings(&self) -> Arc<settings::Settings> {
        self.settings.borrow().clone()
    }

    /// Changes how traces are read, if that is allowed. If `adjust` fails, nothing changes.
    pub fn adjust<T>(
        &self,
        adjust: impl FnOnce(&mut settings::Settings) -> Result<T>,
    ) -> Result<T> {
        self.change(|| {
            let mut settings = self.settings();
            let result = adjust(Arc::make_mut(&mut settings))?;
            self.settings.replace(settings);
            Ok(result)
        })
    }

    /// Changes a setting, if that is allowed. If `change` fails, the setting must be as it was.
    fn change<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        self.permit("change a setting")?;
        let result = change()?;
        self.generation.update(|generation| generation + 1);
        Ok(result)
    }
}

impl Settings for Connection {
    fn generation(&self) -> u64 {
        self.generation.get()
    }

    fn started_cursors(&self) -> &Cell<usize> {
        &self.started_cursors
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        lock(&LOADED).remove(&self.host.address());
        // SQLite has closed the connection's files by now.
        close_unused();
    }
}
