//! Reading a text from its start to its end, with only a little of it in memory.

use std::io::{self, ErrorKind, Read};

use super::file::{Decoded, TextFile};
use crate::base::error::{Result, error};
use crate::base::limits;

/// Its errors name the file.
pub struct Text<'a> {
    pub file: &'a TextFile,
    decoded: Decoded,
    /// What was read, up to `filled`. The part before `consumed` is done with. It keeps its length,
    /// so that it is not zeroed again for each read.
    buffer: Vec<u8>,
    filled: usize,
    consumed: usize,
    /// That of the buffer's first byte.
    buffer_offset: u64,
    is_at_end: bool,
}

impl<'a> Text<'a> {
    pub fn open(file: &'a TextFile) -> Result<Self> {
        let decoded = file.decoded().map_err(|error| file.blame(error))?;
        let buffer = Vec::new();
        Ok(Self {
            file,
            decoded,
            buffer,
            filled: 0,
            consumed: 0,
            buffer_offset: 0,
            is_at_end: false,
        })
    }

    /// The offset of the next byte in the text.
    pub fn offset(&self) -> u64 {
        self.buffer_offset + self.consumed as u64
    }

    /// At least `wanted` of the next bytes, and whether they reach the end. There are fewer only at
    /// the end. To find where a record ends, ask for twice as many each time: that stops at the
    /// limit on a record.
    pub fn peek(&mut self, wanted: usize) -> Result<(&[u8], bool)> {
        let present = self.filled - self.consumed;
        if present < wanted && !self.is_at_end {
            if present >= limits::RECORD_BYTES {
                return Err(self.file.fault(
                    self.offset(),
                    format!(
                        "expected a row or an event of at most {} MiB; look for a quote or a \
                         bracket that is not closed",
                        limits::RECORD_BYTES >> 20
                    ),
                ));
            }
            self.read(wanted - present)?;
        }
        Ok((&self.buffer[self.consumed..self.filled], self.is_at_end))
    }

    /// Moves past bytes that `peek` gave.
    pub fn consume(&mut self, count: usize) {
        self.consumed += count;
    }

    /// Goes on in another buffer, and leaves the former one in its place.
    fn change_buffer(&mut self, other: &mut Vec<u8>) -> Result<()> {
        let rest = &self.buffer[self.consumed..self.filled];
        other.try_reserve(rest.len().saturating_sub(other.len()))?;
        other.resize(other.len().max(rest.len()), 0);
        other[..rest.len()].copy_from_slice(rest);
        (self.buffer_offset, self.filled, self.consumed) = (self.offset(), rest.len(), 0);
        std::mem::swap(&mut self.buffer, other);
        Ok(())
    }

    /// Moves past as many bytes as `measure` finds, which are then at the start of `own`. They are
    /// read straight into it, so that it stays in the cache of one thread.
    pub(super) fn take(
        &mut self,
        own: &mut Vec<u8>,
        measure: impl FnOnce(&mut Self) -> Result<usize>,
    ) -> Result<usize> {
        self.change_buffer(own)?;
        let count = measure(self)?;
        self.consume(count);
        self.change_buffer(own).map(|()| count)
    }

    /// Reads until the buffer is filled to a length, or the text ends.
    fn fill(&mut self, length: usize) -> io::Result<()> {
        while self.filled < length && !self.is_at_end {
            let read = self.decoded.reader.read(&mut self.buffer[self.filled..length])?;
            (self.filled, self.is_at_end) = (self.filled + read, read == 0);
        }
        Ok(())
    }

    fn read(&mut self, count: usize) -> Result<()> {
        self.buffer.copy_within(self.consumed..self.filled, 0);
        self.filled -= self.consumed;
        (self.consumed, self.buffer_offset) = (0, self.offset());
        let length = self.filled + count;
        if let Some(more) = length.checked_sub(self.buffer.len()) {
            self.buffer.try_reserve(more)?;
            self.buffer.resize(length, 0);
        }
        let read = self.fill(length);
        let reached = self.buffer_offset + self.filled as u64;
        let fault = match (read, self.decoded.packed_bytes) {
            (Ok(_), Some(packed))
                if reached > limits::UNPACKED_BYTES.max(packed * limits::UNPACKED_RATIO) =>
            {
                error!(
                    "it unpacks to more than {} times its size, which no trace does; if it is \
                     one, unpack it with gunzip",
                    limits::UNPACKED_RATIO
                )
            }
            (Ok(()), _) => return Ok(()),
            (Err(cause), Some(_)) if cause.kind() == ErrorKind::UnexpectedEof => error!(
                "its gzip data is cut off after byte {reached} of the text; copy the file again, \
                 or record again if the job was killed"
            ),
            (Err(cause), Some(_)) if cause.kind() != ErrorKind::Other => error!(
                "its gzip data is damaged before byte {reached} of the text ({cause}); copy the \
                 file again"
            ),
            (Err(cause), _) => error!("{cause}"),
        };
        Err(self.file.blame(fault))
    }
}
