//! Threads take turns to read the next piece of a text, and parse their pieces at the same time.

use std::sync::{Condvar, Mutex, PoisonError};

use super::stream::Text;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::base::sync::lock;
use crate::base::workers::Workers;

/// It fits in a core's cache. Pieces do not depend on the number of threads.
const PIECE_BYTES: usize = 512 << 10;
/// So does what is decoded from this many bytes.
const DECODED_PIECE_BYTES: usize = 64 << 10;
/// Threads that other files have freed join in between two rounds.
const ROUND_BYTES: usize = 128 << 20;

/// Where the piece at the start of some bytes ends.
pub enum Cut {
    /// They hold no whole record. At the end of the text, this counts as `Last` with all of them.
    NeedsMore,
    /// After this many bytes, which is more than none.
    At(usize),
    /// The same, and no piece follows. The text can be read on from there.
    Last(usize),
}

/// Whole records.
pub struct Piece<'a> {
    pub bytes: &'a [u8],
    /// That of its first byte in the text.
    pub offset: u64,
}

struct Feed<'t, 'f, C> {
    text: &'t mut Text<'f>,
    cut: C,
    piece_bytes: usize,
    is_done: bool,
}

impl<C: FnMut(&[u8], bool) -> Cut> Feed<'_, '_, C> {
    /// Puts the next piece at the start of a buffer, and gives its length.
    fn next(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        let Self { text, cut, piece_bytes, is_done } = self;
        let mut wanted = *piece_bytes;
        text.take(buffer, |text| {
            loop {
                let (bytes, is_at_end) = text.peek(wanted)?;
                let (length, is_last) = match cut(bytes, is_at_end) {
                    Cut::NeedsMore if !is_at_end => {
                        wanted = 2 * bytes.len();
                        continue;
                    }
                    Cut::NeedsMore => (bytes.len(), true),
                    Cut::At(length) => (length, is_at_end && length == bytes.len()),
                    Cut::Last(length) => (length, true),
                };
                *is_done = is_last;
                return Ok(length);
            }
        })
    }
}

impl Text<'_> {
    /// What `parse` makes of each piece from here on, in order, or else the earliest error.
    ///
    /// `cut` is given the next bytes and whether they reach the end, on one thread at a time.
    /// `parse` is given a state from `start`, which serves as a cache over several pieces.
    pub fn pieces<S: Send, T: Send>(
        &mut self,
        workers: &Workers,
        cut: impl FnMut(&[u8], bool) -> Cut + Send,
        start: impl Fn() -> S + Sync,
        parse: impl Fn(&mut S, Piece) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.pieces_of(PIECE_BYTES, workers, cut, start, parse)
    }

    fn pieces_of<S: Send, T: Send>(
        &mut self,
        piece_bytes: usize,
        workers: &Workers,
        cut: impl FnMut(&[u8], bool) -> Cut + Send,
        start: impl Fn() -> S + Sync,
        parse: impl Fn(&mut S, Piece) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let tasks = if self.peek(piece_bytes)?.1 { 1 } else { ROUND_BYTES / piece_bytes };
        let (feed, mut all) =
            (Mutex::new(Feed { text: self, cut, piece_bytes, is_done: false }), Vec::new());
        let work = |(state, buffer, done): &mut (S, Vec<u8>, Vec<_>), _| {
            let mut turn = lock(&feed);
            if turn.is_done {
                return Ok(());
            }
            let offset = turn.text.offset();
            let taken = turn.next(buffer);
            turn.is_done |= taken.is_err();
            drop(turn);
            let parsed =
                taken.and_then(|length| parse(state, Piece { bytes: &buffer[..length], offset }));
            if parsed.is_err() {
                lock(&feed).is_done = true;
            }
            done.try_push((offset, parsed))
        };
        while !lock(&feed).is_done {
            let start = || Ok((start(), Vec::new(), Vec::new()));
            let states = workers.spread(tasks, usize::MAX, start, work)?;
            let mut round: Vec<_> = states.into_iter().flat_map(|(.., done)| done).collect();
            round.sort_by_key(|(offset, _)| *offset);
            round.into_iter().try_for_each(|(_, parsed)| all.try_push(parsed?))?;
        }
        Ok(all)
    }

    /// For records whose meaning depends on earlier ones: pieces are decoded at the same time, each
    /// into its thread's own `D`, and `apply` is then given them one at a time, in order.
    pub fn pieces_in_order<D: Default + Send>(
        &mut self,
        workers: &Workers,
        cut: impl FnMut(&[u8], bool) -> Cut + Send,
        decode: impl Fn(&mut D, &Piece) -> Result<()> + Sync,
        apply: impl FnMut(&D) -> Result<()> + Send,
    ) -> Result<()> {
        let (order, apply) = (
            Order { next: Mutex::new(Some(self.offset())), moved: Condvar::new() },
            Mutex::new(apply),
        );
        let parse = |decoded: &mut D, piece: Piece| {
            let mut turn = Turn { order: &order, following: None };
            let is_decoded = decode(decoded, &piece);
            let is_early = |next: &mut Option<u64>| next.is_some_and(|next| next != piece.offset);
            let next = *order
                .moved
                .wait_while(lock(&order.next), is_early)
                .unwrap_or_else(PoisonError::into_inner);
            if next.is_some() {
                is_decoded.and_then(|()| lock(&apply)(decoded))?;
                turn.following = Some(piece.offset + piece.bytes.len() as u64);
            }
            Ok(())
        };
        self.pieces_of(DECODED_PIECE_BYTES, workers, cut, D::default, parse).map(drop)
    }
}

struct Order {
    /// The offset of the piece to apply. None once one has failed.
    next: Mutex<Option<u64>>,
    moved: Condvar,
}

/// Lets the next piece go on, even after an error or a panic.
struct Turn<'a> {
    order: &'a Order,
    following: Option<u64>,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut next = lock(&self.order.next);
        *next = next.and(self.following);
        self.order.moved.notify_all();
    }
}
