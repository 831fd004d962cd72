//! The values of one column, kept in nine bytes each, with each distinct text once.

use foldhash::HashMap;

use super::identity;
use crate::base::error::{Result, bail};
use crate::base::memory::Grow;
use crate::sqlite::Value;

#[derive(Clone, Copy)]
enum Tag {
    Null,
    Integer,
    Real,
    Text,
}

#[derive(Default)]
pub struct Cells {
    tags: Vec<Tag>,
    /// A number's bits, or a text's place in `spans`.
    words: Vec<u64>,
    texts: String,
    spans: Vec<(usize, usize)>,
    /// The place of each text by its hash, until `finish`.
    places: HashMap<u64, u64>,
}

impl Cells {
    #[inline]
    pub fn push(&mut self, value: &Value) -> Result<()> {
        let (tag, word) = match value {
            Value::Null => (Tag::Null, 0),
            Value::Integer(number) => (Tag::Integer, *number as u64),
            Value::Real(number) => (Tag::Real, number.to_bits()),
            Value::Text(text) => (Tag::Text, self.place_of(text)?),
            Value::Blob(_) => bail!("internal error: a column holds a blob"),
        };
        self.tags.try_push(tag)?;
        self.words.try_push(word)
    }

    fn place_of(&mut self, text: &str) -> Result<u64> {
        let hash = identity(text);
        if let Some(&place) = self.places.get(&hash).filter(|place| self.text(**place) == text) {
            return Ok(place);
        }
        let place = self.spans.len() as u64;
        self.texts.try_reserve(text.len())?;
        self.places.try_reserve(1)?;
        self.spans.try_push((self.texts.len(), self.texts.len() + text.len()))?;
        self.texts.push_str(text);
        self.places.insert(hash, place);
        Ok(place)
    }

    pub fn finish(&mut self) {
        self.places = HashMap::default();
    }

    fn text(&self, place: u64) -> &str {
        let (start, end) = self.spans[place as usize];
        &self.texts[start..end]
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value<'_> {
        let word = self.words[row];
        match self.tags[row] {
            Tag::Null => Value::Null,
            Tag::Integer => Value::Integer(word as i64),
            Tag::Real => Value::Real(f64::from_bits(word)),
            Tag::Text => self.text(word).into(),
        }
    }
}
