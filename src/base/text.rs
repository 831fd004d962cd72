//! Users' text on its way in from files, and out into messages and SQL.

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::path::Path;

use super::error::{Result, bail, error};
use super::limits;
use super::memory::room_for_tree;

/// The text of a file as an editor saved it: UTF-8, or whatever its byte-order mark says.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// A name as valid text. Invalid bytes become `\xNN`, so that different names stay different.
pub fn escape_invalid(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let chunks = bytes.utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// Refuses a text file that is past the stated size.
pub fn check_size(bytes: u64) -> Result<()> {
    if bytes > limits::TEXT_FILE_BYTES as u64 {
        bail!("expected at most {} MiB, but found {bytes} bytes", limits::TEXT_FILE_BYTES >> 20);
    }
    Ok(())
}

/// Parses YAML, and so JSON too. The parser's budget refuses alias bombs.
pub fn parse_yaml(text: &str) -> Result<serde_json::Value> {
    room_for_tree(text.as_bytes())?;
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_nodes: 1_000_000, max_events: 2_000_000 },
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|cause| {
        let fault = |(line, number): (&str, usize)| {
            let (found, fix) = match line.trim_start().as_bytes() {
                [b'`', b'`', b'`', ..] => ("a Markdown fence", "remove the lines of backticks"),
                [b'/', b'/' | b'*', ..] => ("a comment with slashes", "remove it"),
                _ => return None,
            };
            Some(error!("cannot be read as YAML or JSON: line {number} is {found}; {fix}"))
        };
        text.lines().zip(1..).find_map(fault).unwrap_or_else(|| {
            error!(
                "cannot be read as YAML or JSON: {}; look there also for a tab or a no-break space",
                shorten(&cause.to_string(), 300)
            )
        })
    })
}

/// Text cut to a number of characters, with control characters made visible.
pub fn shorten(text: &str, most: usize) -> String {
    let mut short = String::new();
    for (index, character) in text.chars().enumerate() {
        if index == most {
            short.push_str("...");
            break;
        } else if character.is_control() {
            let _ = write!(short, "{}", character.escape_debug());
        } else {
            short.push(character);
        }
    }
    show_direction_marks(&short)
}

/// As `shorten`, but a Python frame loses its folders first, and so keeps its line and function.
pub fn shorten_name(name: &str, most: usize) -> String {
    let folders = name.find(".py(").map_or("", |end| &name[..end]);
    let mut starts = [0].into_iter().chain(folders.match_indices('/').map(|(at, _)| at + 1));
    let fits = starts.clone().find(|start| name.len() - start <= most);
    shorten(&name[fits.or(starts.next_back()).unwrap_or(0)..], most)
}

/// Text with escapes for the characters that would reorder or break the text around them.
pub fn show_direction_marks(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match u32::from(character) {
            mark @ (0x61c | 0x200e | 0x200f | 0x2028..=0x202e | 0x2066..=0x2069) => {
                let _ = write!(shown, "\\u{mark:04x}");
            }
            _ => shown.push(character),
        }
    }
    shown
}

/// Users' text for a message.
pub fn quote(text: &str) -> String {
    format!("'{}'", shorten(text, 120))
}

/// A path for a message.
pub fn quote_path(path: &Path) -> String {
    format!("'{}'", shorten(&path.to_string_lossy(), 1000))
}

/// A name as an SQL identifier.
pub fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// Names for a message, cut off where the list would drown it.
pub fn list<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    const SHOWN: usize = 40;
    let mut names = names.into_iter();
    let shown: Vec<_> =
        names.by_ref().take(SHOWN).map(|name| shorten(name.as_ref(), 120)).collect();
    match (shown.is_empty(), names.count()) {
        (true, _) => "none".into(),
        (_, 0) => shown.join(", "),
        (_, more) => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `" (did you mean A, B?)"` for a misspelt name, or nothing if no name is near.
pub fn suggest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(wrong, known, strsim::normalized_damerau_levenshtein)
}

/// As `suggest`, for text that may stand for only a part of a long name.
pub fn suggest_by_part<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(wrong, known, |wrong, name| {
        let (whole, letters) = (strsim::normalized_damerau_levenshtein(wrong, name), name.chars());
        let (wanted, letters): (Vec<_>, Vec<_>) = (wrong.chars().collect(), letters.collect());
        let same = |part: &[char]| part.iter().zip(&wanted).filter(|(a, b)| a == b).count();
        let best = letters.windows(wanted.len().max(3)).map(same).max().unwrap_or(0);
        // A part must be much nearer than a whole name to count.
        whole.max(best as f64 / wanted.len().max(3) as f64 - 0.2)
    })
}

fn nearest<'a>(
    wrong: &str,
    known: impl IntoIterator<Item = &'a str>,
    similarity: impl Fn(&str, &str) -> f64,
) -> String {
    let fold = |name: &str| shorten(name, 120).to_lowercase();
    let wrong = fold(wrong);
    let mut near: Vec<(f64, &str)> = known
        .into_iter()
        .map(|name| (similarity(&wrong, &fold(name)), name))
        .filter(|(similarity, _)| *similarity >= 0.5)
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    near.dedup();
    if near.is_empty() {
        return String::new();
    }
    format!(" (did you mean {}?)", list(near.iter().take(3).map(|(_, name)| name)))
}

/// The option that a word names, in any letter case.
pub fn choose<T: Copy>(what: &str, word: &str, options: &[(&str, T)]) -> Result<T> {
    let names = || options.iter().map(|(name, _)| *name);
    match options.iter().find(|(name, _)| name.eq_ignore_ascii_case(word.trim())) {
        Some((_, option)) => Ok(*option),
        None => bail!(
            "expected {what} to be one of {}, but found {}{}",
            list(names()),
            quote(word),
            suggest(word, names())
        ),
    }
}

/// Nanoseconds in the unit that a person would use.
pub fn duration(nanoseconds: f64) -> String {
    let units = [("s", 1e9), ("ms", 1e6), ("us", 1e3)];
    match units.into_iter().find(|(_, size)| nanoseconds.abs() >= size * 0.99995) {
        Some((unit, size)) if unit == "s" || nanoseconds.abs() < 10.0 * size => {
            format!("{:.2} {unit}", nanoseconds / size)
        }
        Some((unit, size)) => format!("{:.1} {unit}", nanoseconds / size),
        None => format!("{nanoseconds:.0} ns"),
    }
}

/// Such as `12,345`.
pub fn grouped(number: impl Display) -> String {
    let text = number.to_string();
    let (sign, digits) = text.split_at(usize::from(text.starts_with('-')));
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    sign.to_owned() + &Vec::from_iter(groups).join(",")
}

/// Such as `1 gap` and `2 dispatches`.
pub fn counted(count: u64, noun: &str) -> String {
    let count = grouped(count);
    match (&*count, noun.strip_suffix('y')) {
        ("1", _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        _ => format!(
            "{count} {noun}{}",
            if noun.ends_with("ch") || noun.ends_with("ss") { "es" } else { "s" }
        ),
    }
}

/// Such as `a, b and c`.
pub fn series(items: &[String]) -> String {
    match items {
        [before @ .., last] if !before.is_empty() => format!("{} and {last}", before.join(", ")),
        _ => items.concat(),
    }
}

/// Bytes in the unit that a person would use.
pub fn size(bytes: i64) -> String {
    let unit = [("GiB", 30), ("MiB", 20), ("KiB", 10)].into_iter().find(|unit| bytes >> unit.1 > 0);
    unit.map_or_else(
        || counted(bytes.max(0) as u64, "byte"),
        |(unit, shift)| format!("{:.1} {unit}", bytes as f64 / f64::from(1 << shift)),
    )
}

pub fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}
