//! The texts that rows refer to.

use foldhash::HashMap;

use crate::base::error::Result;
use crate::storage::lookup::{Index, Lookup};
use crate::storage::scan::Wanted::Required;
use crate::storage::tables::Tables;

/// What one thread remembers at most.
const MOST_REMEMBERED: usize = 1 << 16;

pub fn index(tables: &Tables, table: &str) -> Result<Index> {
    tables.index(table, &[Required("string")])
}

/// Empty if the row is missing.
pub fn bytes(strings: &mut Lookup, id: Option<i64>) -> Result<Vec<u8>> {
    Ok(strings.get(id)?.map_or(Vec::new(), |row| row.bytes(0).into()))
}

/// One thread's memory of what some string ids stood for.
pub struct Meanings<T>(HashMap<[Option<i64>; 2], T>);

impl<T> Default for Meanings<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T: Copy> Meanings<T> {
    #[inline]
    pub fn get(&mut self, ids: [Option<i64>; 2], make: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(known) = self.0.get(&ids) {
            return Ok(*known);
        }
        if self.0.len() == MOST_REMEMBERED {
            self.0.clear();
        }
        Ok(*self.0.entry(ids).or_insert(make()?))
    }
}

/// Such as `0x7f00`. A null pointer is also written `(nil)` or `(null)`.
pub fn hexadecimal(text: &[u8]) -> Option<i64> {
    let text = str::from_utf8(text).ok()?.trim();
    let digits = if matches!(text, "(nil)" | "(null)") { "0" } else { text.strip_prefix("0x")? };
    u64::from_str_radix(digits, 16).ok().map(u64::cast_signed)
}
