//! Numbers within the names of tracks and the texts of annotations.

use memchr::memmem;

/// The whole numbers in a text such as `(32,32,1)`.
pub fn numbers(text: &[u8]) -> impl Iterator<Item = i64> {
    let digits = text.split(|byte| !byte.is_ascii_digit()).filter(|it| (1..19).contains(&it.len()));
    digits.map(|it| it.iter().fold(0, |number, digit| 10 * number + i64::from(digit - b'0')))
}

/// The first number after some words.
pub fn number_after(name: &[u8], words: &str) -> Option<i64> {
    numbers(&name[memmem::find(name, words.as_bytes())?..]).next()
}
