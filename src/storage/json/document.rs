//! Walking a JSON file from its start to its end, with only a little of it in memory.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::OnceLock;

use serde_json::Value;

use super::brackets::Brackets;
use super::cursor::{Cursor, is_space};
use super::faults::{cut_off, foreign, too_deep, trailing_comma, unexpected};
use super::scalar::restore_numbers;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::workers::Workers;
use crate::storage::text::{Cut, Piece, Text, TextFile};

const STEP_BYTES: usize = 64 << 10;

/// What one thread makes of the objects of a large array.
pub trait Elements: Send {
    type Part: Send;

    /// Where the piece at the start of some bytes ends.
    fn cut(bytes: &[u8]) -> Cut {
        cut_array(bytes)
    }

    fn read(&mut self, cursor: &mut Cursor) -> Result<()>;

    /// What was read since the last time.
    fn finish(&mut self) -> Result<Self::Part>;
}

/// Its errors name the file, the line and the byte.
pub struct Document<'a> {
    text: Text<'a>,
    workers: &'a Workers,
    /// Where the value of the current member starts, and what to say if it is no valid JSON.
    suspect: Option<(u64, &'static str)>,
}

/// After the last whole object, or before the bracket that closes the array.
pub fn cut_array(bytes: &[u8]) -> Cut {
    let (mut depth, mut whole) = (0usize, 0);
    let end = Brackets::default().scan(bytes, |at, opens| {
        if !opens && depth == 0 {
            return Break(at);
        }
        depth = if opens { depth + 1 } else { depth - 1 };
        whole = if depth == 0 { at + 1 } else { whole };
        Continue(())
    });
    match end {
        Break(at) => Cut::Last(at),
        Continue(()) if whole == 0 => Cut::NeedsMore,
        Continue(()) => Cut::At(whole),
    }
}

impl<'a> Document<'a> {
    /// `walk` must read the one value that the file holds.
    pub fn read(
        file: &'a TextFile,
        workers: &'a Workers,
        walk: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut document = Self { text: Text::open(file)?, workers, suspect: None };
        walk(&mut document)?;
        match document.peek()? {
            Some(_) => Err(document.unexpected("nothing after the last bracket")?),
            None => Ok(()),
        }
    }

    fn fault(&self, cause: Error) -> Error {
        match self.suspect {
            Some((offset, explanation)) => self.text.file.fault(offset, explanation),
            None => self.text.file.fault(self.text.offset(), cause),
        }
    }

    fn unexpected(&mut self, expected: &str) -> Result<Error> {
        let rest = self.text.peek(4)?.0;
        let (cause, is_foreign) = (unexpected(expected, rest), foreign(expected, rest).is_some());
        self.suspect = self.suspect.filter(|_| !is_foreign);
        Ok(self.fault(cause))
    }

    /// Skips a member's value that the writer copied from its user. Any fault up to the next key
    /// gets this explanation, at the value's start.
    pub fn skip_unchecked(&mut self, explanation: &'static str) -> Result<()> {
        self.peek()?;
        self.suspect = Some((self.text.offset(), explanation));
        self.skip()
    }

    /// Some of the next bytes, and none only at the end.
    fn some(&mut self) -> Result<&[u8]> {
        if self.text.peek(1)?.0.len() == 1 {
            self.workers.advance(0)?;
            self.text.peek(STEP_BYTES)?;
        }
        Ok(self.text.peek(1)?.0)
    }

    /// The next byte that is no white space.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            let bytes = self.some()?;
            let spaces = bytes.iter().take_while(|byte| is_space(**byte)).count();
            let next = bytes.get(spaces).copied();
            self.text.consume(spaces);
            if next.is_some() || spaces == 0 {
                return Ok(next);
            }
        }
    }

    fn accept(&mut self, byte: u8) -> Result<bool> {
        let is_next = self.peek()? == Some(byte);
        self.text.consume(is_next.into());
        Ok(is_next)
    }

    fn expect(&mut self, byte: u8, what: &str) -> Result<()> {
        if self.accept(byte)? {
            return Ok(());
        }
        Err(self.unexpected(what)?)
    }

    /// Reads a value that is no larger than a record. `read` is called again if it ran out of text.
    pub fn small<T>(&mut self, mut read: impl FnMut(&mut Cursor) -> Result<T>) -> Result<T> {
        let mut wanted = 1;
        loop {
            let (bytes, is_at_end) = self.text.peek(wanted)?;
            let mut cursor = Cursor::new(bytes);
            let (outcome, length) = (read(&mut cursor), cursor.at);
            if length < bytes.len() || is_at_end {
                self.text.consume(length);
                return outcome.map_err(|cause| self.fault(cause));
            }
            wanted = STEP_BYTES.max(2 * bytes.len());
        }
    }

    /// A small object that describes a device, with numbers where it should have them.
    pub fn properties(&mut self, is_figure: fn(&str) -> bool) -> Result<Value> {
        self.small(|cursor| {
            cursor.peek();
            let (start, mut object) = (cursor.at, cursor.value()?);
            restore_numbers("", &mut object, is_figure).inspect_err(|_| cursor.at = start)?;
            Ok(object)
        })
    }

    /// Moves past a value of any size.
    pub fn skip(&mut self) -> Result<()> {
        match self.peek()? {
            Some(b'{' | b'[') => self.skip_nested(),
            Some(b'"') => self.skip_string(),
            _ => self.small(|cursor| cursor.skip()),
        }
    }

    /// Moves on until `find_end` finds how many of some bytes are left of a value.
    fn skip_until(
        &mut self,
        mut find_end: impl FnMut(&[u8]) -> Result<Option<usize>>,
    ) -> Result<()> {
        loop {
            let bytes = self.some()?;
            let length = bytes.len();
            let end = if length == 0 { Err(cut_off()) } else { find_end(bytes) };
            let end = end.map_err(|cause| self.fault(cause))?;
            self.text.consume(end.unwrap_or(length));
            if end.is_some() {
                return Ok(());
            }
            self.workers.advance(0)?;
            self.text.peek(STEP_BYTES)?;
        }
    }

    fn skip_nested(&mut self) -> Result<()> {
        let (mut brackets, mut depth) = (Brackets::default(), 0);
        self.skip_until(|bytes| {
            let end = brackets.scan(bytes, |at, opens| {
                depth = if opens { depth + 1 } else { depth - 1 };
                match depth {
                    0 => Break(Ok(at + 1)),
                    1..=limits::JSON_DEPTH => Continue(()),
                    _ => Break(Err(too_deep())),
                }
            });
            end.break_value().transpose()
        })
    }

    fn skip_string(&mut self) -> Result<()> {
        // This passes over the opening quote.
        let mut is_escaped = true;
        self.skip_until(|bytes| {
            let closes = |byte: &u8| {
                let is_plain = !is_escaped;
                is_escaped = is_plain && *byte == b'\\';
                is_plain && *byte == b'"'
            };
            Ok(bytes.iter().position(closes).map(|at| at + 1))
        })
    }

    fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.accept(close)? {
            return Ok(());
        }
        loop {
            self.workers.advance(0)?;
            item(self)?;
            if !self.accept(b',')? {
                return self.expect(close, "a comma or a closing bracket");
            } else if self.peek()? == Some(close) {
                return Err(self.text.file.fault(self.text.offset(), trailing_comma()));
            }
        }
    }

    /// `member` is given each key, and must read or skip its value.
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &[u8]) -> Result<()>) -> Result<()> {
        self.expect(b'{', "an object")?;
        self.list(b'}', |document| {
            if document.peek()? != Some(b'"') {
                return Err(document.unexpected("a key in double quotes")?);
            }
            let key = document.small(|cursor| cursor.string().map(Vec::from))?;
            document.expect(b':', "a colon")?;
            document.suspect = None;
            member(document, &key)
        })
    }

    pub fn array(&mut self, element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(b'[', "an array")?;
        self.list(b']', element)
    }

    /// Reads an array of objects on several threads, and gives its parts in order.
    pub fn elements<E: Elements>(&mut self, start: impl Fn() -> E + Sync) -> Result<Vec<E::Part>> {
        self.expect(b'[', "an array")?;
        if self.accept(b']')? {
            return Ok(Vec::new());
        }
        let (file, first, workers) = (self.text.file, self.text.offset(), self.workers);
        // The offset of the bracket that closes the array, which is in no piece.
        let (mut reached, closed_at) = (first, OnceLock::new());
        let cut = |bytes: &[u8], _| {
            let cut = E::cut(bytes);
            match cut {
                Cut::At(length) => reached += length as u64,
                Cut::Last(length) => drop(closed_at.set(reached + length as u64)),
                Cut::NeedsMore => {}
            }
            cut
        };
        let parts = self.text.pieces(workers, cut, start, |elements, piece| {
            let (Piece { bytes, offset }, mut count) = (piece, 0);
            let mut cursor = Cursor::new(bytes);
            let is_closed = closed_at.get() == Some(&(offset + bytes.len() as u64));
            while cursor.peek().is_some() {
                let is_first = count == 0 && offset == first;
                let comma = if is_first { Ok(()) } else { cursor.expect(b',', "a comma") };
                let read = comma.and_then(|()| match cursor.peek() {
                    None if is_closed => Err(trailing_comma()),
                    _ => elements.read(&mut cursor),
                });
                read.map_err(|cause| file.fault(offset + cursor.at as u64, cause))?;
                count += 1;
            }
            workers.advance(count)?;
            elements.finish()
        })?;
        self.expect(b']', "a closing bracket")?;
        Ok(parts)
    }
}
