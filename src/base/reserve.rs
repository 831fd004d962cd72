//! Running out of memory without aborting the host.
//!
//! Most of Rust's allocations cannot report a failure. So some memory is held back, and handed over
//! when one fails. That lets the work go on to its next `check`, which can fail.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use rustix::process::{Resource, getrlimit};

use super::error::{Error, Result};

/// They are never touched, so they take address space and no memory.
const PIECE: Layout = Layout::new::<[u8; 1 << 20]>();
const MOST_PIECES: usize = 64;
const FEWEST_PIECES: usize = 4;
/// Kept from large allocations, most of which can fail, for the small ones that follow.
const LAST_PIECES: usize = 2;
/// A thread's stack, and the 128 MiB that glibc maps to give it a heap.
const THREAD_BYTES: usize = 160 << 20;

static PIECES: [AtomicPtr<u8>; MOST_PIECES] = [const { AtomicPtr::new(null_mut()) }; MOST_PIECES];
static WANTED_PIECES: AtomicUsize = AtomicUsize::new(0);
static IS_SHORT: AtomicBool = AtomicBool::new(true);

#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve;

struct WithReserve;

// SAFETY: every block comes from `System` and goes back to it. A call that fails changes nothing,
// so it can be made again.
unsafe impl GlobalAlloc for WithReserve {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on, here and below.
        insist(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        insist(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        insist(bytes, || unsafe { System.realloc(block, layout, bytes) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn insist(bytes: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    loop {
        let block = allocate();
        if !block.is_null() || !release(if bytes < PIECE.size() / 2 { 0 } else { LAST_PIECES }) {
            return block;
        }
    }
}

/// Frees a piece, unless no more than `kept` are left.
#[cold]
fn release(kept: usize) -> bool {
    let mut taken = PIECES[kept..].iter().rev().map(|slot| slot.swap(null_mut(), AcqRel));
    let Some(piece) = taken.find(|piece| !piece.is_null()) else { return false };
    // SAFETY: `refill` allocated it, and the swap gave it to this thread alone.
    unsafe { System.dealloc(piece, PIECE) };
    IS_SHORT.store(true, Relaxed);
    true
}

/// The least of the process's limits on memory.
pub fn cap() -> Option<usize> {
    let limits = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
    limits.into_iter().flatten().min().map(|bytes| bytes as usize)
}

fn wanted_pieces() -> usize {
    (cap().unwrap_or(0) / 4 / PIECE.size()).clamp(FEWEST_PIECES, MOST_PIECES)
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
    for slot in PIECES[..wanted].iter().filter(|slot| slot.load(Relaxed).is_null()) {
        // SAFETY: the layout is not empty.
        let piece = unsafe { System.alloc(PIECE) };
        if piece.is_null() {
            IS_SHORT.store(true, Relaxed);
            // Room for the error, and for the host to show it.
            release(LAST_PIECES);
            return Err(Error::out_of_memory());
        }
        if slot.compare_exchange(null_mut(), piece, AcqRel, Relaxed).is_err() {
            // SAFETY: it was allocated above, and nobody else has seen it.
            unsafe { System.dealloc(piece, PIECE) };
        }
    }
    Ok(())
}

/// Whether so much could be allocated now, without the reserve.
pub fn has_room(bytes: usize) -> bool {
    Layout::array::<u8>(bytes.max(1)).is_ok_and(|layout| {
        // SAFETY: the layout is not empty, and the block is freed with it.
        unsafe {
            let block = std::hint::black_box(System.alloc(layout));
            (!block.is_null()).then(|| System.dealloc(block, layout)).is_some()
        }
    })
}

/// glibc aborts the process if a new thread finds no memory for its local variables.
pub fn has_room_for_thread() -> bool {
    cap().is_none() || has_room(THREAD_BYTES)
}
