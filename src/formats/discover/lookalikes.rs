//! Telling by its name that an empty or cut file was to be a trace, as those beside it are.

use std::collections::BTreeMap;
use std::path::Path;

use super::non_traces::NonTrace;

/// Of the names with one extension, how many are tried for a difference of one letter.
const MOST_COMPARED: usize = 64;

/// The group of some traces, by the extension and then the pattern of their names.
pub struct Lookalikes(BTreeMap<String, BTreeMap<String, usize>>);

/// The extension of a name, and the rest with `#` for each number. Kineto writes to `NAME.tmp`.
fn pattern(path: &Path) -> (String, String) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(".tmp").trim_end_matches(".gz");
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let [extension, stem] = [extension, stem].map(|part| {
        let mut letters =
            Vec::from_iter(part.chars().map(|it| if it.is_ascii_digit() { '#' } else { it }));
        letters.dedup_by(|a, b| (*a, *b) == ('#', '#'));
        String::from_iter(letters)
    });
    (extension, stem)
}

impl Lookalikes {
    /// Each trace comes with its group.
    pub fn of<'a>(traces: impl Iterator<Item = (&'a Path, usize)>) -> Self {
        let mut groups = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (path, group) in traces {
            let (extension, stem) = pattern(path);
            groups.entry(extension).or_default().entry(stem).or_insert(group);
        }
        Self(groups)
    }

    /// The group of a trace whose name differs from this file's only in numbers, or in one letter.
    pub fn group_of(&self, path: &Path, remnant: &NonTrace) -> Option<usize> {
        let (extension, stem) = pattern(path);
        let stems = self.0.get(&extension)?;
        // No program writes text or a database that begins with zeros, so the extension is enough.
        let is_near = |other: &str| {
            (*remnant == NonTrace::Zeros && !extension.is_empty())
                || (stem.len() > 3 && strsim::hamming(&stem, other) == Ok(1))
        };
        let near = || stems.iter().take(MOST_COMPARED).find(|(other, _)| is_near(other));
        stems.get(&stem).or_else(|| Some(near()?.1)).copied()
    }
}
