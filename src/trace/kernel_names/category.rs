//! The built-in categories, by the rules of `categories.txt`.

use std::sync::LazyLock;

use memchr::memmem::Finder;

struct Rule {
    category: &'static str,
    /// What a name must hold, in this order.
    pieces: Vec<Finder<'static>>,
}

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let lines = include_str!("categories.txt").lines().filter(|line| !line.starts_with('#'));
    let rule = |line: &'static str| {
        let mut words = line.split_whitespace();
        Some(Rule {
            category: words.next()?,
            pieces: words.next()?.split('*').map(Finder::new).collect(),
        })
    };
    lines.filter_map(rule).collect()
});

/// `words` is what a name says of the work: no parameters, and no types.
pub fn of(words: &str) -> &'static str {
    let plain = |letter: char| match letter.is_ascii_alphanumeric() {
        true => letter.to_ascii_lowercase(),
        false => '_',
    };
    let words = format!("^_{}_", String::from_iter(words.chars().map(plain)));
    let matches = |rule: &&Rule| {
        let mut pieces = rule.pieces.iter();
        let after = |at: usize, piece: &Finder| {
            Some(at + piece.find(&words.as_bytes()[at..])? + piece.needle().len())
        };
        pieces.try_fold(0, after).is_some()
    };
    RULES.iter().find(matches).map_or("other", |rule| rule.category)
}
