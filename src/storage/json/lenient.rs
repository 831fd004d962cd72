//! Values of writers that print JSON with format strings, and escape nothing.

use memchr::{memchr, memchr_iter, memmem};

use super::cursor::Cursor;
use crate::base::error::Result;

/// Whether an object's next key or its end comes at the start of some bytes.
fn ends_member(rest: &[u8]) -> bool {
    match rest.trim_ascii_start() {
        [b',', next @ ..] => {
            let mut cursor = Cursor::new(next);
            cursor.peek() == Some(b'"') && cursor.string().is_ok() && cursor.peek() == Some(b':')
        }
        [b'}', next @ ..] => matches!(next.trim_ascii_start(), [] | [b',' | b'}' | b']', ..]),
        _ => false,
    }
}

impl<'a> Cursor<'a> {
    /// The text of a member's value, which is empty if the writer left it out. A string, also in
    /// an array, may hold quotes that are not escaped, and then ends on its own line.
    ///
    /// `next_key` is what the writer puts after the value on that line, if that is known.
    pub fn lenient_raw(&mut self, next_key: Option<&[u8]>) -> Result<&'a [u8]> {
        let closing = match self.peek() {
            Some(b',' | b'}') => return Ok(&[]),
            Some(b'"') => &b"\""[..],
            Some(b'[') if self.bytes[self.at..].starts_with(b"[\"") => b"\"]",
            _ => return self.raw(),
        };
        let mut strict = self.clone();
        let value = strict.raw();
        let is_valid = value.is_ok() && ends_member(&self.bytes[strict.at..]);
        let rest = &self.bytes[self.at..];
        let length = if is_valid { None } else { lenient_length(rest, closing, next_key) };
        let Some(length) = length else {
            *self = strict;
            return value;
        };
        self.at += length;
        Ok(&rest[..length])
    }
}

/// No name or argument that needs this is longer, and a file may be a single line.
const LONGEST: usize = 64 << 10;

fn lenient_length(rest: &[u8], closing: &[u8], next_key: Option<&[u8]>) -> Option<usize> {
    let near = &rest[..rest.len().min(LONGEST)];
    let line = &near[..memchr(b'\n', near).unwrap_or(near.len())];
    let lengths =
        || memmem::find_iter(line, closing).filter(|at| *at > 0).map(|at| at + closing.len());
    let ends = || lengths().filter(|length| ends_member(&rest[*length..]));
    let (mut counted, mut quotes) = (0, 0);
    let is_paired = |length: &usize| {
        quotes += memchr_iter(b'"', &line[counted..*length]).count();
        counted = *length;
        quotes.is_multiple_of(2)
    };
    // With a quote that has no partner, only the writer's layout tells where the value ends.
    let is_in_place = |length: &usize| {
        let after = line[*length..].trim_ascii_end();
        next_key.is_some_and(|key| after.starts_with(key) || after == b",")
    };
    ends().find(is_paired).or_else(|| ends().next().filter(is_in_place))
}
