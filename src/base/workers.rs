//! One query's work: its threads, its progress line, and stopping it.

use std::any::Any;
use std::cell::Cell;
use std::cmp::Ordering;
use std::io::{IsTerminal, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU64, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use super::error::{Error, Result, bail};
use super::sync::lock;
use super::{limits, reserve, text};

const POLL_EVERY: Duration = Duration::from_millis(100);
const SORTED_BY_INSERTION: usize = 20;
const CHECKED_AT_ONCE: usize = 1 << 10;
const SORTED_ON_ONE_THREAD: usize = 1 << 16;
const PROGRESS_AFTER: Duration = Duration::from_secs(2);

type NextTask<'a> = dyn FnMut() -> Result<Option<usize>> + 'a;

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// Bars this thread, which the host did not call us on, from the host's connection.
pub fn mark_worker_thread() {
    IS_WORKER.set(true);
}

pub fn is_worker_thread() -> bool {
    IS_WORKER.get()
}

/// The connection that a query came from.
pub trait Host: Any + Send + Sync {
    /// Whether it wants its running statement stopped, as after Ctrl-C.
    fn is_interrupted(self: Arc<Self>) -> bool;
}

pub struct Workers {
    /// None only in a fuzz target, which has no SQLite.
    host: Option<Arc<dyn Host>>,
    threads: usize,
    /// Threads that may still be started, over all nested calls of `spread`.
    spare: AtomicIsize,
    is_stopped: AtomicBool,
    rows_read: AtomicU64,
    started: Instant,
    last_poll: Mutex<Instant>,
    shows_progress: AtomicBool,
}

fn thread_count() -> Result<usize> {
    let setting = std::env::var_os("ROCPROF_SQLITE_THREADS").unwrap_or_default();
    let setting = setting.to_string_lossy();
    let wanted = match setting.trim().parse() {
        Ok(count @ 1..) => count,
        _ if setting.is_empty() => {
            thread::available_parallelism().map_or(1, |cores| cores.get().min(16))
        }
        _ => bail!(
            "expected ROCPROF_SQLITE_THREADS to be 1 or more, but found {}",
            text::quote(&setting)
        ),
    };
    Ok(wanted.min(limits::THREADS))
}

impl Workers {
    pub fn new(host: Arc<dyn Host>, allows_threads: bool) -> Result<Arc<Self>> {
        reserve::prepare()?;
        Ok(Self::of(
            Some(host),
            thread_count().map(|count| if allows_threads { count } else { 1 })?,
        ))
    }

    /// Others with the same host and number of threads, for the next piece of work.
    pub fn renewed(&self) -> Arc<Self> {
        Self::of(self.host.clone(), self.threads)
    }

    pub fn without_host() -> Arc<Self> {
        Self::of(None, 1)
    }

    fn of(host: Option<Arc<dyn Host>>, threads: usize) -> Arc<Self> {
        Arc::new(Self {
            host,
            threads,
            spare: AtomicIsize::new(threads as isize - 1),
            is_stopped: AtomicBool::new(false),
            rows_read: AtomicU64::new(0),
            started: Instant::now(),
            last_poll: Mutex::new(Instant::now()),
            shows_progress: AtomicBool::new(false),
        })
    }

    pub fn host<H: Host>(&self) -> Arc<H> {
        let host: Arc<dyn Any + Send + Sync> =
            self.host.clone().expect("only text is read without a host");
        host.downcast().expect("there is one kind of host")
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Counts rows for the progress line, and fails on an interrupt or with memory short.
    pub fn advance(&self, rows: usize) -> Result<()> {
        self.rows_read.fetch_add(rows as u64, Relaxed);
        if let Some(host) = self.host.as_ref().filter(|_| !is_worker_thread()) {
            let mut last_poll = lock(&self.last_poll);
            if last_poll.elapsed() >= POLL_EVERY {
                *last_poll = Instant::now();
                self.is_stopped.fetch_or(host.clone().is_interrupted(), Relaxed);
                self.show_progress();
            }
        }
        if self.is_stopped.load(Relaxed) { Err(Error::interrupted()) } else { reserve::check() }
    }

    fn show_progress(&self) {
        let (elapsed, mut terminal) = (self.started.elapsed(), std::io::stderr());
        if elapsed >= PROGRESS_AFTER && terminal.is_terminal() {
            self.shows_progress.store(true, Relaxed);
            let (seconds, millions) =
                (elapsed.as_secs(), self.rows_read.load(Relaxed) as f64 / 1e6);
            let line = format!(
                "\rrocprof: {millions:.1} million rows read in {seconds} s; Ctrl-C stops\x1b[K\r"
            );
            let _ = terminal.write_all(line.as_bytes());
        }
    }

    /// Does tasks `0..tasks` on at most `most_threads` threads, each with a state from `start`.
    ///
    /// No thread outlives the call. Of several errors, the earliest task's is returned.
    pub fn spread<S: Send>(
        &self,
        tasks: usize,
        most_threads: usize,
        start: impl Fn() -> Result<S> + Sync,
        work: impl Fn(&mut S, usize) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let states = Mutex::new(Vec::new());
        self.run_threads(tasks, most_threads, &|next_task| {
            let mut state = start()?;
            while let Some(task) = next_task()? {
                work(&mut state, task)?;
            }
            lock(&states).push(state);
            Ok(())
        })?;
        Ok(std::mem::take(&mut lock(&states)))
    }

    /// Not generic, so that it is compiled once.
    fn run_threads(
        &self,
        tasks: usize,
        most_threads: usize,
        do_tasks: &(dyn Fn(&mut NextTask) -> Result<()> + Sync),
    ) -> Result<()> {
        let next = AtomicUsize::new(0);
        let run = |before_task: &mut dyn FnMut(usize)| {
            let mut task = 0;
            let outcome = do_tasks(&mut || {
                task = next.fetch_add(1, Relaxed);
                if task >= tasks {
                    return Ok(None);
                }
                before_task(task);
                self.advance(0).map(|()| Some(task))
            });
            outcome.inspect_err(|_| next.store(tasks, Relaxed)).err().map(|error| (task, error))
        };
        let outcomes = thread::scope(|scope| {
            let (alive, all_ended) = mpsc::channel::<()>();
            let mut helpers = Vec::new();
            // Asked before each task, since threads become spare as other files finish.
            let mut recruit = |task: usize| {
                while helpers.len() + 1 < most_threads.min(tasks - task) && self.take_spare() {
                    let (alive, run) = (alive.clone(), &run);
                    let help = move || {
                        let _alive = alive;
                        mark_worker_thread();
                        let outcome = run(&mut |_| {});
                        self.spare.fetch_add(1, Relaxed);
                        outcome
                    };
                    helpers.extend(thread::Builder::new().spawn_scoped(scope, help));
                }
            };
            let own = run(&mut recruit);
            drop(alive);
            self.spare.fetch_add(1, Relaxed);
            while all_ended.recv_timeout(POLL_EVERY) == Err(RecvTimeoutError::Timeout) {
                let _ = self.advance(0);
            }
            self.spare.fetch_sub(1, Relaxed);
            let join = |helper: thread::ScopedJoinHandle<_>| {
                helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            std::iter::once(own).chain(helpers.into_iter().map(join)).collect::<Vec<_>>()
        });
        let earliest = outcomes.into_iter().flatten().min_by_key(|(task, _)| *task);
        earliest.map_or(Ok(()), |(_, error)| Err(error))
    }

    /// `work` for each item, in order, with few enough at a time that each may open a file.
    pub fn map<I: Sync, T: Send>(
        &self,
        items: &[I],
        work: impl Fn(&I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let keep =
            |done: &mut Vec<_>, index| work(&items[index]).map(|result| done.push((index, result)));
        let parts = self.spread(items.len(), limits::OPEN_FILES, || Ok(Vec::new()), keep)?;
        let mut done: Vec<_> = items.iter().map(|_| None).collect();
        parts.into_iter().flatten().for_each(|(index, result)| done[index] = Some(result));
        Ok(done.into_iter().flatten().collect())
    }

    /// Sorts a list whose length follows the trace's, on several threads, and Ctrl-C can stop it.
    ///
    /// Events are recorded nearly in order, so this merges halves only where they overlap.
    pub fn sort<T: Send>(
        &self,
        items: &mut [T],
        order: &(impl Fn(&T, &T) -> Ordering + Sync),
    ) -> Result<()> {
        // One instance of the library's sort is compiled for each `order`.
        let sort = |items: &mut [T]| items.sort_by(|a, b| order(a, b));
        if items.len() <= CHECKED_AT_ONCE && items.is_sorted_by(|a, b| order(a, b).is_le()) {
            return Ok(());
        } else if items.len() <= SORTED_BY_INSERTION {
            sort(items);
            return Ok(());
        }
        let (middle, is_long) = (items.len() / 2, items.len() > SORTED_ON_ONE_THREAD);
        let (low, high) = items.split_at_mut(middle);
        if is_long {
            let halves = [Mutex::new(low), Mutex::new(high)];
            self.spread(2, 2, || Ok(()), |(), half| self.sort(&mut lock(&halves[half]), order))?;
        } else {
            self.sort(low, order).and_then(|()| self.sort(high, order))?;
        }
        let (low, high) = items.split_at(middle);
        if order(&low[middle - 1], &high[0]).is_gt() {
            let first = low.partition_point(|item| order(item, &high[0]).is_le());
            let end = middle + high.partition_point(|item| order(item, &low[middle - 1]).is_lt());
            if is_long {
                // The merge would abort the host if it found no room.
                Vec::<T>::new().try_reserve_exact(end - first)?;
            }
            sort(&mut items[first..end]);
        }
        Ok(())
    }

    /// Does two things, at the same time if a thread is spare. `first` stays on this thread.
    pub fn both<A: Send, B: Send>(
        &self,
        first: impl Fn() -> Result<A> + Sync,
        second: impl Fn() -> Result<B> + Sync,
    ) -> Result<(A, B)> {
        let done = self.spread(
            2,
            2,
            || Ok((None, None)),
            |(a, b), task| {
                if task == 0 {
                    *a = Some(first()?)
                } else {
                    *b = Some(second()?)
                }
                Ok(())
            },
        )?;
        let (a, b) =
            done.into_iter().fold((None, None), |all, own| (all.0.or(own.0), all.1.or(own.1)));
        Ok(a.zip(b).expect("both tasks are done"))
    }

    fn take_spare(&self) -> bool {
        self.spare.load(Relaxed) > 0
            && reserve::has_room_for_thread()
            && self
                .spare
                .fetch_update(Relaxed, Relaxed, |spare| (spare > 0).then_some(spare - 1))
                .is_ok()
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        if self.shows_progress.load(Relaxed) {
            let _ = std::io::stderr().write_all(b"\r\x1b[K");
        }
    }
}
