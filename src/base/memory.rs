//! Lists that report running out of memory as an error.

use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::reserve;
pub use super::reserve::check;

/// Growth of the lists whose length follows the trace's. A failed `push` would abort the host.
pub trait Grow<T> {
    fn try_push(&mut self, item: T) -> Result<()>;
    fn try_append(&mut self, more: Vec<T>) -> Result<()>;
    /// The same, and `more` keeps its room.
    fn try_drain(&mut self, more: &mut Vec<T>) -> Result<()>;
}

impl<T> Grow<T> for Vec<T> {
    #[inline]
    fn try_push(&mut self, item: T) -> Result<()> {
        self.try_reserve(1)?;
        self.push(item);
        check()
    }

    fn try_drain(&mut self, more: &mut Vec<T>) -> Result<()> {
        self.try_reserve(more.len())?;
        self.append(more);
        check()
    }

    fn try_append(&mut self, mut more: Vec<T>) -> Result<()> {
        if self.is_empty() {
            *self = more;
        } else {
            self.try_reserve(more.len())?;
            self.append(&mut more);
        }
        check()
    }
}

/// Joins the lists that several threads made.
pub fn concatenate<T>(parts: impl IntoIterator<Item = Vec<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    parts.into_iter().try_for_each(|part| all.try_append(part))?;
    Ok(all)
}

/// The same in the room of the longest, which then is never there twice.
pub fn join_around_longest<T>(mut parts: Vec<Vec<T>>) -> Result<Vec<T>> {
    let longest = (0..parts.len()).max_by_key(|at| parts[*at].len()).unwrap_or(0);
    let later = parts.split_off(longest);
    let (earlier, mut all) = (concatenate(parts)?, concatenate(later)?);
    all.try_reserve(earlier.len())?;
    all.splice(..0, earlier);
    Ok(all)
}

/// As `collect`, for a list whose length follows the trace's.
pub fn try_collect<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    items.into_iter().try_for_each(|item| all.try_push(item))?;
    Ok(all)
}

/// The items from last to first. The list gives its memory back as they leave.
pub fn consume<T>(mut items: Vec<T>) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || {
        if items.capacity() - items.len() > 1 << 14 {
            items.shrink_to_fit();
        }
        items.pop()
    })
}

/// Fails unless there is room for a library to parse some JSON or YAML into a tree, and for what is
/// made of that. The library would not stop at a failed allocation.
#[inline]
pub fn room_for_tree(text: &[u8]) -> Result<()> {
    /// The reserve covers the tree of any text up to this long.
    const SHORT: usize = 8 << 10;
    if text.len() <= SHORT || reserve::cap().is_none() {
        return Ok(());
    }
    // An estimate from above: any key may begin a map, whose first node takes 632 bytes.
    let bytes = |byte: &u8| match byte {
        b':' => 700,
        b',' | b'[' | b'\n' => 130,
        _ => 3,
    };
    let has_room = reserve::has_room(text.iter().map(bytes).sum());
    if has_room { Ok(()) } else { Err(Error::out_of_memory()) }
}

/// The same for any library that may allocate this many bytes.
#[inline]
pub fn room_for(bytes: usize) -> Result<()> {
    /// The reserve covers it.
    const LITTLE: usize = 1 << 20;
    let has_room = bytes <= LITTLE || reserve::cap().is_none() || reserve::has_room(bytes);
    if has_room { Ok(()) } else { Err(Error::out_of_memory()) }
}

/// A count of small allocations, which cannot report a failure. Before each batch of them, it asks
/// the allocator for far more, which can.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    bytes: usize,
}

impl Tally {
    const BATCH: usize = 64 << 10;
    /// Most traces stay below this, and run under a cap that has no room for the probe.
    const UNPROBED: usize = 4 * Self::BATCH;
    /// Enough for a batch on every thread. It is also past the sizes by which glibc tunes itself.
    const PROBE: usize = 36 << 20;

    pub fn add(&mut self, bytes: usize) -> Result<()> {
        let total = self.bytes.saturating_add(bytes);
        if total / Self::BATCH != self.bytes / Self::BATCH && total >= Self::UNPROBED {
            // The share of the total leaves room for lists with an entry for each allocation.
            if !reserve::has_room(Self::PROBE + total / 4) {
                return Err(Error::out_of_memory());
            }
        }
        self.bytes = total;
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
