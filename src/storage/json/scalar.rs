//! From the text of a value to a number or a string.

use std::borrow::Cow;

use serde_bytes::ByteBuf;
use serde_json::{Number, Value};

use crate::base::error::{Error, Result, error};
use crate::base::text;

/// The bytes that the inside of a string stands for. If a careless writer made it invalid, it
/// stands for itself.
pub fn unescape(string: &[u8]) -> Cow<'_, [u8]> {
    if !string.contains(&b'\\') {
        return string.into();
    }
    let decoded = serde_json::from_slice::<ByteBuf>(&[b"\"", string, b"\""].concat());
    decoded.map_or(string.into(), |bytes| bytes.into_vec().into())
}

#[inline(always)]
fn unquote(raw: &[u8]) -> &[u8] {
    if let [b'"', inside @ .., b'"'] = raw { inside } else { raw }
}

/// The number that one to nineteen digits spell.
#[inline(always)]
fn digits(text: &[u8]) -> Option<u64> {
    let add = |number: u64, byte: &u8| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| number.wrapping_mul(10).wrapping_add(digit.into()))
    };
    (1..20).contains(&text.len()).then(|| text.iter().try_fold(0, add))?
}

/// A number, quoted or not, times a power of ten. It is exact up to the rounding of the result.
fn scaled(raw: &[u8], power: i32) -> Option<i128> {
    let text = str::from_utf8(unquote(raw)).ok()?;
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = || whole.bytes().chain(fraction.bytes());
    if whole.is_empty() || !all().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    // With one more digit than the result, to round by.
    let count =
        whole.len() as i64 + i64::from(exponent.parse::<i32>().ok()?) + i64::from(power) + 1;
    let mut kept = all().chain(std::iter::repeat(b'0')).take(count.clamp(0, 400) as usize);
    let tenths = kept.try_fold(0i128, |number, byte| {
        number.checked_mul(10)?.checked_add((byte - b'0').into())
    })?;
    Some(sign * (tenths.checked_add(5)? / 10))
}

#[inline]
pub fn integer(raw: &[u8]) -> Option<i64> {
    match digits(raw) {
        Some(number) => number.try_into().ok(),
        None if raw.is_empty() => None,
        None => scaled(raw, 0)?.try_into().ok(),
    }
}

/// The bits of a handle or an address, which may be unsigned or a hexadecimal string.
#[inline]
pub fn bits(raw: &[u8]) -> Option<i64> {
    integer(raw).or_else(|| {
        let text = str::from_utf8(unquote(raw)).ok()?;
        let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
        u64::from_str_radix(digits, radix).ok().map(u64::cast_signed)
    })
}

pub fn real(raw: &[u8]) -> Option<f64> {
    str::from_utf8(unquote(raw)).ok()?.parse().ok()
}

/// Microseconds as nanoseconds. A double has too few digits for them.
#[inline]
pub fn thousandths(raw: &[u8]) -> Option<i64> {
    if let [whole @ .., b'.', a, b, c] = raw
        && let Some((whole, fraction)) = digits(whole).zip(digits(&[*a, *b, *c]))
    {
        return whole.checked_mul(1000)?.checked_add(fraction)?.try_into().ok();
    }
    scaled(raw, 3)?.try_into().ok()
}

/// The error for a known key whose value, which is empty if the key is missing, cannot be read.
#[cold]
pub fn unreadable(what: &str, key: &str, raw: &[u8]) -> Error {
    let found = match raw {
        [] => "no such key".into(),
        [b'{', ..] => "an object".into(),
        [b'[', ..] => "an array".into(),
        _ => text::quote(&text::shorten(&text::escape_invalid(unquote(raw)), 40)),
    };
    error!("expected {what} in \"{key}\", but found {found}")
}

/// Makes whole numbers of the `8.0` and `"8"` that a rewrite left, except in names. Other text
/// under a key that `is_figure` is an error.
pub fn restore_numbers(key: &str, value: &mut Value, is_figure: fn(&str) -> bool) -> Result<()> {
    match value {
        Value::Object(members) => {
            members.iter_mut().try_for_each(|(key, it)| restore_numbers(key, it, is_figure))?
        }
        Value::Array(all) => {
            all.iter_mut().try_for_each(|it| restore_numbers(key, it, is_figure))?
        }
        Value::Number(number) if number.as_f64().is_some_and(|it| it.fract() != 0.0) => {}
        Value::String(_) | Value::Number(_) if !key.ends_with("name") => {
            let raw = value.to_string().into_bytes();
            match scaled(&raw, 0).and_then(Number::from_i128) {
                Some(number) => *value = number.into(),
                None if is_figure(key) => return Err(unreadable("a whole number", key, &raw)),
                None => {}
            }
        }
        _ => {}
    }
    Ok(())
}
