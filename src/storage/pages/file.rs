//! A database file as numbered pages, and the integers that they are written in.

use crate::base::error::{Error, Result, error};

/// The bytes of a database file.
pub trait PageFile: Send + Sync {
    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()>;
}

/// The size of the header that starts the first page.
pub const HEADER_BYTES: usize = 100;

/// A database file whose pages can be decoded.
pub struct Pages {
    file: Box<dyn PageFile>,
    pub(super) page_size: usize,
    /// The page size, less the bytes that an extension has reserved.
    pub(super) usable: usize,
    /// From the size of the file, not from its header.
    pub(super) count: u32,
}

/// Whether a file begins as an unencrypted SQLite database does.
pub fn has_magic(header: &[u8; HEADER_BYTES]) -> bool {
    header.starts_with(b"SQLite format 3\0")
}

/// Whether a database is in write-ahead-log mode.
pub fn uses_wal(header: &[u8; HEADER_BYTES]) -> bool {
    header[19] == 2
}

#[cold]
pub(super) fn damaged(page: u32, fault: &str) -> Error {
    error!("damaged at page {page} ({fault}); copy or record it again")
}

impl Pages {
    /// None if the file has pending changes, or is not plain UTF-8.
    pub fn new(
        file: Box<dyn PageFile>,
        header: &[u8; HEADER_BYTES],
        file_size: u64,
    ) -> Option<Self> {
        let page_size = match u16::from_be_bytes([header[16], header[17]]) {
            1 => 65_536,
            size => usize::from(size),
        };
        let usable = page_size.saturating_sub(header[20].into());
        let is_utf8 = header[56..60] == [0, 0, 0, 1];
        let is_plain = has_magic(header)
            && header[19] == 1
            && is_utf8
            && page_size.is_power_of_two()
            && usable >= 480;
        let count = u32::try_from(file_size / page_size.max(1) as u64).ok()?;
        is_plain.then_some(Self { file, page_size, usable, count })
    }

    /// Reads `pages` pages from `first` on, into the start of `buffer`.
    pub(super) fn read(&self, first: u32, pages: usize, buffer: &mut Vec<u8>) -> Result<()> {
        if first == 0 || u64::from(first) + pages as u64 - 1 > u64::from(self.count) {
            return Err(damaged(first, "it lies outside the file"));
        }
        let length = pages * self.page_size;
        if buffer.len() < length {
            buffer.resize(length, 0);
        }
        self.file.read(u64::from(first - 1) * self.page_size as u64, &mut buffer[..length])
    }
}

/// Where the b-tree header of a page starts.
pub(super) fn header_offset(page: u32) -> usize {
    if page == 1 { HEADER_BYTES } else { 0 }
}

#[inline]
pub(super) fn u16_at(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u16::from_be_bytes(*bytes.get(offset..)?.first_chunk()?).into())
}

pub(super) fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// Reads a variable-length integer, and moves `offset` past it.
#[inline(always)]
pub(super) fn varint(bytes: &[u8], offset: &mut usize) -> Option<u64> {
    let low = |byte: u8| u64::from(byte & 0x7f);
    let (value, length) = match *bytes.get(*offset..)? {
        [a @ ..0x80, ..] => (a.into(), 1),
        [a, b @ ..0x80, ..] => (low(a) << 7 | low(b), 2),
        [a, b, c @ ..0x80, ..] => (low(a) << 14 | low(b) << 7 | low(c), 3),
        [a, b, c, d @ ..0x80, ..] => (low(a) << 21 | low(b) << 14 | low(c) << 7 | low(d), 4),
        ref longer => long_varint(longer)?,
    };
    *offset = offset.wrapping_add(length);
    Some(value)
}

/// The value and its length. The ninth byte counts whole.
#[cold]
fn long_varint(bytes: &[u8]) -> Option<(u64, usize)> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().enumerate() {
        value = if index == 8 {
            value << 8 | u64::from(byte)
        } else {
            value << 7 | u64::from(byte & 0x7f)
        };
        if byte < 0x80 || index == 8 {
            return Some((value, index + 1));
        }
    }
    None
}
