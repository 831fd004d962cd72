//! Numbers that are more than digits: fractions, exponents, and what spreadsheets make of them.

/// Why a text gives no number.
#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    NoNumber,
    /// Such as `1,234`.
    Ambiguous,
    Fraction,
    Rounded,
    TooLarge,
}

/// The integer that is nearest to a number.
pub struct Nearest {
    pub value: i64,
    pub has_fraction: bool,
    /// Whether an exponent stands for digits that were dropped.
    pub is_rounded: bool,
}

const GROUP_MARKS: [char; 7] = [',', '.', ' ', '\'', '\u{a0}', '\u{202f}', '\u{2019}'];

fn is_grouped(whole: &str, mark: char) -> bool {
    let mut groups = whole.trim_start_matches(['-', '+']).split(mark);
    groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()))
}

/// With a decimal point, and without thousands separators.
fn normalize(text: &[u8], delimiter: u8, is_integer: bool) -> Result<String, Refusal> {
    let text = str::from_utf8(text).map_err(|_| Refusal::NoNumber)?.trim();
    let is_single =
        |at: &usize| text.bytes().filter(|byte| *byte == text.as_bytes()[*at]).count() == 1;
    let mut point = text.rfind(['.', ',']).filter(is_single);
    if let Some(at) = point {
        let mark = text.as_bytes()[at];
        // Semicolons are the sign of a locale whose point separates thousands.
        if is_grouped(text, mark.into()) && (mark == b',' || delimiter == b';') {
            let is_english = mark == b',' && delimiter == b',';
            if !is_integer || (text.ends_with("000") && !is_english) {
                return Err(Refusal::Ambiguous);
            }
            point = None;
        }
    }
    let (whole, fraction) = point.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])));
    let mut plain = match whole.chars().find(|letter| GROUP_MARKS.contains(letter)) {
        Some(mark) if is_grouped(whole, mark) => whole.replace(mark, ""),
        Some(_) => return Err(Refusal::NoNumber),
        None => whole.into(),
    };
    plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    Ok(plain)
}

pub fn real(text: &[u8], delimiter: u8) -> Result<f64, Refusal> {
    let plain = str::from_utf8(text).ok().filter(|_| delimiter != b';');
    match plain.and_then(|plain| plain.parse().ok()) {
        Some(value) => Ok(value),
        None => normalize(text, delimiter, false)?.parse().map_err(|_| Refusal::NoNumber),
    }
}

pub fn integer(text: &[u8], delimiter: u8) -> Result<i64, Refusal> {
    match nearest(text, delimiter)? {
        Nearest { has_fraction: true, .. } => Err(Refusal::Fraction),
        Nearest { is_rounded: true, .. } => Err(Refusal::Rounded),
        Nearest { value, .. } => Ok(value),
    }
}

/// One that may be beyond a signed number.
pub fn unsigned(text: &[u8], delimiter: u8) -> Result<u64, Refusal> {
    if let Some(plain) = str::from_utf8(text).ok().and_then(|text| text.parse().ok()) {
        return Ok(plain);
    }
    let plain = normalize(text, delimiter, true)?;
    let whole = plain.split_once('.').filter(|(_, rest)| rest.bytes().all(|digit| digit == b'0'));
    let refusal = if plain.contains("E+") { Refusal::Rounded } else { Refusal::NoNumber };
    whole.map_or(&*plain, |(whole, _)| whole).parse().map_err(|_| refusal)
}

/// From the digits, because a double does not hold a time to the nanosecond.
pub fn nearest(text: &[u8], delimiter: u8) -> Result<Nearest, Refusal> {
    let plain = normalize(text, delimiter, true)?;
    let (mantissa, exponent) = plain.split_once(['e', 'E']).unwrap_or((&plain, "0"));
    let exponent: i16 = exponent.parse().map_err(|_| Refusal::NoNumber)?;
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    if digits().next().is_none() || !digits().all(|digit| digit.is_ascii_digit()) {
        return Err(Refusal::NoNumber);
    }
    let point = whole.len().checked_add_signed(exponent.into());
    let mut before = digits().chain(std::iter::repeat(b'0')).take(point.unwrap_or(0));
    let after = || digits().skip(point.unwrap_or(0));
    let rounds_up = point.is_some() && after().next().is_some_and(|digit| digit >= b'5');
    let value = before
        .try_fold(0i64, |value, digit| value.checked_mul(10)?.checked_add((digit - b'0').into()))
        .and_then(|value| value.checked_add(rounds_up.into()))
        .ok_or(Refusal::TooLarge)?;
    Ok(Nearest {
        value: if mantissa.starts_with('-') { -value } else { value },
        has_fraction: after().any(|digit| digit != b'0'),
        is_rounded: value != 0 && point > Some(whole.len() + fraction.len()),
    })
}
