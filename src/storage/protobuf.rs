//! Protocol buffers that are too large to hold, read a field at a time. prost decodes each.

use std::fmt::Display;

use prost::Message;

use super::text::{Text, TextFile};
use crate::base::error::{Error, Result, bail, error};
use crate::base::workers::Workers;
use crate::base::{limits, memory};

const STEP_BYTES: usize = 64 << 10;
/// Two varints.
const LONGEST_HEADER: usize = 20;
/// An element of a list takes two bytes in a file, and up to this many times that once decoded.
const GROWTH: usize = 64;

/// Where one field lies in its message.
#[derive(Clone, Copy)]
pub struct Frame {
    pub number: usize,
    /// Whether it has a length, as a message or a text has.
    pub is_delimited: bool,
    pub header: usize,
    pub content: usize,
}

impl Frame {
    /// The field at the start of some bytes. None if they end within its header.
    #[inline]
    pub fn of(bytes: &[u8]) -> Result<Option<Self>> {
        let mut rest = bytes;
        let mut varint = || {
            let is_cut = rest.len() < 10 && rest.iter().all(|byte| *byte >= 0x80);
            let read = (!is_cut).then(|| prost::decode_length_delimiter(&mut rest));
            read.transpose().map_err(|_| error!("expected a number of at most 64 bits"))
        };
        let Some(key) = varint()? else { return Ok(None) };
        let content = match key & 7 {
            _ if key < 8 => bail!("expected a field, but found the number 0 for one"),
            0 => varint()?.map(|_| 0),
            1 => Some(8),
            2 => varint()?,
            5 => Some(4),
            other => bail!("expected a field, but found the unknown encoding {other}"),
        };
        let (number, header) = (key >> 3, bytes.len() - rest.len());
        Ok(content.map(|content| Self { number, is_delimited: key & 7 == 2, header, content }))
    }

    pub fn length(&self) -> usize {
        self.header.saturating_add(self.content)
    }

    /// Fails if it is too large to be decoded whole.
    pub fn check_size(&self) -> Result<()> {
        if self.content >= limits::RECORD_BYTES - LONGEST_HEADER {
            let most = limits::RECORD_BYTES >> 20;
            bail!(
                "expected a record of at most {most} MiB, but found a length of {}",
                self.content
            );
        }
        Ok(())
    }
}

/// Adds encoded fields to a message.
#[inline]
pub fn merge(message: &mut impl Message, bytes: &[u8]) -> Result<()> {
    memory::room_for(bytes.len() * GROWTH)?;
    message.merge(bytes).map_err(|cause| error!("{cause}"))
}

#[cold]
pub fn damaged(file: &TextFile, offset: u64, cause: impl Display) -> Error {
    file.blame(error!(
        "it is cut off or damaged at byte {offset}: {cause}; copy the file again, or record again \
         if the job was killed"
    ))
}

/// A walk through nested messages.
pub struct Fields<'a> {
    text: Text<'a>,
    workers: &'a Workers,
}

impl<'a> Fields<'a> {
    /// Visits each field of the message that a file holds. What `visit` leaves unread is skipped.
    pub fn of_file(
        file: &'a TextFile,
        workers: &'a Workers,
        visit: impl FnMut(&mut Self, Frame) -> Result<()>,
    ) -> Result<()> {
        Self { text: Text::open(file)?, workers }.until(None, visit)
    }

    /// The same for the message in the field that is being visited.
    pub fn enter(
        &mut self,
        frame: Frame,
        visit: impl FnMut(&mut Self, Frame) -> Result<()>,
    ) -> Result<()> {
        if !frame.is_delimited {
            return Err(self.fault("expected a message, but found a number"));
        }
        self.text.consume(frame.header);
        self.until(Some(self.text.offset().saturating_add(frame.content as u64)), visit)
    }

    /// Adds the field that is being visited to a message that declares it.
    pub fn add_to(&mut self, frame: Frame, message: &mut impl Message) -> Result<()> {
        frame.check_size().map_err(|cause| self.fault(cause))?;
        let merged = match self.next_bytes(frame.length())?.get(..frame.length()) {
            Some(bytes) => merge(message, bytes),
            None => Err(error!("the file ends within this record")),
        };
        merged.map_err(|cause| self.fault(cause))
    }

    /// An error at the field that is being visited.
    pub fn fault(&self, cause: impl Display) -> Error {
        damaged(self.text.file, self.text.offset(), cause)
    }

    /// Fewer only at the end. Room is made as they come, so a false length takes none.
    fn next_bytes(&mut self, count: usize) -> Result<&[u8]> {
        loop {
            let (present, is_at_end) = self.text.peek(0).map(|(it, end)| (it.len(), end))?;
            if present >= count || is_at_end {
                return Ok(self.text.peek(0)?.0);
            }
            self.text.peek(STEP_BYTES.max(2 * present))?;
            self.workers.advance(0)?;
        }
    }

    fn until(
        &mut self,
        end: Option<u64>,
        mut visit: impl FnMut(&mut Self, Frame) -> Result<()>,
    ) -> Result<()> {
        const ENDS: &str = "the file ends within a record";
        while end != Some(self.text.offset()) {
            let bytes = self.next_bytes(LONGEST_HEADER)?;
            if bytes.is_empty() && end.is_none() {
                break;
            }
            let frame = Frame::of(bytes).map_err(|cause| self.fault(cause))?;
            let frame = frame.ok_or_else(|| self.fault(ENDS))?;
            let own_end = self.text.offset().saturating_add(frame.length() as u64);
            if end.is_some_and(|end| own_end > end) {
                return Err(self.fault("this record is longer than the one that holds it"));
            }
            visit(self, frame)?;
            while let left @ 1.. = own_end - self.text.offset() {
                match self.next_bytes(1)?.len() as u64 {
                    0 => return Err(self.fault(ENDS)),
                    present => self.text.consume(present.min(left) as usize),
                }
            }
        }
        Ok(())
    }
}
