//! The built-in counters, for machines with no ROCm.

use super::{Body, Definitions};

const ORIGIN: &str = "built-in";

impl Definitions {
    pub fn is_core(&self) -> bool {
        &*self.origin == ORIGIN
    }

    /// Reads `core.txt`, whose format is described at its top.
    pub fn core() -> Self {
        let mut definitions = Self::new(ORIGIN);
        let (mut name, mut description) = ("", "");
        for line in include_str!("core.txt")
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            let (head, tail) = line.split_once(": ").expect("every line of core.txt has a colon");
            if !line.starts_with(' ') {
                (name, description) = (head, tail);
                definitions.count += 1;
                continue;
            }
            let architectures = head.split_whitespace().flat_map(|word| match word {
                "cdna" => vec!["gfx90a", "gfx942", "gfx950"],
                "gfx11" => vec!["gfx1100", "gfx1101", "gfx1102"],
                "gfx12" => vec!["gfx1200", "gfx1201"],
                architecture => vec![architecture],
            });
            let body = match tail.split_once('#') {
                Some((block, event)) => {
                    Body::Basic { block: block.into(), event: event.parse().ok() }
                }
                None => Body::derived(tail),
            };
            definitions.add(name, Some(description), architectures, body);
        }
        definitions
    }
}
