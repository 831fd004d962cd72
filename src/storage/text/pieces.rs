//! Threads take turns to read the next piece of a text, and parse their pieces at the same time.

use std::sync::Mutex;

use super::stream::Text;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::base::sync::lock;
use crate::base::workers::Workers;

/// It fits in a core's cache. Pieces do not depend on the number of threads.
const PIECE_BYTES: usize = 512 << 10;
/// Threads that other files have freed join in between two rounds.
const PIECES_PER_ROUND: usize = 256;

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
    is_done: bool,
}

impl<C: FnMut(&[u8], bool) -> Cut> Feed<'_, '_, C> {
    /// The length of the next piece.
    fn next(&mut self) -> Result<usize> {
        let mut wanted = PIECE_BYTES;
        loop {
            let (bytes, is_at_end) = self.text.peek(wanted)?;
            let (length, is_last) = match (self.cut)(bytes, is_at_end) {
                Cut::NeedsMore if !is_at_end => {
                    wanted = 2 * bytes.len();
                    continue;
                }
                Cut::NeedsMore => (bytes.len(), true),
                Cut::At(length) => (length, is_at_end && length == bytes.len()),
                Cut::Last(length) => (length, true),
            };
            self.is_done = is_last;
            return Ok(length);
        }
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
        let tasks = if self.peek(PIECE_BYTES)?.1 { 1 } else { PIECES_PER_ROUND };
        let (feed, mut all) = (Mutex::new(Feed { text: self, cut, is_done: false }), Vec::new());
        let work = |(state, buffer, done): &mut (S, Vec<u8>, Vec<_>), _| {
            let mut turn = lock(&feed);
            if turn.is_done {
                return Ok(());
            }
            let offset = turn.text.offset();
            let taken = turn.next().map(|length| turn.text.take(length, buffer));
            turn.is_done |= taken.is_err();
            drop(turn);
            let parsed = taken.and_then(|at| parse(state, Piece { bytes: &buffer[at], offset }));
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
}
