//! Derived counters that some release of ROCm defines wrongly.

use super::{Body, Definition};

pub struct Mistake {
    architectures: &'static [&'static str],
    /// The counter, and then those that are defined by it.
    pub names: &'static [&'static str],
    /// Whether a formula, without its spaces, is the wrong one.
    is_in: fn(&str) -> bool,
    /// The right formula, where the built-in one is ROCm's too, so that plans fit.
    pub correction: Option<&'static str>,
    /// What is wrong with its value, and what to collect instead.
    pub effect: &'static str,
}

static MISTAKES: [Mistake; 3] = [
    Mistake {
        architectures: &["gfx950"],
        names: &["FETCH_SIZE", "FetchSize"],
        is_in: |formula| formula.contains("TCC_BUBBLE") && !formula.contains("128B"),
        correction: None,
        effect: "gives as little as half of the bytes read, because it takes 128-byte reads from \
                 TCC_BUBBLE, which stays 0, and not from TCC_EA0_RDREQ_128B",
    },
    Mistake {
        architectures: &["gfx940", "gfx941", "gfx942", "gfx950"],
        names: &["BANDWIDTH_EA"],
        is_in: |formula| formula.contains("TCC_BUBBLE_sum-TCC_EA0_RDREQ_sum"),
        correction: None,
        effect: "is too low, because it subtracts the 64-byte reads where it should add them",
    },
    Mistake {
        architectures: &["gfx1201"],
        names: &["FETCH_SIZE", "FetchSize"],
        is_in: |formula| formula.contains("GL2C_EA_RDREQ_128B") && !formula.contains("256"),
        correction: Some("256 * GL2C_EA_RDREQ_sum / 1024"),
        effect: "is close to 0, because it leaves out reads of 256 bytes, which are nearly all",
    },
];

impl Mistake {
    pub fn architectures() -> impl Iterator<Item = &'static str> {
        MISTAKES.iter().flat_map(|mistake| mistake.architectures).copied()
    }

    pub fn exists_on(architecture: &str) -> bool {
        Self::architectures().any(|own| own == architecture)
    }

    pub fn in_definition(architecture: &str, definition: &Definition) -> Option<&'static Self> {
        let Body::Derived(formula, _) = &definition.body else { return None };
        MISTAKES.iter().find(|mistake| {
            mistake.names[0] == &*definition.name
                && mistake.architectures.contains(&architecture)
                && (mistake.is_in)(&formula.replace(char::is_whitespace, ""))
        })
    }
}
