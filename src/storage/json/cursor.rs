//! Reading JSON that is in memory, without copying it. Its errors never quote the text.

use std::path::Path;

use memchr::memchr2;
use serde_json::{Map, Value};

use super::faults::{cut_off, too_deep, trailing_comma, unexpected};
use super::scalar;
use crate::base::error::{Error, Result};
use crate::base::memory::{self, Grow};
use crate::base::{limits, text};
use crate::storage::text::without_extension;

#[derive(Clone)]
pub struct Cursor<'a> {
    pub(super) bytes: &'a [u8],
    /// The position of the next byte. After an error, that of its cause.
    pub at: usize,
    depth: usize,
}

#[inline(always)]
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

/// Whether each byte can be part of a number or a word.
static IS_IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 128u8 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        byte += 1;
    }
    table
};

/// The keys of the object that a text starts with, as far as the text goes.
pub fn top_keys(head: &[u8]) -> Vec<&[u8]> {
    let mut keys = Vec::new();
    let _ = Cursor::new(head).object(|cursor, key| {
        keys.push(key);
        cursor.skip()
    });
    keys
}

/// Whether a file is meant to be JSON, and has a fault in its first bytes that hides its keys.
pub fn is_broken(path: &Path, head: &[u8]) -> bool {
    let mut cursor = Cursor::new(head);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_meant = cursor.peek() == Some(b'{') || without_extension(&name, "json").is_some();
    is_meant && cursor.object(|cursor, _| cursor.skip()).is_err() && cursor.at < head.len()
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, depth: 0 }
    }

    /// The next byte that is no white space.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.bytes.get(self.at)?;
            if byte > b' ' || !is_space(byte) {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    #[cold]
    fn expected(&self, what: &str) -> Error {
        let (before, rest) = self.bytes.split_at(self.at);
        if matches!(rest, [b'}' | b']', ..]) && before.trim_ascii_end().ends_with(b",") {
            return trailing_comma();
        }
        unexpected(what, rest)
    }

    #[inline(always)]
    fn accept(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        if is_next {
            self.at += 1;
        }
        is_next
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, byte: u8, what: &str) -> Result<()> {
        if self.accept(byte) { Ok(()) } else { Err(self.expected(what)) }
    }

    /// What is between a string's quotes, with its escapes as they are.
    #[inline(always)]
    pub fn string(&mut self) -> Result<&'a [u8]> {
        self.expect(b'"', "a string")?;
        let rest = &self.bytes[self.at..];
        // Most strings are too short for a call of memchr to pay.
        if let Some(first) = rest.first_chunk() {
            const ONES: u128 = u128::MAX / 255;
            let word = u128::from_le_bytes(*first);
            let equal = |byte: u8| {
                let difference = word ^ ONES.wrapping_mul(byte.into());
                difference.wrapping_sub(ONES) & !difference & ONES << 7
            };
            let length = (equal(b'"') | equal(b'\\')).trailing_zeros() as usize / 8;
            if first.get(length) == Some(&b'"') {
                self.at += length + 1;
                return Ok(&rest[..length]);
            }
        }
        self.rest_of_string()
    }

    fn rest_of_string(&mut self) -> Result<&'a [u8]> {
        let (rest, mut length) = (&self.bytes[self.at..], 0);
        while let Some(found) = rest.get(length..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
            length += found;
            if rest[length] == b'"' {
                self.at += length + 1;
                return Ok(&rest[..length]);
            }
            length += 2;
        }
        self.at = self.bytes.len();
        Err(cut_off())
    }

    /// A number, or a word such as `null` or Python's `NaN`. What reads it checks it.
    #[inline(always)]
    fn word(&mut self) -> Result<()> {
        let rest = &self.bytes[self.at..];
        match rest.iter().position(|byte| !IS_IN_WORD[*byte as usize]).unwrap_or(rest.len()) {
            0 => return Err(self.expected("a value")),
            length => self.at += length,
        }
        Ok(())
    }

    #[inline(always)]
    pub fn skip(&mut self) -> Result<()> {
        match self.peek() {
            Some(b'"') => self.string().map(drop),
            Some(b'{' | b'[') => self.skip_nested(),
            _ => self.word(),
        }
    }

    fn skip_nested(&mut self) -> Result<()> {
        match self.peek() {
            Some(b'{') => self.object(|cursor, _| cursor.skip()),
            _ => self.array(Self::skip),
        }
    }

    /// The text of the next value.
    #[inline(always)]
    pub fn raw(&mut self) -> Result<&'a [u8]> {
        self.peek();
        let start = self.at;
        self.skip()?;
        Ok(&self.bytes[start..self.at])
    }

    #[inline(always)]
    fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.depth == limits::JSON_DEPTH {
            return Err(too_deep());
        }
        self.depth += 1;
        if !self.accept(close) {
            loop {
                item(self)?;
                if !self.accept(b',') {
                    break;
                }
            }
            self.expect(close, "a comma or a closing bracket")?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// `member` is given each key, and must read or skip its value.
    #[inline(always)]
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &'a [u8]) -> Result<()>,
    ) -> Result<()> {
        self.expect(b'{', "an object")?;
        self.list(b'}', |cursor| {
            let key = cursor.string()?;
            cursor.expect(b':', "a colon")?;
            member(cursor, key)
        })
    }

    #[inline(always)]
    pub fn array(&mut self, element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(b'[', "an array")?;
        self.list(b']', element)
    }

    /// A small value as a tree. NaN and the infinities become null.
    pub fn value(&mut self) -> Result<Value> {
        memory::check()?;
        let decode = |string| text::escape_invalid(&scalar::unescape(string)).into_owned();
        Ok(match self.peek() {
            Some(b'"') => decode(self.string()?).into(),
            Some(b'{') => {
                let mut members = Map::new();
                self.object(|cursor, key| {
                    members.insert(decode(key), cursor.value()?);
                    Ok(())
                })?;
                members.into()
            }
            Some(b'[') => {
                let mut elements = Vec::new();
                self.array(|cursor| elements.try_push(cursor.value()?))?;
                elements.into()
            }
            _ => serde_json::from_slice(self.raw()?).unwrap_or_default(),
        })
    }
}
