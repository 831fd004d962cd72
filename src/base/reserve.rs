//! Running out of memory without aborting the host.
//!
//! Most of Rust's allocations cannot report a failure. So some memory is held back, and handed over
//! when one fails. That lets the work go on to its next `check`, which can fail.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use rustix::process::{Resource, getrlimit};

use super::error::{Error, Result};

/// They are never touched, so they take address space and no memory.
const PIECE_BYTES: usize = 1 << 20;
const MOST_PIECES: usize = 64;
const FEWEST_PIECES: usize = 4;
/// Kept from large allocations, most of which can fail, for the small ones that follow.
const LAST_PIECES: usize = 2;
/// A thread's stack, and the 128 MiB that glibc maps to give it a heap.
const THREAD_BYTES: usize = 160 << 20;

/// Nobody waits for their locks, since the host may fork while one is held.
static PIECES: [Mutex<Option<Vec<u8>>>; MOST_PIECES] = [const { Mutex::new(None) }; MOST_PIECES];
static WANTED_PIECES: AtomicUsize = AtomicUsize::new(0);
static IS_SHORT: AtomicBool = AtomicBool::new(true);

thread_local! {
    /// Whether this thread's allocations should fail rather than use the reserve.
    static IS_PROBING: Cell<bool> = const { Cell::new(false) };
}

/// Tries an allocation again for as long as there is a piece to give up for it.
#[inline]
pub fn insist(bytes: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    loop {
        let block = allocate();
        if !block.is_null() || !release(if bytes < PIECE_BYTES / 2 { 0 } else { LAST_PIECES }) {
            return block;
        }
    }
}

/// Frees a piece, unless no more than `kept` are left.
#[cold]
fn release(kept: usize) -> bool {
    let mut taken = PIECES[kept..].iter().rev().filter_map(|slot| slot.try_lock().ok()?.take());
    let is_released = !IS_PROBING.get() && taken.next().is_some();
    IS_SHORT.fetch_or(is_released, Relaxed);
    is_released
}

/// A block that is allocated without the reserve.
fn probe(bytes: usize) -> Option<Vec<u8>> {
    let mut block = Vec::new();
    IS_PROBING.set(true);
    let outcome = block.try_reserve_exact(bytes);
    IS_PROBING.set(false);
    outcome.ok().map(|()| std::hint::black_box(block))
}

/// The least of the process's limits on memory.
pub fn cap() -> Option<usize> {
    let limits = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
    limits.into_iter().flatten().min().map(|bytes| bytes as usize)
}

fn wanted_pieces() -> usize {
    (cap().unwrap_or(0) / 4 / PIECE_BYTES).clamp(FEWEST_PIECES, MOST_PIECES)
}

/// Fails if the reserve was needed, and cannot be had back.
#[inline]
pub fn check() -> Result<()> {
    if IS_SHORT.load(Relaxed) { refill() } else { Ok(()) }
}

/// The same at the start of a query, since the host may have changed its limits.
pub fn prepare() -> Result<()> {
    if wanted_pieces() > WANTED_PIECES.load(Relaxed) { refill() } else { check() }
}

#[cold]
fn refill() -> Result<()> {
    let wanted = wanted_pieces();
    WANTED_PIECES.store(wanted, Relaxed);
    IS_SHORT.store(false, Relaxed);
    for mut slot in PIECES[..wanted].iter().filter_map(|slot| slot.try_lock().ok()) {
        *slot = slot.take().or_else(|| probe(PIECE_BYTES));
        if slot.is_none() {
            IS_SHORT.store(true, Relaxed);
            // Room for the error, and for the host to show it.
            release(LAST_PIECES);
            return Err(Error::out_of_memory());
        }
    }
    Ok(())
}

/// Whether so much could be allocated now, without the reserve.
pub fn has_room(bytes: usize) -> bool {
    probe(bytes).is_some()
}

/// glibc aborts the process if a new thread finds no memory for its local variables.
pub fn has_room_for_thread() -> bool {
    cap().is_none() || has_room(THREAD_BYTES)
}
