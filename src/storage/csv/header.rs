//! Finding the row that names the columns.

use memchr::memchr2;

use super::scan::Dialect;
use crate::base::error::{Result, error};
use crate::base::text;

/// Rows of titles and comments that may come before the header.
const MOST_TITLE_ROWS: usize = 32;

/// A position in the header.
pub type Column = usize;

/// What is compared of a column's name.
pub fn fold(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|mark| !" _-".contains(*mark)).map(|letter| letter.to_ascii_lowercase())
}

/// The first words of the counters that are written in capitals.
const BLOCKS: [&str; 22] = [
    "CP", "CPC", "CPF", "EA", "FETCH", "GCEA", "GDS", "GL1A", "GL1C", "GL2A", "GL2C", "GRBM",
    "RLC", "SPI", "SQ", "SQC", "TA", "TCA", "TCC", "TCP", "TD", "WRITE",
];

/// The name of a block's counter as the profiler spells it, such as `TCC_HIT_sum`.
fn block_counter(name: &str) -> Option<String> {
    let upper = name.to_ascii_uppercase().replace([' ', '-'], "_");
    let (before, last) = upper.rsplit_once('_')?;
    BLOCKS.contains(&before.split('_').next()?).then(|| match last {
        "SUM" | "AVR" | "MIN" | "MAX" => format!("{before}_{}", last.to_ascii_lowercase()),
        _ => upper.clone(),
    })
}

/// Any other name. Only one in lower case is changed.
fn capitalized(name: &str) -> String {
    let is_lower = !name.bytes().any(|letter| letter.is_ascii_uppercase());
    let (mut name, capitals) = (name.to_string(), if name.contains('_') { name.len() } else { 1 });
    if let Some(start) = name.get_mut(..capitals).filter(|_| is_lower) {
        start.make_ascii_uppercase();
    }
    name
}

pub struct Header {
    /// As they are written, without quotes and surrounding spaces.
    pub names: Vec<String>,
    pub(super) dialect: Dialect,
    /// The offset of its line's end.
    pub(super) end: usize,
}

impl Header {
    /// The first row near the start of a text that `is_wanted` accepts. The text may stop within it.
    pub fn find(head: &[u8], is_wanted: impl Fn(&Header) -> bool) -> Option<Self> {
        let (mut start, mut titles) = (0, 0);
        while start < head.len() && titles <= MOST_TITLE_ROWS {
            let end = memchr2(b'\n', b'\r', &head[start..]).map_or(head.len(), |at| start + at);
            let line = &head[start..end];
            if line.contains(&0) {
                // An archive or another binary file, with some CSV in it.
                return None;
            }
            titles += usize::from(line.iter().any(u8::is_ascii_alphanumeric));
            let delimiters = b",;\t|".iter().filter(|delimiter| line.contains(delimiter));
            let mut readings = delimiters.map(|delimiter| Self::read(line, *delimiter, end));
            if let Some(header) = readings.find(&is_wanted) {
                return Some(header);
            }
            start = end + 1;
        }
        None
    }

    fn read(line: &[u8], delimiter: u8, end: usize) -> Self {
        let is_padded =
            line.windows(2).any(|two| two == [delimiter, b' '] || two == [b' ', delimiter]);
        let dialect = Dialect { delimiter, is_padded };
        let cells = dialect.fields(line, 0).flatten();
        let mut names: Vec<String> = cells
            .map(|(cell, _)| String::from_utf8_lossy(&cell.text(line)).trim().into())
            .collect();
        while names.pop_if(|name| name.is_empty()).is_some() {}
        Self { names, dialect, end }
    }

    /// The first column of this name, whatever its letter case and the marks between its words.
    pub fn column(&self, name: &str) -> Option<Column> {
        self.names.iter().position(|own| fold(own).eq(fold(name)))
    }

    /// The column of the first of these names that it has.
    pub fn any_of(&self, names: &[&str]) -> Option<Column> {
        names.iter().find_map(|name| self.column(name))
    }

    /// The names, with those of counters as the profiler spells them, if someone changed their
    /// letter case or put spaces between their words.
    pub fn spellings(&self) -> Vec<String> {
        let lacks = |is_letter: fn(&u8) -> bool| {
            !self.names.iter().any(|name| name.as_bytes().iter().any(is_letter))
        };
        // Only the block is a sure sign: a user's own counter may end in `_SUM`.
        let is_changed = |name: &String| {
            let is_first_word_changed =
                |own: String| own.split('_').next() != name.split('_').next();
            block_counter(name).is_some_and(is_first_word_changed)
        };
        let is_one_case = lacks(u8::is_ascii_uppercase) || lacks(u8::is_ascii_lowercase);
        if !is_one_case && !self.names.iter().any(is_changed) {
            return self.names.clone();
        }
        let respell = |name: &String| block_counter(name).unwrap_or_else(|| capitalized(name));
        self.names.iter().map(respell).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.column(name).is_some()
    }

    /// Its error does not name the file.
    pub fn require(&self, name: &str) -> Result<Column> {
        self.column(name).ok_or_else(|| {
            error!(
                "expected a column {name} in its header, but found only {}; use the file as the \
                 profiler wrote it",
                text::list(&self.names)
            )
        })
    }
}
