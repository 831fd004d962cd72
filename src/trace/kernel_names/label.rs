//! A name to read, of a length that fits a table.

use super::functors::WrappedWork;
use super::parts::short_name;

const LONGEST: usize = 60;
/// A launcher's name gives way to the work that it wraps, down to this length.
const SHORTEST_LAUNCHER: usize = 12;

pub fn of(name: &str, short: &str, wrapped: &WrappedWork) -> String {
    if let Some(head) = tensile(short) {
        return hashed(&head, name);
    }
    let region = openmp(short);
    let short = region.as_deref().unwrap_or(short);
    let details = [&wrapped.names[..], &wrapped.variant].concat().join(", ");
    let label = match LONGEST.checked_sub(details.chars().count() + "<>".len()) {
        _ if details.is_empty() => short.into(),
        Some(room) if short.chars().count() <= room => format!("{short}<{details}>"),
        room => {
            let kept = room.unwrap_or(0).saturating_sub("...".len()).max(SHORTEST_LAUNCHER);
            let dots = if short.chars().count() > kept { "..." } else { "" };
            format!("{}{dots}<{details}>", start(short, kept))
        }
    };
    match &wrapped.tuning {
        Some(tuning) => hashed(&label, tuning),
        None if label.chars().count() > LONGEST => hashed(&label, &format!("{short}{details}")),
        None => label,
    }
}

fn start(text: &str, letters: usize) -> &str {
    text.char_indices().nth(letters).map_or(text, |(end, _)| &text[..end])
}

/// As much of `head` as fits, and four digits that stand for `whole` in every build: FNV-1a, folded.
fn hashed(head: &str, whole: &str) -> String {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let hash = whole.bytes().fold(0x811c_9dc5, step);
    format!("{}~{:04x}", start(head, LONGEST - "~0000".len()), (hash >> 16) ^ (hash & 0xffff))
}

/// The layout, types and macro tile of a Tensile or hipBLASLt kernel.
fn tensile(name: &str) -> Option<String> {
    let words: Vec<_> = name.strip_prefix("Custom_").unwrap_or(name).split('_').collect();
    let [result, a, b, rest @ ..] = &words[..] else { return None };
    if !(result.starts_with("Cij") && a.starts_with('A') && b.starts_with('B')) {
        return None;
    }
    let tile = rest.iter().position(|word| word.starts_with("MT") && word.contains('x'))?;
    // The types are one word, as in `BBS`, or two, as in `B_BS`. Options follow them.
    let is_option = |word: &str| matches!(word, "B" | "BH") || word.contains(char::is_lowercase);
    let types = if rest.get(1).is_some_and(|word| !is_option(word)) { 2 } else { 1 };
    Some([&words[..3 + types.min(tile)], &[rest[tile]]].concat().join("_"))
}

/// The function and line of `__omp_offloading_<device id>_<file id>_<function>_l<line>`.
fn openmp(name: &str) -> Option<String> {
    let place = name.strip_prefix("__omp_offloading_")?.splitn(3, '_').nth(2)?;
    let (function, line) = place.rsplit_once("_l")?;
    Some(format!("{}_l{line}", short_name(function)))
}
