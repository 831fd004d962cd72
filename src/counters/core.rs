//! The built-in counters, for machines with no ROCm. `events.txt` has the basic ones and
//! `core.txt` the derived ones, and each describes its format at its top.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::definitions::ByName;
use super::{Body, Definition, Definitions};

pub const ORIGIN: &str = "built-in";

/// The columns of `events.txt`: the words that stand for each in `core.txt`, and its GPUs.
const COLUMNS: [(&[&str], &[&str]); 9] = [
    (&["gfx906", "gfx9"], &["gfx906"]),
    (&["gfx908", "gfx9"], &["gfx908"]),
    (&["gfx90a", "gfx9", "gfx90a+"], &["gfx90a"]),
    (&["gfx942", "gfx9", "gfx90a+"], &["gfx942"]),
    (&["gfx950", "gfx9", "gfx90a+"], &["gfx950"]),
    (&["gfx103x", "rdna"], &["gfx1030", "gfx1031", "gfx1032"]),
    (&["gfx110x", "rdna"], &["gfx1100", "gfx1101", "gfx1102"]),
    (&["gfx115x", "rdna"], &["gfx1150", "gfx1151"]),
    (&["gfx120x", "rdna"], &["gfx1200", "gfx1201"]),
];

/// The letter in `events.txt`, the reduction, and what it gives.
const REDUCTIONS: [(char, &str, &str); 4] =
    [('s', "sum", "sum"), ('a', "avr", "mean"), ('x', "max", "maximum"), ('n', "min", "minimum")];

impl Definitions {
    /// The built-in counters.
    pub fn core() -> Self {
        Self::built_in(ORIGIN, of)
    }
}

/// An architecture's counters, which are read when it is first asked about.
pub fn of(architecture: &str) -> Option<&'static ByName> {
    static READ: [OnceLock<ByName>; COLUMNS.len()] = [const { OnceLock::new() }; COLUMNS.len()];
    let column = COLUMNS.iter().position(|(_, members)| members.contains(&architecture))?;
    Some(READ[column].get_or_init(|| read(column)))
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn read(column: usize) -> ByName {
    let (mut counters, origin) = (ByName::new(), Arc::<str>::from(ORIGIN));
    let mut add = |name: &str, description: &str, body| {
        let (name, description) = (Arc::<str>::from(name), Some(description.into()));
        let definition =
            Definition { name: name.clone(), description, body, origin: origin.clone() };
        counters.insert(name, definition.into());
    };
    let (mut descriptions, mut name) = (BTreeMap::new(), "");
    let is_wanted = |word| word == "all" || COLUMNS[column].0.contains(&word);
    for line in lines(include_str!("core.txt")) {
        let (head, tail) = line.split_once(": ").expect("every line of core.txt has a colon");
        if !line.starts_with(' ') {
            name = head;
            descriptions.insert(name, tail);
        } else if head.split(' ').any(is_wanted) {
            add(name, descriptions[name], Body::derived(tail));
        }
    }
    let (mut block, mut part) = (Arc::<str>::from(""), "");
    for line in lines(include_str!("events.txt")) {
        if let Some(heading) = line.split_once(": ") {
            (block, part) = (heading.0.into(), heading.1);
            continue;
        }
        let mut words = line.split(' ');
        let (name, cell) = words.next().zip(words.nth(column)).expect("a cell for each column");
        let Ok(event) = cell.trim_end_matches(char::is_alphabetic).parse() else { continue };
        let body = Body::Basic { block: block.clone(), event: Some(event) };
        match descriptions.get(name) {
            Some(description) => add(name, description, body),
            None => add(name, &format!("An event of {part}."), body),
        }
        for (_, reduction, noun) in REDUCTIONS.iter().filter(|form| cell.contains(form.0)) {
            add(
                &format!("{name}_{reduction}"),
                &(format!("The {noun} of {name} over the whole GPU.")
                    + &descriptions.get(name).map(|it| format!(" {it}")).unwrap_or_default()),
                Body::derived(&format!("reduce({name},{reduction})")),
            );
        }
    }
    counters
}
