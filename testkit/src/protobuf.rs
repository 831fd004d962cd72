//! Protocol buffers, written field by field so that the tests share no declarations with the library.

use prost::encoding::{WireType, encode_key, encode_varint};

#[derive(Clone, Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn number(mut self, field: u32, value: i64) -> Self {
        encode_key(field, WireType::Varint, &mut self.0);
        encode_varint(value.cast_unsigned(), &mut self.0);
        self
    }

    pub fn fixed(mut self, field: u32, bits: u64) -> Self {
        encode_key(field, WireType::SixtyFourBit, &mut self.0);
        self.0.extend(bits.to_le_bytes());
        self
    }

    /// A text, or another message.
    pub fn with(mut self, field: u32, content: impl AsRef<[u8]>) -> Self {
        encode_key(field, WireType::LengthDelimited, &mut self.0);
        encode_varint(content.as_ref().len() as u64, &mut self.0);
        self.0.extend(content.as_ref());
        self
    }

    pub fn all(self, field: u32, items: impl IntoIterator<Item = Self>) -> Self {
        items.into_iter().fold(self, |own, item| own.with(field, item))
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
