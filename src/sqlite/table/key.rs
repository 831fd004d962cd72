//! Values as integer keys, so that one kind of index serves every type of column.
//!
//! Values that SQLite finds equal have the same key, and the keys of numbers keep their order.
//! Different values may share a key, since SQLite checks every row again.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;

use super::term::{Operator, Type};
use crate::sqlite::Value;

/// What a constraint asks of a column's key, in one scan.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Bound {
    /// Only SQLite can tell.
    Unknown,
    Null,
    Key(i64),
}

/// A hash that is the same in every scan, for `Partition::identity`.
pub fn identity(key: impl Hash) -> u64 {
    FixedState::default().hash_one(key)
}

/// The key of a value in a column, or none for NULL.
#[inline]
pub fn key(kind: Type, value: &Value) -> Option<i64> {
    match (kind, value) {
        (Type::Real, Value::Integer(number)) => Some(real_key(*number as f64)),
        (_, Value::Integer(number)) => Some(*number),
        (_, Value::Real(number)) if number.is_nan() => None,
        (Type::Real, Value::Real(number)) => Some(real_key(*number)),
        // A count that is too large for an integer.
        (_, Value::Real(number)) => Some(*number as i64),
        (_, Value::Text(text)) => {
            Some(number_in(text).map_or_else(|| identity(text) as i64, numeral_key))
        }
        (_, Value::Null | Value::Blob(_)) => None,
    }
}

fn real_key(number: f64) -> i64 {
    let bits = (number + 0.0).to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// Up to here, a whole number is the same after SQLite has turned it into text, or back.
const EXACT: f64 = 1e14;

/// Text such as `05` can equal a number, so it has that number's key.
fn numeral_key(number: f64) -> i64 {
    number.clamp(-EXACT, EXACT).round() as i64
}

/// The number in any text that SQLite may take for one.
pub fn number_in(text: &str) -> Option<f64> {
    let text = text.trim_start();
    if !text.starts_with(|first| matches!(first, '0'..='9' | '+' | '-' | '.')) {
        return None;
    }
    text.split('\0').next()?.trim_end().parse().ok()
}

/// What comparing a column with this value asks for, or none if no row can match.
#[inline]
pub fn bound(kind: Type, operator: Operator, value: &Value) -> Option<Bound> {
    let key = match (kind, value) {
        (Type::Integer, Value::Integer(number)) => *number,
        (_, Value::Null) => return (operator == Operator::Is).then_some(Bound::Null),
        (Type::Integer, Value::Real(number)) => match operator {
            Operator::AtLeast => number.ceil() as i64,
            Operator::AtMost => number.floor() as i64,
            _ if number.floor() == *number => *number as i64,
            _ => return None,
        },
        (Type::Real, Value::Integer(_) | Value::Real(_)) | (Type::Text, Value::Text(_)) => {
            key(kind, value)?
        }
        (Type::Text, Value::Integer(number)) => numeral_key(*number as f64),
        (Type::Text, Value::Real(number)) if number.fract() == 0.0 => numeral_key(*number),
        (Type::Text, Value::Real(_)) => return Some(Bound::Unknown),
        (_, Value::Text(text)) if number_in(text).is_some() => {
            return Some(numeral_bound(kind, operator, text));
        }
        // Other text, and blobs, come after all numbers.
        (_, Value::Text(_) | Value::Blob(_)) => {
            (operator == Operator::AtMost).then_some(i64::MAX)?
        }
    };
    Some(Bound::Key(key))
}

/// A numeric column turns text into a number, whose last bit may differ from ours.
fn numeral_bound(kind: Type, operator: Operator, text: &str) -> Bound {
    let small = number_in(text).filter(|number| number.abs() < EXACT);
    // A NUL ends a number in some versions of SQLite only.
    match (kind, text.trim_ascii().parse(), small.filter(|_| !text.contains('\0'))) {
        (Type::Integer, Ok(integer), _) => Bound::Key(integer),
        (Type::Real, Ok(integer), _) => Bound::Key(real_key(integer as f64)),
        (Type::Integer, _, Some(number)) if text.is_ascii() => Bound::Key(match operator {
            Operator::AtLeast => number.floor(),
            Operator::AtMost => number.ceil(),
            _ => number.round(),
        } as i64),
        _ => Bound::Unknown,
    }
}

impl Bound {
    /// Whether a row with this key may meet the constraint.
    #[inline]
    pub fn admits(self, operator: Operator, key: Option<i64>) -> bool {
        match (self, key, operator) {
            (Bound::Unknown, ..) | (Bound::Null, None, _) => true,
            (Bound::Null, ..) | (_, None, _) => false,
            (Bound::Key(bound), Some(key), Operator::AtLeast) => key >= bound,
            (Bound::Key(bound), Some(key), Operator::AtMost) => key <= bound,
            (Bound::Key(bound), Some(key), _) => key == bound,
        }
    }
}
